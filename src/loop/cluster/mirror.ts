import { existsSync } from "node:fs";
import { isAbsolute, posix, relative, resolve } from "node:path";
import { emptyFolder } from "../../system/capture.ts";
import { usageError } from "../../system/errors.ts";
import { shellWord } from "../../system/terminal.ts";
import { Git } from "../git/git.ts";
import { pendingIn } from "../journal.ts";
import { FILES, Folder, type StateFile } from "../state/folder.ts";
import type { LoopState } from "../state/standing.ts";
import type { Place } from "./contract.ts";
import { standingWithMail } from "./mail.ts";
import { placeFrom } from "./place.ts";
import { type Fetched, Remote } from "./remote.ts";

// A deployed loop as the user's own clone sees it. Their files and branches stay as they are.

export interface Mirror {
  fetched: Fetched;
  standing: LoopState;
  goal: string;
}

async function placeOf(folder: Folder, git: Git): Promise<Place> {
  const setting = (key: string, usual: string): Promise<string> => git.text(["config", "--default", usual, key]);
  const branch = folder.definition().branch ?? (await git.status()).branch;
  if (branch === "(detached)") throw usageError("The loop is on no branch.", "Check one out, and run `evs loop init`.");
  const name = await setting(`branch.${branch}.remote`, "origin");
  // As it is written: `git remote get-url` would apply this machine's rewrites, which may add a token.
  const url = await setting(`remote.${name}.url`, "");
  if (!url) throw usageError("Workers get a loop from a git remote, and this has none.", "git remote add origin URL");
  const remote = isAbsolute(url) || url.includes(":") ? url : resolve(git.top, url);
  return placeFrom({ remote, branch, folder: relative(git.top, folder.root) || "." });
}

/** The remote of the loop in a folder: the `known` place, or else the one that its repository names. */
export async function remoteOf(folder: Folder, known?: Place): Promise<Remote> {
  const git = Git.around(folder.env);
  if (!git) throw usageError("Workers get a loop by git, and this is no repository.");
  return new Remote(git, known ?? (await placeOf(folder, git)));
}

const pushHint = ({ branch }: Place): string =>
  `git add state && git commit -m "Update the loop" && git push -u origin ${shellWord(branch)}`;

export async function mirrorOf(remote: Remote, { env }: Folder): Promise<Mirror> {
  const { git, place } = remote;
  const fetched = await remote.fetch({ withKept: true });
  using scratch = emptyFolder();
  const copy = new Folder(scratch.path, env);
  for (const file of ["definition", "progress", "goal"] satisfies StateFile[]) {
    const path = posix.join(place.folder, "state", FILES[file]);
    const bytes = await git.committed(path, fetched.tip);
    if (bytes.length > 0) copy.write(file, bytes);
    else if (file === "definition") throw usageError(`The remote has no ${path} on ${place.branch}.`, pushHint(place));
  }
  return { fetched, standing: await standingWithMail(copy, git, fetched), goal: copy.read("goal") ?? "" };
}

/** Refuses a loop that workers would find in an older state than it has here. */
export async function checkPushed(remote: Remote, folder: Folder): Promise<void> {
  const { git, place } = remote;
  if (!existsSync(folder.pathOf("definition")))
    throw usageError("A deployed loop needs state/loop.json.", "Make it with `evs loop init --step COMMAND`.");
  if (pendingIn(folder))
    throw usageError("A tick is running here, or was killed.", "Let it end, or finish it with `evs loop tick`.");
  const { paths, ignored, head } = await git.status();
  const left = [...paths, ...ignored].find((path) => folder.owns(resolve(git.top, path)));
  if (left) throw usageError(`${left} is not committed, so workers would not see it.`, pushHint(place));
  const isThere = await git.text(["ls-remote", "--", place.remote, remote.branchRef]);
  if (!isThere || !head || !(await git.isAncestor(head, (await remote.fetch()).tip)))
    throw usageError(
      `There are commits here that the remote's ${place.branch} lacks.`,
      `git push -u origin ${shellWord(place.branch)}, after git pull if workers have moved it`,
    );
}
