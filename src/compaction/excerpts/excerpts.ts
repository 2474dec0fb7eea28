import type { BriefDraft } from "../brief/draft.ts";
import { Choice } from "./choice.ts";
import { applyRanking, type Ranked } from "./passages.ts";
import { markKnown, select } from "./select.ts";
import { Staleness } from "./stale.ts";
import { LEAST_CHARS_READ, Table } from "./table.ts";
import { usageOf } from "./usage.ts";
import { favour, weighLines, weighNames } from "./weigh.ts";

/** Spends what is left of the page on the lines most likely to be needed again. */
export function writeExcerpts({ digest, page, inTail }: BriefDraft, focus: string, ranking: readonly Ranked[]): void {
  const table = new Table(digest.evidence.sources, focus ? Infinity : Math.max(LEAST_CHARS_READ, page.left * 6));
  const printed = table.add(page.print());
  const staleness = new Staleness(table.sources);
  const usage = usageOf(table, digest.step, staleness.isSuperseded);
  const worth = { lines: weighLines(table, usage, digest, page.left), names: weighNames(table, usage) };
  applyRanking(ranking, table, worth);
  favour(focus, table, worth.lines);

  const shown = [printed, ...table.lines.filter((_, at) => inTail.has(table.sources[at]?.at ?? "#0"))];
  for (const lines of shown) for (const line of lines) markKnown(table, worth, line);

  const choice = new Choice(table.sources, digest.work.directory, page.roomFor("excerpts", ""));
  select(table, usage, worth, staleness, choice);
  for (const { label, seq, text } of choice.blocks()) page.put("excerpts", label, seq, text);
}
