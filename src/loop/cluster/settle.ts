import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { UserError } from "../../system/errors.ts";
import { GitError } from "../git/git.ts";
import { shownLine } from "../guards/judge.ts";
import { recover } from "../journal.ts";
import type { Folder } from "../state/folder.ts";
import { progressOf } from "../state/progress.ts";
import { lockOf } from "../tick.ts";
import { holdRest, mayHoldSecret, setAside } from "./aside.ts";
import type { Clone } from "./clone.ts";
import { type Log, type Lost, record } from "./record.ts";
import { persisting } from "./remote.ts";

/** Pushes HEAD to the branch. False if another tick has got there first, or if newer commits conflict with it. */
function land({ git, remote }: Clone, base: string, counted: string[]): Promise<boolean> {
  return persisting(async (isRetry) => {
    if (isRetry) {
      const { tip } = await remote.fetch();
      // A push can arrive although git reports that it failed.
      if (await git.isAncestor("HEAD", tip)) return true;
      if (!(await git.isAncestor(base, tip))) return false;
      if (await git.text(["diff", "--name-only", base, tip, "--", ...counted])) return false;
      try {
        await git.author(["merge", "--quiet", "--ff", "--no-verify", "-m", "Merge what was pushed during a tick", tip]);
      } catch (error) {
        if (!(error instanceof GitError)) throw error;
        await git.run(["reset", "--quiet", "--merge"]);
        return false;
      }
    }
    await remote.push("HEAD", remote.branchRef);
    return true;
  });
}

async function finishKilled(clone: Clone, folder: Folder, log: Log): Promise<void> {
  using lock = lockOf(folder);
  if (!lock) throw new UserError(`A tick is still running in ${folder.root}.`);
  clone.dropGitLocks();
  await recover({ folder, git: clone.git }, log);
}

/**
 * Brings what a tick left in a clone to the remote, however the tick ended: onto the branch, or else aside. Gives the
 * tick's number, if one ran. It can be cut short and done again at any point.
 */
export async function settle(clone: Clone, log: Log): Promise<number | undefined> {
  const { git, place, unsettled } = clone;
  if (!unsettled) return undefined;
  const { base, before, startedMs } = unsettled;
  mkdirSync(join(git.top, place.folder), { recursive: true }); // A step that was killed may have removed it.
  const folder = clone.folder();
  await finishKilled(clone, folder, log);
  const { tick, cost, tokens, recent, ending, setback } = progressOf(folder);
  const status = await git.status();
  const hasTicked = tick > before.tick;
  if (hasTicked) log(shownLine(recent.at(-1) ?? ""));

  const counted = (["ledger", "progress"] as const).map((file) => relative(git.top, folder.pathOf(file)));
  const isCommitted =
    status.branch === place.branch && !status.hasConflicts && !counted.some((path) => status.paths.includes(path));
  const isFit = isCommitted && !(await mayHoldSecret(git));
  let lost: Lost | undefined;
  if (hasTicked ? isFit && (await land(clone, base, counted)) : status.head === base) {
    const rest = await holdRest(clone, tick, status, "HEAD");
    if (rest) log(`What was not committed is ${rest}, ${git.top}.`);
  } else {
    const text = `Its work is ${await setAside(clone, folder, tick, status)}.`;
    log(`Tick ${tick} did not reach ${place.branch}. ${text}`);
    const refusal = !isCommitted && (ending?.why ?? [setback?.label, setback?.text].join(" "));
    lost = {
      tick,
      startedMs,
      ms: folder.env.now().getTime() - startedMs,
      spent: { cost: cost - before.cost, tokens: tokens - before.tokens },
      trouble: { kind: "failed", text: isFit ? `It conflicts with newer commits. ${text}` : text },
      hold: isFit ? undefined : [`Tick ${tick} could not be pushed.`, text, refusal].filter(Boolean).join(" "),
    };
  }
  clone.unsettled = undefined;
  if (lost) await record(clone, lost, log);
  return hasTicked ? tick : undefined;
}
