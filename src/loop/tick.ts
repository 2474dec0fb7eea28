import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../system/errors.ts";
import { runGroup } from "../system/group.ts";
import { tryLock } from "../system/lock.ts";
import { isRunning } from "../system/processes.ts";
import { Git } from "./git/git.ts";
import { branchAt } from "./git/git-folder.ts";
import { push } from "./git/push.ts";
import { envValuesIn } from "./git/secrets.ts";
import type { Judged } from "./guards/judge.ts";
import { recover } from "./journal.ts";
import { isClone } from "./state/deployed.ts";
import type { Folder } from "./state/folder.ts";
import { setStopped } from "./state/inbox.ts";
import { type Ending, progressOf } from "./state/progress.ts";
import { type LoopState, loopStateOf } from "./state/standing.ts";
import type { TickContext } from "./step.ts";
import { type TickListener, work } from "./work.ts";
import { lastWorkplace, revealState, workplaceFor } from "./workplace.ts";
import { land } from "./worktree/land.ts";

const NOTIFY_MS = 30_000;
/** Long enough for a look at the lock by `status`, or for a holder that is just ending. */
const LOCK_WAIT_MS = 50;

export interface TickOptions extends TickListener {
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
  { definition, progress }: LoopState,
  ending: Ending,
  warn: TickOptions["warn"],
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
export async function tick(folder: Folder, options: TickOptions): Promise<Ticked> {
  using lock = lockOf(folder);
  if (!lock || isEverloopTicking(folder)) return { kind: "busy" };
  const git = Git.around(folder.env);
  if (!folder.worktree) await revealState(folder, git);
  const recovered = await recover(lastWorkplace(folder, git), options.warn);
  if (recovered) options.onRecord(recovered);
  if (options.resumes) setStopped(folder, false);

  const definition = folder.definition();
  const contextIn = (one: Folder): TickContext => ({
    ...options,
    folder: one,
    definition,
    progress: progressOf(one),
    note() {},
  });
  const place = await workplaceFor(folder, git, definition, contextIn);
  const { worktree } = place;
  const values = await envValuesIn(git, worktree?.record);
  const deliver = async (): Promise<void> => {
    if (worktree) await land(worktree, contextIn(place.folder));
    const branch = git && definition.push && !isClone(folder) && (definition.branch ?? branchAt(git.top));
    if (branch && (worktree || !progressOf(folder).isHeld)) await push(folder.store, git, branch, definition, values);
  };
  // What had to wait may be free to go now, and the step is to start from the user's newest commit.
  await deliver();

  const before = loopStateOf(folder, options.resumes);
  const isIdle = before.ending || before.waitUntil || options.signal.aborted;
  worktree?.give(folder, !isIdle);
  const result = isIdle ? before.ending : await work(place, before, values, options);
  const judged = result && "line" in result ? result : undefined;
  if (judged) {
    options.onRecord(judged);
    await deliver();
  }
  const after = judged ? loopStateOf(folder) : before;
  const ending = result && "why" in result ? result : after.ending;
  if (ending) await announce(folder, after, ending, options.warn);
  return { kind: judged ? "ticked" : "idle", judged, ending, waitUntil: after.waitUntil, waiting: after.waiting };
}
