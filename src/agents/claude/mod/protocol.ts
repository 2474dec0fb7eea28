/** What the mod and the evs process that it starts say to each other, as JSON on stdin and stdout. */

import type { RecallTool, ToolAnswer, Trigger } from "../../recall-tools.ts";

export const LONGEST_STANDBY_MS = 300_000;

/**
 * How a compaction reaches Claude Code.
 *
 * - `native`: its own compaction runs, and takes the brief for its summary. All that it restores is restored.
 * - `alone`: the mod cannot answer the request for a summary, so it replaces the context and restores what it can.
 * - `none`: the mod is not told of compactions, and leaves them to Claude Code.
 */
export type Route = "native" | "alone" | "none";

export interface Where {
  sessionId: string;
  /** The main conversation's, also for a subagent. */
  transcriptPath: string;
  windowTokens: number;
}

export type Question = Where &
  /** Without `isHeard`, the mod does not know yet whether it can compact. `rows` is the context just after a rewind. */
  (
    | { ask: "status"; isHeard?: boolean; rows?: string[] }
    | { ask: "route"; route: Route }
    | { ask: "applied"; receipt: Receipt; refusal?: string }
    | { ask: "switch"; mode: "on" | "off" }
    | { ask: "brief" }
    | { ask: "keep"; words: string }
    | { ask: "tool"; tool: RecallTool; input: object; agentId?: string }
    | { ask: "recall"; trigger: Trigger }
    | { ask: "archive"; indexes: boolean }
    | { ask: "standby"; token: string; path: string }
    | { ask: "note-request" }
    /** A note was cut short by the end of a turn, and `note-write` is the process that carries it on. */
    | { ask: "note-later" | "note-write" }
    | {
        ask: "note-result";
        request: NoteRequest["span"] & { model: string };
        ms: number;
        said?: NoteSaid;
        failure?: string;
      }
    | {
        ask: "compact";
        trigger: "threshold" | "claude" | "manual" | "queued";
        agentId?: string;
        focus?: string;
        /** The handle of each row, and of the prompts typed mid-turn, which rows hide. */
        rows: string[];
        hidden: string[];
        stock?: StockRow[];
      }
  );

/** A row that Claude Code made up on resuming, and may not have written yet. `results` are the calls that it answers. */
export interface StockRow {
  handle: string;
  results: string[];
}

/** What is logged of a compaction once Claude Code has taken it, which a hook of the user's can still prevent. */
export interface Receipt {
  trigger: string;
  tokensBefore: number;
  tokensAfter: number;
  ms: number;
}

export interface NewContext {
  brief?: string;
  /** What stands in the user's role if the brief is handed over as a result. Absent for a provider that would refuse that call. */
  cover?: string;
  /** Other providers than Anthropic can refuse a call that has no thinking, so there the brief is a reply. */
  mayRefuseCall?: boolean;
  pieces: Piece[];
  tokensBefore: number;
  tokensAfter: number;
  /** An undo or a removal has none, and is no compaction to the user's hooks. */
  receipt?: Receipt;
  /** What Claude Code's own compaction would restore. */
  reminders: string[];
  /** Its environment and listings, which it sends again by itself, but within a turn one request late. */
  listings: string[];
  /** The calls that loaded deferred tools, which stay loaded for as long as these are in the context. */
  toolLoads: Piece[];
}

export interface NoteRequest {
  /** Left out for the session's own. */
  model?: string;
  system: string;
  prompt: string;
  maxTokens: number;
  span: { from: `${string}#${number}`; to: `${string}#${number}` };
}

export interface NoteSaid {
  text: string;
  inputTokens: number;
  outputTokens: number;
}

export interface Status {
  mode: "on" | "paused" | "off";
  isAutomatic: boolean;
  takesNotes: boolean;
  /** Something has left the context, so there may be something to recall. */
  isCompacted: boolean;
  threshold: number;
  /** The route that the last session found. */
  route?: Route;
  /** The conversation's size, and what each request spends besides. Absent until there is something to measure. */
  tokens?: number;
  overhead?: number;
  bytesPerToken: number;
  /** A file that exists while a command from the shell is waiting. */
  queuePath: string;
  /** Where to write `{ token, question }` for a process that stands by. With no question it ends. */
  standbyPath: string;
}

export interface ToolResult {
  tool_use_id: string;
  text: string;
  isError?: boolean;
}

/** One content block of the context, as Claude Code hands it to a mod and takes it back. */
export interface Message {
  role: "user" | "assistant";
  text: string;
  toolUses: { tool_use_id: string; tool: string; input: unknown }[];
  toolResults?: ToolResult[];
  handle?: string;
}

/** A row of the new context: one that the mod holds, perhaps with shorter results, or one to build. */
export type Piece = { keep: string; results?: ToolResult[] } | Message;

export interface Answer {
  status?: Status;
  /** Lines for the user alone. */
  notices: string[];
  text?: string;
  note?: NoteRequest;
  answer?: ToolAnswer;
  /** Without this and without an `error`, a compaction would gain too little. */
  compaction?: NewContext;
  /** From a process that stood by: this answers the question that it was left. */
  wasHeard?: true;
  error?: string;
}

/** Ends a context restored in a running session. It tells the model, and it tells our reader that this was an undo. */
export const UNDO_NOTE = "[evs: the last compaction was undone, and the conversation before it restored]";

/** Begins the id of the call whose result is a brief. */
export const BRIEF_CALL = "toolu_evs_brief_";
