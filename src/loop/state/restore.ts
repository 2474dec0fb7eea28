import { rmSync } from "node:fs";
import { relative } from "node:path";
import type { Git } from "../git/git.ts";
import { changedAtMs } from "../git/stamps.ts";
import type { Folder } from "./folder.ts";
import { keepLedger } from "./ledger.ts";

/** The user's files as a tick found them. No step may change its own limits or permissions. */
export interface Given {
  definitionText?: string;
  goalText?: string;
}

/** By a step that cleans the tree, or that resets it while the user's last edit is not yet committed. */
async function isGoalLost(folder: Folder, git: Git | undefined, given: string): Promise<boolean> {
  const goal = folder.read("goal");
  if (goal === given) return false;
  // The user edits the goal in their checkout, so here any change is the step's.
  if (folder.isOwn) return true;
  const committed = await git?.committed(relative(git.top, folder.pathOf("goal")));
  return !goal?.trim() || goal === committed?.toString();
}

/** Puts back what a step must not change, and says what that was. A change after `endedMs` is the user's. */
export async function restore(
  folder: Folder,
  git: Git | undefined,
  { definitionText, goalText }: Given,
  ledger: Buffer,
  endedMs = Infinity,
): Promise<string[]> {
  const remarks = keepLedger(folder, ledger) ? ["its change to old ledger lines was undone"] : [];
  if (goalText && (await isGoalLost(folder, git, goalText))) {
    folder.write("goal", goalText);
    remarks.push("GOAL.md was put back");
  }
  const text = folder.read("definition");
  const isUsers = text !== undefined && changedAtMs(folder.pathOf("definition")) > endedMs;
  if (text === definitionText || isUsers) return remarks;
  // It may have been the user, so it is set aside and not lost.
  folder.store.write("rejected-loop.json", { text });
  if (definitionText === undefined) rmSync(folder.pathOf("definition"));
  else folder.write("definition", definitionText);
  return [...remarks, "a change to loop.json during the tick was undone"];
}
