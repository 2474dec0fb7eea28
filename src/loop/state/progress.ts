import { crc32 } from "node:zlib";
import { UserError } from "../../system/errors.ts";
import { fields, parseJson } from "../../system/json.ts";
import type { Definition } from "./definition.ts";
import type { Folder } from "./folder.ts";

/** How a loop can end, each with its exit code. */
export const ENDINGS = {
  done: 0,
  claimed: 3,
  "needs-you": 4,
  stalled: 5,
  failing: 6,
  "tick-limit": 7,
  budget: 8,
  deadline: 9,
  stopped: 10,
} as const;

/** The exit code for "not now, but later", as for a mail server. */
export const WAITING = 75;

export interface Ending {
  kind: keyof typeof ENDINGS;
  why: string;
  /** What to do, where the usual advice would be wrong. */
  advice?: string;
}

/** What `state/progress.json` holds. Its size is bounded, and with the definition it is all that a clone needs. */
export interface Progress {
  format: 1;
  /** The number of the last tick. */
  tick: number;
  /** Ticks that the API did not cut short. */
  worked: number;
  cost: number;
  /** Of ticks that reported no cost. */
  tokens: number;
  /** Ticks in a row that changed nothing, that failed as the last one did, and that the API refused. */
  idle: number;
  alike: number;
  refused: number;
  /** A checksum of how the last tick failed. */
  failure?: number;
  /** What the next tick must read first. */
  setback?: { label: string; text: string };
  waitUntil?: string;
  /** One that a tick brought about. Limits are worked out afresh, so that raising one is enough. */
  ending?: Ending;
  /** The last tick did something that the user must see before its work lands or is pushed. */
  isHeld?: boolean;
  /** The commit from before a tick changed what judges it, until that is undone or the user accepts it. */
  trusted?: string;
  /** Why the loop needed the user, for the tick that gets their answer. */
  asked?: string;
  /** A checksum of the goal that the last tick was given. */
  goal?: number;
  /** Whether the goal changed while that tick ran. */
  hasGoalMoved?: boolean;
  /** Whether the done-command passed before any work on this goal. `of` is a checksum of the two. */
  start?: { of: number; hasPassed: boolean };
  /** The newest of what the user said, each with the first tick that read it. */
  said: { tick: number; text: string }[];
  /** For a deployed loop, the last commit of its inbox that has been taken in. */
  heard?: string;
  /** The driver's last lines in the ledger. */
  recent: string[];
}

const FRESH: Progress = {
  format: 1,
  tick: 0,
  worked: 0,
  cost: 0,
  tokens: 0,
  idle: 0,
  alike: 0,
  refused: 0,
  said: [],
  recent: [],
};

export function progressOf(folder: Folder): Progress {
  const text = folder.read("progress");
  const value = text === undefined ? FRESH : fields(parseJson(text));
  if (
    value.format !== 1 ||
    Object.entries(FRESH).some(([key, usual]) => typeof Reflect.get(value, key) !== typeof usual)
  )
    throw new UserError(`${folder.pathOf("progress")} is damaged, or from a newer evs.`, {
      hint: "Take it back from git, or upgrade evs.",
    });
  return value as Progress;
}

export const goalSum = (folder: Folder): number => crc32(folder.read("goal")?.trim().replaceAll("\r\n", "\n") ?? "");

/** The user has stepped in, so what ended the loop or made it wait no longer holds. */
export const resumed = (progress: Progress): Progress => ({
  ...progress,
  asked: progress.ending?.kind === "needs-you" ? progress.ending.why : progress.asked,
  ending: undefined,
  trusted: undefined,
  waitUntil: undefined,
  idle: 0,
  alike: 0,
});

export const dollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2)}`;

export function limitReached({ worked, cost, tokens }: Progress, limits: Definition, now: Date): Ending | undefined {
  if (cost >= limits.maxCost)
    return { kind: "budget", why: `It has spent ${dollars(cost)} of ${dollars(limits.maxCost)}.` };
  if (tokens >= limits.maxTokens)
    return { kind: "budget", why: `It has used ${tokens} of ${limits.maxTokens} tokens.` };
  if (worked >= limits.maxTicks) return { kind: "tick-limit", why: `It has had its ${limits.maxTicks} ticks.` };
  if (limits.deadline && now.getTime() >= Date.parse(limits.deadline))
    return { kind: "deadline", why: `Its deadline was ${limits.deadline}.` };
  return undefined;
}
