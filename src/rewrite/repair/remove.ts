import { headline, writeBrief } from "../../compaction/brief/brief.ts";
import { type Address, partsOf } from "../../history/address.ts";
import type { Rewrite, Row } from "../../history/context.ts";
import { UserError, usageError } from "../../system/errors.ts";
import type { SessionHandle } from "../../transcript/handle.ts";
import { Follower, readTranscript, type Transcript } from "../../transcript/read.ts";
import { removedFrom } from "../../transcript/removed.ts";
import { briefOptionsFor } from "../plan.ts";
import { editOf } from "./lint.ts";
import { pair } from "./pairs.ts";

const MOST_LINES = 1_000_000;
/** A result follows its call far sooner. */
const CALLS_REMEMBERED = 2000;
const LEAST_BRIEF_BYTES = 4000;

interface RemovalPlan {
  lines: number[];
  /** Take the rest of a response along with any part of it. */
  takesResponses: boolean;
}

/** `10,11,20-25`. */
export function parseLines(text: string): number[] {
  const ranges = text.split(",").map((part) => {
    const [, from, to = from] = /^\s*#?(\d+)\s*(?:-\s*#?(\d+)\s*)?$/.exec(part) ?? [];
    if (!(Number(from) >= 1 && Number(to) >= Number(from)))
      throw usageError(`"${part}" is not a line or a range of lines.`, "For example: 10,11,20-25");
    return { from: Number(from), length: Number(to) - Number(from) + 1 };
  });
  if (ranges.reduce((sum, { length }) => sum + length, 0) > MOST_LINES)
    throw usageError("At most a million lines can be removed at once.");
  return [...new Set(ranges.flatMap(({ from, length }) => Array.from({ length }, (_, at) => from + at)))];
}

/** The originals on these lines, with their partners. A line that holds a copy stands for its original. */
export function addressesOf(
  { session, env }: SessionHandle,
  { lines, takesResponses }: RemovalPlan,
): { addresses: Address[]; transcript: Transcript } {
  const numbers = new Set(lines);
  const offsets = new Set<number>();
  const gone = new Set<Address>();
  const calls = new Map<string, Address>();
  const follower = new Follower(session, env, {
    skipsDigest: true,
    onRecord: (_record, { line, offset }) => numbers.has(line) && offsets.add(offset),
    onEntry(entry) {
      const { session: label, line } = partsOf(entry.at);
      if (!label && numbers.has(line) && entry.kind !== "setting") gone.add(entry.at);
      if (entry.kind === "call") calls.set(entry.id, entry.at);
      if (calls.size > CALLS_REMEMBERED) calls.delete(calls.keys().next().value as string);
      const call = entry.kind === "result" ? calls.get(entry.callId) : undefined;
      if (call && (gone.has(call) || gone.has(entry.at))) gone.add(call).add(entry.at);
    },
  }).advance();
  const transcript = follower.finish();
  const { context } = transcript;
  const count = follower.lines;
  const beyond = lines.find((line) => line > count);
  if (beyond) throw usageError(`There is no line ${beyond}: the transcript has ${count}. Nothing was removed.`);

  const isNamed = ({ span, role }: Row): boolean =>
    role !== "standing" && span.path === session.path && span.item === undefined && offsets.has(span.offset);
  for (const row of context) if (isNamed(row)) gone.add(row.at);
  const linksOf = (row: Row): string[] => [
    ...(row.calls ?? []),
    ...(row.results ?? []),
    ...(takesResponses && row.response ? [row.response] : []),
  ];
  for (let size = -1; size !== gone.size;) {
    size = gone.size;
    const links = new Set(context.filter(({ at }) => gone.has(at)).flatMap(linksOf));
    for (const row of context) if (linksOf(row).some((link) => links.has(link))) gone.add(row.at);
  }
  for (const at of removedFrom(session, env)) gone.delete(at);
  if (gone.size === 0)
    throw new UserError("Those lines hold nothing that the model is sent, or were removed already.", {
      hint: "`evs context` and `evs analyze` give the addresses of what is.",
    });
  return { addresses: [...gone].sort((a, b) => partsOf(a).line - partsOf(b).line), transcript };
}

/** The context without some lines. A brief may quote them, so it is written again. */
export function withoutLines(
  handle: SessionHandle,
  transcript: Transcript,
  removed: Address[],
): { rewrite: Rewrite; warnings: string[] } {
  const { session, env } = handle;
  const gone = new Set(removed);
  const left = transcript.context.filter(({ at }) => !gone.has(at));
  const old = left.findLast(({ role }) => role === "summary");
  const kept = pair(left.filter((row) => !row.isBrief)).sound;
  if (!old && !kept.some(({ row }) => row.role === "user" || row.role === "assistant"))
    throw new UserError("That would leave no conversation, so nothing was removed.");
  if (!old?.isBrief) {
    const isSummarised = old && removed.some((at) => !transcript.context.some((row) => row.at === at));
    const warnings = isSummarised ? ["The agent's own summary may still tell of them. `evs compact` replaces it."] : [];
    return { rewrite: { ...editOf(transcript, kept), removed }, warnings };
  }
  const { digest } = readTranscript(session, env, { without: gone });
  const { text, warnings } = writeBrief(
    digest,
    kept,
    Math.max(LEAST_BRIEF_BYTES, old.bytes),
    briefOptionsFor(handle, [], gone),
  );
  const { tokensBefore, tokensAfter } = editOf(transcript, kept, text);
  return { rewrite: { ...editOf(transcript, kept, headline(tokensBefore, tokensAfter) + text), removed }, warnings };
}
