import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { hasCode } from "./errors.ts";
import { isRepository } from "./repository.ts";

// What a git repository is known by, read from its files. Hooks come here, so no git process is started.

export interface Repository {
  /** The common directory, which all of its worktrees share. */
  git: string;
  /** That directory's inode and birth time. Both survive a rename, and no copy has them. */
  inode: string;
}

/** What cannot be looked at counts as absent. Some virtual drives of Windows answer EISDIR. */
function unlessClosed<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (hasCode(error, "EISDIR", "EACCES", "EPERM", "ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG")) return undefined;
    throw error;
  }
}

const textOf = (path: string): string => (existsSync(path) && unlessClosed(() => readFileSync(path, "utf8"))) || "";

/** One folder has many names: macOS has /tmp at /private/tmp, and it and Windows ignore case. A deleted one too. */
export function realOf(path: string): string {
  if (existsSync(path)) return unlessClosed(() => realpathSync.native(path)) ?? path;
  const parent = dirname(path);
  return parent === path || parent === "." ? path : join(realOf(parent), path.slice(parent.length));
}

export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** The top of the working tree around a folder. */
export function topOf(folder: string): string | undefined {
  if (isRepository(folder)) return folder;
  return dirname(folder) === folder ? undefined : topOf(dirname(folder));
}

/** The top of the working tree around a directory, or else that directory. */
export function workingTreeAt(directory: string): string {
  const real = realOf(directory);
  return topOf(real) ?? real;
}

/** When a file was made, or 0. Where the system cannot tell, Node gives 0 or, for every file, the time of its last change. */
export function bornMs(path: string): number {
  const statsOf = (one: string) => unlessClosed(() => statSync(one));
  const isKnown = [path, dirname(path), dirname(dirname(path))].some((one) => {
    const stats = statsOf(one);
    return stats && stats.birthtimeMs !== stats.ctimeMs;
  });
  return (isKnown && statsOf(path)?.birthtimeMs) || 0;
}

/** Nothing for a worktree that has lost its repository. A submodule's directory names no common one, so it is its own. */
export function repositoryAt(top: string): Repository | undefined {
  const entry = join(top, ".git");
  const link = existsSync(join(entry, "HEAD")) ? entry : /^gitdir: *(.+)/.exec(textOf(entry))?.[1]?.trim();
  if (!link) return undefined;
  const own = resolve(top, link);
  const git = realOf(resolve(own, textOf(join(own, "commondir")).trim()));
  const stats = unlessClosed(() => statSync(git, { bigint: true }));
  // Inodes are used again, so one without a birth time counts only in its place.
  return stats && { git, inode: `${stats.ino}-${bornMs(git) ? stats.birthtimeNs : git}` };
}

/** Where `origin` points, or else the first remote: the same by SSH as by HTTPS, and without any password. */
export function remoteOf({ git }: Repository): string {
  const remotes = textOf(join(git, "config"))
    .split(/^[ \t]*\[/m)
    .filter((section) => /^remote\s+"/i.test(section));
  const chosen = remotes.find((section) => /^remote\s+"origin"/i.test(section)) ?? remotes[0] ?? "";
  return (/^[ \t]*url[ \t]*=[ \t]*"?([^"\r\n]*)/im.exec(chosen)?.[1] ?? "")
    .trim()
    .replace(/^[a-z+]+:\/\//i, "")
    .replace(/^[^/]*@/, "")
    .replace(/^([^/:]+):\/?/, "$1/")
    .replace(/(\.git)?\/*(\?.*)?$/, "");
}
