import type { Fact, Notice, Prompt } from "../../history/entry.ts";
import { type Fields, fields, string } from "../../system/json.ts";
import { foreign, promptIn, sentBy } from "../envelopes.ts";
import { tagged } from "../records.ts";

/** From this version on, the terminal says of each prompt how it came. */
const FIRST_WITH_MARKS = [2, 1, 161];
const UNRECORDED = "a sender that the client did not record";
/** Claude Code's own envelopes for what another sent. A sentence of its own can come first. */
const RELAYED = /^[ \t]*<(teammate-message|cross-session-message|channel)[ >]/m;
/** What Claude Code says around a teammate's message, which its label says in fewer words. */
const FRAME = /^Another Claude session sent a message:\n|(?<=>)\n+This came from another Claude session[^\n]*$/g;

/** Commands that work the client, and ask nothing of the model. */
const CLIENT_COMMANDS = new Set(
  (
    "add-dir agents clear compact config context copy cost doctor effort evs exit export fast help hooks ide login logout " +
    "mcp memory model permissions plugin reload-plugins remote-control rename resume rewind settings skills status tasks theme usage"
  ).split(" "),
);

const other = (text: string): Notice => ({ kind: "notice", topic: "other", text });

function noticeOf(text: string): Notice {
  if (!text.startsWith("<task-notification>")) return other(text);
  const status = tagged(text, "status");
  const title = tagged(text, "summary");
  // A report may quote its own closing tag.
  const result = /<result>([\s\S]*)<\/result>/.exec(text)?.[1] ?? "";
  const outcome = status === "" ? "running" : status === "completed" ? "ok" : "failed";
  return { kind: "notice", topic: "report", job: tagged(text, "task-id"), title, outcome, text: result };
}

function commandFacts(text: string): Fact[] {
  const name = tagged(text, "command-name").replace(/^\//, "");
  const args = /<command-args>([\s\S]*)<\/command-args>/.exec(text)?.[1]?.trim() ?? "";
  if (CLIENT_COMMANDS.has(name)) return [other(text)];
  const prompt: Prompt = { kind: "prompt", via: "command", text: `/${name} ${args}`.trim() };
  if (name !== "goal" || !args) return [prompt];
  return [prompt, { kind: "notice", topic: "goal", text: /^(clear|off|stop)$/.test(args) ? "" : args }];
}

/** Who a client says that a message is from. */
export type Sender =
  /** `typed`: a person typed it at the terminal. `user`: it is theirs, but a host may have added to it. */
  | { kind: "typed" | "user" }
  | { kind: "other"; name: string; isRequest: boolean }
  /** Claude Code itself, or a mod. */
  | { kind: "client" };

function marksPrompts({ entrypoint, version }: Fields): boolean {
  const differences = string(version)
    .split(".")
    .map((part, at) => Number(part) - (FIRST_WITH_MARKS[at] ?? 0));
  return entrypoint === "cli" && (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}

/** Of a record, or of the attachment that holds a prompt typed mid-turn. */
export function senderOf(record: Fields): Sender {
  const origin = string(fields(record.origin).kind);
  const source = string(record.promptSource);
  if (record.rowSource === "hook" || origin === "task-notification") return { kind: "client" };
  if (origin && origin !== "human") return { kind: "other", name: origin, isRequest: origin === "channel" };
  if (record.isMeta || source === "system" || (record.commandMode ?? "prompt") !== "prompt") return { kind: "client" };
  if (record.isSidechain) return { kind: "other", name: "the agent that started this one", isRequest: true };
  if (!marksPrompts(record)) return { kind: "user" };
  if (!origin && !source) return { kind: "other", name: UNRECORDED, isRequest: false };
  return { kind: source === "typed" ? "typed" : "user" };
}

/** Tells the user's own words from what only sits in the user's role. */
export function userFacts(message: string, via: Prompt["via"], sender: Sender): Fact[] {
  if (/^\[Request interrupted by user[^\]\n]*\]$/.test(message))
    return [{ kind: "notice", topic: "interrupt", text: "" }];
  // These are taken whole, since what they quote could close the tag and go on as if it were the user.
  if (/^\s*<(task-notification|bash-(std|input)|local-command-std)/.test(message)) return [noticeOf(message.trim())];
  const relayed = sender.kind === "typed" ? undefined : RELAYED.exec(message)?.[1];
  if (relayed) return [sentBy(message.replace(FRAME, ""), relayed, relayed === "channel")];
  if (sender.kind === "client") return [other(message)];
  const command =
    /^(?:\s*<(system[-_]\w+|local-command-\w+)>[\s\S]*?<\/\1>)*\s*(<command-(?:name|message)>[\s\S]*)/.exec(
      message,
    )?.[2];
  // Commands carry no mark.
  if (command && (sender.kind !== "other" || sender.name === UNRECORDED))
    return [...commandFacts(command), ...promptIn(message.slice(0, -command.length), via)];
  if (sender.kind === "other") return [foreign(message, sender.name, sender.isRequest)];
  return promptIn(message, via, sender.kind === "typed");
}

/** A message hidden from the user. Most are the body of a command or skill. */
export function metaFact(text: string): Notice {
  const isRemark =
    /^\s*(<local-command-|<system-reminder>|Caveat: |Continue from where|\[Image|Stop hook|#+ Context Usage)/;
  return isRemark.test(text) ? other(text) : { kind: "notice", topic: "invoked", text };
}
