import { cpSync, existsSync, globSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { DRIVERS } from "../../agents/registry.ts";
import type { Git } from "../git/git.ts";
import { statsOf } from "../git/stamps.ts";
import { scriptsIn } from "../guards/scripts.ts";
import type { Definition } from "../state/definition.ts";

// A worktree has only what is committed. The scripts that a loop runs and the user's settings for the agents must be there
// even so, as the user has them now. They are copied in for each step, and never committed.

const SETTINGS = [".evs/config.json*", ...DRIVERS.flatMap(({ projectFiles }) => projectFiles)];

/** From the top of the repository. `folder` is the loop's. */
export function scriptsOf({ step, check, done, setup }: Definition, folder: string): string[] {
  const paths = [step, check, done, setup].flatMap((command) => (command ? scriptsIn(command) : []));
  return paths.map((path) => posix.join(folder, path)).filter((path) => !path.startsWith("../"));
}

const foldersDownTo = (folder: string): string[] =>
  folder === "." ? ["."] : [...foldersDownTo(dirname(folder)), folder];

/** Those of the scripts and settings that the user has not committed. */
export async function uncommittedNeeds(checkout: Git, folder: string, definition: Definition): Promise<string[]> {
  const settings = foldersDownTo(folder || ".").flatMap((one) =>
    globSync(SETTINGS, { cwd: join(checkout.top, one) }).map((path) => posix.join(one, path)),
  );
  const needs = [...new Set([...scriptsOf(definition, folder), ...settings])].filter((path) => {
    const stats = statsOf(join(checkout.top, path));
    return stats && !stats.isDirectory() && !/(^|\/)(node_modules|\.?venv)\//.test(path);
  });
  if (needs.length === 0) return [];
  const tracked = new Set(await checkout.list(["ls-files", "-z", "--", ...needs]));
  const changed = new Set(tracked.size > 0 ? (await checkout.status([...tracked])).paths : []);
  return needs.filter((path) => existsSync(join(checkout.top, path)) && (!tracked.has(path) || changed.has(path)));
}

export function copyIn(from: string, to: string, paths: readonly string[]): void {
  for (const path of paths) {
    rmSync(join(to, path), { recursive: true, force: true });
    mkdirSync(dirname(join(to, path)), { recursive: true });
    cpSync(join(from, path), join(to, path), { recursive: true, dereference: true });
  }
}

/** Leaves these paths as the last commit has them. */
export async function takeOut(git: Git, paths: readonly string[]): Promise<void> {
  await git.run(["reset", "--quiet", "HEAD", "--", ...paths]);
  for (const path of paths) rmSync(join(git.top, path), { recursive: true, force: true });
  const tracked = await git.list(["ls-files", "-z", "--", ...paths]);
  if (tracked.length > 0) await git.run(["checkout-index", "--force", "--index", "--", ...tracked]);
}
