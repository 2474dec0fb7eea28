import { statSync } from "node:fs";
import { join } from "node:path";
import type { Route } from "../agents/setup.ts";
import type { Environment } from "../system/environment.ts";
import { unlessUnwritable } from "../system/errors.ts";
import { isNumber, isText, oneOf, optional, shaped } from "../system/shape.ts";
import { Store } from "./store.ts";

/** Small files from which a hook or the status line learns what it needs without reading a transcript. */

/** What the mod or the supervisor last knew of a session. */
export interface Gauge {
  /** `reload`: a compaction is due, and waits for `evs reload` or for the session to be idle. `barred`: by a policy. */
  state: "waiting" | "compacting" | "reload" | "barred";
  threshold: number;
  /** Tokens of each request that are not conversation. */
  overhead?: number;
  /** The conversation's size just after the last compaction, until the agent has reported a newer one. */
  tokens?: number;
  /** The supervisor reloads by itself. */
  isAuto?: boolean;
}

const isGauge = shaped({
  state: oneOf("waiting", "compacting", "reload", "barred"),
  threshold: isNumber,
  overhead: optional(isNumber),
  tokens: optional(isNumber),
});

const leave = (store: Store, name: string, sign: object): void => unlessUnwritable(() => store.write(name, sign));

export const gaugeOf = (store: Store): Gauge | undefined => store.read<Gauge>("gauge.json", isGauge);
export const gaugeTimeMs = (store: Store): number => statSync(join(store.folder, "gauge.json")).mtimeMs;
export const setGauge = (store: Store, gauge: Gauge): void => leave(store, "gauge.json", gauge);

/** Something has left the context, so there may be something to recall. */
export const isCompacted = (store: Store): boolean => store.read("compacted.json") !== undefined;
export const markCompacted = (store: Store): void => leave(store, "compacted.json", {});

/** The agent has compacted by itself, and it is not yet known that a packet followed. */
export const isPacketOwed = (store: Store): boolean => store.read("packet.json") !== undefined;

export function setPacketOwed(store: Store, isOwed: boolean): void {
  if (isOwed) leave(store, "packet.json", {});
  else store.remove("packet.json");
}

/** Leaves a line for the next hook to show the user. */
export const tell = (store: Store, line: string): void => leave(store, "told.json", { line });

export function takeTold(store: Store): string | undefined {
  const line = store.read<{ line: string }>("told.json", shaped({ line: isText }))?.line;
  if (line !== undefined) store.remove("told.json");
  return line;
}

/** How the mod last found that it can compact. */
export const lastRoute = (env: Environment): Route | undefined =>
  new Store(env).read<{ route: Route }>("route.json", shaped({ route: oneOf("native", "alone", "none") }))?.route;
export const markRoute = (env: Environment, route: Route): void => leave(new Store(env), "route.json", { route });

/** Hooks fire many times a minute, and reading the mark costs less than writing it. */
const FIRED_PRECISION_MS = 60_000;

/** `hook` is such as `codex-SessionStart` or `claude-mod`. */
export function markFired(env: Environment, hook: string): void {
  const now = env.now();
  const isFresh = Math.abs(now.getTime() - Date.parse(lastFired(env, hook) ?? "")) < FIRED_PRECISION_MS;
  if (!isFresh) leave(new Store(env), `fired-${hook}.json`, { ts: now.toISOString() });
}

export const lastFired = (env: Environment, hook: string): string | undefined =>
  new Store(env).read<{ ts: string }>(`fired-${hook}.json`, shaped({ ts: isText }))?.ts;
