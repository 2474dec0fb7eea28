import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isEnvFile } from "../../history/env-file.ts";
import type { Store } from "../../state/store.ts";
import { unlessOutOfReach } from "./stamps.ts";

// The env files that git ignores, and so cannot bring back.

const LARGEST_BYTES = 1 << 20;
const FOLDER_LEVELS = 2;
const COPIES = "env-files";

export const isPackages = (path: string): boolean =>
  basename(path) === "node_modules" || existsSync(join(path, "pyvenv.cfg"));

/** Of these paths. Git names an ignored folder as a whole, with a slash at its end. */
export function envFilesAmong(top: string, paths: readonly string[], levels = FOLDER_LEVELS): string[] {
  return paths.flatMap((path) => {
    const whole = join(top, path);
    if (!path.endsWith("/")) {
      const stats = isEnvFile(path) ? unlessOutOfReach(() => statSync(whole)) : undefined;
      return stats?.isFile() && stats.size < LARGEST_BYTES ? path : [];
    }
    const entries =
      levels > 0 && !isPackages(whole) && unlessOutOfReach(() => readdirSync(whole, { withFileTypes: true }));
    const inner = (entries || []).map((entry) => `${path}${entry.name}${entry.isDirectory() ? "/" : ""}`);
    return envFilesAmong(top, inner, levels - 1);
  });
}

/** For as long as a tick runs in the user's folder. */
export function copyEnvFiles(store: Store, tick: number, top: string, paths: readonly string[]): void {
  for (const path of paths) {
    const copy = join(store.prepare(COPIES), String(tick), path);
    mkdirSync(dirname(copy), { recursive: true });
    unlessOutOfReach(() => copyFileSync(join(top, path), copy));
  }
}

/** Drops those copies, unless a file has lost a line. Gives the copies that stay. */
export function neededCopies(store: Store, tick: number, top: string, paths: readonly string[] = []): string[] {
  if (paths.length === 0) return [];
  const folder = join(store.prepare(COPIES), String(tick));
  const linesIn = (place: string, path: string): string[] =>
    unlessOutOfReach(() => readFileSync(join(place, path), "utf8"))?.match(/^[^#\s].*/gm) ?? [];
  const lost = paths.filter((path) => !new Set(linesIn(folder, path)).isSubsetOf(new Set(linesIn(top, path))));
  if (lost.length === 0) rmSync(folder, { recursive: true, force: true });
  return lost.map((path) => join(folder, path));
}
