// Codex's approval reviewer does not trust what a compaction left. It knows the user's earlier words as the user's
// from the `retained_context` of the last `compacted` record, which the model is not sent.
import type { Address } from "../../history/address.ts";
import type { Row, Span } from "../../history/context.ts";
import { bytesOf } from "../../history/text.ts";
import { type Fields, fields, items, number } from "../../system/json.ts";
import { recordFetcher, textOf } from "../records.ts";
import { itemIn } from "./item.ts";
import { metadataIn } from "./messages.ts";

/** Codex's limit for one message, where the thread's settings name none. */
const USUAL_RECORD_BYTES = 16_384;
/** Twice what Codex keeps of one kind. It applies its own limit as it loads the record. */
const LIST_BYTES = 131_072;

/** Where the parts of a thread's next `retained_context` are. */
export interface Retained {
  /** The last `compacted` record that has one. */
  last?: Span;
  /** The `retained_context` records since, such as the user's answers to questions. */
  updates: Span[];
}

export interface Sources extends Retained {
  messages: readonly Row[];
  settings?: Span;
  removed: ReadonlySet<Address>;
}

function entryFor(record: Fields, span: Span, policy: Fields): { role: unknown; entry: Fields } | undefined {
  const metadata = metadataIn(record, span);
  const source = fields(metadata.retained_source);
  const { role, message_id, turn_id } = fields(source.id);
  // What a subagent was given of its parent's conversation is not leave for the subagent.
  if (!message_id || metadata.inherited_user_message) return undefined;
  const { content, phase } = itemIn(record, span);
  const text = textOf(content);
  // An automation's message is not one that the user typed.
  if (text.trimStart().startsWith("<heartbeat")) return undefined;
  // Codex leaves a long message out whole, since half of a permission can say the opposite.
  const fits = bytesOf(text) <= (number(policy[`${String(role)}_record_bytes`]) || USUAL_RECORD_BYTES);
  const entry = { revision: source.revision, order: metadata.user_input_order, turn_id, message_id, phase };
  return { role, entry: { ...entry, text: fits ? text : "", complete: fits && source.complete === true } };
}

/** In order, each once, and the newest that fit. */
function listOf(entries: readonly Fields[], idKey: string): { list: Fields[]; isCut: boolean } {
  const all = [...new Map(entries.map((entry) => [entry[idKey] ?? entry, entry])).values()];
  all.sort((a, b) => number(a.order) - number(b.order));
  let left = LIST_BYTES;
  const cut = all.findLastIndex((entry) => {
    left -= bytesOf(JSON.stringify(entry));
    return left < 0;
  });
  return { list: all.slice(cut + 1), isCut: cut >= 0 };
}

/** What Codex itself would write now. Nothing for a rollout from before it kept this. */
export function retainedContext({ last, updates, messages, settings, removed }: Sources): Fields | undefined {
  const spans = [last, settings, ...updates].filter((span) => span !== undefined);
  const recordAt = recordFetcher([...spans.map((span) => ({ span })), ...messages]);
  const payloadAt = (span?: Span): Fields => (span ? fields(recordAt(span).payload) : {});
  const old = fields(payloadAt(last).retained_context);
  const policy = fields(fields(payloadAt(settings).thread_settings).guardian_retention);
  const read = messages.map((row) => ({ row, ...entryFor(recordAt(row.span), row.span, policy) }));
  if (!last && !read.some(({ entry }) => entry)) return undefined;

  const goneIds = new Set(read.flatMap(({ row, entry }) => (entry && removed.has(row.at) ? [entry.message_id] : [])));
  const updatesOf = (kind: string): Fields[] =>
    updates
      .map(payloadAt)
      .filter(({ type }) => type === kind)
      .map(({ type: _type, acceptance_order: order, retained_source: _source, ...rest }) => ({ ...rest, order }));
  const messagesOf = (role: string, more: Fields[]): Fields[] =>
    [
      ...read.flatMap((one) => (one.entry && one.role === role ? [one.entry] : [])),
      ...items(old[`${role}_messages`]).map(fields),
      ...more,
    ].filter(({ message_id }) => !goneIds.has(message_id));
  const users = listOf(messagesOf("user", []), "message_id");
  const replies = listOf(messagesOf("assistant", updatesOf("delivered_assistant_message")), "message_id");
  const answers = listOf([...items(old.verified_answers).map(fields), ...updatesOf("verified_answer")], "call_id");
  const lacksPrompt = read.some(({ row, entry }) => row.role === "user" && !entry);
  const orders = [...users.list, ...replies.list, ...answers.list].map(({ order }) => number(order) + 1);
  return {
    ...old,
    verified_answers: answers.list,
    incomplete: old.incomplete === true || answers.isCut,
    user_messages: users.list,
    user_messages_incomplete: old.user_messages_incomplete === true || users.isCut || lacksPrompt,
    assistant_messages: replies.list,
    assistant_messages_incomplete: old.assistant_messages_incomplete === true || replies.isCut,
    next_order: Math.max(number(old.next_order), ...orders),
  };
}
