import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Holder } from "../agents/agent.ts";
import type { Address } from "../history/address.ts";
import type { Rewrite } from "../history/context.ts";
import type { Amount, Size } from "../history/sizes.ts";
import type { Environment } from "../system/environment.ts";
import { fields } from "../system/json.ts";
import { type Check, isAddress, isCount, isNumber, isText, listOf, oneOf, optional, shaped } from "../system/shape.ts";
import { allStores, type Store } from "./store.ts";

/** How commands in a shell and the agent that runs a session tell each other things, through its store. */

/** `paused` follows an undo, and lasts until the next compaction that the user asks for. */
export type Mode = "on" | "paused" | "off";

export const modeOf = (store: Store): Mode =>
  store.read<{ mode: Mode }>("mode.json", shaped({ mode: oneOf("paused", "off") }))?.mode ?? "on";

export function setMode(store: Store, mode: Mode): void {
  if (mode === "on") store.remove("mode.json");
  else store.write("mode.json", { mode });
}

interface Live {
  pid: number;
  path: string;
}

const liveIn = (store: Store): Live | undefined =>
  store.read<Live>("live.json", shaped({ pid: isCount, path: isText }));

export function markLive(store: Store, live: Live): void {
  store.write("live.json", live);
}

export function isLiveUnderEvs(store: Store, holder: Holder): boolean {
  return holder.pid !== undefined && liveIn(store)?.pid === holder.pid;
}

/** What the user asked of one compaction. Whatever is left out comes from the config. */
export interface CompactRequest {
  to?: Size;
  amount?: Amount;
  summary?: string;
  focus?: string;
  /** The model that writes a note first, in place of the configured one. */
  model?: string;
}

export type Order = (
  | { kind: "compact"; request: CompactRequest }
  | { kind: "undo" }
  | { kind: "repair"; rewrite: Rewrite }
  | { kind: "remove"; addresses: Address[] }
) & { backup?: boolean };

const isSize: Check = (value) => isNumber(fields(value).count) || isNumber(fields(value).percent);
const isRequest = shaped({
  to: optional(isSize),
  amount: optional(shaped({ unit: isText, size: isSize })),
  summary: optional(isText),
  focus: optional(isText),
  model: optional(isText),
});
/** A repair is never queued. */
const ORDERS = [
  shaped({ kind: oneOf("compact"), wish: isRequest }),
  shaped({ kind: oneOf("undo") }),
  shaped({ kind: oneOf("remove"), addresses: listOf(isAddress) }),
];

const QUEUED = "queued.json";

/** A running agent looks for this file at each safe point. */
export const queuePath = (store: Store): string => join(store.folder, QUEUED);

/** In the file, a compaction's request is under the key `wish`. */
export function queuedOrder(store: Store): Order | undefined {
  const saved = store.read<Order & { wish: CompactRequest }>(QUEUED, (value) => ORDERS.some((is) => is(value)));
  return saved?.kind === "compact" ? { kind: "compact", request: saved.wish, backup: saved.backup } : saved;
}

export function setQueuedOrder(store: Store, order: Order | undefined): void {
  if (!order) store.remove(QUEUED);
  else store.write(QUEUED, order.kind === "compact" ? { ...order, request: undefined, wish: order.request } : order);
}

/** The orders that an agent's process, or the supervisor of these sessions, ended too soon to take. */
export function leftQueued(
  pid: number,
  sessions: ReadonlyMap<string, string>,
  env: Environment,
): { path: string; order: Order }[] {
  return allStores(env).flatMap((store) => {
    const order = existsSync(queuePath(store)) ? queuedOrder(store) : undefined;
    const live = order && liveIn(store);
    const path = live?.pid === pid ? live.path : sessions.get(basename(store.folder));
    return order && path ? [{ path, order }] : [];
  });
}
