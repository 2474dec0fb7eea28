import { linesOfBrief } from "../compaction/brief/read.ts";
import type { Address } from "../history/address.ts";
import { BRIEF_MARK, type Row } from "../history/context.ts";
import { type Entry, textOfEntry } from "../history/entry.ts";
import { bytesOf } from "../history/text.ts";
import { estimate } from "../history/tokens.ts";
import { thresholdOf } from "../rewrite/plan.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { readTranscript } from "../transcript/read.ts";
import { removedFrom } from "../transcript/removed.ts";
import { Boundaries } from "./boundaries.ts";
import { curveOf, type Point, thinned } from "./curve.ts";
import { gistOf } from "./shares.ts";

const MOST_POINTS = 800;
/** Of a longer session, the newest. */
const MOST_ENTRIES = 100_000;
/** A packet is among the first of these after its boundary. */
const FIRST_ASIDES = 8;

/** `excerpted`: it is out of the context, and the brief quotes or names it. */
export type Presence = "context" | "excerpted" | "archived" | "removed";

export type Line = [
  address: Address,
  kind: Entry["kind"] | "failure",
  tokens: number,
  presence: Presence,
  gist: string,
];

export interface Cut {
  line: number;
  /** Of its brief, packet or summary, if it has one. */
  address?: Address;
  by: "evs" | "agent" | "packet" | "edit";
  tokensBefore: number;
  tokensAfter: number;
}

/** A whole session at a glance, as plain data. */
export interface Outline {
  tokens: number;
  threshold: number;
  entries: Line[];
  /** Older entries that there was no room for. */
  omitted: number;
  points: Point[];
  cuts: Cut[];
}

/** One line for each address, with its size still in bytes. */
function addLine(lines: Line[], entry: Entry): void {
  const text = textOfEntry(entry);
  if (!text && entry.kind !== "result" && entry.kind !== "call") return;
  const last = lines.at(-1);
  if (last?.[0] === entry.at) {
    last[2] += bytesOf(text);
    return;
  }
  const kind = entry.kind === "result" && /failed|refused/.test(entry.outcome) ? "failure" : entry.kind;
  // A copy, since a slice would hold the whole text in memory.
  const gist = Buffer.from(gistOf(entry.kind === "call" ? `${entry.tool} ${text}` : text)).toString();
  lines.push([entry.at, kind, bytesOf(text), "archived", gist]);
}

export function outlineOf(handle: SessionHandle): Outline {
  const { session, env } = handle;
  const { agent } = session;
  const entries: Line[] = [];
  const curves: Point[][] = [];
  const boundaries = new Boundaries(agent.bytesPerToken);
  /** By the line of the boundary that each follows. */
  const packets = new Map<number, Row | undefined>();
  let omitted = 0;
  const take = (context: readonly Row[], line?: number): void => {
    const opening = boundaries.all.at(-1);
    const start = opening?.line ?? 0;
    boundaries.take(context, line);
    if (opening && !opening.isEdit && !opening.summary?.isBrief) {
      const asides = context.filter((row) => row.role === "aside" && !row.isCarried).slice(0, FIRST_ASIDES);
      packets.set(start, asides[agent.textsOf(asides).findIndex((text) => text.startsWith(BRIEF_MARK))]);
    }
    const curve = curveOf(context, start, boundaries.meter, packets.get(start));
    if (line) curve.push([line, ...(curve.at(-1)?.slice(1) ?? [])]);
    curves.push(...thinned([curve], MOST_POINTS));
  };
  const { context, meter, tokens, windowTokens } = readTranscript(session, env, {
    skipsDigest: true,
    onEntry(entry) {
      addLine(entries, entry);
      if (entries.length > 1.1 * MOST_ENTRIES) omitted += entries.splice(0, entries.length - MOST_ENTRIES).length;
    },
    onBoundary: (line, replaced) => take(replaced, line),
  });
  take(context);

  const held = new Set(context.map(({ at }) => at));
  const packet = packets.get(boundaries.all.at(-1)?.line ?? 0);
  const briefs = agent.textsOf(context.filter((row) => row.isBrief || row === packet));
  const parts = briefs.flatMap(linesOfBrief).flatMap((line) => line.parts);
  const quoted = new Set(parts.flatMap(({ text, isAddress }) => (isAddress ? text : [])));
  const removed = removedFrom(session, env);
  for (const entry of entries) {
    const [at] = entry;
    entry[2] = estimate(meter, entry[2]);
    entry[3] = held.has(at) ? "context" : removed.has(at) ? "removed" : quoted.has(at) ? "excerpted" : "archived";
  }
  return {
    tokens,
    threshold: thresholdOf(handle, windowTokens, meter.overhead ?? 0),
    entries,
    omitted,
    points: thinned(curves, MOST_POINTS).flat(),
    cuts: boundaries.all.map(({ line, summary, isEdit, tokensBefore, tokensAfter }) => ({
      line,
      address: (packets.get(line) ?? summary)?.at,
      by: isEdit ? "edit" : summary?.isBrief ? "evs" : packets.get(line) ? "packet" : "agent",
      tokensBefore,
      tokensAfter,
    })),
  };
}
