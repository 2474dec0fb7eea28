import { existsSync, statSync } from "node:fs";
import { firstOverhead, HEAD_BYTES } from "../../agents/claude/usage.ts";
import type { Config } from "../../config/load.ts";
import { configPaths } from "../../config/paths.ts";
import type { Store } from "../../state/store.ts";
import type { Environment } from "../../system/environment.ts";

// The status line runs many times a minute, and keeps what takes long to work out.

const FILE = "statusline.json";

interface Cached {
  /** Changes when any file that could be a layer of the config is made, edited or removed. */
  stamp: string;
  config: Config;
  /** For a session that neither the mod nor a supervisor has measured yet. */
  overhead?: number;
}

function stampOf(env: Environment): string {
  return Object.values(configPaths(env))
    .filter((path): path is string => path !== undefined && existsSync(path))
    .map((path) => {
      const { size, ctimeMs } = statSync(path);
      return `${path} ${size} ${ctimeMs}`;
    })
    .join("\n");
}

export async function cachedFor(store: Store, env: Environment): Promise<Cached> {
  const stamp = stampOf(env);
  const known = store.readCache<Cached>(FILE);
  if (known?.stamp === stamp) return known;
  const { loadConfig, sweepIfDue } = await import("../work.ts");
  sweepIfDue(env);
  const cached = { stamp, config: await loadConfig(env), overhead: known?.overhead };
  store.writeCache(FILE, cached);
  return cached;
}

export function overheadOf(path: string, store: Store, cached: Cached): number | undefined {
  if (cached.overhead !== undefined || !existsSync(path)) return cached.overhead;
  const overhead = firstOverhead(path) ?? (statSync(path).size > HEAD_BYTES ? 0 : undefined);
  if (overhead !== undefined) store.writeCache(FILE, { ...cached, overhead });
  return overhead;
}
