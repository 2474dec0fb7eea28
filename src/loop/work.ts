import { join } from "node:path";
import { crc32 } from "node:zlib";
import { driverNamed } from "../agents/registry.ts";
import { goalOf } from "./boot.ts";
import { isAmong, snapshotOf } from "./git/changes.ts";
import { commitWork } from "./git/commit.ts";
import { copyEnvFiles, envFilesAmong } from "./git/env-files.ts";
import { saveUsersWork } from "./git/saved.ts";
import { Secrets } from "./git/secrets.ts";
import { type Judged, summaryOf } from "./guards/judge.ts";
import {
  conclude,
  type Ended,
  type Pending,
  savePending,
  takeStock,
  uncommittableIn,
  uncommittedIn,
} from "./journal.ts";
import { notePlace } from "./state/history.ts";
import { newestOf } from "./state/inbox.ts";
import { LEDGER_HEADING } from "./state/ledger.ts";
import { type Ending, goalSum } from "./state/progress.ts";
import { writeProgress } from "./state/resume.ts";
import type { LoopState } from "./state/standing.ts";
import { agentStep, type Stepped, shellStep, startLog, type TickContext, verify } from "./step.ts";
import type { Workplace } from "./workplace.ts";
import { verifyAfresh } from "./worktree/fresh.ts";

// The working part of a tick: one step, its commit and its checks.

export interface TickListener extends Pick<TickContext, "dist" | "signal" | "show"> {
  onStart(tick: number): void;
  warn(text: string): void;
}

/** Writes the tick down. Gives a reason instead if none should run. */
async function begin({ folder, git, worktree }: Workplace, standing: LoopState): Promise<Pending | string> {
  const { definition, messages } = standing;
  const ours = new Set(uncommittedIn(folder));
  const snapshot = await snapshotOf(folder, git, worktree?.branch ?? definition.branch, (paths) =>
    worktree ? (worktree.record.provided ?? []) : paths.filter((path) => !ours.has(path)),
  );
  if (typeof snapshot === "string") return snapshot;
  const envFiles = git && !worktree ? envFilesAmong(git.top, snapshot.ignored) : [];
  if (git) copyEnvFiles(folder.store, standing.progress.tick + 1, git.top, envFiles);
  const news = messages.map(({ text }) => ({ tick: standing.progress.tick + 1, text }));
  const pending: Pending = {
    pid: process.pid,
    startedAt: folder.env.now().toISOString(),
    definition,
    definitionText: folder.read("definition"),
    goalText: folder.read("goal"),
    progress: { ...standing.progress, goal: goalSum(folder), said: newestOf([...standing.progress.said, ...news]) },
    messages: messages.map(({ name }) => name),
    snapshot: {
      ...snapshot,
      envFiles,
      saved: git && !worktree ? await saveUsersWork(folder, git, snapshot) : undefined,
    },
  };
  if (!worktree) notePlace(folder);
  return pending;
}

/** Finds out, once for each goal, whether the done-command passes before any work. */
async function noteStart(context: TickContext, pending: Pending): Promise<void> {
  const { done } = context.definition;
  const of = crc32(done ?? "", pending.progress.goal);
  if (!done || pending.progress.start?.of === of) return;
  const { hasPassed } = await verify(context, done);
  if (context.signal.aborted) return;
  pending.progress.start = { of, hasPassed };
  context.note({});
}

/** Commits the step's work, and has the check and the done-command judge that commit. */
async function checkWork(
  place: Workplace,
  context: TickContext,
  pending: Pending,
  secrets: Secrets,
  { ledger, ...stepped }: Stepped & Pick<Ended, "ledger">,
): Promise<Pick<Ended, "changed" | "check" | "done">> {
  const { folder, git, worktree } = place;
  const { definition, signal } = context;
  const changes = await takeStock(place, pending, secrets, { ledger });
  // What a check writes, such as its log, is no progress.
  const changed = changes.changed.length;
  if (signal.aborted || /^(api|usage-limit|account)$/.test(stepped.trouble?.kind ?? "")) return { changed };

  const paths = changes.paths.filter((path) => !folder.owns(join(git?.top ?? "", path)));
  const said = await secrets.redact(stepped.said);
  const trouble = stepped.trouble && { ...stepped.trouble, text: await secrets.redact(stepped.trouble.text) };
  const summary = summaryOf({ said, trouble, isAgent: definition.agent !== undefined });
  const refusal =
    git && (await commitWork(git, { ...changes, paths }, { tick: pending.progress.tick + 1, summary }, definition));
  await worktree?.noteCommit();
  await worktree?.lend(definition);
  const check = definition.check ? await verify(context, definition.check) : undefined;
  let done = definition.done && !refusal && !signal.aborted ? await verify(context, definition.done) : undefined;
  const wouldEnd = check?.hasPassed !== false && (!pending.progress.start?.hasPassed || /STATUS:\W*done/i.test(said));
  if (git && done?.hasPassed && wouldEnd && !changes.hold) {
    const made = new Set(uncommittableIn(folder, changes));
    const usersIgnored = pending.snapshot.ignored.filter((path) => !isAmong(made, path));
    if (worktree) done = await verifyAfresh(context, git, worktree.checkout);
    else if (changes.users.length + made.size > 0) done = await verifyAfresh(context, git, git, usersIgnored);
  }
  return signal.aborted ? { changed } : { changed, check, done };
}

/** `values` are those of the user's ignored env files. */
export async function work(
  place: Workplace,
  standing: LoopState,
  values: readonly string[],
  listener: TickListener,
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
  listener.onStart(progress.tick + 1);

  const note: TickContext["note"] = (more) => savePending(folder, Object.assign(pending, more));
  const context: TickContext = { ...listener, folder, definition, progress, note };
  const secrets = new Secrets(git, values, pending.snapshot.head);
  await worktree?.lend(definition);
  await noteStart(context, pending);
  const stepped = await (driver ? agentStep(context, driver) : shellStep(context, definition.step ?? ""));
  const checked =
    definition.check || definition.done
      ? await checkWork(place, context, pending, secrets, { ...stepped, ledger })
      : {};
  const ms = folder.env.now().getTime() - Date.parse(pending.startedAt);
  const judged = await conclude(place, pending, secrets, { ...stepped, ...checked, ms, ledger }, listener.warn);
  if (worktree && (checked.check || checked.done)) {
    const [commit = ""] = await worktree.git.commitsAt("HEAD");
    worktree.note({ verdict: { commit, hasPassed: checked.check?.hasPassed ?? true } });
  }
  return judged;
}
