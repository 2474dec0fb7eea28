import { noteUpToNow } from "../compaction/note.ts";
import type { Addition, Rewrite } from "../history/context.ts";
import { archiveFirst } from "../recall/feed.ts";
import { keepsDamage } from "../recall/keeps.ts";
import { notesDamage, saveNote, type Waiting, writeNote } from "../recall/notes.ts";
import { backUp, backUpAutomatically } from "../state/backup.ts";
import type { Order } from "../state/control.ts";
import { appendLines, type Landing } from "../system/append.ts";
import { isForbidden, isOutOfRoom, reasonOf } from "../system/errors.ts";
import { isForgotten } from "../transcript/archived/forgotten.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { revisionOf } from "../transcript/parent.ts";
import type { Transcript } from "../transcript/read.ts";
import { addRemoval, undoRemovals } from "../transcript/removed.ts";
import { announce } from "./announce.ts";
import { filesOnDisk } from "./on-disk.ts";
import { isDue, type Planned, type PlanOptions, planRewrite, thresholdOf } from "./plan.ts";
import { rank } from "./rank.ts";
import { withoutLines } from "./repair/remove.ts";
import { freesLittle, withHookContext, withHooks, withPrompts } from "./supplement.ts";
import { restore } from "./undo.ts";

// A compaction from start to end: `prepare`, then `apply`. An undo, a removal and a repair go the same way.

/** Who wants the new context. */
export type Caller =
  | { kind: "dry-run" }
  /** The user, for a session that no agent has open. */
  | { kind: "shell"; waiting?: Waiting }
  /** It has the agent let go of the session, and appends. With `hookContext`, the user's hooks have run already. */
  | { kind: "supervisor"; isAutomatic: boolean; args: readonly string[]; hookContext?: string[] }
  /** The running agent takes the new context itself, so nothing is appended. */
  | { kind: "agent"; isAutomatic: boolean; windowTokens?: number };

/** A new context for which all is done that can fail or take time. */
export interface Prepared {
  order: Order;
  transcript: Transcript;
  rewrite: Rewrite;
  warnings: string[];
  /** What to append to the transcript. */
  lines?: Addition;
  /** What the user's hooks have added, and what went wrong with them. */
  hooks?: { context: string[]; warnings: string[] };
  backup?: string;
}

/** Leaves the session as it is. Gives nothing if there is nothing to do, or if nobody asked and it would gain little. */
export async function prepare(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  caller: Caller,
): Promise<Prepared | undefined> {
  const { store, env } = handle;
  const isRunning = caller.kind === "supervisor" || caller.kind === "agent";
  const isAutomatic = isRunning && caller.isAutomatic;
  const request = order.kind === "compact" ? order.request : undefined;

  // A running agent is never kept waiting for a model's note. A summary of the user's stands in for one.
  const needsNote =
    caller.kind === "shell" && request && request.summary === undefined && isDue(handle, transcript, request);
  const noteFailure = needsNote ? await writeNote(handle, transcript, request.model, caller.waiting) : undefined;

  const planned = await plan(handle, transcript, order, optionsFor(handle, transcript, caller));
  if (planned.kind === "nothing-to-do") return undefined;
  const warnings = [...(noteFailure ? [noteFailure] : []), ...planned.warnings];

  // Nothing leaves a context before it reads back from the archive.
  if (order.kind !== "undo" && caller.kind !== "dry-run")
    warnings.push(...keepsDamage(handle), ...notesDamage(store), ...archiveFirst(handle, transcript));
  if (caller.kind === "agent")
    return { order, transcript, rewrite: planned.rewrite, warnings, backup: backUpFor(handle, order, isAutomatic) };

  // The agent's own compaction does not run, so evs adds what that would: old prompts, and the text of the user's hooks.
  const prompted = withPrompts(handle, transcript, order, planned.rewrite);
  if (!isRunning && request?.summary === undefined && freesLittle(prompted, transcript)) return undefined;
  if (caller.kind === "dry-run") return { order, transcript, rewrite: prompted.rewrite, warnings };
  const { args = [], hookContext } = caller.kind === "supervisor" ? caller : {};
  const { rewrite, supplement, ...ran } = hookContext
    ? withHookContext(prompted, transcript, hookContext)
    : await withHooks(handle, transcript, prompted, { isAutomatic, args });

  return {
    order,
    transcript,
    rewrite,
    warnings: [...warnings, ...ran.warnings],
    lines: transcript.linesFor(rewrite, env.now(), supplement),
    hooks: { context: supplement.hookContext, warnings: ran.warnings },
    backup: backUpFor(handle, order, isAutomatic),
  };
}

/** Appends the new context, notes what later briefs must know of it, and announces it. Gives all its warnings. */
export function apply(handle: SessionHandle, prepared: Prepared, trigger: string, ms: number): string[] {
  const { order, transcript, rewrite, lines, warnings } = prepared;
  const { session, store, env } = handle;
  if (lines)
    appendLines(session.path, transcript.end, lines, (landing) => noteRemovals(handle, transcript, rewrite, landing));
  try {
    if (order.kind === "compact" && order.request.summary)
      saveNote(store, { ...noteUpToNow(transcript.digest, order.request.summary), file: revisionOf(session, env) });
    noteRemovals(handle, transcript, rewrite);
    // An agent that takes the new context itself says later whether it did.
    if (lines)
      announce(handle, order.kind, {
        trigger,
        ms,
        tokensBefore: rewrite.tokensBefore,
        tokensAfter: rewrite.tokensAfter,
      });
    return warnings;
  } catch (error) {
    if (!lines || (!isOutOfRoom(error) && !isForbidden(error))) throw error;
    return [...warnings, `The session was changed, but evs could not make a note of it. ${reasonOf(error)}`];
  }
}

function optionsFor(handle: SessionHandle, transcript: Transcript, caller: Caller): PlanOptions {
  if (caller.kind === "dry-run" || caller.kind === "shell") return { isDryRun: caller.kind === "dry-run" };
  const windowTokens = caller.kind === "agent" ? caller.windowTokens : transcript.windowTokens;
  const threshold = thresholdOf(handle, windowTokens, transcript.meter.overhead ?? 0);
  return {
    isForced: true,
    isAutomatic: caller.isAutomatic,
    threshold,
    windowTokens,
    onDisk: filesOnDisk(transcript.digest),
  };
}

async function plan(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  options: PlanOptions,
): Promise<Planned> {
  switch (order.kind) {
    case "undo":
      return { kind: "rewrite", rewrite: restore(handle.session, transcript, handle.env), warnings: [] };
    case "remove":
      return { kind: "rewrite", ...withoutLines(handle, transcript, order.addresses) };
    case "repair":
      return { kind: "rewrite", rewrite: order.rewrite, warnings: [] };
    case "compact": {
      const isRanked = !options.isDryRun && (options.isForced || isDue(handle, transcript, order.request));
      const ranking = isRanked ? await rank(handle, transcript.digest, order.request.focus) : [];
      return planRewrite(handle, transcript, order.request, { ...options, ranking });
    }
  }
}

/** Gives the path of a backup that the user asked for. */
function backUpFor(
  { session, store, settings, env }: SessionHandle,
  order: Order,
  isAutomatic: boolean,
): string | undefined {
  if (!isAutomatic) return (order.backup ?? settings.backsUpManual) ? backUp(session.path, env.now()) : undefined;
  if (settings.backsUpAutomatic && !isForgotten(session.id, env)) backUpAutomatically(session.path, store, env.now());
  return undefined;
}

function noteRemovals(
  { session, store }: SessionHandle,
  transcript: Transcript,
  rewrite: Rewrite,
  landing?: Landing,
): void {
  const depth = transcript.compactions.length;
  if (rewrite.kind === "edit" && rewrite.removed)
    addRemoval(store, session.path, { addresses: rewrite.removed, depth, size: transcript.end.size }, landing);
  if (rewrite.kind === "undo") undoRemovals(store, session.path, depth - 1, landing);
}
