import type { Address } from "./address.ts";

/** One record that the model is sent. It holds no text, so that a context of any length fits in memory. */
export interface Row {
  /** The agent's own name for the record. */
  id: string;
  /** The original's address, also when this record is a copy. */
  at: Address;
  span: Span;
  role: Role;
  /** Size of what the model reads, thinking aside. */
  bytes: number;
  /** Shared by the rows of one model response. */
  response?: string;
  /** Input tokens that the API reported for that response, if it was made since the last boundary. */
  inputTokens?: number;
  /** When a prompt was recorded. It has no id that a copy would keep, but a copy keeps this. */
  time?: string;
  calls?: string[];
  results?: string[];
  /** Of tools that the API runs itself, whose calls and results are both in responses. A whole pair gives its id twice. */
  serverIds?: string[];
  /** For a summary: it is one of ours, and not the agent's own. */
  isBrief?: boolean;
  /** A reply that the client put in, such as "No response requested.", and that shows nothing to have been read. */
  isStock?: boolean;
  /** For thinking: the model that wrote it takes it back behind a changed prefix, and may insist on that. */
  isPortable?: boolean;
  /** For an aside that the agent's own compaction brings back, such as a folder's rules: what it is the latest word on. */
  restores?: string;
  /** For a result: it makes deferred tools callable. */
  loadsTools?: boolean;
  /** Carried over a boundary, rather than made after it. */
  isCarried?: boolean;
}

export type Role =
  /** Instructions, tool lists and the like, which are outside the conversation and its budget. */
  | "standing"
  | "summary"
  | "user"
  /** Sent along with the row before it: a reminder, a hook's text, a prompt typed mid-turn. */
  | "aside"
  /** Reasoning, or a blank block. It is outside the budget, and only the adapter knows whether it can be kept. */
  | "thinking"
  | "assistant"
  | "result";

/** Where a record's bytes are. `item` picks one of several records that a line lists. */
export interface Span {
  path: string;
  offset: number;
  length: number;
  item?: number;
}

/** A row that stays in the context. With `limit`, each tool result in it, or the text of an aside, is shortened to that many bytes. */
export interface Kept {
  row: Row;
  limit?: number;
  mend?: Mend;
}

/** What a repair changes in a row. */
export interface Mend {
  /** The id that each of its calls or results is to have. One that is not listed is dropped. */
  ids?: Record<string, string>;
  /** The block of a server tool to drop. */
  dropsId?: string;
  dropsImages?: true;
}

/** A new context for a session. The agent's adapter turns it into records to append. */
export type Rewrite = { tokensBefore: number; tokensAfter: number; overheadTokens: number } & (
  | { kind: "compact"; brief: string; tail: Kept[]; restored: Kept[] }
  /** The context with some rows removed or mended. A `brief` takes the place of the old one. */
  | { kind: "edit"; kept: Kept[]; brief?: string; removed?: Address[] }
  | { kind: "undo"; restored: Row[]; later: Row[] }
);

/** The rows of a new context, in order. */
export function keptIn(rewrite: Rewrite): Kept[] {
  if (rewrite.kind === "undo") return [...rewrite.restored, ...rewrite.later].map((row) => ({ row }));
  return rewrite.kind === "edit" ? rewrite.kept : [...rewrite.restored, ...rewrite.tail];
}

/** Every brief opens with this, which is how readers and the fold in the terminal know one. */
export const BRIEF_MARK = "[evs brief";

export function conversationBytes(rows: readonly Row[]): number {
  let bytes = 0;
  for (const row of rows) if (row.role !== "standing") bytes += row.bytes;
  return bytes;
}

/** The records that give a session a new context, one to a line. */
export interface Addition {
  lines: string[];
  /** The index of the line that makes the agent drop its old context. Without it, the others change nothing. */
  pivot: number;
}
