import { lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Environment, evsHome } from "../system/environment.ts";
import { unlessMissing } from "../system/errors.ts";
import { launcherPath } from "../system/launcher.ts";
import { LEDGER } from "./ledger.ts";

/** Something that evs or its user has put in `~/.evs`. */
export interface Datum {
  what: string;
  path: string;
  bytes: number;
}

const KINDS: Readonly<Record<string, string>> = {
  archive: "the archive",
  sessions: "logs, notes and keeps",
  "config.json": "your config",
};

const pathsIn = (folder: string): string[] =>
  (unlessMissing(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));

export function bytesUnder(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isDirectory() ? pathsIn(path).reduce((sum, one) => sum + bytesUnder(one), 0) : (stats?.size ?? 0);
}

/** All in `~/.evs` that install did not put there. */
export function dataOf(env: Environment): Datum[] {
  const installed = [dirname(launcherPath(env)), join(evsHome(env), LEDGER)];
  return pathsIn(evsHome(env))
    .filter((path) => !installed.includes(path))
    .map((path) => ({ what: KINDS[path.slice(dirname(path).length + 1)] ?? "state", path, bytes: bytesUnder(path) }));
}
