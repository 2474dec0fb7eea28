import type { Appended, Compacted, Compaction, Fetch, Fetched } from "./host.ts";
import type { Message } from "./protocol.ts";
import { isAnswerable } from "./route.ts";

// Claude Code's own compaction runs, so that it restores all that it does and runs the user's hooks. Its request for a
// summary never leaves: the mod knows it by a mark among the instructions, and answers it with the brief.

/** Every brief ends with the same sentence, which no tidying changes. */
const LAST_WORDS = 60;

interface Supply {
  brief: string;
  isAnswered: boolean;
}

/** By their marks, for as long as Claude Code is compacting. */
const supplies = new Map<string, Supply>();
/** By conversation. Claude Code stores a summary after the compaction has returned. */
const toStore = new Map<string | undefined, string>();

function streamOf(message: { content: { text: string }[]; usage: object }): string {
  return [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: message.content[0]?.text } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: message.usage },
    { type: "message_stop" },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

/** The answer to a request, if it is for a summary that we supply. */
export function answerRequest({ url, init }: Fetch): Fetched | undefined {
  const body = supplies.size > 0 && typeof init?.body === "string" ? init.body : "";
  const supply = [...supplies].find(([mark]) => body.includes(mark))?.[1];
  if (!supply || /count.?tokens/.test(url)) return undefined;
  if (!isAnswerable(url)) return { deny: "evs supplies this summary" };
  supply.isAnswered = true;
  const text = `<summary>\n${supply.brief.replace(/<(?=\/?(summary|analysis)>)/g, "< ")}\n</summary>`;
  const message = {
    id: "msg_evs",
    type: "message",
    role: "assistant",
    model: /"model":"([^"]*)"/.exec(body)?.[1],
    content: [{ type: "text", text }],
    stop_reason: "end_turn",
    usage: { input_tokens: 0, output_tokens: 0 },
  };
  const [type, answer] = body.includes('"stream":true')
    ? ["text/event-stream", streamOf(message)]
    : ["application/json", JSON.stringify(message)];
  return { value: { status: 200, ok: true, headers: { "content-type": type }, text: answer } };
}

/**
 * The summary's row with the brief as it was written, since Claude Code's tidying makes one of several blank lines. Between
 * turns in the terminal a mod may not be shown that row (2.1.358), and the tidied brief stands.
 */
export function withBrief(row: Appended): Appended {
  const brief = toStore.get(row.agentId);
  if (!brief) return row;
  const [first, last] = [brief.slice(0, brief.indexOf("\n")), brief.slice(-LAST_WORDS)];
  const content = row.message.content.map((block) => {
    const { text = "" } = block;
    const [start, end] = [text.indexOf(first), text.lastIndexOf(last)];
    if (start < 0 || end < 0) return block;
    toStore.delete(row.agentId);
    return { ...block, text: text.slice(0, start) + brief + text.slice(end + last.length) };
  });
  return { ...row, message: { ...row.message, content } };
}

export type Supplied =
  | { kind: "taken"; summary: Message }
  /** The request got past the mod, and the model wrote a summary. */
  | { kind: "missed"; summary: Message }
  | { kind: "skipped"; skip: string }
  /** Claude Code would not compact, as with too few messages. */
  | { kind: "failed" };

export async function supplySummary(
  event: Compaction,
  brief: string,
  next: (event: Compaction) => Promise<Compacted>,
): Promise<Supplied> {
  const mark = `(evs ${Math.random().toString(36).slice(2)})`;
  const supply = { brief, isAnswered: false };
  supplies.set(mark, supply);
  toStore.set(event.agentId, brief);
  const instructions = [event.instructions, mark].filter(Boolean).join(" ");
  const compacted = await next({ ...event, instructions }).catch(() => undefined);
  const summary = compacted && "messages" in compacted ? compacted.messages[0] : undefined;
  supplies.delete(mark);
  if (summary && supply.isAnswered) return { kind: "taken", summary };
  toStore.delete(event.agentId);
  if (summary) return { kind: "missed", summary };
  return compacted && "skip" in compacted ? { kind: "skipped", skip: compacted.skip } : { kind: "failed" };
}
