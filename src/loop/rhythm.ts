import { Cron } from "croner";
import { parseDurationMs } from "../history/sizes.ts";
import { messageOf, usageError } from "../system/errors.ts";

/** When ticks start. One that runs long delays the next, and starts that it missed are not made up for. */
export interface Rhythm {
  first(now: Date): Date;
  /** The start that follows one at `start`, no sooner than `earliest`. */
  after(start: Date, earliest: Date): Date;
}

export function everyMs(every: string): number {
  const ms = parseDurationMs(every);
  if (!ms) throw usageError(`--every is "${every}", but must be a time such as 15m.`);
  return ms;
}

function nextOf(pattern: string, from: Date): Date {
  let next: Date | null;
  try {
    next = new Cron(pattern).nextRun(from);
  } catch (cause) {
    throw usageError(`--cron is "${pattern}", which is not a pattern such as "*/15 * * * *" (${messageOf(cause)}).`);
  }
  if (!next) throw usageError(`--cron is "${pattern}", which never comes.`);
  return next;
}

export function rhythmOf({ every, cron }: { every?: string; cron?: string }): Rhythm {
  if (cron !== undefined)
    return { first: (now) => nextOf(cron, now), after: (_start, earliest) => nextOf(cron, earliest) };
  const ms = every === undefined ? 0 : everyMs(every);
  return {
    first: (now) => now,
    after: (start, earliest) => new Date(Math.max(start.getTime() + ms, earliest.getTime())),
  };
}
