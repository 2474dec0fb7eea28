import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Environment, evsHome } from "../system/environment.ts";

/** The nearest project file. The user's own lies in a folder of the same name, and is never taken for one. */
function nearest(folder: string, excluded: readonly string[]): string | undefined {
  const path = join(folder, ".evs", "config.json");
  if (!excluded.includes(path) && existsSync(path)) return path;
  return dirname(folder) === folder ? undefined : nearest(dirname(folder), excluded);
}

export function configPaths(env: Environment): { global: string; local: string | undefined } {
  const usual = join(evsHome(env), "config.json");
  const global = resolve(env.cwd, env.variables.EVS_CONFIG_PATH || usual);
  return { global, local: nearest(env.cwd, [usual, global]) };
}
