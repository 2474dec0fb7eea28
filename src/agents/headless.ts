import type { Environment } from "../system/environment.ts";
import type { Fields } from "../system/json.ts";
import type { Launch, Session } from "./agent.ts";

/** One piece of work for an agent with nobody at the keyboard. */
export interface HeadlessTask {
  /** What it should know first. It quotes tools and files, so it must not count as the user's words. */
  boot: string;
  prompt: string;
  /** The user's own flags for the agent. */
  args: readonly string[];
  turns: number;
  /** In US dollars, for an agent that reports its cost. */
  cost: number;
  /** For an agent that does not. */
  tokens: number;
}

export type Trouble =
  | { kind: "usage-limit"; text: string; resetsAtMs?: number }
  /** `api` passes by itself, `account` only with the user's help. `limit` is one of the task's own. */
  | { kind: "api" | "account" | "limit" | "failed"; text: string };

/** What a run has shown so far. */
export interface Report {
  sessionId?: string;
  /** The agent's last message. */
  said: string;
  /** It has given its result, and should now end. */
  isOver: boolean;
  trouble?: Trouble;
  cost?: number;
  tokens: number;
  /** Calls that it was not allowed to make. */
  denied: string[];
}

export interface Headless {
  launch: Launch;
  input: string;
  report: Report;
  /** Takes in one event of its output, and gives what is worth showing of it. */
  take(event: Fields): string | undefined;
  /** Takes in what only its transcript tells. */
  catchUp?(session: Session): void;
}

export type StartHeadless = (task: HeadlessTask, dist: string, env: Environment) => Promise<Headless>;

export const newReport = (): Report => ({ said: "", isOver: false, tokens: 0, denied: [] });
