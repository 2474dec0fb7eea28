import { basename } from "node:path";
import { formatTokens } from "../history/tokens.ts";
import { modeOf, type Order, setMode } from "../state/control.ts";
import { log } from "../state/log.ts";
import { markCompacted } from "../state/signs.ts";
import { sweepIfDue } from "../state/sweep.ts";
import { notify } from "../system/notify.ts";
import type { SessionHandle } from "../transcript/handle.ts";

export interface Change {
  trigger: string;
  tokensBefore: number;
  tokensAfter: number;
  ms: number;
}

/** What follows once the agent has a new context. */
export function announce({ session, store, settings, env }: SessionHandle, event: Order["kind"], change: Change): void {
  const { trigger, tokensBefore, tokensAfter, ms } = change;
  markCompacted(store);
  if (modeOf(store) !== "off" && (event === "compact" || event === "undo"))
    setMode(store, event === "undo" ? "paused" : "on");
  log(store, env, { event, result: "success", trigger, tokens: tokensBefore, tokensAfter, ms });
  sweepIfDue(env);
  if (settings.notifies && (trigger === "threshold" || trigger === session.agent.name)) {
    const sizes = `${formatTokens(tokensBefore)} → ${formatTokens(tokensAfter)} tokens`;
    notify(`Compacted ${session.agent.label} in ${basename(env.cwd)}: ${sizes}.`, env);
  }
}
