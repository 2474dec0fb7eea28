import type { BriefOptions } from "../brief/brief.ts";
import type { BriefDraft } from "../brief/draft.ts";
import { inline, relative } from "../brief/quote.ts";
import type { Source } from "../digest/evidence.ts";
import { Choice } from "./choice.ts";
import { currentFiles } from "./files.ts";
import { applyRanking } from "./passages.ts";
import { markKnown, select } from "./select.ts";
import { Staleness } from "./stale.ts";
import { keysOf, LEAST_CHARS_READ, Table } from "./table.ts";
import { usageOf } from "./usage.ts";
import { favour, weighLines, weighNames } from "./weigh.ts";
import { type Code, selectBlocks, selectOutlines } from "./working-set.ts";

/** The shares of the room that are left once the blocks of code have had theirs, and then the outlines. */
const AFTER = { blocks: 0.5, outlines: 0.33 };
/** Files that were touched longer ago are no longer in hand, unless a focus or a ranker asks for them. */
const MOST_FILES = 40;
const MOST_CHANGED = 12;
const LEAST_ROOM_BYTES = 300;
/** A command that prints files or changes, several at once or in a way that does not tell which lines. */
const PRINTS_CODE = /^\$ (?!.*\b(?:rg|grep) ).*\b(?:sed -n|cat|nl -ba|git (?:diff|show))\b/s;

const isCode = ({ kind, title, deeds }: Source): boolean =>
  kind === "output" && deeds?.length === 0 && PRINTS_CODE.test(title);

function sayChanged({ page, digest }: BriefDraft, paths: readonly string[]): void {
  const names = paths.slice(-MOST_CHANGED).map((path) => inline(relative(path, digest.work.directory)));
  const text = `Changed on disk since the agent last saw them, so read them again before you edit: ${names.join(", ")}`;
  if (names.length > 0) page.put("excerpts", "changed", Infinity, text);
}

/** Spends what is left of the page on the code in hand, and on the lines of commands and outputs most likely to be needed. */
export function writeExcerpts(
  draft: BriefDraft,
  { focus = "", ranking = [], onDisk }: Pick<BriefOptions, "focus" | "ranking" | "onDisk">,
): void {
  const { digest, page, inTail } = draft;
  if (page.roomFor("excerpts", "") < LEAST_ROOM_BYTES) return;
  const table = new Table(digest.evidence.sources, focus ? Infinity : Math.max(LEAST_CHARS_READ, page.left * 6));
  const { sources } = table;
  const files = currentFiles(sources, focus || ranking.length > 0 ? Infinity : MOST_FILES).map((source, at): Code => {
    const lines = table.add(source.text);
    const text = onDisk?.get(source.title);
    const now = text === undefined ? undefined : new Set(keysOf(text).map((key) => key.trimEnd()));
    const isStale = (line: number): boolean => now?.has((table.keys[line] as string).trimEnd()) === false;
    return { source, index: sources.length + at, lines, isStale };
  });
  const changed = new Set(
    files.flatMap(({ source, lines, isStale }) =>
      lines.some((line) => line !== 0 && isStale(line)) ? source.title : [],
    ),
  );
  sayChanged(draft, [...changed]);

  const printed = table.add(page.print());
  const staleness = new Staleness(sources);
  const usage = usageOf(table, digest.step, staleness.isSuperseded);
  const worth = { lines: weighLines(table, usage, digest, page.left), names: weighNames(table, usage) };
  applyRanking(ranking, table, worth);
  favour(focus, table, worth.lines);
  const shown = [printed, ...table.lines.filter((_, at) => inTail.has(sources[at]?.at ?? "#0"))];
  for (const lines of shown) for (const line of lines) markKnown(table, worth, line);

  const outputs = sources.flatMap((source, index): Code | [] => {
    const isStale = (line: number): boolean => staleness.wasReplaced(table.keys[line] as string, index);
    return isCode(source) && !staleness.isSuperseded[index]
      ? { source, index, lines: table.lines[index] ?? [], isStale }
      : [];
  });
  const room = page.roomFor("excerpts", "");
  const choice = new Choice([...sources, ...files.map(({ source }) => source)], digest.work.directory, room);
  selectBlocks([...outputs, ...files], table, worth, choice, room * AFTER.blocks);
  selectOutlines(files, table, worth, choice, choice.left - room * (AFTER.blocks - AFTER.outlines));
  select(
    table,
    usage,
    worth,
    staleness,
    choice,
    (source) => /^(?:file|edit|reply)$/.test(source.kind) || isCode(source),
  );
  for (const { label, seq, text } of choice.blocks()) page.put("excerpts", label, seq, text);
}
