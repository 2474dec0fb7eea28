import type { Source } from "../digest/evidence.ts";
import type { Choice } from "./choice.ts";
import { findNames } from "./names.ts";
import type { Staleness } from "./stale.ts";
import { LONGEST_LINE, type Table } from "./table.ts";
import type { Usage } from "./usage.ts";

/** What starting a run is reckoned to cost. It is more than its marker does, which draws lines together into runs. */
const RUN_BYTES = 50;
const INDENT_BYTES = 5;
/** A source's label and address are shared by all its lines, so the first of them is charged only a part. */
const OPENING_BYTES = 8;
const OPENING_SHARE = 0.4;
/** Closing brackets and the like come along after a line, up to this much. */
const FILLER_CHARS = 6;
/** A gap this small between two runs is filled. Whole stretches can be read and edited from, where scraps cannot. */
const BRIDGE = { lines: 3, chars: 60 };
const SMALLEST_USEFUL_BYTES = 120;
const BUCKETS = 80;
/** Scratch files, packages, and what only looks like a path, such as the end of an address. */
const JUNK_PATH =
  /^(?:\/private)?\/(?:tmp|var)\/|^\/\/|^[\w-]+\.(?:com|org|io|net|dev)\/|(?:^|\/)(?:node_modules|\.git|\.cache|pkg\/mod)\/|^[ab]\/|\.\.\.|path\/to\/|[0-9a-f]{10}|\.\d+$/;

/** Four buckets for each factor of e in worth per byte, the best first. */
const bucketOf = (density: number): number => (density > 0.25 ? 0 : Math.min(BUCKETS, -4 * Math.log(density * 4)) | 0);

/** What each distinct line and name would add. Once the model has one before it, that is 0. */
export interface Worth {
  lines: Float32Array;
  names: Float32Array;
}

/** A line's own chance of being needed, plus that of each name in it that no line so far has shown. */
export function worthOf({ names, firstName }: Table, worth: Worth, line: number): number {
  let sum = worth.lines[line] as number;
  for (let place = firstName[line] as number; place < (firstName[line + 1] as number); place += 1)
    sum += worth.names[names[place] as number] as number;
  return sum;
}

export function markKnown(table: Table, worth: Worth, line: number): void {
  worth.lines[line] = 0;
  for (let place = table.firstName[line] as number; place < (table.firstName[line + 1] as number); place += 1) {
    worth.names[table.names[place] as number] = 0;
  }
}

/**
 * Picks lines of commands and outputs, and paths, greedily by worth per byte.
 * Worth mostly falls as lines are picked, so a line is looked at again only when its
 * bucket comes up, or when the line next to it is picked.
 */
export function select(
  table: Table,
  usage: Usage,
  worth: Worth,
  staleness: Staleness,
  choice: Choice,
  isTold: (source: Source) => boolean,
): void {
  const { keys } = table;
  const { names: nameWorth } = worth;
  /** Pairs of source and index. A source of -1 stands for a path, to be listed by itself. */
  const buckets: number[][] = Array.from({ length: BUCKETS }, () => []);
  const isSkipped = table.sources.map(isTold);
  const nameTexts = [...table.nameNumbers.keys()];

  /** How far a line's stretch goes in one direction: to a chosen run if one is near, else `alone` over filler. */
  const extent = (source: number, index: number, step: number, alone: boolean): number => {
    const lines = table.lines[source] as number[];
    const isChosen = choice.sheets[source]?.isChosen;
    let end = index;
    let chars = 0;
    for (let at = index + step, count = 0; at >= 0 && at < lines.length; at += step, count += 1) {
      if (isChosen?.[at]) return at - step;
      const key = keys[lines[at] as number] as string;
      chars += key.length;
      if (count === BRIDGE.lines || chars > (isChosen ? BRIDGE.chars : FILLER_CHARS)) break;
      if (key !== "" && staleness.wasReplaced(key, source)) break;
      if (alone && key !== "" && chars <= FILLER_CHARS) end = at;
    }
    return end;
  };

  const markName = (text: string): void => {
    const name = table.nameNumbers.get(text);
    if (name !== undefined) nameWorth[name] = 0;
  };

  const take = (source: number, index: number, level: number): void => {
    const lines = table.lines[source] as number[];
    if (staleness.wasReplaced(keys[lines[index] as number] as string, source)) return;
    const isFirst = !choice.sheets[source];
    const first = isFirst ? index : extent(source, index, -1, false);
    const last = extent(source, index, 1, true);
    if (!choice.takeLines(source, first, last)) return;
    if (isFirst) findNames(choice.labelAt(source), markName);
    for (let at = first; at <= last; at += 1) markKnown(table, worth, lines[at] as number);
    (buckets[level] as number[]).push(source, first - 1, source, last + 1);
  };

  const offerLine = (source: number, index: number, level: number): void => {
    const lines = table.lines[source] as number[];
    const isChosen = choice.sheets[source]?.isChosen;
    if (index < 0 || index >= lines.length || isChosen?.[index]) return;
    const line = lines[index] as number;
    const { length } = keys[line] as string;
    const value = worthOf(table, worth, line);
    if (value === 0 || length > choice.left || length > LONGEST_LINE) return;
    const opening = isChosen
      ? 0
      : OPENING_BYTES + Math.min(100, (table.sources[source] as Source).title.length) * OPENING_SHARE;
    const joins = isChosen !== undefined && (isChosen[index - 1] === 1 || isChosen[index + 1] === 1);
    const due = bucketOf(value / (length + INDENT_BYTES + (joins ? 0 : RUN_BYTES) + opening));
    if (due <= level) take(source, index, level);
    else if (due < BUCKETS) (buckets[due] as number[]).push(source, index);
  };

  const offerPath = (name: number, level: number): void => {
    if (nameWorth[name] === 0) return;
    const path = choice.pathIn(keys[usage.nameLine[name] as number] as string, nameTexts[name] as string);
    if (JUNK_PATH.test(path)) return;
    const due = bucketOf((nameWorth[name] as number) / (path.length + 1));
    if (due > level) buckets[due]?.push(-1, name);
    else if (choice.takePath(path)) nameWorth[name] = 0;
  };

  for (let line = 1; line < usage.source.length; line += 1) {
    const source = usage.source[line] as number;
    if (source < 0 || isSkipped[source]) continue;
    const due = bucketOf(worthOf(table, worth, line) / ((keys[line] as string).length + INDENT_BYTES + RUN_BYTES));
    if (due < BUCKETS) (buckets[due] as number[]).push(source, usage.index[line] as number);
  }
  nameTexts.forEach((text, name) => {
    if (text.includes("/")) buckets[bucketOf((nameWorth[name] as number) / (text.length + 1))]?.push(-1, name);
  });
  buckets.forEach((bucket, level) => {
    for (let at = 0; at < bucket.length && choice.left > SMALLEST_USEFUL_BYTES; at += 2) {
      const source = bucket[at] as number;
      if (source < 0) offerPath(bucket[at + 1] as number, level);
      else offerLine(source, bucket[at + 1] as number, level);
    }
  });
}
