import { existsSync } from "node:fs";
import type { Address } from "../../history/address.ts";
import type { Kept, Row, Span } from "../../history/context.ts";
import { textOfEntry } from "../../history/entry.ts";
import { type Fields, fields, items } from "../../system/json.ts";
import { imagesIn, recordFetcher } from "../records.ts";
import { baseIdOf } from "./find.ts";
import { itemIn, kindsOf, promptFacts } from "./item.ts";

/** Codex's own compaction keeps the newest 64,000 tokens of prompts, which it counts at 4 bytes each (0.177.4). */
const KEPT_PROMPT_BYTES = 256_000;
/** Its approval reviewer keeps only short messages, so a long one must not push those out of our list. */
const MOST_COUNTED_BYTES = 4000;
const KEPT_REPLY_BYTES = 64_000;
/** Less room than this, or less of one prompt, adds little to the brief. */
const LEAST_PART_BYTES = 4000;

/** Whether it is a message between the user and the agent. A goal that the user sets counts as the user's words, though it is no prompt. */
export const isMessage = (item: Fields, { role }: Row): boolean =>
  item.type === "message" &&
  (role === "user" || role === "assistant" || kindsOf(item).some((kind) => kind.startsWith("user.")));

/** Without the oldest, which Codex would have dropped by now. */
export function newestOf(messages: readonly Row[]): Row[] {
  const left = { prompts: KEPT_PROMPT_BYTES, replies: KEPT_REPLY_BYTES };
  const fits = (row: Row): boolean => {
    const kind = row.role === "assistant" ? "replies" : "prompts";
    const hasRoom = left[kind] > 0;
    left[kind] -= Math.min(row.bytes, MOST_COUNTED_BYTES);
    return hasRoom;
  };
  return messages.toReversed().filter(fits).reverse();
}

/** A fork's first messages lie in its parent's file, which Codex may have archived or packed since they were noted. */
export function relocated(messages: readonly Row[], find: (id: string) => string | undefined): Row[] {
  const paths = [...new Set(messages.map((row) => row.span.path))];
  const now = new Map(paths.map((path) => [path, existsSync(path) ? path : find(baseIdOf(path) ?? "")]));
  return messages.flatMap((row) => {
    const path = now.get(row.span.path);
    return path ? [{ ...row, span: { ...row.span, path } }] : [];
  });
}

/** What Codex files beside an item: its place in the order of input, who wrote it, how much of it may be sent. */
export function metadataIn(record: Fields, span: Span): Fields {
  if (span.item === undefined) return fields(record.metadata);
  return fields(items(fields(record.payload).replacement_history_metadata)[span.item]);
}

function isQuotedIn(brief: string, item: Fields): boolean {
  const words = promptFacts(item, false).filter(({ kind }) => kind === "prompt");
  return imagesIn(item.content) === 0 && words.every((fact) => brief.includes(textOfEntry(fact).toWellFormed()));
}

/**
 * The prompts that Codex's own compaction would keep and that this brief does not have whole, such as a long paste or
 * one with an image. As with Codex, the newest come first for the room, and the one that it ends in loses its middle.
 */
export function promptsBeside(
  brief: string,
  messages: readonly Row[],
  except: ReadonlySet<Address>,
  roomBytes: number,
): Kept[] {
  if (roomBytes < LEAST_PART_BYTES) return [];
  const prompts = messages.filter(({ role }) => role === "user");
  const recordAt = recordFetcher(prompts);
  const kept: Kept[] = [];
  let [reach, room] = [KEPT_PROMPT_BYTES, roomBytes];
  for (const row of prompts.toReversed()) {
    const limit = Math.min(reach, room);
    if (limit <= 0) break;
    reach -= row.bytes;
    if (except.has(row.at) || isQuotedIn(brief, itemIn(recordAt(row.span), row.span))) continue;
    if (row.bytes > limit && limit < LEAST_PART_BYTES) continue;
    kept.unshift(row.bytes > limit ? { row, limit } : { row });
    room -= row.bytes;
  }
  return kept;
}
