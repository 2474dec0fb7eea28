import type { Address } from "./address.ts";

/** One thing said or done, the same for every agent. Only originals are entries: a copy yields none. */
export type Entry = Fact & {
  at: Address;
  /** It opens a fork, and its original is in the parent's transcript. It counts only if that is gone. */
  isInherited?: boolean;
};

export type Fact = Prompt | Reply | Call | Result | Notice | Setting | Summary | Retraction;

/** The user's own words, wherever the agent filed them. */
export interface Prompt {
  kind: "prompt";
  via: "typed" | "mid-turn" | "command" | "feedback" | "answer";
  text: string;
  /** What the agent asked, where the words answer a question put through a tool. */
  question?: string;
  /** The files that the user had open, selected or attached. */
  files?: string[];
}

export interface Reply {
  kind: "reply";
  text: string;
}

export interface Call {
  kind: "call";
  id: string;
  tool: string;
  /** A script can do several things in one call. */
  actions: Action[];
}

export type Action =
  /** `directory` is where it ran, if the call says. */
  | { kind: "run"; command: string; directory?: string }
  | { kind: "read"; path: string }
  | Edit
  | { kind: "poll"; job: string }
  | { kind: "stop"; job: string }
  | { kind: "delegate"; title: string; text: string }
  | { kind: "plan"; text: string }
  | { kind: "todo-list"; items: Todo[] }
  | { kind: "todo-add"; text: string }
  | { kind: "todo-update"; id: string; status: string; text: string }
  /** The code around the other actions of a call. */
  | { kind: "script"; text: string }
  | { kind: "other"; text: string };

export interface Edit {
  kind: "edit";
  path: string;
  how: "change" | "write" | "delete";
  /** The text before and after, with whatever unchanged lines the call gave around it. */
  before: string;
  after: string;
}

export interface Todo {
  text: string;
  status: string;
}

export type Outcome = "ok" | "failed" | "refused" | "running";

export interface Result {
  kind: "result";
  callId: string;
  outcome: Outcome;
  text: string;
  /** Of a failure: its `text` without the agent's wrapping. */
  reason?: string;
  /** It failed only because another call of its round did. */
  isCancelled?: boolean;
  /** Of a script that failed: whether its edits went through, where the output tells. */
  hasEdited?: boolean;
  /** The id of what the call started or made: a job, a subagent or a to-do. */
  ref?: string;
  /** The file that a job in the background writes to. */
  outputPath?: string;
}

/** Text in the user's role that the user did not write. */
export type Notice = {
  kind: "notice";
  text: string;
} /** `invoked` is the body of a command or skill, and `attached` a file that came with a prompt. */ & (
  | { topic: "invoked" | "attached" | "plan" | "goal" | "interrupt" | "other" }
  | { topic: "report"; job: string; title: string; outcome: Outcome }
  /** From a teammate, a chat channel or a host, or of a source that is in doubt. One that `isRequest` opens a turn. */
  | { topic: "message"; source: string; isRequest: boolean }
);

export type Message = Extract<Notice, { topic: "message" }>;

export interface Setting {
  kind: "setting";
  directory?: string;
  branch?: string;
  mode?: string;
}

/** What a compaction left in place of the history: the agent's own summary, or a brief. */
export interface Summary {
  kind: "summary";
  text: string;
}

/** The user rewound past entries that were already read. */
export interface Retraction {
  kind: "retraction";
  of: Address[];
}

/** An action as the agent typed it. */
export function textOfAction(action: Action): string {
  switch (action.kind) {
    case "run":
      return action.command;
    case "read":
      return action.path;
    case "edit":
      return `${action.path}\n${action.before}\n${action.after}`;
    case "poll":
    case "stop":
      return action.job;
    case "todo-list":
      return action.items.map((item) => `${item.status}\n${item.text}`).join("\n");
    case "todo-update":
      return `${action.status}\n${action.text}`;
    case "delegate":
    case "plan":
    case "todo-add":
    case "script":
    case "other":
      return action.text;
  }
}

/** What was said, typed or shown in an entry. */
export function textOfEntry(entry: Fact): string {
  switch (entry.kind) {
    case "call":
      return entry.actions.map(textOfAction).join("\n");
    case "setting":
    case "retraction":
      return "";
    case "prompt":
    case "reply":
    case "result":
    case "notice":
    case "summary":
      return entry.text;
  }
}
