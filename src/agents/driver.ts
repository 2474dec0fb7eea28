import type { Environment } from "../system/environment.ts";
import type { Agent, Launch, Session } from "./agent.ts";
import type { Argument } from "./arguments.ts";
import type { StartHeadless } from "./headless.ts";

export type Reload = "auto" | "manual" | "off";

/** How evs runs an agent: on a terminal, and for the ticks of a loop. */
export interface Driver {
  agent: Agent;
  /** `dist` is the folder that evs runs from. */
  launch(args: readonly string[], dist: string, env: Environment): Launch;
  /** What the user should know on starting it, since evs will do less than they may expect. */
  remarks?(args: readonly string[], reload: Reload, env: Environment): Promise<string[]>;
  /** Follows the agent that was just started. Nothing, if these arguments start no session that could be reloaded. */
  watch(started: Started, env: Environment): Watch | undefined;
  /** The words that print the agent's options for resuming. */
  help: readonly string[];
  /** The arguments that carry a session on as it now stands, without saying anything a second time. */
  resuming(given: readonly Argument[], session: Session, state: RecordedState): string[];
  /** The arguments that open a session, followed by the user's own. */
  opening(id: string, args: readonly string[]): string[];
  /** Makes a session whose context is this text, to be opened with these arguments. */
  seed(brief: string, args: readonly string[], env: Environment): Promise<Session>;
  headless: StartHeadless;
  reportsCost: boolean;
  /** The least that lets it change files unattended. */
  editFlags: string;
  /** Globs for the files of a project that set it up, which a loop's worktree needs even if they are not committed. */
  projectFiles: readonly string[];
  /** Patterns for the names of the variables that it reads: those that a scheduled job may hold, and secret ones. */
  variables: { settings: readonly string[]; keys: readonly string[] };
  /** What to do where macOS keeps a job from its login in the keychain. */
  withoutKeychain?: string;
  /** The arguments that put a session back in its place, if evs dies while it is set aside. */
  restoring?(id: string): string[];
}

export interface RecordedState {
  /** Its permission mode or sandbox. */
  mode?: string;
  model?: string;
}

export interface Started {
  pid: number;
  args: readonly string[];
  /** When the user last typed on this terminal, to within 8 s. */
  lastInputMs(): number;
  /** Whether another evs looks after this session. */
  isTaken(id: string): boolean;
}

export interface Watch {
  /** The session on the screen, once it has a transcript. Never one of an agent that it started. */
  current(): Promise<Watched | undefined>;
  close(): Promise<void>;
}

export interface Watched {
  session: Session;
  /** Of the process that has it open, where that is known. */
  pid?: number;
  /** Where to resume it, if not where it was started. */
  directory?: string;
  /** No turn, approval, subagent or background job is under way. `looksDone` asks the same of the transcript. */
  isIdle(looksDone: () => boolean): Promise<boolean>;
  /** What the agent holds only in memory until its next turn, and would lose in a reload. */
  undelivered?(): string | undefined;
  /** Has the agent let go of the session while `work` runs on it, and keeps its terminal. Otherwise it takes a restart. */
  setAside?<T>(work: (session: Session) => Promise<T>): Promise<T>;
}
