import { statSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import type { Addition, Rewrite } from "../history/context.ts";
import { append, record } from "../rewrite/apply.ts";
import { rewriteLive } from "../rewrite/live.ts";
import { type Supplemented, withHookContext, withHooks, withPrompts } from "../rewrite/supplement.ts";
import type { Order } from "../state/control.ts";
import { log } from "../state/log.ts";
import { UserError } from "../system/errors.ts";
import { acquireLock } from "../system/lock.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { readTranscript, type Transcript } from "../transcript/read.ts";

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
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  trigger: Trigger,
): Promise<Supplemented | undefined> {
  const { rewrite } = await rewriteLive(handle, transcript, order, transcript.windowTokens, trigger === "threshold");
  if (!rewrite && trigger !== "threshold") throw new UserError("The conversation is empty.");
  return rewrite && withPrompts(handle, transcript, order, rewrite);
}

/** `args` are those that the agent was started with. */
export async function draft(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  trigger: Trigger,
  args: readonly string[],
): Promise<Draft | undefined> {
  const first = await plan(handle, transcript, order, trigger);
  if (!first) return undefined;
  const options = { isAutomatic: trigger === "threshold", args };
  const planned = await withHooks(handle, transcript, first, options);
  for (const error of planned.warnings) log(handle.store, handle.env, { event: "hook", result: "failed", error });
  const lines = transcript.linesFor(planned.rewrite, handle.env.now(), planned.supplement);
  return { ...planned, order, trigger, transcript, lines };
}

/** The user's hooks have run for this compaction, and do not run twice. */
async function redraft(handle: SessionHandle, early: Draft): Promise<Draft> {
  const { session, env, store } = handle;
  const transcript = readTranscript(session, env, { store });
  const again = await plan(handle, transcript, early.order, early.trigger);
  if (!again) throw new UserError("The session changed, and a compaction would now gain little.");
  const planned = withHookContext(again, transcript, early.supplement.hookContext);
  const lines = transcript.linesFor(planned.rewrite, env.now(), planned.supplement);
  return { ...early, ...planned, transcript, lines };
}

/** Writes a draft to a session that its agent has let go of. If the agent added anything on leaving, it is made again. */
export async function commit(live: SessionHandle, session: Session, early: Draft, startMs: number): Promise<Rewrite> {
  const handle = { ...live, session };
  const { store, settings, env } = handle;
  using _lock = acquireLock(store.prepare("lock"), settings.busyTimeoutMs);
  if (await session.agent.holderOf(session, env)) throw new UserError("Another process has the session open.");
  const isCurrent = statSync(session.path).size === early.transcript.end.size;
  const { order, trigger, transcript, rewrite, lines } = isCurrent ? early : await redraft(handle, early);
  append(handle, transcript, rewrite, lines);
  record(handle, transcript, order, rewrite, trigger, Date.now() - startMs);
  return rewrite;
}
