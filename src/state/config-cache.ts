import { existsSync, statSync } from "node:fs";
import { type Config, configPaths, loadConfig } from "../config/load.ts";
import type { Environment } from "../system/environment.ts";
import type { Store } from "./store.ts";

const FILE = "config-cache.json";

/** Changes when any file that could be a layer is made, edited or removed. */
function stampOf(env: Environment): string {
  return Object.values(configPaths(env))
    .filter((path): path is string => path !== undefined && existsSync(path))
    .map((path) => {
      const { size, ctimeMs } = statSync(path);
      return `${path} ${size} ${ctimeMs}`;
    })
    .join("\n");
}

/** `loadConfig` for what runs many times a minute: checking a file loads the schema library, and this seldom has to. */
export async function cachedConfig(store: Store, env: Environment): Promise<Config> {
  const stamp = stampOf(env);
  const cached = store.readCache<{ stamp: string; config: Config }>(FILE);
  if (cached?.stamp === stamp) return cached.config;
  const config = await loadConfig(env);
  store.writeCache(FILE, { stamp, config });
  return config;
}
