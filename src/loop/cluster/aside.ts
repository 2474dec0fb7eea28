import { isDraft } from "../../system/draft.ts";
import type { Git, Status } from "../git/git.ts";
import { envValuesIn, Secrets } from "../git/secrets.ts";
import { uncommittedIn } from "../journal.ts";
import type { Folder } from "../state/folder.ts";
import type { Clone } from "./clone.ts";
import { refsOf } from "./place.ts";
import { PushError } from "./remote.ts";

// Work that does not reach the branch is never discarded. It is `kept` on a side ref of the remote, or, where it must
// not leave the machine, `held` on a ref of the clone.

const secretsOf = async (git: Git): Promise<Secrets> => new Secrets(git, await envValuesIn(git), "@{upstream}");

export const mayHoldSecret = async (git: Git, commit = "HEAD"): Promise<boolean> =>
  (await (await secretsOf(git)).inCommits(git, [commit, "--not", "--remotes"])) !== undefined;

const nameOf = (tick: number, commit: string): string => `tick-${String(tick).padStart(4, "0")}-${commit.slice(0, 8)}`;

/** A path that ends in a slash is a repository of its own, which stays where it is. */
const filesIn = ({ paths }: Status): string[] => paths.filter((path) => !path.endsWith("/") && !isDraft(path));

/** A commit of these paths on top of `parents`, or the only parent if that has them already. No branch moves. */
async function commitOf({ git }: Clone, paths: string[], parents: string[], message: string): Promise<string> {
  const [first = "HEAD"] = parents;
  await git.run(["read-tree", "--reset", first]);
  await git.stage(paths);
  const tree = await git.text(["write-tree"]);
  const isSame = parents.length === 1 && tree === (await git.text(["rev-parse", `${first}^{tree}`]));
  return isSame ? first : git.commitTree(tree, parents, message);
}

async function hold(clone: Clone, tick: number, commit: string): Promise<string> {
  const ref = `${refsOf(clone.place)}/held/${nameOf(tick, commit)}`;
  await clone.git.run(["update-ref", ref, commit]);
  return `held on ${ref} in the worker's clone`;
}

/** Holds the files that a tick would not commit, if there are any, and says where. */
export async function holdRest(
  clone: Clone,
  tick: number,
  status: Status,
  parent: string,
): Promise<string | undefined> {
  if (filesIn(status).length === 0) return undefined;
  const commit = await commitOf(clone, filesIn(status), [parent], `What tick ${tick} left uncommitted`);
  return commit === parent ? undefined : hold(clone, tick, commit);
}

async function keep(clone: Clone, tick: number, commit: string): Promise<string> {
  const { git, remote } = clone;
  if (await mayHoldSecret(git, commit)) return `${await hold(clone, tick, commit)}, as it may hold a secret`;
  const ref = `${remote.keptRefs}${nameOf(tick, commit)}`;
  try {
    await remote.push(commit, ref);
    return `kept on ${ref}`;
  } catch (error) {
    if (!(error instanceof PushError)) throw error;
    await remote.fetch(); // Throws if the remote is away, and the work then waits for it.
    return `${await hold(clone, tick, commit)}, as the remote refused a side ref`;
  }
}

/** Puts all of a tick's work aside, and says where it is. */
export async function setAside(clone: Clone, folder: Folder, tick: number, status: Status): Promise<string> {
  const { git, remote } = clone;
  // A step may have committed on the branch and then left it.
  const onBranch = await git.text(["for-each-ref", "--format=%(objectname)", remote.branchRef]);
  const parents = [...new Set([status.head ?? "", onBranch])].filter(Boolean);
  const ours = new Set(uncommittedIn(folder));
  const secrets = await secretsOf(git);
  const harmless: string[] = [];
  for (const path of filesIn(status)) if (ours.has(path) && !(await secrets.inFile(git, path))) harmless.push(path);
  const commit = await commitOf(clone, harmless, parents, `The work of tick ${tick}`);
  const rest = await holdRest(clone, tick, status, commit);
  return [await keep(clone, tick, commit), rest && `some of it ${rest}`].filter(Boolean).join(", and ");
}
