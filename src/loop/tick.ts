import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../system/errors.ts";
import { runGroup } from "../system/group.ts";
import { tryLock } from "../system/lock.ts";
import { isRunning } from "../system/processes.ts";
import { isClone } from "./deployed.ts";
import type { Folder } from "./folder.ts";
import { Git } from "./git.ts";
import { branchAt } from "./git-folder.ts";
import { setStopped } from "./inbox.ts";
import { recover } from "./journal.ts";
import type { Judged } from "./judge.ts";
import { type Ending, progressOf } from "./progress.ts";
import { push } from "./push.ts";
import { envValuesIn } from "./secrets.ts";
import { type Standing, standingOf } from "./standing.ts";
import type { Setting } from "./step.ts";
import { type Watcher, work } from "./work.ts";
import { lastWorkplace, revealState, workplaceFor } from "./workplace.ts";
import { land } from "./worktree/land.ts";

const NOTIFY_MS = 30_000;
/** Long enough for a look at the lock by `status`, or for a holder that is just ending. */
const LOCK_WAIT_MS = 50;

export interface Wish extends Watcher {
  resumes?: boolean;
  /** Also told of a killed tick that this one has finished. */
  onRecord(judged: Judged): void;
}

export type Ticked =
  | { kind: "busy" }
  | { kind: "idle" | "ticked"; judged?: Judged; ending?: Ending; waitUntil?: Date; waiting?: string[] };

export const lockOf = (folder: Folder, waitMs = LOCK_WAIT_MS): Disposable | undefined =>
  tryLock(folder.store.prepare("lock"), waitMs);

function isEverloopTicking({ root }: Folder): boolean {
  const pid = Number(unlessMissing(() => readFileSync(join(root, ".everloop-lock"), "utf8")));
  return pid > 0 && Number.isInteger(pid) && pid !== process.ppid && isRunning(pid);
}

/** Runs the notify command, once for each ending. It gets the news in variables, where no text can become a command. */
async function announce(
  folder: Folder,
  { definition, progress }: Standing,
  ending: Ending,
  warn: Wish["warn"],
): Promise<void> {
  const key = `${progress.tick} ${ending.kind}`;
  if (!definition.notify || folder.store.read<{ key: string }>("announced.json")?.key === key) return;
  folder.store.write("announced.json", { key });
  const variables = {
    ...folder.env.variables,
    EVS_ENDING: ending.kind,
    EVS_WHY: ending.why.replaceAll("\0", ""),
    EVS_TICK: String(progress.tick),
  };
  const { code } = await runGroup({
    command: "/bin/sh",
    args: ["-c", definition.notify],
    cwd: folder.root,
    variables,
    signal: AbortSignal.timeout(NOTIFY_MS),
    onOutput: () => undefined,
  });
  if (code !== 0) warn("The notify command failed.");
}

/** Lock, boot, one step, commit, check, record, land, push. */
export async function tick(folder: Folder, wish: Wish): Promise<Ticked> {
  using lock = lockOf(folder);
  if (!lock || isEverloopTicking(folder)) return { kind: "busy" };
  const git = Git.around(folder.env);
  if (!folder.worktree) await revealState(folder, git);
  const recovered = await recover(lastWorkplace(folder, git), wish.warn);
  if (recovered) wish.onRecord(recovered);
  if (wish.resumes) setStopped(folder, false);

  const definition = folder.definition();
  const settingIn = (one: Folder): Setting => ({
    ...wish,
    folder: one,
    definition,
    progress: progressOf(one),
    note() {},
  });
  const place = await workplaceFor(folder, git, definition, settingIn);
  const { worktree } = place;
  const values = await envValuesIn(git);
  const deliver = async (): Promise<void> => {
    if (worktree) await land(worktree, settingIn(place.folder));
    const branch = git && definition.push && !isClone(folder) && (definition.branch ?? branchAt(git.top));
    if (branch && (worktree || !progressOf(folder).isHeld)) await push(folder.store, git, branch, definition, values);
  };
  // What had to wait may be free to go now, and the step is to start from the user's newest commit.
  await deliver();

  const before = standingOf(folder, wish.resumes);
  const isIdle = before.ending || before.waitUntil || wish.signal.aborted;
  worktree?.give(folder, !isIdle);
  const result = isIdle ? before.ending : await work(place, before, values, wish);
  const judged = result && "line" in result ? result : undefined;
  if (judged) {
    wish.onRecord(judged);
    await deliver();
  }
  const after = judged ? standingOf(folder) : before;
  const ending = result && "why" in result ? result : after.ending;
  if (ending) await announce(folder, after, ending, wish.warn);
  return { kind: judged ? "ticked" : "idle", judged, ending, waitUntil: after.waitUntil, waiting: after.waiting };
}
