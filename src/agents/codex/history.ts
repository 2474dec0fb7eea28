import { type Kept, keptIn, type Rewrite, type Row } from "../../history/context.ts";
import { clip } from "../../history/text.ts";
import { type Fields, fields, items, string } from "../../system/json.ts";
import type { Supplement } from "../agent.ts";
import { recordFetcher, shortened, textOf } from "../records.ts";
import { briefMessage, hookMessage, itemIn, kindsOf, shownText } from "./item.ts";
import { metadataIn } from "./messages.ts";
import { SUBAGENTS_TAG, type Subagent, subagentList } from "./subagents.ts";

/** An item of a new history. One of our own making has no address and no metadata. */
export interface Placed {
  item: Fields;
  metadata?: Fields;
  at?: Row["at"];
}

/** A prompt with the middle of its text left out, and its images. Its parts have changed, so their kinds go. */
function clipped({ item, metadata, at }: Placed, limit: number): Placed {
  const text = clip(textOf(item.content), limit, `[evs left out the middle: all of it is at ${at} in the transcript]`);
  const images = items(item.content).filter((part) => fields(part).text === undefined);
  const source = metadata?.retained_source;
  return {
    item: { type: "message", id: item.id, role: "user", content: [...images, { type: "input_text", text }] },
    metadata: { ...metadata, retained_source: source && { ...fields(source), complete: false } },
    at,
  };
}

/** A summary from an old Codex or from evs 0.1.0 can lack its mark, and the approval reviewer then takes it for the user's words. */
const marked = (summary: Fields): Fields =>
  summary.type === "message" && !kindsOf(summary).includes("compaction.summary")
    ? { ...summary, ...briefMessage(textOf(summary.content)) }
    : summary;

/** An item behind a changed prefix. Its id goes with its reasoning, or the API would ask for that reasoning. */
function rebased(placed: Placed, { row, limit, mend }: Kept): Placed {
  const { item } = placed;
  if (mend?.ids)
    return rebased({ ...placed, item: { ...item, call_id: mend.ids[string(item.call_id)] } }, { row, limit });
  const { id: _id, ...rest } = item;
  if (limit !== undefined && "output" in item)
    return { ...placed, item: { ...rest, output: shortened(item.output, limit, row.at) } };
  if (limit !== undefined && row.role === "user") return clipped(placed, limit);
  return row.response ? { ...placed, item: rest } : placed;
}

/**
 * Codex says some standing things again and again, and the last saying of each is enough. A `configuration_update`
 * belongs to its turn: Codex's own compaction drops them all, and the next turn brings a new one.
 */
function stillStanding(all: Placed[]): Placed[] {
  const standing = all.filter(({ item }) => item.type !== "configuration_update");
  const keyOf = ({ item }: Placed): string => (item.type === "message" ? shownText(item) : JSON.stringify(item));
  const last = new Map(standing.map((placed) => [keyOf(placed), placed]));
  return standing.filter((placed) => last.get(keyOf(placed)) === placed);
}

/** The tail, and after it what Codex adds after a compaction. A copy that the last compaction added gives way. */
function withNews(tail: Placed[], news: readonly string[]): Placed[] {
  const isOutdated = ({ item }: Placed): boolean =>
    item.role === "developer" && (news.includes(shownText(item)) || shownText(item).startsWith(SUBAGENTS_TAG));
  return [...tail.filter((placed) => !isOutdated(placed)), ...news.map((text) => ({ item: hookMessage(text) }))];
}

/** A tail is cut without reasoning. This puts it back before the items that it led to. */
function withReasoning(tail: readonly Kept[], context: readonly Row[]): Kept[] {
  const leadingTo = new Map<Row, Kept[]>();
  let waiting: Kept[] = [];
  for (const row of context) {
    if (row.role === "thinking") waiting.push({ row });
    else {
      if (row.response) leadingTo.set(row, waiting);
      waiting = [];
    }
  }
  return tail.flatMap((one) => [...(leadingTo.get(one.row) ?? []), one]);
}

/** For a compaction: the standing context, old prompts, the brief, the tail, and what Codex and the user's hooks add. */
export function historyFor(
  rewrite: Rewrite,
  context: readonly Row[],
  subagents: readonly Subagent[],
  { prompts, hookContext }: Supplement,
): Placed[] {
  const whole = rewrite.kind === "undo" ? rewrite.restored : context.filter((row) => row.role === "standing");
  const after: Kept[] =
    rewrite.kind === "undo"
      ? rewrite.later.map((row) => ({ row }))
      : (rewrite.kind === "compact" ? withReasoning(keptIn(rewrite), context) : rewrite.kept).filter(
          ({ row }) => row.role !== "standing",
        );
  // Codex's own compaction keeps no reasoning, and whether the API takes encrypted reasoning after one is not documented.
  const kept = after.filter(({ row }) => row.role !== "thinking" || row.isPortable);
  const recordAt = recordFetcher([...whole, ...[...prompts, ...kept].map(({ row }) => row)]);
  const placed = ({ span, at, role }: Row): Placed => {
    const record = recordAt(span);
    const item = itemIn(record, span);
    return { item: role === "summary" ? marked(item) : item, metadata: metadataIn(record, span), at };
  };
  const moved = (some: readonly Kept[]): Placed[] => some.map((one) => rebased(placed(one.row), one));
  if (rewrite.kind === "undo") return [...whole.map(placed), ...moved(kept)];
  const start = stillStanding(whole.map(placed));
  if (rewrite.brief === undefined) return [...start, ...moved(kept)];

  const brief = { item: briefMessage(rewrite.brief) };
  if (rewrite.kind === "edit") {
    const old = context.slice(0, context.findLastIndex((row) => row.role === "summary") + 1);
    const split = kept.findLastIndex(({ row }) => old.includes(row)) + 1;
    return [...start, ...moved(kept.slice(0, split)), brief, ...moved(kept.slice(split))];
  }
  const news = [subagentList(subagents), ...hookContext].filter((text) => text !== undefined);
  return [...start, ...moved(prompts), brief, ...withNews(moved(kept), news)];
}
