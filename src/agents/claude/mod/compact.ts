import { ask, askLater, tell } from "./evs.ts";
import type { Compacted, Compaction, Host } from "./host.ts";
import type { Message, NewContext, Piece } from "./protocol.ts";
import { route, settleRoute } from "./route.ts";
import { supplySummary } from "./summary.ts";

// Hands Claude Code a context that evs has compiled.

type Next = (event: Compaction) => Promise<Compacted>;

export const folded = (brief: string): string => `${brief.slice(1, brief.indexOf("]"))} · /evs shows it`;

function messageOf(piece: Piece, held: ReadonlyMap<string | undefined, Message>): Message {
  if (!("keep" in piece)) return piece;
  const message = held.get(piece.keep);
  if (!message) throw new Error(`evs kept a row that Claude Code does not hold: ${piece.keep}`);
  return piece.results ? { role: "user", text: message.text, toolUses: [], toolResults: piece.results } : message;
}

/** Given one row, Claude Code runs the PreCompact hooks and then gives up without a request (2.1.358). */
async function runHooks(event: Compaction, next: Next): Promise<string | undefined> {
  const outcome = await next({ ...event, messages: [{ role: "user", text: ".", toolUses: [] }] }).catch(
    () => undefined,
  );
  return outcome && "skip" in outcome ? outcome.skip : undefined;
}

async function restore($: Host, { agentId, trigger }: Compaction, { reminders, listings }: NewContext): Promise<void> {
  for (const text of [...reminders, ...(trigger === "auto" ? listings : [])])
    await $.session
      .append({ agentId, message: { type: "user", content: [{ type: "text", text }] } })
      .catch((error) => tell($, `evs could not restore a reminder after compacting: ${error}`));
}

async function replace(
  $: Host,
  event: Compaction,
  context: NewContext,
  next: Next,
  isTerminal: boolean,
): Promise<Compacted> {
  const { brief, receipt, tokensBefore, tokensAfter } = context;
  const held = new Map(event.messages.map((message) => [message.handle, message]));
  const tail = context.pieces.map((piece) => messageOf(piece, held));
  const supplied = receipt && brief && route() === "native" ? await supplySummary(event, brief, next) : undefined;
  // The terminal shows nothing of a summary. A brief given alone it shows as a prompt, which is folded to the same line.
  if (supplied?.kind === "taken" && brief && isTerminal && !event.agentId) $.ui.log(folded(brief));
  if (supplied?.kind === "taken") return { messages: [supplied.summary, ...tail], tokensBefore, tokensAfter };
  if (supplied?.kind === "skipped") return { skip: supplied.skip };
  const opening: Message[] = brief ? [{ role: "user", text: brief, toolUses: [] }] : [];
  if (supplied?.kind === "missed") {
    settleRoute($, true);
    return { messages: [supplied.summary, ...opening, ...tail], tokensBefore, tokensAfter };
  }
  const skip = receipt && !supplied ? await runHooks(event, next) : undefined;
  if (skip) return { skip };
  await restore($, event, context);
  const toolLoads = context.toolLoads.map((piece) => messageOf(piece, held));
  return { messages: [...opening, ...toolLoads, ...tail], tokensBefore, tokensAfter };
}

export async function apply(
  $: Host,
  event: Compaction,
  context: NewContext,
  next: Next,
  isTerminal: boolean,
): Promise<Compacted> {
  const outcome = await replace($, event, context, next, isTerminal);
  const { receipt } = context;
  if (receipt) {
    const applied = { ask: "applied", receipt, refusal: "skip" in outcome ? outcome.skip : undefined } as const;
    // Within a turn the next request is waiting.
    if (event.trigger === "auto") askLater($, applied);
    else await ask($, applied);
  }
  // So that the first recall does not have to.
  void ask($, { ask: "archive", indexes: true });
  return outcome;
}
