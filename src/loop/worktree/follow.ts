import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { oneLine } from "../../history/text.ts";
import { shellWord } from "../../system/terminal.ts";
import { NO_HOOKS, refusalOf } from "../git/git.ts";
import { branchAt, operationIn } from "../git/git-folder.ts";
import { commitsByMaker } from "../git/reflog.ts";
import { FILES } from "../state/folder.ts";
import type { Worktree } from "./worktree.ts";

// Keeps the work that has not landed on top of the user's branch.

/** A loop's own files never conflict. The goal and the definition are the user's, the totals the loop's, the notes both's. */
const DRIVERS = { goal: "evs-users", definition: "evs-users", progress: "evs-loops", ledger: "union", resume: "union" };
const [KEEP, TAKE] = ["true", "cp %B %A"];
const PLAIN = ["rerere.enabled=false", "rebase.updateRefs=false", "rebase.rebaseMerges=false"];

/** A rebase would drop a merge that the user has settled by hand. */
async function combine(
  { git, folder, branch }: Worktree,
  from: string,
  tip: string,
  merges: boolean,
): Promise<unknown> {
  const attributes = folder.store.prepare("attributes");
  const lines = Object.entries(DRIVERS).map(
    ([file, driver]) => `**/state/${Reflect.get(FILES, file)} merge=${driver}\n`,
  );
  writeFileSync(attributes, lines.join(""));
  const settings = [
    ...PLAIN,
    `core.attributesFile=${attributes}`,
    `branch.${branch}.mergeOptions=`,
    `merge.evs-users.driver=${merges ? TAKE : KEEP}`,
    `merge.evs-loops.driver=${merges ? KEEP : TAKE}`,
  ].flatMap((pair) => ["-c", pair]);
  const command = merges
    ? ["merge", "--quiet", "--ff", "--no-edit", "--no-autostash", "--no-verify-signatures", tip]
    : ["rebase", "--quiet", "--merge", "--no-autostash", "--no-autosquash", "--onto", tip, from];
  return git.author([...NO_HOOKS, ...settings, ...command]);
}

/** What was copied in or set up, such as a lock file, gives way once the user commits a file of that name. */
async function makeRoom(worktree: Worktree, tip: string): Promise<void> {
  const { git, record } = worktree;
  const files = record.provided?.filter((path) => !path.endsWith("/")) ?? [];
  const tracked = files.length > 0 ? await git.list(["ls-tree", "-r", "-z", "--name-only", tip, "--", ...files]) : [];
  for (const path of tracked) rmSync(join(git.top, path), { force: true });
  if (tracked.length > 0) worktree.note({ provided: record.provided?.filter((path) => !tracked.includes(path)) });
}

/** Gives the reason if it cannot. `known` are the loop's last commit and the user's, if they were just read. */
export async function follow(worktree: Worktree, known?: (string | undefined)[]): Promise<string | undefined> {
  const { git, checkout } = worktree;
  const { base, target } = worktree.record;
  const [head = "", tip] = known ?? (await git.commitsAt("HEAD", `refs/heads/${target}`));
  if (!tip) return branchAt(checkout.top) === target ? undefined : `the branch ${target} is gone`;
  const settle = (words: string): string => `(to settle that: git -C ${shellWord(git.top)} ${words})`;
  const rebase = (from: string): string => settle(`rebase --onto ${shellWord(target)} ${from.slice(0, 12)}`);
  const [foreign] =
    head === base ? [] : (await commitsByMaker(checkout, [head, "--not", base, tip, "--remotes"])).users;
  if (foreign) return `it holds a commit of yours that is not on ${target} ${rebase(foreign)}`;
  if (tip === base) return undefined;

  // The user may have merged some of it by hand, or rewritten what had landed, and then moved the rest themselves.
  const common = await git.text(["merge-base", head, tip]).catch(() => "");
  const isRewritten = !common || (!(await git.isAncestor(base, common)) && (await git.isAncestor(base, head)));
  const from = isRewritten ? base : common;
  if (from === tip) {
    worktree.note({ base: tip });
    return undefined;
  }
  await makeRoom(worktree, tip);
  const merges =
    !isRewritten && from !== head && (await git.text(["rev-list", "-1", "--merges", head, "--not", tip, "--"])) !== "";
  worktree.note({ moving: { from: head, onto: tip } });
  const refusal = await refusalOf(
    from === head ? git.run([...NO_HOOKS, "reset", "--quiet", "--keep", tip]) : combine(worktree, from, tip, merges),
  );
  const conflicts = refusal ? await git.list(["diff", "--name-only", "--diff-filter=U", "-z"]) : [];
  await endMove(worktree);
  if (!refusal) worktree.note({ base: tip });
  if (conflicts.length > 0)
    return `it conflicts with ${target} in ${oneLine(conflicts.join(", "), 200)} ${isRewritten ? rebase(base) : settle(`merge ${shellWord(target)}`)}`;
  return refusal && `it cannot be put on top of ${target} in ${git.top}: ${oneLine(refusal.replace(/\s+/g, " "), 300)}`;
}

/** Leaves the worktree either where a move began or where it was to end, also after a kill. */
export async function endMove(worktree: Worktree): Promise<void> {
  const { git } = worktree;
  const { moving } = worktree.record;
  if (!moving) return;
  const operation = operationIn(git.top);
  if (operation) await git.run([...NO_HOOKS, operation === "a merge" ? "merge" : "rebase", "--abort"]);
  const [head] = await git.commitsAt("HEAD");
  worktree.note({ moving: undefined, ...(head !== moving.from && { base: moving.onto }) });
}
