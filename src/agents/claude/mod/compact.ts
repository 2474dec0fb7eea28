import { ask, askLater, tell } from "./evs.ts";
import type { Compacted, Compaction, Host } from "./host.ts";
import { BRIEF_CALL, type Message, type NewContext, type Piece } from "./protocol.ts";
import { isAutoMode, route, settleRoute } from "./route.ts";
import { supplySummary } from "./summary.ts";

// Hands Claude Code a context that evs has compiled.

export type Next = ((event: Compaction) => Promise<Compacted>) & { signal: AbortSignal };

const CANCELLED = { skip: "It was cancelled." };

export const folded = (brief: string): string => `${brief.slice(1, brief.indexOf("]"))} · /evs shows it`;

function messageOf(piece: Piece, held: ReadonlyMap<string | undefined, Message>): Message {
  if (!("keep" in piece)) return piece;
  const message = held.get(piece.keep);
  if (!message) throw new Error(`evs kept a row that Claude Code does not hold: ${piece.keep}`);
  return piece.results ? { role: "user", text: message.text, toolUses: [], toolResults: piece.results } : message;
}

/** The brief in rows that auto mode's check is not shown. */
function handedOver(brief: string, mayRefuseCall = false): Message[] {
  if (mayRefuseCall)
    return [
      { role: "assistant", text: brief, toolUses: [] },
      { role: "user", text: "Carry on from there.", toolUses: [] },
    ];
  const tool_use_id = BRIEF_CALL + Math.random().toString(36).slice(2);
  return [
    { role: "assistant", text: "", toolUses: [{ tool_use_id, tool: "mcp__evs__show", input: { address: "brief" } }] },
    { role: "user", text: "", toolUses: [], toolResults: [{ tool_use_id, text: brief }] },
  ];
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
  const { brief, cover, receipt, tokensBefore, tokensAfter } = context;
  const held = new Map(event.messages.map((message) => [message.handle, message]));
  const tail = context.pieces.map((piece) => messageOf(piece, held));
  const briefRows = brief ? handedOver(brief, context.mayRefuseCall) : [];
  // A summary is shown to the check of auto mode, though not as the user's. Tool output is kept from that check altogether.
  const isCovered = isAutoMode() && briefRows.length > 0;
  const summary = isCovered ? cover : brief;
  const supplied = receipt && summary && route() === "native" ? await supplySummary(event, summary, next) : undefined;
  if (next.signal.aborted) return CANCELLED;
  if (supplied?.kind === "skipped") return { skip: supplied.skip };
  if (supplied?.kind === "taken") {
    // The terminal shows nothing of a summary. Given alone, it shows as a prompt, which is folded to the same line.
    if (brief && isTerminal && !event.agentId) $.ui.log(folded(brief));
    return { messages: [supplied.summary, ...(isCovered ? briefRows : []), ...tail], tokensBefore, tokensAfter };
  }
  // A row that a mod builds in the user's role has the user's authority.
  const opening: Message[] = cover ? [{ role: "user", text: cover, toolUses: [] }, ...briefRows] : [];
  if (supplied?.kind === "missed") {
    settleRoute($, true);
    return { messages: [supplied.summary, ...opening, ...tail], tokensBefore, tokensAfter };
  }
  const skip = receipt && !supplied ? await runHooks(event, next) : undefined;
  if (next.signal.aborted) return CANCELLED;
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
