import { type Git, OUR_ACTION } from "./git.ts";

// A loop commits in the user's name. Only the reflog tells its commits from theirs.

/** What the reflog says where a commit was made, as against reached. */
const MADE =
  /^(?:commit|cherry-pick|revert|am\b|[^:]*\((?:pick|reword|edit|squash|fixup|continue)\)|[^:]*: Merge made)/;

export interface Move {
  commit: string;
  action: string;
  isOurs: boolean;
}

/** Newest first. */
export async function movesOf(git: Git, refs: readonly string[]): Promise<Move[]> {
  const log = await git.text(["log", "--walk-reflogs", "--format=%H %gs", "--ignore-missing", ...refs, "--"]);
  return [...log.matchAll(/^(\w+) ?(.*)/gm)].map(([, commit = "", action = ""]) => ({
    commit,
    action,
    isOurs: action.startsWith(OUR_ACTION),
  }));
}

/** The commits of a range, newest first, by who made them. What the user commits on a loop's own branch is the loop's. */
export async function commitsByMaker(
  checkout: Git,
  range: readonly string[],
): Promise<Record<"users" | "ours", string[]>> {
  const commits = (await checkout.text(["rev-list", ...range, "--"])).split("\n").filter(Boolean);
  const moves = commits.length > 0 ? await movesOf(checkout, ["HEAD", "--exclude=evs-loop/*", "--branches"]) : [];
  const made = new Set(moves.flatMap(({ commit, action, isOurs }) => (!isOurs && MADE.test(action) ? commit : [])));
  return { users: commits.filter((one) => made.has(one)), ours: commits.filter((one) => !made.has(one)) };
}
