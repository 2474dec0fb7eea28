import type { Answer, Question } from "../agents/claude/mod/protocol.ts";
import { newContextFor } from "../agents/claude/pieces.ts";
import type { Bench } from "../session/bench.ts";
import { type Order, queuedOrder, setQueuedOrder } from "../session/control.ts";
import { catchUp, rewriteLive, thresholdOf } from "../session/live.ts";
import { log } from "../session/log.ts";
import { announce, remember } from "../session/order.ts";
import { type Gauge, gaugeOf, setGauge } from "../session/signs.ts";
import { Store } from "../session/store.ts";
import type { Follower } from "../session/transcript.ts";
import { UserError } from "../system/errors.ts";
import { gauged, sessionOf, statusOf } from "./claude-status.ts";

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
  main: Bench,
  question: Extract<Question, { ask: "compact" }>,
  ahead?: Ahead,
): Promise<Answer> {
  const { agentId, trigger } = question;
  const session = sessionOf(main, agentId);
  const bench = { ...main, session, store: new Store(main.env, session.id) };
  const order: Order | undefined =
    trigger === "queued" ? queuedOrder(bench.store) : { kind: "compact", wish: { focus: question.focus } };
  // Taken before it is tried, so that one that fails is not tried for ever.
  if (trigger === "queued") setQueuedOrder(bench.store, undefined);
  if (!order) throw new UserError("The queued command could not be read.");
  if (!main.session.path) throw new UserError("This session keeps no transcript.");

  using _shown = showCompacting(bench.store);
  const stock = order.kind === "compact" ? (question.stock ?? []) : [];
  const unawaited = stock.map(({ handle }) => handle);
  const transcript = await catchUp(bench, { ...question, unawaited }, ahead?.follower);
  // The mod goes by Claude Code's figure, which a response with server tools can double.
  const threshold = thresholdOf(bench, question.windowTokens, transcript.meter.overhead ?? 0);
  if (trigger === "threshold" && transcript.tokens < threshold * LEAST_OF_THRESHOLD) return { notices: [] };
  const { rewrite, warnings } = await rewriteLive(
    bench,
    transcript,
    order,
    question.windowTokens,
    trigger === "threshold" || trigger === "claude",
  );
  if (!rewrite) return { notices: [] };
  const context = newContextFor(rewrite, transcript, question.rows, stock);
  const { tokensBefore, tokensAfter } = rewrite;
  const ms = Math.round(performance.now() - (ahead?.askedAtMs ?? 0));
  const receipt = { trigger: agentId ? `subagent ${agentId}` : trigger, tokensBefore, tokensAfter, ms };
  remember(bench, transcript, order, rewrite);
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
export function applied(bench: Bench, { receipt, refusal }: Extract<Question, { ask: "applied" }>): Answer {
  const { store, env } = bench;
  if (refusal === undefined) announce(bench, "compact", receipt);
  else log(store, env, { event: "compact", result: "failed", error: refusal });
  const gauge = gaugeOf(store);
  if (gauge && refusal !== undefined && gauge.tokens === receipt.tokensAfter)
    setGauge(store, { ...gauge, tokens: receipt.tokensBefore });
  return { notices: [] };
}
