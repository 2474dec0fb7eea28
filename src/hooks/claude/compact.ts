import type { Answer, Question } from "../../agents/claude/mod/protocol.ts";
import { newContextFor } from "../../agents/claude/pieces.ts";
import { announce } from "../../rewrite/announce.ts";
import { catchUp } from "../../rewrite/catch-up.ts";
import { apply, prepare } from "../../rewrite/compact.ts";
import { thresholdOf } from "../../rewrite/plan.ts";
import { type Order, queuedOrder, setQueuedOrder } from "../../state/control.ts";
import { log } from "../../state/log.ts";
import { type Gauge, gaugeOf, setGauge } from "../../state/signs.ts";
import { Store } from "../../state/store.ts";
import { UserError } from "../../system/errors.ts";
import type { SessionHandle } from "../../transcript/handle.ts";
import type { Follower } from "../../transcript/read.ts";
import { gauged, sessionOf, statusOf } from "./status.ts";

/** The mod's estimate may be off by this much. */
const LEAST_OF_THRESHOLD = 0.75;

/** The status line says `Compacting` for as long as this is held. */
function showCompacting(store: Store): Disposable {
  const show = (state: Gauge["state"]): void => {
    const gauge = gaugeOf(store);
    if (gauge) setGauge(store, { ...gauge, state });
  };
  show("compacting");
  return { [Symbol.dispose]: () => show("waiting") };
}

/** What a process that stood by has when the question comes. */
export interface Ahead {
  follower?: Follower;
  askedAtMs: number;
}

export async function compact(
  main: SessionHandle,
  question: Extract<Question, { ask: "compact" }>,
  ahead?: Ahead,
): Promise<Answer> {
  const { agentId, trigger } = question;
  const session = sessionOf(main, agentId);
  const handle = { ...main, session, store: new Store(main.env, session.id) };
  const order: Order | undefined =
    trigger === "queued" ? queuedOrder(handle.store) : { kind: "compact", request: { focus: question.focus } };
  // Taken before it is tried, so that one that fails is not tried for ever.
  if (trigger === "queued") setQueuedOrder(handle.store, undefined);
  if (!order) throw new UserError("The queued command could not be read.");
  if (!main.session.path) throw new UserError("This session keeps no transcript.");

  using _shown = showCompacting(handle.store);
  const stock = order.kind === "compact" ? (question.stock ?? []) : [];
  const unawaited = stock.map(({ handle }) => handle);
  const transcript = await catchUp(handle, { ...question, unawaited }, ahead?.follower);
  // The mod goes by Claude Code's figure, which a response with server tools can double.
  const threshold = thresholdOf(handle, question.windowTokens, transcript.meter.overhead ?? 0);
  if (trigger === "threshold" && transcript.tokens < threshold * LEAST_OF_THRESHOLD) return { notices: [] };
  const isAutomatic = trigger === "threshold" || trigger === "claude";
  const prepared = await prepare(handle, transcript, order, {
    kind: "agent",
    isAutomatic,
    windowTokens: question.windowTokens,
  });
  if (!prepared) return { notices: [] };
  const { rewrite } = prepared;
  const context = newContextFor(rewrite, transcript, question.rows, stock);
  const { tokensBefore, tokensAfter } = rewrite;
  const ms = Math.round(performance.now() - (ahead?.askedAtMs ?? 0));
  const receipt = { trigger: agentId ? `subagent ${agentId}` : trigger, tokensBefore, tokensAfter, ms };
  const warnings = apply(handle, prepared, trigger, ms);
  if (order.kind !== "compact") announce(main, order.kind, receipt);
  const status = statusOf(main, question.windowTokens, transcript);
  // A compaction that was asked for ends the pause after an undo.
  const mode = order.kind === "compact" && status.mode === "paused" ? "on" : status.mode;
  return {
    status: agentId ? undefined : gauged(main, { ...status, isCompacted: true, mode }, tokensAfter),
    notices: warnings,
    compaction: { ...context, tokensBefore, tokensAfter, receipt: order.kind === "compact" ? receipt : undefined },
  };
}

/** Claude Code has taken a compaction, or a hook of the user's has stopped it. */
export function applied(handle: SessionHandle, { receipt, refusal }: Extract<Question, { ask: "applied" }>): Answer {
  const { store, env } = handle;
  if (refusal === undefined) announce(handle, "compact", receipt);
  else log(store, env, { event: "compact", result: "failed", error: refusal });
  const gauge = gaugeOf(store);
  if (gauge && refusal !== undefined && gauge.tokens === receipt.tokensAfter)
    setGauge(store, { ...gauge, tokens: receipt.tokensBefore });
  return { notices: [] };
}
