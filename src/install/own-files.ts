import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SETUPS } from "../agents/registry.ts";
import type { Setup } from "../agents/setup.ts";
import type { Environment } from "../system/environment.ts";
import { unlessMissing } from "../system/errors.ts";
import { fields, parseJson } from "../system/json.ts";
import { launcherPath, launcherText } from "../system/launcher.ts";
import { isExecutable } from "../system/program.ts";
import { replaceFile } from "../system/replace.ts";

// The launcher and the plugins are ours alone, and are written whole.

export interface Write {
  path: string;
  text: string;
  mode?: number;
}

const textOf = (path: string): string | undefined => unlessMissing(() => readFileSync(path, "utf8"));

/** The writes that would make the launcher start this evs. */
export function launcherWrites(env: Environment, dist: string): Write[] {
  const [path, text] = [launcherPath(env), launcherText(dist)];
  return textOf(path) === text && isExecutable(path) ? [] : [{ path, text, mode: 0o700 }];
}

/** The writes that would make an agent's plugin this evs's. */
export function pluginWrites(setup: Setup, env: Environment, dist: string): Write[] {
  return Object.entries(setup.pluginFiles(dist))
    .map(([name, text]) => ({ path: join(setup.pluginFolder(env), name), text }))
    .filter(({ path, text }) => textOf(path) !== text);
}

export const isPlugin = (setup: Setup, folder: string): boolean =>
  fields(parseJson(textOf(join(folder, setup.manifest)) ?? "")).name === "evs";

export function writeFiles(writes: readonly Write[]): void {
  for (const { path, text, mode } of writes) replaceFile(path, text, { mode });
}

/** Brings the launcher and the plugins up to this evs where they exist, and gives the paths that it wrote. */
export function refreshInstalled(env: Environment, dist: string, isDryRun = false): string[] {
  const writes = [
    ...(existsSync(launcherPath(env)) ? launcherWrites(env, dist) : []),
    ...SETUPS.filter((setup) => isPlugin(setup, setup.pluginFolder(env))).flatMap((setup) =>
      pluginWrites(setup, env, dist),
    ),
  ];
  if (!isDryRun) writeFiles(writes);
  return writes.map(({ path }) => path);
}
