import { relative } from "node:path";
import { driverNamed } from "../../agents/registry.ts";
import { fields, number } from "../../system/json.ts";
import { commitMessageOf } from "../git/commit.ts";
import { type Facts, judge, shownLine } from "../guards/judge.ts";
import type { Folder } from "../state/folder.ts";
import { newestOf } from "../state/inbox.ts";
import { addToLedger } from "../state/ledger.ts";
import { goalSum, progressOf } from "../state/progress.ts";
import { writeProgress } from "../state/resume.ts";
import { type LoopState, loopStateOf } from "../state/standing.ts";
import type { Clone } from "./clone.ts";
import type { Claim } from "./contract.ts";
import { standingWithMail } from "./mail.ts";
import { persisting } from "./remote.ts";

// What a worker itself commits, between ticks. Each changes progress.json, so no older tick can be merged after it.

export type Log = (text: string) => void;

/** A tick that ran, and whose own record will not reach the branch. */
export interface Lost extends Claim, Pick<Facts, "trouble" | "hold"> {
  spent?: { cost: number; tokens: number };
}

/** The tick that an earlier attempt had started when it was given up. */
export function lostIn(claim: unknown): Lost | undefined {
  const { tick, startedMs, ms } = fields(claim);
  if (!number(tick) || Number.isNaN(new Date(number(startedMs)).getTime())) return undefined;
  return {
    tick: number(tick),
    startedMs: number(startedMs),
    ms: Math.max(0, number(ms)),
    trouble: { kind: "killed", text: "Its worker was lost." },
  };
}

/** What it spent is known only on its worker. Failing that it counts as a mean tick, or the first as its limit. */
function spendingOf({ spent }: Lost, { definition, progress }: LoopState): Pick<Facts, "cost" | "tokens"> {
  const driver = driverNamed(definition.agent);
  const mean = (total: number, limit: number): number => (total > 0 ? total / Math.max(1, progress.worked) : limit);
  if (!driver) return { tokens: 0 };
  return driver.reportsCost
    ? { cost: spent?.cost ?? mean(progress.cost, definition.tickCost), tokens: 0 }
    : { tokens: spent?.tokens ?? Math.round(mean(progress.tokens, definition.tickTokens)) };
}

async function publish({ git, remote }: Clone, folder: Folder, message: string): Promise<string> {
  const files = (["ledger", "resume", "progress"] as const).filter((file) => folder.bytes(file));
  await git.stage(files.map((file) => relative(git.top, folder.pathOf(file))));
  await git.author(["commit", "--quiet", "--no-verify", "-m", message]);
  await remote.push("HEAD", remote.branchRef);
  return git.text(["rev-parse", "HEAD"]);
}

/** Gives a lost tick its line and its share of the totals, unless the branch has a tick of that number. */
export function record(clone: Clone, lost: Lost, log: Log): Promise<void> {
  return persisting(async () => {
    const { folder } = await clone.sync();
    const standing = loopStateOf(folder);
    if (standing.progress.tick + 1 !== lost.tick) return;
    const facts: Facts = {
      ...lost,
      ...spendingOf(lost, standing),
      isCostGuessed: !lost.spent,
      startedAt: new Date(lost.startedMs),
      isAgent: standing.definition.agent !== undefined,
      said: "",
      denied: [],
      changed: 0,
      remarks: [],
    };
    const judged = judge({ ...standing.progress, goal: goalSum(folder) }, facts, standing.definition);
    addToLedger(folder, judged.line);
    writeProgress(folder, judged.progress);
    await publish(clone, folder, commitMessageOf(judged));
    log(shownLine(judged.line));
  });
}

/** Brings a clone up to date, with the user's letters taken into the loop's state. Gives the commit that it is then at. */
export function catchUp(clone: Clone): Promise<{ folder: Folder; base: string }> {
  return persisting(async () => {
    const { folder, fetched } = await clone.sync();
    if (!fetched.inbox || fetched.inbox === progressOf(folder).heard) return { folder, base: fetched.tip };
    const { progress, messages } = await standingWithMail(folder, clone.git, fetched);
    const news = messages.map(({ text }) => ({ tick: progress.tick + 1, text }));
    writeProgress(folder, { ...progress, said: newestOf([...progress.said, ...news]), heard: fetched.inbox });
    return {
      folder,
      base: await publish(clone, folder, `Take in what the user said before tick ${progress.tick + 1}`),
    };
  });
}
