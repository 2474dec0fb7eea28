import type { Rewrite } from "../history/context.ts";
import { type Waiting, writeNote } from "../recall/notes.ts";
import { backUp } from "../state/backup.ts";
import type { CompactRequest } from "../state/control.ts";
import { isLiveUnderEvs, modeOf, type Order, queuedOrder, setQueuedOrder } from "../state/control.ts";
import { log } from "../state/log.ts";
import { supervisorOf } from "../state/runs.ts";
import { isForbidden, isOutOfRoom, reasonOf, UserError } from "../system/errors.ts";
import { acquireLock } from "../system/lock.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { readTranscript, type Transcript } from "../transcript/read.ts";
import { append, decide, record } from "./apply.ts";
import { type Compiled, isDue } from "./compact.ts";
import { freesLittle, type Supplemented, withHooks, withPrompts } from "./supplement.ts";
import { lastCompactionOf } from "./undo.ts";

export type Written =
  | { kind: "queued" }
  | { kind: "nothing-to-do"; transcript: Transcript }
  | { kind: "written" | "planned"; transcript: Transcript; rewrite: Rewrite; warnings: string[]; backup?: string };

export interface ShellOptions {
  waiting?: Waiting;
  /** The transcript, where the order was made from it. If the file has changed since, nothing is written. */
  known?: Transcript;
}

/** What an order would do. It writes nothing, not even a cache. */
export async function dryRun(handle: SessionHandle, order: Order, { known }: ShellOptions = {}): Promise<Written> {
  const transcript =
    known ?? readTranscript(handle.session, handle.env, { store: handle.store, worthSavingBytes: Infinity });
  const compiled = await decide(handle, transcript, order, { isDryRun: true });
  const planned = supplemented(handle, transcript, order, compiled);
  if (!planned) return { kind: "nothing-to-do", transcript };
  return { kind: "planned", transcript, rewrite: planned.rewrite, warnings: planned.warnings };
}

/** Nothing, if there is nothing to do. */
function supplemented(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  compiled: Compiled,
): Supplemented | undefined {
  if (compiled.kind === "nothing-to-do") return undefined;
  const planned = { ...withPrompts(handle, transcript, order, compiled.rewrite), warnings: compiled.warnings };
  const hasSummary = order.kind === "compact" && order.request.summary !== undefined;
  return !hasSummary && freesLittle(planned, transcript) ? undefined : planned;
}

function liveError({ session }: SessionHandle): UserError {
  return new UserError(
    `This session is open in ${session.agent.label}, which would not notice a change, so nothing was written.`,
    {
      hint: session.agent.adviceWhenLive(session),
    },
  );
}

/** A summary given by the user stands in for the note. Gives the reason if a note was wanted and there is none. */
async function noteFirst(
  handle: SessionHandle,
  transcript: Transcript,
  request: CompactRequest,
  waiting?: Waiting,
): Promise<string | undefined> {
  return request.summary === undefined && isDue(handle, transcript, request)
    ? writeNote(handle, transcript, request.model, waiting)
    : undefined;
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
  const problem = order.kind === "compact" ? await noteFirst(handle, transcript, order.request, waiting) : undefined;
  const planned = supplemented(handle, transcript, order, await decide(handle, transcript, order));
  if (!planned) return { kind: "nothing-to-do", transcript };
  const { supplement, ...compiled } = await withHooks(handle, transcript, planned, { isAutomatic: false, args: [] });

  const lines = transcript.linesFor(compiled.rewrite, env.now(), supplement);
  const backup = (order.backup ?? settings.backsUpManual) ? backUp(session.path, env.now()) : undefined;
  if (await session.agent.holderOf(session, env)) throw liveError(handle);
  append(handle, transcript, compiled.rewrite, lines);
  const warnings = problem ? [problem, ...compiled.warnings] : [...compiled.warnings];
  try {
    record(handle, transcript, order, compiled.rewrite, "shell");
  } catch (error) {
    if (!isOutOfRoom(error) && !isForbidden(error)) throw error;
    warnings.push(`The session was changed, but evs could not make a note of it. ${reasonOf(error)}`);
  }
  return { ...compiled, kind: "written", transcript, backup, warnings };
}
