import { statSync } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { driverNamed } from "../agents/registry.ts";
import { clip, oneLine } from "../history/text.ts";
import { feed } from "../recall/feed.ts";
import { endOf } from "../system/bytes.ts";
import { UserError, unlessMissing } from "../system/errors.ts";
import { endGroup, type Member } from "../system/group.ts";
import { withLibrary } from "../transcript/archived/library.ts";
import { type Changes, changesSince, namesOf, type Snapshot } from "./git/changes.ts";
import { commitTick, hooksMsOf } from "./git/commit.ts";
import { isGitAtWork } from "./git/git-folder.ts";
import { envValuesIn, Secrets } from "./git/secrets.ts";
import { statsOf } from "./git/stamps.ts";
import { restoreStash } from "./git/stash.ts";
import { lostEnvFiles, tamperingBy } from "./guards/holds.ts";
import { type Facts, type Judged, judge } from "./guards/judge.ts";
import { learn } from "./memory.ts";
import type { Definition } from "./state/definition.ts";
import type { Folder } from "./state/folder.ts";
import { addToLedger } from "./state/ledger.ts";
import { goalSum, type Progress, progressOf } from "./state/progress.ts";
import { type Given, restore } from "./state/restore.ts";
import { writeProgress } from "./state/resume.ts";
import { JOURNAL_FILE, OUTPUT_LOG } from "./state/stored.ts";
import { HEARTBEAT_MS, type Stepped, sessionOf } from "./step.ts";
import { revealState, type Workplace } from "./workplace.ts";
import { endMove } from "./worktree/follow.ts";
import { scriptsOf, uncommittedNeeds } from "./worktree/lend.ts";

// A tick is written down before it starts and again once it is judged. All after that can be done twice, so whoever
// next holds the lock can finish a tick that was killed at any point.

const OURS = "uncommitted.json";
/** A tick that is cut short reports no cost, and must still count. Most input is cached, so this errs on the high side. */
const GUESSED_DOLLARS_PER_TOKEN = 2e-6;
/** How long after its driver's last sign of life a step may still have written. */
const DYING_MS = HEARTBEAT_MS + 2000;

export interface Pending extends Given {
  pid: number;
  startedAt: string;
  definition: Definition;
  /** What the tick starts from. */
  progress: Progress;
  /** The messages that it was given. */
  messages: string[];
  snapshot: Snapshot;
  leader?: Member;
  sessionId?: string;
  /** What has come to light since the step ended. */
  holds?: string[];
  remarks?: string[];
  judged?: Judged;
}

export const pendingIn = ({ store }: Folder): Pending | undefined => store.read<Pending>(JOURNAL_FILE);
export const savePending = ({ store }: Folder, pending: Pending): void => store.write(JOURNAL_FILE, pending);

interface Uncommitted {
  /** Paths that a tick changed and could not commit. They are not the user's, and go into a later commit. */
  paths: string[];
  /** Those that the user had changed too, which only they may commit. */
  shared?: string[];
  /** What ticks have made that no commit takes. */
  uncommittable?: string[];
  isRefused?: boolean;
}

const leftIn = ({ store }: Folder): Uncommitted => store.read<Uncommitted>(OURS) ?? { paths: [] };
export const uncommittedIn = (folder: Folder): string[] => leftIn(folder).paths;

/** Of this tick and of all before it. */
export const uncommittableIn = (folder: Folder, { uncommittable }: Changes): string[] => [
  ...new Set([...(leftIn(folder).uncommittable ?? []), ...uncommittable]),
];

function takeInSession(
  folder: Folder,
  { definition, sessionId }: Pending,
  stepped: Stepped,
  warn: (text: string) => void,
): Stepped {
  const driver = driverNamed(definition.agent);
  const session = driver && sessionOf(driver, sessionId, folder);
  if (!session) return stepped;
  const { tokens, denied } = learn(folder, session);
  try {
    withLibrary(folder.env, (library) => feed(library, session));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    warn(error.message);
  }
  const guess = driver.reportsCost ? Math.min(definition.tickCost, tokens * GUESSED_DOLLARS_PER_TOKEN) : undefined;
  return {
    ...stepped,
    cost: stepped.cost ?? guess,
    isCostGuessed: stepped.cost === undefined,
    tokens: Math.max(tokens, stepped.tokens),
    denied: [...stepped.denied, ...denied],
  };
}

export interface Ended extends Stepped, Pick<Facts, "check" | "done" | "ms"> {
  /** The ledger as it was before the step. */
  ledger: Buffer;
  /** What the step changed, where a check has since had the chance to change more. */
  changed?: number;
  /** For a tick that was killed, the time after which a change is the user's. */
  endedMs?: number;
}

/** A new goal resumes a loop. One that changes in tick after tick is the step's doing, and must not keep it going. */
function withGoalSeen(folder: Folder, progress: Progress): Progress {
  const goal = goalSum(folder);
  if (goal === progress.goal) return { ...progress, hasGoalMoved: undefined };
  return progress.hasGoalMoved ? { ...progress, goal } : { ...progress, hasGoalMoved: true };
}

/** Puts back what the tick's programs must not change, and gives what they have changed of the work. */
export async function takeStock(
  { folder, git, worktree }: Workplace,
  pending: Pending,
  secrets: Secrets,
  { ledger, endedMs }: Pick<Ended, "ledger" | "endedMs">,
): Promise<Changes> {
  const { snapshot } = pending;
  const popped = git ? await restoreStash(git, snapshot.stash, snapshot.saved ?? snapshot.head) : [];
  const { hold, remark } = (await worktree?.tidy(pending.definition, snapshot, secrets, popped.length > 0)) ?? {
    hold:
      popped.length > 0 &&
      "An entry of your stash was applied during the tick. It is back in the stash, and its files are left for you.",
  };
  if (!worktree) snapshot.users = [...new Set([...snapshot.users, ...popped])];
  await revealState(folder, git);
  const remarks = await restore(folder, git, pending, ledger, endedMs);
  pending.holds = [...(pending.holds ?? []), ...(hold ? [hold] : [])];
  pending.remarks = [...new Set([...(pending.remarks ?? []), ...remarks, ...(remark ? [remark] : [])])];
  if (hold) savePending(folder, pending);
  writeProgress(folder, pending.progress);
  return changesSince(pending.snapshot, folder, git, secrets, endedMs);
}

/** The scripts that the two commands run and that the user has not committed, so that a clone lacks them. */
async function lentScripts({ folder, git, worktree }: Workplace, definition: Definition): Promise<string> {
  if (!git) return "";
  const path = relative(git.top, folder.root);
  const scripts = scriptsOf({ ...definition, step: undefined, setup: undefined }, path);
  const needs = scripts.length > 0 ? await uncommittedNeeds(worktree?.checkout ?? git, path, definition) : [];
  return oneLine(needs.filter((one) => scripts.includes(one)).join(", "), 200);
}

/** Judges a tick whose programs have ended, and records it. */
export async function conclude(
  place: Workplace,
  pending: Pending,
  secrets: Secrets,
  ended: Ended,
  warn: (text: string) => void,
): Promise<Judged> {
  const { folder } = place;
  const { definition, progress } = pending;
  const stepped = takeInSession(folder, pending, ended, warn);
  const changes = await takeStock(place, pending, secrets, ended);
  const [check, done] = await Promise.all(
    [ended.check, ended.done].map(async (one) => one && { ...one, output: await secrets.redact(one.output) }),
  );
  const tampering = await tamperingBy(place, pending, changes.changed);
  const holds = [changes.hold, ...(pending.holds ?? []), tampering?.hold, lostEnvFiles(place, pending)];
  const earlier = (leftIn(folder).shared ?? []).filter((path) => changes.users.includes(path));
  const shared = [...new Set([...earlier, ...changes.shared])];
  const facts: Facts = {
    ...stepped,
    changed: ended.changed ?? changes.changed.length,
    hold: holds.filter(Boolean).join("\n") || undefined,
    shared: namesOf(shared, pending.snapshot),
    lent: done?.hasPassed ? await lentScripts(place, definition) : undefined,
    ms: ended.ms,
    startedAt: new Date(pending.startedAt),
    isAgent: definition.agent !== undefined,
    said: await secrets.redact(stepped.said),
    trouble: stepped.trouble && { ...stepped.trouble, text: await secrets.redact(stepped.trouble.text) },
    check,
    done,
    remarks: [
      ...(pending.remarks ?? []),
      ...(changes.shared.length > 0
        ? [`not committed, as you had changed it: ${namesOf(changes.shared, pending.snapshot)}`]
        : []),
    ],
  };
  const judged = judge({ ...withGoalSeen(folder, progress), trusted: tampering?.trusted }, facts, definition);
  savePending(folder, { ...pending, judged });
  return record(place, pending, secrets, judged, { ...changes, shared });
}

async function record(
  { folder, git }: Workplace,
  { definition, messages }: Pending,
  secrets: Secrets,
  judged: Judged,
  changes: Changes,
): Promise<Judged> {
  const { paths, users, shared, hold } = changes;
  let { progress } = judged;
  // Only a tick that was killed as it committed can have a hold that its judgement lacks.
  if (hold && !progress.isHeld) progress = { ...progress, isHeld: true, ending: { kind: "needs-you", why: hold } };
  addToLedger(folder, judged.line);
  writeProgress(folder, progress);
  for (const name of messages) folder.store.remove(name);
  if (git) {
    const hasWork = paths.some((path) => !folder.owns(join(git.top, path)));
    const refusal =
      hold && paths.length === 0 ? undefined : await commitTick(git, changes, judged, definition, hasWork);
    if (refusal) {
      const setback = { label: "git refused the last tick's commit:", text: clip(await secrets.redact(refusal), 3000) };
      // A hook's complaint is for the next tick to mend. If it cannot, it takes the user.
      const ending =
        leftIn(folder).isRefused || progress.ending
          ? ({ kind: "needs-you", why: `${setback.label} ${setback.text}` } as const)
          : undefined;
      progress = { ...progress, setback: progress.setback ?? setback, ending };
      writeProgress(folder, progress);
    }
    const theirs = new Set(users);
    const left = refusal || hold ? (await git.status()).paths.filter((path) => !theirs.has(path)) : [];
    const uncommittable = uncommittableIn(folder, changes).filter((path) => statsOf(join(git.top, path)));
    folder.store.write<Uncommitted>(OURS, { paths: left, shared, uncommittable, isRefused: refusal !== undefined });
  }
  folder.store.remove(JOURNAL_FILE);
  return { ...judged, progress };
}

/** Git outlives a driver that is killed, and may still be committing. */
async function waitForGit(top: string, mostMs: number): Promise<void> {
  for (let waited = 0; waited < mostMs && isGitAtWork(top); waited += 50) await sleep(50);
}

/** Finishes a tick whose driver was killed. */
export async function recover(place: Workplace, warn: (text: string) => void): Promise<Judged | undefined> {
  const { folder, git, worktree } = place;
  const pending = pendingIn(folder);
  if (pending?.leader) await endGroup(pending.leader);
  if (git && (pending || worktree?.record.moving))
    await waitForGit(git.top, worktree && pending ? hooksMsOf(pending.definition) : DYING_MS);
  if (worktree) await endMove(worktree);
  if (!pending) {
    await worktree?.takeBack();
    return undefined;
  }
  // The folder may since have been pulled, or made anew.
  const tick = isSound(folder) ? progressOf(folder).tick : pending.progress.tick;
  if (tick !== pending.progress.tick && tick !== pending.judged?.progress.tick) {
    folder.store.remove(JOURNAL_FILE);
    return undefined;
  }
  const log = folder.store.prepare(OUTPUT_LOG);
  const lastMs = statSync(log, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const endedMs = worktree ? Infinity : lastMs + DYING_MS;
  const secrets = new Secrets(
    git,
    await envValuesIn(worktree?.checkout ?? git, worktree?.record),
    pending.snapshot.head,
  );
  if (pending.judged)
    return record(
      place,
      pending,
      secrets,
      pending.judged,
      await changesSince(pending.snapshot, folder, git, secrets, endedMs),
    );

  const said = pending.definition.agent ? "" : (unlessMissing(() => endOf(log, 4000).toString().trim()) ?? "");
  const isCommitted = git && pending.snapshot.ledgerBytes > 0;
  const ledger = isCommitted
    ? await git.committed(relative(git.top, folder.pathOf("ledger")), pending.snapshot.head)
    : Buffer.alloc(0);
  const trouble = { kind: "killed", text: "Its driver was killed." } as const;
  const ms = Math.max(0, lastMs - Date.parse(pending.startedAt));
  return conclude(
    place,
    pending,
    secrets,
    {
      said,
      trouble,
      tokens: 0,
      denied: [],
      ms,
      endedMs,
      ledger: ledger.length === pending.snapshot.ledgerBytes ? ledger : Buffer.alloc(0),
    },
    warn,
  );
}

function isSound(folder: Folder): boolean {
  try {
    progressOf(folder);
    return true;
  } catch (error) {
    if (error instanceof UserError) return false;
    throw error;
  }
}
