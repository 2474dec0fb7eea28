import { statSync } from "node:fs";
import { relative } from "node:path";
import { driverNamed } from "../agents/drivers.ts";
import { clip, oneLine } from "../history/text.ts";
import { feed } from "../session/recall/feed.ts";
import { withLibrary } from "../session/recall/library.ts";
import { endOf } from "../system/bytes.ts";
import { UserError, unlessMissing } from "../system/errors.ts";
import { endGroup, type Member } from "../system/group.ts";
import { type Changes, changesSince, commitTick, type Snapshot } from "./commit.ts";
import type { Definition } from "./definition.ts";
import { isClone } from "./deployed.ts";
import type { Folder } from "./folder.ts";
import type { Git } from "./git.ts";
import { type Facts, type Judged, judge } from "./judge.ts";
import { addToLedger } from "./ledger.ts";
import { learn } from "./memory.ts";
import { goalSum, type Progress, progressOf } from "./progress.ts";
import { type Given, restore } from "./restore.ts";
import { withSection } from "./resume.ts";
import { HEARTBEAT_MS, type Stepped, sessionOf } from "./step.ts";
import { JOURNAL_FILE, OUTPUT_LOG } from "./stored.ts";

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
  judged?: Judged;
}

export const pendingIn = ({ store }: Folder): Pending | undefined => store.read<Pending>(JOURNAL_FILE);
export const savePending = ({ store }: Folder, pending: Pending): void => store.write(JOURNAL_FILE, pending);

/** Paths that a tick changed and could not commit. They are not the user's, and go into a later commit. */
export const uncommittedIn = ({ store }: Folder): string[] => store.read<{ paths: string[] }>(OURS)?.paths ?? [];

export const writeProgress = (folder: Folder, progress: Progress): void => {
  folder.write("progress", `${JSON.stringify(progress, undefined, 2)}\n`);
  folder.write("resume", withSection(folder.bytes("resume"), progress));
};

/** A text as it may go into git, which takes no NUL in a message, and a file with one for binary. */
const redact = async (text: string): Promise<string> =>
  text && (await import("../models/redact.ts")).redact(text.replaceAll("\0", ""));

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

/** Judges a tick whose programs have ended, and records it. */
export async function conclude(
  folder: Folder,
  git: Git | undefined,
  pending: Pending,
  ended: Ended,
  warn: (text: string) => void,
): Promise<Judged> {
  const { definition, progress, snapshot } = pending;
  const remarks = await restore(folder, git, pending, ended.ledger, ended.endedMs);
  writeProgress(folder, progress);
  const stepped = takeInSession(folder, pending, ended, warn);
  const changes = await changesSince(snapshot, folder, git, ended.endedMs);
  const [check, done] = await Promise.all(
    [ended.check, ended.done].map(async (one) => one && { ...one, output: await redact(one.output) }),
  );
  const facts: Facts = {
    ...stepped,
    ...changes,
    changed: ended.changed ?? changes.changed,
    ms: ended.ms,
    startedAt: new Date(pending.startedAt),
    isAgent: definition.agent !== undefined,
    said: await redact(stepped.said),
    trouble: stepped.trouble && { ...stepped.trouble, text: await redact(stepped.trouble.text) },
    check,
    done,
    remarks: [...remarks, ...changes.remarks],
  };
  const judged = judge(withGoalSeen(folder, progress), facts, definition);
  savePending(folder, { ...pending, judged });
  return record(folder, git, pending, judged, changes);
}

export const commitMessageOf = ({ line, summary, outcome, progress: { tick } }: Judged): string =>
  `${oneLine(`Tick ${tick}: ${summary || outcome}`, 72)}\n\n${line.slice(2)}\n\nEvs-Tick: ${tick}`;

async function record(
  folder: Folder,
  git: Git | undefined,
  { definition, messages }: Pending,
  judged: Judged,
  { paths, users, hold }: Changes,
): Promise<Judged> {
  let { progress } = judged;
  addToLedger(folder, judged.line);
  writeProgress(folder, progress);
  for (const name of messages) folder.store.remove(name);
  if (git) {
    const refusal = await commitTick(git, paths, commitMessageOf(judged), definition.push && !hold && !isClone(folder));
    if (refusal) {
      const setback = {
        label: `git refused the last tick's ${refusal.step}:`,
        text: clip(await redact(refusal.text), 3000),
      };
      // A hook's complaint is for the next tick to mend. If it cannot, or the push fails, it takes the user.
      const isAgain = refusal.step === "push" || folder.store.read<{ isRefused?: boolean }>(OURS)?.isRefused;
      const ending =
        isAgain || progress.ending
          ? ({ kind: "needs-you", why: `${setback.label} ${setback.text}` } as const)
          : undefined;
      progress = { ...progress, setback: progress.setback ?? setback, ending };
      writeProgress(folder, progress);
    }
    const isAllIn = !refusal && !hold;
    const left = isAllIn ? [] : (await git.status()).paths.filter((path) => !users.includes(path));
    folder.store.write(OURS, { paths: left, isRefused: refusal?.step === "commit" });
  }
  folder.store.remove(JOURNAL_FILE);
  return { ...judged, progress };
}

/** Finishes a tick whose driver was killed. */
export async function recover(
  folder: Folder,
  git: Git | undefined,
  warn: (text: string) => void,
): Promise<Judged | undefined> {
  const pending = pendingIn(folder);
  if (!pending) return undefined;
  if (pending.leader) await endGroup(pending.leader);
  // The folder may since have been pulled, or made anew.
  const tick = isSound(folder) ? progressOf(folder).tick : pending.progress.tick;
  if (tick !== pending.progress.tick && tick !== pending.judged?.progress.tick) {
    folder.store.remove(JOURNAL_FILE);
    return undefined;
  }
  const log = folder.store.prepare(OUTPUT_LOG);
  const lastMs = statSync(log, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const endedMs = lastMs + DYING_MS;
  if (pending.judged)
    return record(folder, git, pending, pending.judged, await changesSince(pending.snapshot, folder, git, endedMs));

  const said = pending.definition.agent ? "" : (unlessMissing(() => endOf(log, 4000).toString().trim()) ?? "");
  const isCommitted = git && pending.snapshot.ledgerBytes > 0;
  const ledger = isCommitted ? await git.committed(relative(git.top, folder.pathOf("ledger"))) : Buffer.alloc(0);
  const trouble = { kind: "killed", text: "Its driver was killed." } as const;
  const ms = Math.max(0, lastMs - Date.parse(pending.startedAt));
  return conclude(
    folder,
    git,
    pending,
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
