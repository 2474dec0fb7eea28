import { readFileSync, rmSync, statSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { feed } from "../recall/feed.ts";
import { unlessMissing } from "../system/errors.ts";
import { type Fields, fields, parseJson } from "../system/json.ts";
import { withLibrary } from "../transcript/archived/library.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { Follower } from "../transcript/read.ts";
import { planRewrite } from "./plan.ts";

const FOLLOW_MS = 500;

/** Where the agent that started this process can leave word for one that stands by. */
export const standbyPath = ({ store }: SessionHandle): string => store.prepare(`standby-${process.ppid}.json`);

/**
 * Does ahead of time all of a compaction that can be: it reads and archives the transcript as it grows. It ends when
 * word with its `token` comes at `path`, and with nothing if the time is up or the agent is gone.
 */
export async function standBy(
  handle: SessionHandle,
  { token, path }: { token: string; path: string },
  longestMs: number,
): Promise<{ word: Fields; follower?: Follower } | undefined> {
  const { session, store, env } = handle;
  const [parent, until] = [process.ppid, Date.now() + longestMs];
  const heard = (): Fields | undefined => {
    const word = fields(parseJson(unlessMissing(() => readFileSync(path, "utf8")) ?? ""));
    return word.token === token ? word : undefined;
  };
  let follower: Follower | undefined;
  let size = 0;
  const follow = (): void => {
    if (size === statSync(session.path).size) return;
    size = statSync(session.path).size;
    if (!follower?.isSound()) follower = new Follower(session, env, { store });
    follower.advance(true);
    withLibrary(env, (library) => feed(library, session));
  };
  // The brief is thrown away. Making it has the code warm, and leaves a checkpoint where one is due.
  const rehearse = (): unknown =>
    planRewrite(handle, new Follower(session, env, { store }).advance(true).finish(), {}, { isForced: true });

  let wake = (): void => undefined;
  const watcher = watch(dirname(path), (_event, name) => name === basename(path) && wake());
  const timer = setInterval(() => wake(), FOLLOW_MS);
  try {
    for (const chores = [follow, rehearse]; process.ppid === parent && Date.now() < until;) {
      const word = heard();
      if (word) return { word, follower: follower?.isSound() ? follower : undefined };
      (chores.shift() ?? follow)();
      if (chores.length === 0 && !heard()) await new Promise<void>((resolve) => (wake = resolve));
    }
    return undefined;
  } finally {
    watcher.close();
    clearInterval(timer);
    if (heard()) rmSync(path, { force: true });
  }
}
