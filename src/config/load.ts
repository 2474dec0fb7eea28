import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ADAPTERS } from "../agents/registry.ts";
import type { Environment } from "../system/environment.ts";
import { hasCode, messageOf } from "../system/errors.ts";
import type { Parsed } from "./parse.ts";
import { configPaths } from "./paths.ts";

export interface Layer extends Parsed {
  path: string;
  exists: boolean;
}

export interface Config {
  global: Layer;
  local: Layer;
  problems: string[];
}

async function layerAt(path: string): Promise<Layer> {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const exists = !hasCode(error, "ENOENT", "ENOTDIR");
    return { path, exists, values: {}, problems: exists ? [`${path} cannot be read (${messageOf(error)}).`] : [] };
  }
  // The schema library is loaded only when there is something to check.
  const { parseConfig } = await import("./parse.ts");
  return { path, exists: true, ...parseConfig(text, path, ADAPTERS) };
}

/** Never throws on a mistake in a file, since a running agent must go on: callers decide what `problems` mean. */
export async function loadConfig(env: Environment): Promise<Config> {
  const { global: globalPath, local: found } = configPaths(env);
  const global = await layerAt(globalPath);
  const local = found
    ? await layerAt(found)
    : { path: join(env.cwd, ".evs", "config.json"), exists: false, values: {}, problems: [] };
  if (local.values.ranker === "jev") {
    if (global.values.ranker !== "jev") {
      local.problems.push(
        `${local.path}: ranker is "jev", but a project cannot send text to a service. Set it in ${global.path} instead.`,
      );
    }
    delete local.values.ranker;
  }
  return { global, local, problems: [...global.problems, ...local.problems] };
}
