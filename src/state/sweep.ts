import { readdirSync, rmdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../system/environment.ts";
import { hasCode, unlessMissing, unlessUnwritable } from "../system/errors.ts";
import { isText, shaped } from "../system/shape.ts";
import { allStores, Store } from "./store.ts";

// Sessions end without notice, so what only served a running one is cleared by its age.

const DAY_MS = 86_400_000;
/** Claude Code deletes a transcript after as long. */
const IDLE_MS = 30 * DAY_MS;
const FILE = "swept.json";
/** Made again, or not missed, if the session is resumed. */
const DISPOSABLE = /^(?:checkpoint|statusline|config-cache|overhead|gauge|told|standby-\d+)\.json$/;

function sweep(store: Store, idleSinceMs: number): void {
  const names = unlessMissing(() => readdirSync(store.folder)) ?? [];
  const disposable = names.filter((name) => DISPOSABLE.test(name));
  const isIdle = (name: string): boolean =>
    (statSync(join(store.folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0) < idleSinceMs;
  if (disposable.length === 0 || !names.every(isIdle)) return;
  for (const name of disposable) store.remove(name);
  try {
    rmdirSync(store.folder);
  } catch (error) {
    if (!hasCode(error, "ENOTEMPTY", "EEXIST", "ENOENT")) throw error;
  }
}

/** Once a day, clears the caches and signs of the sessions that have long been idle. */
export function sweepIfDue(env: Environment): void {
  const [home, now] = [new Store(env), env.now()];
  const last = home.read<{ ts: string }>(FILE, shaped({ ts: isText }))?.ts;
  if (Math.abs(now.getTime() - Date.parse(last ?? "")) < DAY_MS) return;
  unlessUnwritable(() => {
    home.write(FILE, { ts: now.toISOString() });
    for (const store of allStores(env)) sweep(store, now.getTime() - IDLE_MS);
  });
}
