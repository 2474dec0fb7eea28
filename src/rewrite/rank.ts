import { currentIndex } from "../compaction/brief/words.ts";
import type { Digest } from "../compaction/digest/digest.ts";
import { localRanker, type Ranked, type Ranker, rankingOf, shortlist } from "../compaction/excerpts/passages.ts";
import { jevKey } from "../models/jev-key.ts";
import { log } from "../state/log.ts";
import { messageOf } from "../system/errors.ts";
import type { SessionHandle } from "../transcript/handle.ts";

/** About twice what a brief has room for, and three or four requests. */
const SHORTLIST = 120;
const DEADLINE_MS = 20_000;

function taskOf({ dialogue, work }: Digest, focus: string | undefined): string {
  return [
    ...dialogue.words.slice(Math.max(0, currentIndex(dialogue.words) - 2)).map(({ text }) => `User: ${text}`),
    ...work.todos.filter(({ status }) => status !== "completed").map(({ text }) => `Still to do: ${text}`),
    ...dialogue.replies.slice(-3).map(({ text }) => `Agent: ${text}`),
    ...(focus ? [`Focus on: ${focus}`] : []),
  ].join("\n\n");
}

async function jevFor({ store, env }: SessionHandle, signal: AbortSignal): Promise<Ranker> {
  const key = jevKey(env);
  const [{ jevRanker }, { redact }] = await Promise.all([import("../models/jev.ts"), import("../models/redact.ts")]);
  const baseUrl = env.variables.TYPESAFE_BASE_URL;
  return jevRanker({
    key,
    baseUrl,
    redact,
    signal,
    onCall: (call) => log(store, env, { event: "rank", result: "success", ...call }),
  });
}

/** How the configured ranker would have excerpts weighed otherwise. On any failure the local ranking stands. */
export async function rank(handle: SessionHandle, digest: Digest, focus: string | undefined): Promise<Ranked[]> {
  if (handle.settings.ranker === "local") return [];
  const passages = shortlist(digest, SHORTLIST);
  const task = taskOf(digest, focus);
  const requests = new AbortController();
  const deadline = setTimeout(() => requests.abort(), DEADLINE_MS);
  try {
    return rankingOf(passages, await (await jevFor(handle, requests.signal)).rank(task, passages));
  } catch (cause) {
    const error = requests.signal.aborted ? `Jev did not answer within ${DEADLINE_MS / 1000} s.` : messageOf(cause);
    log(handle.store, handle.env, { event: "rank", result: "failed", error });
    return rankingOf(passages, await localRanker.rank(task, passages));
  } finally {
    clearTimeout(deadline);
    requests.abort();
  }
}
