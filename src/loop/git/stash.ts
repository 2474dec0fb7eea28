import type { Git } from "./git.ts";
import { movesOf } from "./reflog.ts";
import { hasLinesOf } from "./users-lines.ts";

// All working trees share one stash. With nothing to save, a step's `git stash; …; git stash pop` takes the user's entry.

export const stashOf = async (git: Git): Promise<string[]> =>
  (await movesOf(git, ["refs/stash"])).map(({ commit }) => commit);

/** Puts back each entry that has left the stash for this tree, and gives their files. */
export async function restoreStash(git: Git, before: readonly string[] = [], start?: string): Promise<string[]> {
  const now = new Set(before.length > 0 ? await stashOf(git) : []);
  const files: string[] = [];
  for (const entry of before.filter((one) => !now.has(one)).toReversed()) {
    const [base, untracked] = await git.commitsAt(`${entry}^`, `${entry}^3`);
    if (!base) continue;
    const changed = (await git.between(base, entry)).map((path) => ({ path, commit: entry }));
    const added = untracked ? await git.list(["ls-tree", "-r", "-z", "--name-only", untracked]) : [];
    const all = [...changed, ...added.map((path) => ({ path, commit: `${entry}^3` }))];
    let isHere = false;
    for (const { path, commit } of all) isHere ||= (await hasLinesOf(git, path, commit, [base, start])) === true;
    if (!isHere) continue;
    await git.run([
      "stash",
      "store",
      "--quiet",
      "-m",
      await git.text(["log", "-1", "--format=%s", entry, "--"]),
      entry,
    ]);
    files.push(...all.map(({ path }) => path));
  }
  return files;
}
