import { constants, cpSync, existsSync, mkdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, posix } from "node:path";
import { isPackages } from "../git/env-files.ts";
import type { Git } from "../git/git.ts";
import { CannotProvide, refuseEditableIn, relocate } from "./relocate.ts";

const INCLUDE = ".worktreeinclude";
const UNTRACKED = ["ls-files", "-z", "--others", "--directory"];

async function packagesIn(from: Git, variables: NodeJS.ProcessEnv): Promise<string[]> {
  const { top } = from;
  const untracked = await from.list(UNTRACKED);
  const conda = untracked.find((path) => existsSync(join(top, path, "conda-meta")));
  if (conda) throw new CannotProvide(`${conda} is a conda environment, which does not work when copied`);
  const modules = existsSync(join(top, ".gitmodules")) ? await from.list(["ls-files", "-z", "--stage"]) : [];
  if (modules.some((entry) => entry.startsWith("160000") && existsSync(join(top, entry.replace(/^.*?\t/, ""), ".git"))))
    throw new CannotProvide("it would lack your submodules (git submodule update --init --recursive)");
  for (const environment of [variables.VIRTUAL_ENV, variables.CONDA_PREFIX]) refuseEditableIn(environment, top);
  return untracked.filter((path) => isPackages(join(top, path)));
}

/** Such as husky's, without which the user's hooks would silently not run. */
async function hooksIn(from: Git): Promise<string[]> {
  const path = await from.text(["config", "--default", "", "core.hooksPath"]);
  return path && !isAbsolute(path) && !/^[~.]\.?\//.test(posix.normalize(path))
    ? from.list([...UNTRACKED, "--", path])
    : [];
}

/**
 * Copies into a new worktree what it needs of a checkout and git does not have: what `.worktreeinclude` names, hooks, and,
 * unless a set-up command will install them, packages. They are real copies, so a step cannot harm the user's. Gives their
 * paths, a folder's with a slash at its end.
 */
export async function provide(
  from: Git,
  to: string,
  hasSetup: boolean,
  variables: NodeJS.ProcessEnv,
): Promise<string[]> {
  const included = existsSync(join(from.top, INCLUDE))
    ? await from.list([...UNTRACKED, "--ignored", `--exclude-from=${INCLUDE}`])
    : [];
  const wanted = [...(hasSetup ? [] : await packagesIn(from, variables)), ...(await hooksIn(from)), ...included];
  const paths = [...new Set(wanted)].filter(
    (path) =>
      existsSync(join(from.top, path)) &&
      !wanted.some((other) => other !== path && other.endsWith("/") && path.startsWith(other)),
  );
  return paths.map((path) => {
    const [original, copy] = [realpathSync(join(from.top, path)), join(to, path.replace(/\/$/, ""))];
    rmSync(copy, { recursive: true, force: true });
    mkdirSync(dirname(copy), { recursive: true });
    cpSync(original, copy, {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      mode: constants.COPYFILE_FICLONE,
    });
    if (!statSync(copy).isDirectory()) return path;
    relocate(original, copy, [
      [original, copy],
      [from.top, to],
    ]);
    return path.replace(/\/?$/, "/");
  });
}
