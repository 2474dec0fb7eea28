import { statSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import { apply, type Prepared, prepare } from "../rewrite/compact.ts";
import type { Order } from "../state/control.ts";
import { log } from "../state/log.ts";
import { UserError } from "../system/errors.ts";
import { acquireLock } from "../system/lock.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { readTranscript, type Transcript } from "../transcript/read.ts";

export type Trigger = "threshold" | "queued" | "reload";

/** A new context, made while the agent still runs: it is then held up only for the write, and never for a failure. */
export type Draft = Prepared & { trigger: Trigger };

/** `args` are those that the agent was started with. Nothing, where nobody asked for it and it would gain little. */
export async function draft(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  trigger: Trigger,
  args: readonly string[],
  hookContext?: string[],
): Promise<Draft | undefined> {
  const isAutomatic = trigger === "threshold";
  const prepared = await prepare(handle, transcript, order, { kind: "supervisor", isAutomatic, args, hookContext });
  if (!prepared && !isAutomatic) throw new UserError("The conversation is empty.");
  for (const error of prepared?.hooks?.warnings ?? [])
    log(handle.store, handle.env, { event: "hook", result: "failed", error });
  return prepared && { ...prepared, trigger };
}

/** Writes a draft to a session that its agent has let go of. If the agent added anything on leaving, it is made again. */
export async function commit(live: SessionHandle, session: Session, early: Draft, startMs: number): Promise<Prepared> {
  const handle = { ...live, session };
  const { store, settings, env } = handle;
  const { order, trigger, transcript, hooks } = early;
  using _lock = acquireLock(store.prepare("lock"), settings.busyTimeoutMs);
  if (await session.agent.holderOf(session, env)) throw new UserError("Another process has the session open.");
  const current =
    statSync(session.path).size === transcript.end.size
      ? early
      : await draft(handle, readTranscript(session, env, { store }), order, trigger, [], hooks?.context);
  if (!current) throw new UserError("The session changed, and a compaction would now gain little.");
  const warnings = apply(handle, current, trigger, Date.now() - startMs);
  return { ...current, warnings: [...new Set([...(hooks?.warnings ?? []), ...warnings])] };
}
