import { basename } from "node:path";
import { noteUpToNow } from "../compaction/note.ts";
import type { Addition, Rewrite } from "../history/context.ts";
import { formatTokens } from "../history/tokens.ts";
import { appendLines, type Landing } from "../system/append.ts";
import { notify } from "../system/notify.ts";
import type { Bench } from "./bench.ts";
import { type Compiled, compile, isDue, type Occasion } from "./compile.ts";
import { modeOf, type Order, setMode } from "./control.ts";
import { keepsDamage } from "./keeps.ts";
import { log } from "./log.ts";
import { notesDamage, saveNote } from "./notes.ts";
import { revisionOf } from "./parent.ts";
import { rank } from "./rank.ts";
import { archiveFirst } from "./recall/feed.ts";
import { addRemoval, undoRemovals } from "./removed.ts";
import { withoutLines } from "./repair/remove.ts";
import { restore } from "./restore.ts";
import { markCompacted } from "./signs.ts";
import type { Transcript } from "./transcript.ts";

async function dropping(
  bench: Bench,
  transcript: Transcript,
  order: Exclude<Order, { kind: "undo" }>,
  occasion: Occasion,
): Promise<Compiled> {
  switch (order.kind) {
    case "remove":
      return { kind: "rewrite", ...withoutLines(bench, transcript, order.addresses) };
    case "repair":
      return { kind: "rewrite", rewrite: order.rewrite, warnings: [] };
    case "compact": {
      const isRanked = !occasion.isDryRun && (occasion.isForced || isDue(bench, transcript, order.wish));
      const ranking = isRanked ? await rank(bench, transcript.digest, order.wish.focus) : [];
      return compile(bench, transcript, order.wish, { ...occasion, ranking });
    }
  }
}

/** The new context that an order asks for. Unless it is a dry run, what it drops is in the archive by then. */
export async function decide(
  bench: Bench,
  transcript: Transcript,
  order: Order,
  occasion: Occasion = {},
): Promise<Compiled> {
  const { session, env } = bench;
  if (order.kind === "undo") return { kind: "rewrite", rewrite: restore(session, transcript, env), warnings: [] };
  const compiled = await dropping(bench, transcript, order, occasion);
  if (compiled.kind === "nothing-to-do" || occasion.isDryRun) return compiled;
  const damage = [...keepsDamage(bench), ...notesDamage(bench.store)];
  return { ...compiled, warnings: [...compiled.warnings, ...damage, ...archiveFirst(bench, transcript)] };
}

function noteRemovals({ session, store }: Bench, transcript: Transcript, rewrite: Rewrite, landing?: Landing): void {
  const depth = transcript.compactions.length;
  if (rewrite.kind === "edit" && rewrite.removed)
    addRemoval(store, session.path, { addresses: rewrite.removed, depth, size: transcript.end.size }, landing);
  if (rewrite.kind === "undo") undoRemovals(store, session.path, depth - 1, landing);
}

/** Gives a session that no agent holds its new context. */
export function append(bench: Bench, transcript: Transcript, rewrite: Rewrite, lines: Addition): void {
  appendLines(bench.session.path, transcript.end, lines, (landing) =>
    noteRemovals(bench, transcript, rewrite, landing),
  );
}

/** What later briefs must know of a new context. */
export function remember(bench: Bench, transcript: Transcript, order: Order, rewrite: Rewrite): void {
  if (order.kind === "compact" && order.wish.summary)
    saveNote(bench.store, {
      ...noteUpToNow(transcript.digest, order.wish.summary),
      file: revisionOf(bench.session, bench.env),
    });
  noteRemovals(bench, transcript, rewrite);
}

export interface Change {
  trigger: string;
  tokensBefore: number;
  tokensAfter: number;
  ms: number;
}

/** What follows once the agent has a new context. */
export function announce({ session, store, settings, env }: Bench, event: Order["kind"], change: Change): void {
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
  bench: Bench,
  transcript: Transcript,
  order: Order,
  rewrite: Rewrite,
  trigger: string,
  ms = Math.round(process.uptime() * 1000),
): void {
  remember(bench, transcript, order, rewrite);
  announce(bench, order.kind, { trigger, ms, tokensBefore: rewrite.tokensBefore, tokensAfter: rewrite.tokensAfter });
}
