import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { tokensOf } from "../config/sizes.ts";
import type { Rewrite } from "../history/context.ts";
import { USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import { backUp, backUpAutomatically } from "../state/backup.ts";
import type { Order } from "../state/control.ts";
import { UserError } from "../system/errors.ts";
import { isForgotten } from "../transcript/archived/forgotten.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { Follower, type Transcript } from "../transcript/read.ts";
import { decide } from "./apply.ts";
import { USABLE_WINDOW_SHARE } from "./compact.ts";

/** The newest rows usually reach the disk within 50 ms. */
const LONGEST_LAG_MS = 3000;
const POLL_MS = 2;
const ON_DISK_FIRST = "and evs drops nothing that is not on disk.";

/** The context that a running agent holds. */
export interface Held {
  rows: string[];
  /** Records that the rows hide, such as prompts typed mid-turn. */
  hidden: string[];
  /** Rows that need not be on disk, since the agent made them up. */
  unawaited?: string[];
}

/** Reads a running agent's transcript once it has caught up with what the agent holds. `ahead` has read some of it already. */
export async function catchUp(
  { session, store, env }: SessionHandle,
  held: Held,
  ahead?: Follower,
): Promise<Transcript> {
  const rows = held.rows.filter((id) => !held.unawaited?.includes(id));
  // Records are written in order, so no other will come after the last of each kind.
  const awaited = [...rows.slice(-1), ...held.hidden.slice(-1)];
  let follower = ahead;
  for (let waited = 0; waited < LONGEST_LAG_MS; waited += POLL_MS) {
    if (existsSync(session.path)) follower ??= new Follower(session, env, { store });
    const reached = follower?.advance(true);
    const [oldest = "", newest = ""] = [rows[0], rows.at(-1)];
    if (reached && !reached.has(oldest) && !reached.has(newest)) reached.returnTo(newest);
    if (reached && awaited.every((id) => reached.has(id))) {
      const missing = rows.filter((id) => !reached.has(id)).length;
      if (missing === 0) return reached.finish(held.rows);
      throw new UserError(`${missing} of the messages in the context are not in the transcript, ${ON_DISK_FIRST}`);
    }
    await sleep(POLL_MS);
  }
  throw new UserError(`The newest messages did not reach ${session.path}, ${ON_DISK_FIRST}`);
}

/** The threshold in force: the configured one, but under the point at which the agent would compact anyway. */
export function thresholdOf(
  { settings }: SessionHandle,
  windowTokens: number | undefined,
  overheadTokens: number,
): number {
  const most = windowTokens
    ? Math.max(windowTokens * USABLE_WINDOW_SHARE - overheadTokens, windowTokens * 0.25)
    : Infinity;
  return Math.min(tokensOf(settings.threshold, windowTokens ?? USUAL_WINDOW_TOKENS), most);
}

/** The new context for a running agent. Nothing is written to its transcript. There is none, if it is not worth making. */
export async function rewriteLive(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  windowTokens: number | undefined,
  isAutomatic: boolean,
): Promise<{ rewrite?: Rewrite; warnings: string[] }> {
  const { session, store, settings, env } = handle;
  const threshold = thresholdOf(handle, windowTokens, transcript.meter.overhead ?? 0);
  const compiled = await decide(handle, transcript, order, {
    isForced: true,
    isAutomatic,
    threshold,
    windowTokens,
  });
  if (compiled.kind === "nothing-to-do") return { warnings: [] };
  if (isAutomatic && settings.backsUpAutomatic && !isForgotten(session.id, env))
    backUpAutomatically(session.path, store, env.now());
  if (!isAutomatic && (order.backup ?? settings.backsUpManual)) backUp(session.path, env.now());
  return compiled;
}
