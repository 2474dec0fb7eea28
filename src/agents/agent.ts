import type { Address } from "../history/address.ts";
import type { Addition, Kept, Rewrite, Row } from "../history/context.ts";
import type { Entry } from "../history/entry.ts";
import type { View } from "../history/view.ts";
import type { Environment } from "../system/environment.ts";
import type { Fields } from "../system/json.ts";
import type { Line } from "../system/lines.ts";
import type { Copier } from "./copier.ts";
import type { Inspector } from "./inspector.ts";

/** The least that an adapter says of its agent. With this, its sessions are listed, searched, analysed and handed off. */
export interface AgentBasics {
  /** What commands and the config call it. */
  name: string;
  label: string;
  /** Where its transcripts usually are, as the user would type it. */
  sessionsFolder: string;
  /** The folder of the agent's login, settings and sessions. */
  configFolder(env: Environment): string;
  /** Every transcript in the agent's own folders. */
  list(env: Environment): Listed[];
  /** The session that a transcript is of, judged by its first records. Nothing, if they are not this agent's. */
  identify(records: readonly Fields[], path: string): string | undefined;
  /** The directory that a session was started in, judged by its first records. */
  directoryOf(records: readonly Fields[]): string | undefined;
  view(record: Fields): View;
}

/** What differs between the agents' keys in the config. */
export interface AgentDefaults {
  threshold: string;
  /** Only an agent that gets a packet after its own compaction has this key. */
  packetBytes?: number;
}

/**
 * How evs reads and writes an agent's sessions. `defineAgent` has a default for all but the basics. `Carry` is what the
 * agent's reader remembers across a boundary, as plain JSON.
 */
export interface Agent<Carry = unknown> extends AgentBasics {
  defaults: AgentDefaults;
  /** The usual figure in real sessions, which stands until a session's own usage says better. */
  bytesPerToken: number;

  // Finding sessions

  /** The config folder that a transcript lies in, judged by its path. */
  configFolderOf(path: string): string | undefined;
  /** Looks only where a session that has just begun here would be, which takes no longer among many. */
  findNew?(id: string, env: Environment): string | undefined;
  /** Where a transcript stands among the others, judged by its first records. */
  kinOf(records: readonly Fields[], session: Session, env: Environment): Kin;
  /**
   * The session that this one was forked from by copying, where `kinOf` cannot tell. Where that takes a search, it is made
   * only if it could find one that `matters`.
   */
  forkOf?(session: Session, matters: (id: string) => boolean): Forked | undefined;
  /** `mark` matches every line that may hold a title, which spares parsing the others. */
  titles?: { mark: RegExp; in(record: Fields): Title | undefined };
  /** Names that the agent keeps outside the transcripts, by session id. */
  names?(env: Environment): ReadonlyMap<string, string>;

  // Running sessions

  /** The id of the session that this process was started by. */
  enclosingSession(env: Environment): string | undefined;
  /** What this agent tells an MCP server of itself, in the `meta` of a call or otherwise. Nothing, if it is not the caller. */
  mcpCaller?(meta: Fields, env: Environment): { sessionId?: string; directory?: string } | undefined;
  /** The ids of all sessions that may be open, found in one look. `holderOf` has the last word. */
  perhapsLive?(env: Environment): ReadonlySet<string>;
  /** The running agent that has this session open. */
  holderOf(session: Session, env: Environment): Promise<Holder | undefined>;
  /** What to do about a session that runs without evs. */
  adviceWhenLive?(session: Session): string;

  // Reading

  /** Starts at line 1, or with a `carry` at the line after the boundary that left it. */
  reader(session: Session, sink: Sink, env: Environment, carry?: Carry): Reader<Carry>;
  /** The text that the model reads in each row. */
  textsOf(rows: readonly Row[]): string[];
  /** Whether the start of a line shows that it holds no original, which spares parsing it. */
  isBookkeeping(line: Buffer): boolean;
  /** Whether a record is the boundary of a removal or a repair, which is no compaction. */
  isEdit(record: Fields): boolean;

  // Writing, which also takes the reader's `linesFor`

  inspector(): Inspector;
  copy: Copier;
  /** Runs the user's hooks for a compaction, where the agent would not. It throws if one of them forbids it. */
  runHooks?(session: Session, call: HookCall, env: Environment): Promise<HookResults>;

  // Notes

  /** Whether a model's name is one that only this agent's provider has. */
  ownsModel(name: string): boolean;
  /** Asks a model through the user's login, with no tools, hooks, file expansion or transcript. */
  ask(question: Question, env: Environment, signal: AbortSignal): Promise<Said>;
}

export interface Title {
  text: string;
  /** The user gave it, so it beats one that a model made up. */
  isChosen: boolean;
}

export interface Listed {
  id: string;
  path: string;
}

export interface Session extends Listed {
  agent: Agent;
}

export interface Kin {
  /** What an address calls this file. */
  name: string;
  /** The session that it is part of: for a subagent, its parent. */
  session: string;
  /** The transcript whose start is this one's. */
  base?: { name: string; path: string | undefined };
  /** The files that the agent keeps beside it, and deletes with it. */
  companions: { kind: "transcript" | "output"; name: string; path: string }[];
}

export interface Forked {
  id: string;
  /** Nothing, if its transcript is gone. */
  path: string | undefined;
  /** Where the copy starts in the parent's transcript. Left out, the copy has all of it. */
  startIn?(path: string): number | undefined;
  /** The copy's lines that hold the records on these lines of the parent's transcript. */
  linesFrom?(path: string, lines: ReadonlySet<number>): number[];
}

export interface Holder {
  pid?: number;
}

/**
 * A window is the part of a transcript from one boundary to the next. Its entries are handed over when it closes,
 * since only then is it known which of them the user rewound.
 */
export interface Sink {
  entry(entry: Entry): void;
  /** A boundary on this line has replaced this context. */
  boundary(line: number, context: Row[]): void;
  /** The user went back past a boundary: the lines from this one up to the one being read are no longer history. */
  rewound(line: number): void;
  /** The last boundary turned out to take back the one before it. */
  undone(): void;
  /** Each whole record of the transcript's own file that the reader parses. */
  record?(record: Fields, line: Line): void;
  /** The path of a copy of a transcript that this one carries on, and that only the archive still has. */
  archived?(name: string): string | undefined;
  /** A line that is not a JSON record. */
  unreadable(line: number): void;
}

export interface Reader<Carry> {
  push(line: Line): void;
  /** Whether the open window holds the record with this id. */
  has(id: string): boolean;
  /** For a record of an earlier window that the agent went back to: the first line of what came after it. */
  lineAfter?(id: string): number | undefined;
  /** What carrying on after the last boundary takes. Nothing, if entries of the open window have been handed over. */
  carry(): Carry | undefined;
  /** Closes the last window. A running agent can say which rows it `shows`, which then overrules the file. */
  finish(shows?: readonly string[]): Reading;
}

export interface Reading {
  /** What the model would be sent now. */
  context: Row[];
  /** Messages that a fault of the file keeps out of it, and that the user did not rewind. */
  stranded?: Row[];
  /** The model's context window in tokens, where the transcript tells. */
  windowTokens?: number;
  /** The session's own model, and the provider of it where the agent has several. */
  model?: string;
  provider?: string;
  /** The lines that, appended, give the session this new context. */
  linesFor(rewrite: Rewrite, now: Date, supplement?: Supplement): Addition;
  /** The prompts that the agent's own compaction would keep as messages, and that this brief does not have whole. */
  promptsBeside?(brief: string, except: ReadonlySet<Address>, roomBytes: number): Kept[];
}

/** What goes into a new context besides the brief and the tail. */
export interface Supplement {
  prompts: Kept[];
  hookContext: string[];
  /** What `evs remove` will have taken out, which the agent is not to keep anywhere. */
  removed: ReadonlySet<Address>;
}

export interface HookCall {
  isAutomatic: boolean;
  model?: string;
  /** Those that the agent was started with, where they are known. */
  args: readonly string[];
}

export interface HookResults {
  /** For the model. */
  context: string[];
  warnings: string[];
}

/** No model's context comes near this. A longer window is handed over as it goes, to keep memory bounded. */
export const LONGEST_HELD_WINDOW_BYTES = 24 << 20;

/** How to start an agent under evs. */
export interface Launch {
  command: string;
  args: string[];
  variables: Record<string, string | undefined>;
  ifMissing: string;
}

export interface Question {
  system: string;
  prompt: string;
  /** Left out, the agent's default. */
  model?: string;
  provider?: string;
}

export interface Said {
  text: string;
  inputTokens: number;
  outputTokens: number;
}
