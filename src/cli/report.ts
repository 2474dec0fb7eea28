import type { Rewrite } from "../history/context.ts";
import { oneLine, plural } from "../history/text.ts";
import { formatTokens } from "../history/tokens.ts";
import { dryRun, rewriteFromShell, type Written } from "../rewrite/shell.ts";
import type { Order } from "../state/control.ts";
import { shellWord } from "../system/terminal.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import type { Transcript } from "../transcript/read.ts";
import { print, printJson, warn } from "./output.ts";
import { showWait } from "./progress.ts";
import { warnOfDamage } from "./session-argument.ts";

function factsOf(written: Written): object {
  if (written.kind === "queued") return {};
  if (written.kind === "nothing-to-do")
    return { tokensBefore: written.transcript.tokens, tokensAfter: written.transcript.tokens };
  const { rewrite, warnings, backup, transcript } = written;
  const compaction = rewrite.kind === "compact" && {
    brief: rewrite.brief,
    tail: rewrite.tail.map(({ row }) => row.at),
    restored: rewrite.restored.map(({ row }) => row.at),
  };
  return {
    tokensBefore: rewrite.tokensBefore,
    tokensAfter: rewrite.tokensAfter,
    ...compaction,
    removed: rewrite.kind === "edit" ? rewrite.removed : undefined,
    backup,
    warnings,
    unreadableLines: transcript.unreadable,
  };
}

function contentsOf(rewrite: Rewrite): string {
  switch (rewrite.kind) {
    case "undo":
      return "the context from before the compaction, and all turns since";
    case "edit":
      return `the context without ${oneLine((rewrite.removed ?? []).join(", "), 300)}`;
    case "compact":
      return `a brief, and the last ${plural(rewrite.tail.filter(({ row }) => row.role !== "aside").length, "message")}`;
  }
}

function sentencesOf({ session }: SessionHandle, written: Written, ref: string): string[] {
  if (written.kind === "queued")
    return [`Queued: this session is running in ${session.agent.label}, which will do it at its next safe point.`];
  if (written.kind === "nothing-to-do")
    return [
      `Nothing to compact: the conversation is ${formatTokens(written.transcript.tokens)} tokens, and all of it would stay.`,
    ];
  const { rewrite, backup } = written;
  const change = `${formatTokens(rewrite.tokensBefore)} → ${formatTokens(rewrite.tokensAfter)} tokens`;
  const what = contentsOf(rewrite);
  if (written.kind === "planned") return [`Would go ${change}: ${what}. Nothing was written.`];
  const next =
    rewrite.kind === "undo"
      ? "Automatic compaction is paused for this session, until /evs on or the next compaction that you ask for."
      : `See it with \`evs context ${ref}\`, or take it back with \`evs undo ${ref}\`.`;
  const caveat =
    rewrite.kind === "edit" ? ["The transcript and the archive still hold those lines, so this erases no secret."] : [];
  return [`${change}: ${what}.`, ...caveat, ...(backup ? [`The transcript was first copied to ${backup}.`] : []), next];
}

/** Carries out or rehearses an order, and says what came of it. */
export async function runOrder(
  handle: SessionHandle,
  order: Order,
  ref: string | undefined,
  options: { dryRun?: true; json?: true },
  known?: Transcript,
): Promise<void> {
  const written = await (options.dryRun ? dryRun : rewriteFromShell)(handle, order, { waiting: showWait, known });
  const { agent, id, path } = handle.session;
  if ("transcript" in written) warnOfDamage(written.transcript);
  if ("warnings" in written) for (const warning of written.warnings) warn(warning);
  if (options.json) printJson({ result: written.kind, agent: agent.name, id, path, ...factsOf(written) });
  else print(sentencesOf(handle, written, shellWord(ref && ref !== "last" ? ref : id)).join("\n"));
}
