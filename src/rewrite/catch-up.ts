import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../system/errors.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { Follower, type Transcript } from "../transcript/read.ts";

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
