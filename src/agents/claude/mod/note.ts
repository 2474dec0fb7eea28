import { ask, status } from "./evs.ts";
import type { Host } from "./host.ts";
import type { Conversation } from "./pace.ts";
import type { NoteRequest, NoteSaid } from "./protocol.ts";

const DEADLINE_MS = 120_000;

let writing: { call: AbortController; done: Promise<void> } | undefined;

async function complete(
  $: Host,
  model: string,
  { system, prompt, maxTokens }: NoteRequest,
  signal: AbortSignal,
): Promise<{ said: NoteSaid } | { failure: string }> {
  try {
    const result = await $.model.complete({ model, system, prompt, maxTokens, timeoutMs: DEADLINE_MS }, { signal });
    if (!result.isAnswered) return { failure: result.reason };
    const {
      input_tokens = 0,
      cache_read_input_tokens = 0,
      cache_creation_input_tokens = 0,
      output_tokens = 0,
    } = result.usage;
    const inputTokens = input_tokens + cache_read_input_tokens + cache_creation_input_tokens;
    return { said: { text: result.text, inputTokens, outputTokens: output_tokens } };
  } catch (error) {
    return { failure: String(error) };
  }
}

async function writeNote($: Host, signal: AbortSignal): Promise<void> {
  const sessionId = await $.session.id();
  const { note } = await ask($, { ask: "note-request" });
  if (!note) return;
  const model = note.model ?? (await $.session.model());
  const start = Date.now();
  const outcome = await complete($, model, note, signal);
  // The user may have moved on to another conversation, and the note belongs to the one that it is about.
  const request = { ...note.span, model };
  await ask($, { ask: "note-result", request, ms: Date.now() - start, ...outcome }, { sessionId });
}

/** Starts a note, once for each compaction. What comes after it goes into the next one. Nothing ever waits for it. */
export function prepareNote($: Host, conversation: Conversation): void {
  if (writing || conversation.isNoted || !status()?.takesNotes) return;
  conversation.isNoted = true;
  const call = new AbortController();
  const done = writeNote($, call.signal).finally(() => {
    writing = undefined;
  });
  writing = { call, done };
}

/**
 * Cuts a call that is under way, and logs it. Outside the terminal, Claude Code 2.1.358 counts as busy for as long as
 * such a call lasts, and does not exit. Where the session goes on, as in an IDE, a process of evs's own takes it over.
 */
export async function handOverNote($: Host): Promise<void> {
  if (!writing) return;
  writing.call.abort();
  await writing.done;
  await ask($, { ask: "note-later" });
}
