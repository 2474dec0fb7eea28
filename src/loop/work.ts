import { join } from "node:path";
import { crc32 } from "node:zlib";
import { driverNamed } from "../agents/drivers.ts";
import { goalOf } from "./boot.ts";
import { type Changes, isAmong, snapshotOf } from "./changes.ts";
import { commitWork } from "./commit.ts";
import { notePlace } from "./history.ts";
import { newestOf } from "./inbox.ts";
import { conclude, type Ended, type Pending, savePending, takeStock, uncommittedIn } from "./journal.ts";
import { type Judged, summaryOf } from "./judge.ts";
import { LEDGER_HEADING } from "./ledger.ts";
import { type Ending, goalSum } from "./progress.ts";
import { writeProgress } from "./resume.ts";
import { saveUsersWork } from "./saved.ts";
import { Secrets } from "./secrets.ts";
import type { Standing } from "./standing.ts";
import { agentStep, type Setting, type Stepped, shellStep, startLog, verify } from "./step.ts";
import type { Workplace } from "./workplace.ts";
import { verifyAfresh } from "./worktree/fresh.ts";

// The working part of a tick: one step, its commit and its checks.

export interface Watcher extends Pick<Setting, "dist" | "signal" | "show"> {
  onStart(tick: number): void;
  warn(text: string): void;
}

/** Writes the tick down. Gives a reason instead if none should run. */
async function begin({ folder, git, worktree }: Workplace, standing: Standing): Promise<Pending | string> {
  const { definition, messages } = standing;
  const ours = new Set(uncommittedIn(folder));
  const snapshot = await snapshotOf(folder, git, worktree?.branch ?? definition.branch, (paths) =>
    worktree ? (worktree.record.provided ?? []) : paths.filter((path) => !ours.has(path)),
  );
  if (typeof snapshot === "string") return snapshot;
  const news = messages.map(({ text }) => ({ tick: standing.progress.tick + 1, text }));
  const pending: Pending = {
    pid: process.pid,
    startedAt: folder.env.now().toISOString(),
    definition,
    definitionText: folder.read("definition"),
    goalText: folder.read("goal"),
    progress: { ...standing.progress, goal: goalSum(folder), said: newestOf([...standing.progress.said, ...news]) },
    messages: messages.map(({ name }) => name),
    snapshot: { ...snapshot, saved: git && !worktree ? await saveUsersWork(folder, git, snapshot) : undefined },
  };
  if (!worktree) notePlace(folder);
  return pending;
}

/** Finds out, once for each goal, whether the done-command passes before any work. */
async function noteStart(setting: Setting, pending: Pending): Promise<void> {
  const { done } = setting.definition;
  const of = crc32(done ?? "", pending.progress.goal);
  if (!done || pending.progress.start?.of === of) return;
  const { hasPassed } = await verify(setting, done);
  if (setting.signal.aborted) return;
  pending.progress.start = { of, hasPassed };
  setting.note({});
}

/** Whether the tree has files that its commit lacks, and that a check could lean on. */
function hasMoreThanCommit({ worktree }: Workplace, { users, ignored }: Changes): boolean {
  if (!worktree) return users.length > 0;
  const provided = new Set(worktree.record.provided);
  return [...users, ...ignored].some((path) => !isAmong(provided, path));
}

/** Commits the step's work, and has the check and the done-command judge that commit. */
async function checkWork(
  place: Workplace,
  setting: Setting,
  pending: Pending,
  secrets: Secrets,
  { ledger, ...stepped }: Stepped & Pick<Ended, "ledger">,
): Promise<Pick<Ended, "changed" | "check" | "done">> {
  const { folder, git, worktree } = place;
  const { definition, signal } = setting;
  const changes = await takeStock(place, pending, secrets, { ledger });
  // What a check writes, such as its log, is no progress.
  const changed = changes.changed.length;
  if (signal.aborted || /^(api|usage-limit|account)$/.test(stepped.trouble?.kind ?? "")) return { changed };

  const paths = changes.paths.filter((path) => !folder.owns(join(git?.top ?? "", path)));
  const said = await secrets.redact(stepped.said);
  const trouble = stepped.trouble && { ...stepped.trouble, text: await secrets.redact(stepped.trouble.text) };
  const summary = summaryOf({ said, trouble, isAgent: definition.agent !== undefined });
  const refusal = git && (await commitWork(git, paths, { tick: pending.progress.tick + 1, summary }, definition));
  await worktree?.lend(definition);
  const check = definition.check ? await verify(setting, definition.check) : undefined;
  let done = definition.done && !refusal && !signal.aborted ? await verify(setting, definition.done) : undefined;
  const wouldEnd = check?.hasPassed !== false && (!pending.progress.start?.hasPassed || /STATUS:\W*done/i.test(said));
  if (git && done?.hasPassed && wouldEnd && !changes.hold && hasMoreThanCommit(place, changes))
    done = await verifyAfresh(setting, git, worktree?.checkout ?? git);
  return signal.aborted ? { changed } : { changed, check, done };
}

/** `values` are those of the user's ignored env files. */
export async function work(
  place: Workplace,
  standing: Standing,
  values: readonly string[],
  watcher: Watcher,
): Promise<Judged | Ending> {
  const { folder, git, worktree } = place;
  const { definition } = standing;
  const driver = driverNamed(definition.agent);
  if (driver) goalOf(folder);
  if (!folder.bytes("ledger")) folder.write("ledger", LEDGER_HEADING);
  const pending = await begin(place, standing);
  if (typeof pending === "string") return { kind: "needs-you", why: pending };
  const { progress } = pending;
  const ledger = folder.bytes("ledger") ?? Buffer.alloc(0);
  using _log = startLog(folder);
  savePending(folder, pending);
  writeProgress(folder, progress);
  worktree?.note({ isResumed: undefined, verdict: undefined });
  watcher.onStart(progress.tick + 1);

  const note: Setting["note"] = (more) => savePending(folder, Object.assign(pending, more));
  const setting: Setting = { ...watcher, folder, definition, progress, note };
  const secrets = new Secrets(git, values, pending.snapshot.head);
  await worktree?.lend(definition);
  await noteStart(setting, pending);
  const stepped = await (driver ? agentStep(setting, driver) : shellStep(setting, definition.step ?? ""));
  const checked =
    definition.check || definition.done
      ? await checkWork(place, setting, pending, secrets, { ...stepped, ledger })
      : {};
  const ms = folder.env.now().getTime() - Date.parse(pending.startedAt);
  const judged = await conclude(place, pending, secrets, { ...stepped, ...checked, ms, ledger }, watcher.warn);
  if (worktree && (checked.check || checked.done)) {
    const [commit = ""] = await worktree.git.commitsAt("HEAD");
    worktree.note({ verdict: { commit, hasPassed: checked.check?.hasPassed ?? true } });
  }
  return judged;
}
