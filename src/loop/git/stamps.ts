import { lstatSync, readdirSync, readFileSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { hasCode, unlessMissing } from "../../system/errors.ts";
import type { Folder } from "../state/folder.ts";

// Whether and when files changed, where git does not say.

/** Without git, a folder with more files than this counts as changed by every tick. */
const MOST_FILES = 20_000;

export type Stamps = Record<string, string>;

/** A step may leave anything in a file's place, and a container leaves files that are not ours to read. */
export function unlessOutOfReach<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "ELOOP", "EACCES")) return undefined;
    throw error;
  }
}

export const statsOf = (path: string): Stats | undefined => unlessOutOfReach(() => lstatSync(path));

/** For a file that is gone, the last change to its folder. */
export const changedAtMs = (path: string): number => statsOf(path)?.ctimeMs ?? changedAtMs(dirname(path));

export function stampOf(path: string): string {
  const stats = statsOf(path);
  const bytes = stats?.isFile() && stats.size < 1 << 20 && unlessOutOfReach(() => readFileSync(path));
  return bytes ? String(crc32(bytes)) : `${stats?.size} ${stats?.isDirectory() || stats?.mtimeMs}`;
}

/** Of these paths in a repository and all of `state/`, where a step may keep files that git ignores. Else of all files. */
export function stampsOf(folder: Folder, top: string | undefined, paths: readonly string[]): Stamps {
  const under = top ? join(folder.root, "state") : folder.root;
  const names = unlessMissing(() => readdirSync(under, { recursive: true, encoding: "utf8" })) ?? [];
  if (names.length > MOST_FILES) return { [under]: String(Math.random()) };
  const all = [...paths.map((path) => join(top ?? "", path)), ...names.map((name) => join(under, name))];
  return Object.fromEntries(all.filter((path) => !folder.owns(path)).map((path) => [path, stampOf(path)]));
}
