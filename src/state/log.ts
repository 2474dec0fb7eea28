import type { Environment } from "../system/environment.ts";
import { unlessUnwritable } from "../system/errors.ts";
import { fields } from "../system/json.ts";
import { isNumber, isText, listOf } from "../system/shape.ts";
import type { Store } from "./store.ts";

const FILE = "log.jsonl";

export type Event =
  | {
      event: "compact" | "undo" | "remove" | "repair" | "packet";
      result: "success";
      trigger: string;
      tokens: number;
      tokensAfter: number;
      ms: number;
    }
  | { event: "compact" | "undo" | "remove" | "repair" | "reload"; result: "queued"; until?: string }
  | { event: "note" | "rank"; result: "success"; model: string; inputTokens: number; outputTokens: number; ms: number }
  | { event: "recall"; result: "success"; trigger: string; addresses: string[] }
  | {
      event:
        | "compact"
        | "undo"
        | "remove"
        | "repair"
        | "config"
        | "hook"
        | "note"
        | "rank"
        | "recall"
        | "archive"
        | "packet"
        | "reload";
      result: "failed";
      error: string;
    };

export type Logged = Event & { ts: string };

export function log(store: Store, env: Environment, event: Event): void {
  unlessUnwritable(() => store.append<Logged>(FILE, { ts: env.now().toISOString(), ...event }));
}

function isLogged(value: unknown): boolean {
  const { event, result, ts, addresses, error, tokens, tokensAfter } = fields(value);
  if (![event, result, ts].every(isText)) return false;
  if (result !== "success") return result === "queued" || (result === "failed" && isText(error));
  if (event === "recall") return listOf(isText)(addresses);
  return event === "note" || event === "rank" || [tokens, tokensAfter].every(isNumber);
}

export const readLog = (store: Store): Logged[] => store.readAll<Logged>(FILE, isLogged);
