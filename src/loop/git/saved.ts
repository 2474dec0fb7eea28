import { copyFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Folder } from "../state/folder.ts";
import type { Snapshot } from "./changes.ts";
import type { Git } from "./git.ts";
import { gitFolderOf } from "./git-folder.ts";

// A step that shares the user's working tree can discard what they have not committed, so that is saved first.

const FILE = "saved.json";
const REFS = "refs/evs/saved";

/** Saves what is staged as one commit, and the files as they are as its child. Gives the child. */
export async function saveUsersWork(
  folder: Folder,
  git: Git,
  { head, users }: Pick<Snapshot, "head" | "users">,
): Promise<string | undefined> {
  const files = users.filter((path) => !path.endsWith("/"));
  if (files.length === 0) return undefined;
  const [real, index] = [join(gitFolderOf(git.top), "index"), folder.store.prepare("saved.index")];
  for (const path of [index, `${index}.lock`]) rmSync(path, { force: true });
  if (existsSync(real)) copyFileSync(real, index);
  const staged = await git.text(["write-tree"], "", { index });
  await git.stage(files, index);
  const tree = await git.text(["write-tree"], "", { index });
  rmSync(index, { force: true });
  const parent = await git.commitTree(staged, [head], "What was staged before a tick");
  const commit = await git.commitTree(tree, [parent], "What was not committed before a tick");

  // The loop's own commits move the head at every tick. Only a change of the user's is worth another ref.
  const changes = async (one: string): Promise<string> =>
    head ? await git.text(["diff-tree", "-r", "--no-abbrev", head, one]) : one;
  const key = await git.text(["hash-object", "--stdin"], `${await changes(staged)}\n\n${await changes(tree)}`);
  const last = folder.store.read<{ key: string; ref: string }>(FILE);
  const time = folder.env
    .now()
    .toISOString()
    .replace(/[-:]|\.\d+/g, "");
  const ref = last?.key === key ? last.ref : `${REFS}/${time}-${key.slice(0, 7)}`;
  await git.run(["update-ref", ref, commit]);
  folder.store.write(FILE, { key, ref });
  return commit;
}
