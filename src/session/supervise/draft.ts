import { statSync } from "node:fs";
import type { Session } from "../../agents/agent.ts";
import type { Addition, Rewrite } from "../../history/context.ts";
import { UserError } from "../../system/errors.ts";
import { acquireLock } from "../../system/lock.ts";
import type { Bench } from "../bench.ts";
import type { Order } from "../control.ts";
import { rewriteLive } from "../live.ts";
import { log } from "../log.ts";
import { append, record } from "../order.ts";
import { type Supplemented, withHookContext, withHooks, withPrompts } from "../supplement.ts";
import { readTranscript, type Transcript } from "../transcript.ts";

export type Trigger = "threshold" | "queued" | "reload";

/** A new context, made while the agent still runs: it is then held up only for the write, and never for a failure. */
export interface Draft extends Supplemented {
  order: Order;
  trigger: Trigger;
  transcript: Transcript;
  lines: Addition;
}

/** Nothing, where nobody asked for it and it would gain little. */
async function plan(
  bench: Bench,
  transcript: Transcript,
  order: Order,
  trigger: Trigger,
): Promise<Supplemented | undefined> {
  const { rewrite } = await rewriteLive(bench, transcript, order, transcript.windowTokens, trigger === "threshold");
  if (!rewrite && trigger !== "threshold") throw new UserError("The conversation is empty.");
  return rewrite && withPrompts(bench, transcript, order, rewrite);
}

/** `args` are those that the agent was started with. */
export async function draft(
  bench: Bench,
  transcript: Transcript,
  order: Order,
  trigger: Trigger,
  args: readonly string[],
): Promise<Draft | undefined> {
  const first = await plan(bench, transcript, order, trigger);
  if (!first) return undefined;
  const occasion = { isAutomatic: trigger === "threshold", args };
  const planned = await withHooks(bench, transcript, first, occasion);
  for (const error of planned.warnings) log(bench.store, bench.env, { event: "hook", result: "failed", error });
  const lines = transcript.linesFor(planned.rewrite, bench.env.now(), planned.supplement);
  return { ...planned, order, trigger, transcript, lines };
}

/** The user's hooks have run for this compaction, and do not run twice. */
async function redraft(bench: Bench, early: Draft): Promise<Draft> {
  const { session, env, store } = bench;
  const transcript = readTranscript(session, env, { store });
  const again = await plan(bench, transcript, early.order, early.trigger);
  if (!again) throw new UserError("The session changed, and a compaction would now gain little.");
  const planned = withHookContext(again, transcript, early.supplement.hookContext);
  const lines = transcript.linesFor(planned.rewrite, env.now(), planned.supplement);
  return { ...early, ...planned, transcript, lines };
}

/** Writes a draft to a session that its agent has let go of. If the agent added anything on leaving, it is made again. */
export async function commit(live: Bench, session: Session, early: Draft, startMs: number): Promise<Rewrite> {
  const bench = { ...live, session };
  const { store, settings, env } = bench;
  using _lock = acquireLock(store.prepare("lock"), settings.busyTimeoutMs);
  if (await session.agent.holderOf(session, env)) throw new UserError("Another process has the session open.");
  const isCurrent = statSync(session.path).size === early.transcript.end.size;
  const { order, trigger, transcript, rewrite, lines } = isCurrent ? early : await redraft(bench, early);
  append(bench, transcript, rewrite, lines);
  record(bench, transcript, order, rewrite, trigger, Date.now() - startMs);
  return rewrite;
}
