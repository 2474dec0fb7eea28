import { basename } from "node:path";
import { noteUpToNow } from "../compaction/note.ts";
import type { Addition, Rewrite } from "../history/context.ts";
import { formatTokens } from "../history/tokens.ts";
import { archiveFirst } from "../recall/feed.ts";
import { keepsDamage } from "../recall/keeps.ts";
import { notesDamage, saveNote } from "../recall/notes.ts";
import { modeOf, type Order, setMode } from "../state/control.ts";
import { log } from "../state/log.ts";
import { markCompacted } from "../state/signs.ts";
import { appendLines, type Landing } from "../system/append.ts";
import { notify } from "../system/notify.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { revisionOf } from "../transcript/parent.ts";
import type { Transcript } from "../transcript/read.ts";
import { addRemoval, undoRemovals } from "../transcript/removed.ts";
import { type CompactOptions, type Compiled, compile, isDue } from "./compact.ts";
import { rank } from "./rank.ts";
import { withoutLines } from "./repair/remove.ts";
import { restore } from "./undo.ts";

async function dropping(
  handle: SessionHandle,
  transcript: Transcript,
  order: Exclude<Order, { kind: "undo" }>,
  options: CompactOptions,
): Promise<Compiled> {
  switch (order.kind) {
    case "remove":
      return { kind: "rewrite", ...withoutLines(handle, transcript, order.addresses) };
    case "repair":
      return { kind: "rewrite", rewrite: order.rewrite, warnings: [] };
    case "compact": {
      const isRanked = !options.isDryRun && (options.isForced || isDue(handle, transcript, order.request));
      const ranking = isRanked ? await rank(handle, transcript.digest, order.request.focus) : [];
      return compile(handle, transcript, order.request, { ...options, ranking });
    }
  }
}

/** The new context that an order asks for. Unless it is a dry run, what it drops is in the archive by then. */
export async function decide(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  options: CompactOptions = {},
): Promise<Compiled> {
  const { session, env } = handle;
  if (order.kind === "undo") return { kind: "rewrite", rewrite: restore(session, transcript, env), warnings: [] };
  const compiled = await dropping(handle, transcript, order, options);
  if (compiled.kind === "nothing-to-do" || options.isDryRun) return compiled;
  const damage = [...keepsDamage(handle), ...notesDamage(handle.store)];
  return { ...compiled, warnings: [...compiled.warnings, ...damage, ...archiveFirst(handle, transcript)] };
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

/** Gives a session that no agent holds its new context. */
export function append(handle: SessionHandle, transcript: Transcript, rewrite: Rewrite, lines: Addition): void {
  appendLines(handle.session.path, transcript.end, lines, (landing) =>
    noteRemovals(handle, transcript, rewrite, landing),
  );
}

/** What later briefs must know of a new context. */
export function remember(handle: SessionHandle, transcript: Transcript, order: Order, rewrite: Rewrite): void {
  if (order.kind === "compact" && order.request.summary)
    saveNote(handle.store, {
      ...noteUpToNow(transcript.digest, order.request.summary),
      file: revisionOf(handle.session, handle.env),
    });
  noteRemovals(handle, transcript, rewrite);
}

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
  if (settings.notifies && (trigger === "threshold" || trigger === "claude")) {
    const sizes = `${formatTokens(tokensBefore)} → ${formatTokens(tokensAfter)} tokens`;
    notify(`Compacted ${session.agent.label} in ${basename(env.cwd)}: ${sizes}.`, env);
  }
}

/** Both, for a new context that nothing can stop any more. */
export function record(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  rewrite: Rewrite,
  trigger: string,
  ms = Math.round(process.uptime() * 1000),
): void {
  remember(handle, transcript, order, rewrite);
  announce(handle, order.kind, { trigger, ms, tokensBefore: rewrite.tokensBefore, tokensAfter: rewrite.tokensAfter });
}
