import { existsSync, readFileSync, statSync, truncateSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import type { Family } from "../recall/forget/family.ts";
import type { Elsewhere } from "../recall/forget/forget.ts";
import { allStores, type Store } from "../state/store.ts";
import { sweepDrafts } from "../system/draft.ts";
import { type Environment, evsHome } from "../system/environment.ts";
import { unlessMissing } from "../system/errors.ts";
import type { Pending } from "./journal.ts";
import { dropTicks, ticksOf } from "./memory.ts";
import { jobNameOf } from "./schedule/job.ts";
import { Folder } from "./state/folder.ts";
import { writeProgress } from "./state/resume.ts";
import { JOURNAL_FILE, OUTPUT_LOG, PLACE_FILE } from "./state/stored.ts";
import { recordIn } from "./worktree/record.ts";

/** A running tick goes on appending to the same file. Its time stays, since that tells when a tick was killed. */
function empty(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return;
  truncateSync(path);
  utimesSync(path, stats.atime, stats.mtime);
}

/** A killed tick is still to be finished, but without what it was told or said. Unread messages are no part of it. */
function clearJournal(store: Store, pending: Pending, env: Environment): void {
  for (const name of pending.messages) store.remove(name);
  const said = pending.progress.said.filter(({ tick }) => tick <= pending.progress.tick);
  const progress = { ...pending.progress, said };
  store.write<Pending>(JOURNAL_FILE, { ...pending, progress, judged: undefined });
  const root = recordIn(store)?.root;
  if (root && existsSync(root)) writeProgress(new Folder(root, env, store), progress);
}

/** Removes ticks from what this machine keeps of their loops, and tells where else their text has gone. */
export function forgetTicks({ names, directories }: Family, env: Environment, isDryRun: boolean): Elsewhere {
  const found: Elsewhere = { sessions: [], loops: [] };
  for (const store of allStores(env).filter(({ folder }) => basename(folder).startsWith("loop-"))) {
    const root = store.read<{ root: string }>(PLACE_FILE)?.root;
    const ticks = ticksOf(store);
    const first = ticks.findIndex((id) => names.has(id));
    const pending = store.read<Pending>(JOURNAL_FILE);
    const isPending = pending !== undefined && names.has(pending.sessionId ?? "");
    const log = join(store.folder, OUTPUT_LOG);
    const output = unlessMissing(() => readFileSync(log));
    const isLogged = output !== undefined && (isPending || first >= 0 || [...names].some((id) => output.includes(id)));
    // The memory lists only its newest ticks, and holds text of older ones too.
    const roots = [root, recordIn(store)?.root].filter((one) => one !== undefined);
    const mayBeOlder = roots.some((one) => directories.has(one));
    if (first < 0 && !isPending && !isLogged && !mayBeOlder) continue;
    found.loops.push(...roots.map((one) => join(one, "state")));
    if (first >= 0) found.sessions.push(...ticks.slice(first).filter((id) => !names.has(id)));
    if (isDryRun) continue;
    if (isLogged) empty(log);
    // What cron has collected of all ticks does not say which session a line is of.
    if (root) empty(join(evsHome(env), `${jobNameOf(root)}.log`));
    if (isPending) clearJournal(store, pending, env);
    dropTicks(store, names);
    sweepDrafts(store.folder);
  }
  return found;
}
