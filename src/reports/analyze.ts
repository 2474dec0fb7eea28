import { recordFetcher } from "../agents/records.ts";
import { type Address, addressOf } from "../history/address.ts";
import { conversationBytes, type Row } from "../history/context.ts";
import { bytesPerToken } from "../history/tokens.ts";
import { planRewrite } from "../rewrite/plan.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { readTranscript } from "../transcript/read.ts";
import { Boundaries } from "./boundaries.ts";
import { Growth } from "./growth.ts";
import { gistOf, kindOf, type Share, sharesOf, Uses } from "./shares.ts";

/** Where a session's tokens are, as plain data. Counts leave out the system prompt and tools. */
export interface Analysis {
  agent: string;
  id: string;
  path: string;
  directory: string | undefined;
  tokens: number;
  overheadTokens: number | undefined;
  messages: number;
  /** These add up to `tokens`, but for rounding. */
  kinds: Share[];
  tools: Share[];
  files: Share[];
  heaviest: { address: Address; kind: string; tokens: number; gist: string }[];
  requests: number;
  /** Each point is the largest of an equal run of requests. */
  growth: { address: Address; time: string; tokens: number }[];
  compactions: Compaction[];
  /** What `evs compact` would leave, without a new note. Absent if it would do nothing. */
  tokensIfCompacted: number | undefined;
  unreadableLines: number[];
}

export interface Compaction {
  address: Address;
  /** Of the last message before it. */
  time: string;
  by: "evs" | "agent";
  tokensBefore: number;
  tokensAfter: number;
}

/** What the provider counted and no text accounts for. */
const UNSEEN = "thinking, framing";

/** Reads a session once, and writes nothing. `most` bounds the list of the heaviest messages. */
export function analyze(handle: SessionHandle, most: number): Analysis {
  const { session, env } = handle;
  const { agent, id, path } = session;
  const { isEdit } = agent;
  const edits = new Set<number>();
  const uses = new Uses();
  const growth = new Growth();
  const boundaries = new Boundaries(agent.bytesPerToken);
  let directory: string | undefined;

  const transcript = readTranscript(session, env, {
    onRecord(record, { line }) {
      if (isEdit(record)) edits.add(line);
    },
    onEntry(entry) {
      if (entry.kind === "call") uses.add(entry);
      if (entry.kind === "setting") directory ||= entry.directory;
    },
    onBoundary(line, context) {
      growth.add(context);
      boundaries.take(context, line);
      uses.trim();
    },
  });
  const { context, meter, tokens } = transcript;
  growth.add(context);
  boundaries.take(context);

  const rows = context.filter(({ role, bytes }) => role !== "standing" && bytes > 0);
  const bytes = conversationBytes(rows);
  // The parts are estimates, and must not outweigh a whole that the provider counted.
  const tokensPerByte = Math.min(1 / bytesPerToken(meter), tokens / (bytes || 1));
  const tokensOf = (row: Row): number => row.bytes * tokensPerByte;
  const unseen = Math.round(tokens - bytes * tokensPerByte);
  const by = (namesOf: (row: Row) => string[], counts = (row: Row): boolean => row.calls !== undefined): Share[] =>
    sharesOf(rows, tokensOf, namesOf, counts);
  const kinds = by(
    (row) => [kindOf(row)],
    () => true,
  );
  if (unseen > 1) kinds.push({ name: UNSEEN, tokens: unseen, count: 0 });

  const heaviest = rows.toSorted((a, b) => b.bytes - a.bytes).slice(0, most);
  const texts = agent.textsOf(heaviest);
  const standing = new Set(transcript.compactions);
  const past = boundaries.all.filter((one) => standing.has(one.line) && !one.isEdit && !edits.has(one.line));
  const recordAt = recordFetcher([...growth.peaks, ...past.flatMap(({ last }) => last ?? [])]);
  const timeOf = (row: Row | undefined): string => (row ? agent.view(recordAt(row.span)).time : "");
  const compiled = planRewrite(handle, transcript, {}, { isDryRun: true });

  return {
    agent: agent.name,
    id,
    path,
    directory,
    tokens,
    overheadTokens: meter.overhead,
    messages: rows.length,
    kinds: kinds.sort((a, b) => b.tokens - a.tokens),
    tools: by((row) => uses.of(row).map(({ tool }) => tool)),
    files: by((row) => uses.of(row).flatMap(({ files }) => files)),
    heaviest: heaviest.map((row, index) => {
      const [use] = uses.of(row);
      const gist = gistOf(use ? `${use.tool} ${use.gist}` : (texts[index] ?? ""));
      return { address: row.at, kind: kindOf(row), tokens: Math.round(tokensOf(row)), gist };
    }),
    requests: growth.requests,
    growth: growth.peaks.map((row) => ({
      address: row.at,
      time: timeOf(row),
      tokens: Math.max(0, (row.inputTokens ?? 0) - (meter.overhead ?? 0)),
    })),
    compactions: past.map(({ line, last, summary, tokensBefore, tokensAfter }) => ({
      address: addressOf(line),
      time: timeOf(last),
      by: summary?.isBrief ? "evs" : "agent",
      tokensBefore,
      tokensAfter,
    })),
    tokensIfCompacted: compiled.kind === "rewrite" ? compiled.rewrite.tokensAfter : undefined,
    unreadableLines: transcript.unreadable,
  };
}
