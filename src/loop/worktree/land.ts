import { join, relative } from "node:path";
import { oneLine } from "../../history/text.ts";
import { type Git, NO_HOOKS, OUR_ACTION, refusalOf } from "../git/git.ts";
import { branchAt, operationIn, returnsTo } from "../git/git-folder.ts";
import { stampOf, statsOf } from "../git/stamps.ts";
import { uncommittedIn } from "../journal.ts";
import { progressOf } from "../state/progress.ts";
import { type TickContext, verify } from "../step.ts";
import { follow } from "./follow.ts";
import { verifyAfresh } from "./fresh.ts";
import type { WorktreeRecord } from "./record.ts";
import type { Worktree } from "./worktree.ts";

// Work reaches the user's branch only by a fast-forward, which git refuses where it would overwrite anything of theirs.

/** The user may commit again while the check runs. */
const MOST_TRIES = 3;

const listed = (paths: readonly string[]): string => oneLine(paths.join(", "), 200);
const inTheWay = (paths: readonly string[]): string => `it would overwrite your uncommitted ${listed(paths)}`;

/** The working trees that the user's branch could be checked out in. */
async function topsOf(git: Git): Promise<string[]> {
  return (await git.text(["worktree", "list", "--porcelain"])).match(/(?<=^worktree ).*/gm) ?? [];
}

async function fastForward(worktree: Worktree, user: Git, head: string): Promise<string | undefined> {
  const { base, target } = worktree.record;
  const { folder, git } = worktree;
  const operation = operationIn(user.top);
  if (operation) return `you are in the middle of ${operation}`;
  const incoming = await git.between(base, head);
  const { head: usersHead, paths, staged, ignored } = await user.status();
  if (usersHead && usersHead !== base) return `${target} keeps moving`;
  // The user's edit of the goal comes back to them in a commit, and git takes even that for a clash unless it is staged.
  const given = (["goal", "definition"] as const).map((file) => relative(git.top, folder.pathOf(file)));
  const isSame = (path: string): boolean => stampOf(join(user.top, path)) === stampOf(join(git.top, path));
  const dirty = new Set([...paths, ...ignored]);
  const touched = incoming.filter((path) => dirty.has(path));
  const same = touched.filter((path) => given.includes(path) && isSame(path));
  // Git itself would bring back a file that the user has deleted, and in a first commit overwrite an ignored one.
  const isGone = (path: string): boolean => folder.owns(join(git.top, path)) && !statsOf(join(user.top, path));
  const clashes = touched.filter((path) => !same.includes(path) && !isGone(path));
  if (clashes.length > 0) return inTheWay(clashes);

  const adopted = same.filter((path) => !staged.includes(path));
  if (adopted.length > 0) await user.stage(adopted);
  const flags = ["--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures"];
  const refusal =
    branchAt(user.top) === target
      ? await refusalOf(user.run([...NO_HOOKS, "-c", `branch.${target}.mergeOptions=`, "merge", ...flags, head]))
      : `you have just left ${target}`;
  if (refusal && adopted.length > 0) await refusalOf(user.run(["reset", "--quiet", "--", ...adopted]));
  return refusal && `git refused: ${oneLine(refusal.replace(/\s+/g, " "), 300)}`;
}

async function advance(worktree: Worktree, head: string): Promise<string | undefined> {
  const { checkout } = worktree;
  const { base, target } = worktree.record;
  const tops = branchAt(checkout.top) === target ? [checkout.top] : await topsOf(checkout);
  const top = tops.find((one) => branchAt(one) === target || returnsTo(one, target));
  if (top) return fastForward(worktree, checkout.at(top), head);
  return refusalOf(checkout.run([...NO_HOOKS, "update-ref", "-m", OUR_ACTION, `refs/heads/${target}`, head, base]));
}

/** How the check, and for a loop that is done the done-command, go on this very commit. */
async function verdictOn(worktree: Worktree, commit: string, context: TickContext): Promise<WorktreeRecord["verdict"]> {
  if (worktree.record.verdict?.commit === commit) return worktree.record.verdict;
  const { check, done } = context.definition;
  const asksDone = done !== undefined && progressOf(worktree.folder).ending?.kind === "done";
  if (!check && !asksDone) return { commit, hasPassed: true };
  if (context.signal.aborted) return undefined;
  const hasPassed = !check || (await worktree.lending(context.definition, () => verify(context, check))).hasPassed;
  const isDone = asksDone
    ? hasPassed && (await verifyAfresh(context, worktree.git, worktree.checkout)).hasPassed
    : undefined;
  const verdict = { commit, hasPassed, isDone };
  if (context.signal.aborted) return undefined;
  worktree.note({ verdict });
  return verdict;
}

async function tryLanding(worktree: Worktree, context: TickContext): Promise<string | undefined> {
  const { git, folder } = worktree;
  const operation = operationIn(git.top);
  if (operation) return `its worktree is in the middle of ${operation}`;
  if (branchAt(git.top) !== worktree.branch) return "its worktree is on another branch";
  for (let tries = 1; ; tries += 1) {
    const { base, target } = worktree.record;
    const [start = "", tip] = await git.commitsAt("HEAD", `refs/heads/${target}`);
    const stuck = await follow(worktree, [start, tip]);
    const [head = ""] = tip === base ? [start] : await git.commitsAt("HEAD");
    if (head === worktree.record.base) return undefined;
    if (stuck) return stuck;
    if (progressOf(folder).isHeld) return "the last tick needs you";
    if (uncommittedIn(folder).length > 0) return "some of it is not committed";
    const verdict = await verdictOn(worktree, head, context);
    if (!verdict?.hasPassed) return verdict ? "its check fails" : "its check has not run";
    const refusal = await advance(worktree, head);
    if (!refusal) {
      worktree.note({ base: head });
      return undefined;
    }
    const [moved] = await git.commitsAt(`refs/heads/${target}`);
    if (!moved || moved === worktree.record.base || tries === MOST_TRIES) return refusal;
  }
}

/** Brings the worktree up to date with the user's branch, and that with the loop's work, as far as each can be. */
export async function land(worktree: Worktree, context: TickContext): Promise<void> {
  const waits = await tryLanding(worktree, context);
  if (waits !== worktree.record.waits) worktree.note({ waits });
}
