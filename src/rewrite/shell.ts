import type { Waiting } from "../recall/notes.ts";
import { isLiveUnderEvs, modeOf, type Order, queuedOrder, setQueuedOrder } from "../state/control.ts";
import { log } from "../state/log.ts";
import { supervisorOf } from "../state/runs.ts";
import { UserError } from "../system/errors.ts";
import { acquireLock } from "../system/lock.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { readTranscript, type Transcript } from "../transcript/read.ts";
import { apply, type Prepared, prepare } from "./compact.ts";
import { lastCompactionOf } from "./undo.ts";

export type Written =
  { kind: "queued" } | { kind: "nothing-to-do"; transcript: Transcript } | ({ kind: "written" | "planned" } & Prepared);

export interface ShellOptions {
  waiting?: Waiting;
  /** The transcript, where the order was made from it. If the file has changed since, nothing is written. */
  known?: Transcript;
}

/** What an order would do. It writes nothing, not even a cache. */
export async function dryRun(handle: SessionHandle, order: Order, { known }: ShellOptions = {}): Promise<Written> {
  const transcript =
    known ?? readTranscript(handle.session, handle.env, { store: handle.store, worthSavingBytes: Infinity });
  const prepared = await prepare(handle, transcript, order, { kind: "dry-run" });
  return prepared ? { ...prepared, kind: "planned" } : { kind: "nothing-to-do", transcript };
}

function liveError({ session }: SessionHandle): UserError {
  return new UserError(
    `This session is open in ${session.agent.label}, which would not notice a change, so nothing was written.`,
    {
      hint: session.agent.adviceWhenLive?.(session),
    },
  );
}

/** Carries out an order from the shell: by appending to the transcript, or by leaving it for the running agent. */
export async function rewriteFromShell(
  handle: SessionHandle,
  order: Order,
  { waiting, known }: ShellOptions = {},
): Promise<Written> {
  const { session, store, settings, env } = handle;
  const holder = await session.agent.holderOf(session, env);
  if (holder) {
    if (!isLiveUnderEvs(store, holder) && !supervisorOf(session.id, env)) throw liveError(handle);
    if (order.kind === "repair")
      throw new UserError("A repair matters only for resuming, and this session is running.", {
        hint: "Quit it, and run this again.",
      });
    if (modeOf(store) === "off")
      throw new UserError("evs is switched off in this running session.", {
        hint: "Type /evs on there, and run this again.",
      });
    if (order.kind === "undo") lastCompactionOf(readTranscript(session, env, { store, skipsDigest: true }));
    // A later command replaces a waiting one, but lines that the user wants gone must not stay unnoticed.
    if (queuedOrder(store)?.kind === "remove")
      throw new UserError("A removal is still waiting in this session.", { hint: "Try again once that is done." });
    setQueuedOrder(store, order);
    log(store, env, { event: order.kind, result: "queued" });
    return { kind: "queued" };
  }

  using _lock = acquireLock(store.prepare("lock"), settings.busyTimeoutMs);
  // An order that a session ended too soon to take must not fire, long after, on top of this one.
  setQueuedOrder(store, undefined);
  // An undo reads the context before the last boundary, and so must not move the checkpoint past that.
  const transcript = known ?? readTranscript(session, env, { store, skipsDigest: order.kind === "undo" });
  const prepared = await prepare(handle, transcript, order, { kind: "shell", waiting });
  if (!prepared) return { kind: "nothing-to-do", transcript };
  if (await session.agent.holderOf(session, env)) throw liveError(handle);
  return {
    ...prepared,
    kind: "written",
    warnings: apply(handle, prepared, "shell", Math.round(process.uptime() * 1000)),
  };
}
