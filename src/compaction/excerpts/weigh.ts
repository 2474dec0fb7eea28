import type { Digest } from "../digest/digest.ts";
import type { Source } from "../digest/evidence.ts";
import { fileNameOf } from "./stale.ts";
import type { Table } from "./table.ts";
import { fade, type Usage } from "./usage.ts";

// The chance that a name or a line is typed again from memory. The coefficients are those of logistic regressions on
// recorded sessions, rounded. `npm run fit` fits them again.

const { exp, log } = Math;
const chance = (logOdds: number): number => 1 / (1 + exp(-logOdds));

/**
 * What a line counts for beside a name, for each byte of room and at most. Stretches of code pay only where there is
 * room for many. A small brief does better as an index of names.
 */
export const LINE_SHARE = { perByte: 1 / 130_000, most: 0.2 };
const FOCUS_WORTH = 1;

export const NAME_ODDS = {
  base: -2.7,
  path: 0.5,
  digits: -1.5,
  uses: 0.3,
  shown: -0.3,
  typed: 0.5,
  lately: 0.4,
  lines: 0.3,
};
export const LINE_ODDS = {
  base: -3.2,
  // By the kind of source, beside an edit or an output.
  file: 0.6,
  command: 0.8,
  input: -0.6,
  prose: -1,
  search: -1.5,
  deeds: -1.2,
  turns: -0.3,
  attention: 0.2,
  uses: 1.1,
  shown: -0.85,
  repeats: 0.7,
  run: 0.3,
};

export function weighNames(table: Table, usage: Usage, by = NAME_ODDS): Float32Array {
  const weights = new Float32Array(table.nameNumbers.size);
  let number = 0;
  for (const name of table.nameNumbers.keys()) {
    const uses = usage.nameUses[number] as number;
    const shown = usage.nameShown[number] as number;
    const form = name.includes("/") ? by.path : /\d{3}/.test(name) ? by.digits : 0;
    weights[number] = chance(
      by.base +
        form +
        by.uses * log(uses) +
        by.shown * log(0.1 + shown) +
        by.typed * log(0.1 + uses - shown) +
        by.lately * log(0.003 + (usage.nameLately[number] as number)) +
        by.lines * log(0.1 + (usage.nameLines[number] as number)),
    );
    number += 1;
  }
  return weights;
}

function filesOf({ kind, title }: Source): readonly string[] {
  if (kind === "file" || kind === "edit") return [fileNameOf(title)];
  return (kind === "output" && title.match(/(?<![\w.-])[\w.-]+\.[a-z]{1,5}\b/g)) || [];
}

/** What all the lines of each source have in common: their kind, and how much their file is being worked on. */
function sourceOdds({ sources }: Table, { step, dialogue }: Digest, by: typeof LINE_ODDS): number[] {
  const { file, command, input, prose } = by;
  const byKind = { file, command, input, edit: 0, output: 0, prompt: prose, reply: prose, report: prose };
  const files = sources.map(filesOf);
  const attention = new Map<string, number>();
  sources.forEach((source, at) => {
    const weight = fade(step - source.step, 4) ** 2;
    for (const file of files[at] as string[]) attention.set(file, (attention.get(file) ?? 0) + weight);
  });
  let turns = 0;
  return sources.map((source, at) => {
    while ((dialogue.words.at(-1 - turns)?.seq ?? 0) > source.seq) turns += 1;
    const isSearch = source.kind === "output" && /^\$ (rg|grep)|^Grep/.test(source.title);
    const heed = (files[at] as string[]).reduce((most, file) => Math.max(most, attention.get(file) as number), 0);
    return (
      by.base +
      byKind[source.kind] +
      by.turns * log(1 + turns) +
      (isSearch ? by.search : 0) +
      (source.deeds?.length ? by.deeds : 0) +
      by.attention * log(0.03 + heed)
    );
  });
}

export function weighLines(table: Table, usage: Usage, digest: Digest, room: number, by = LINE_ODDS): Float32Array {
  const share = Math.min(LINE_SHARE.most, room * LINE_SHARE.perByte);
  const odds = sourceOdds(table, digest, by);
  const { source, lineUses, lineShown, lineRun, lineRepeats } = usage;
  const weights = new Float32Array(table.keys.length);
  let likelihood = 0;
  for (let line = 1; line < weights.length; line += 1) {
    const at = source[line] as number;
    if (at < 0) continue;
    // Most lines have been used exactly as the one before them has.
    if (
      at !== source[line - 1] ||
      lineRepeats[line] !== lineRepeats[line - 1] ||
      lineUses[line] !== lineUses[line - 1] ||
      line === 1
    ) {
      likelihood = chance(
        (odds[at] as number) +
          by.uses * log(lineUses[line] as number) +
          by.shown * log(0.1 + (lineShown[line] as number)) +
          by.repeats * log(lineRepeats[line] as number) +
          by.run * log(0.1 + (lineRun[line] as number)),
      );
    }
    // A very short line is either guessed or of no use alone.
    weights[line] = likelihood * share * ((table.keys[line] as string).length < 24 ? 0.01 : 1);
  }
  return weights;
}

/** Raises the lines that hold the words of a focus, the more so the rarer the word. */
export function favour(focus: string, table: Table, lines: Float32Array): void {
  const words = new Set(focus.toLowerCase().match(/[^\s,;:!?"'`()，。、！？]+[^\s,;:!?"'`()，。、！？.]/g));
  const keys = words.size > 0 ? table.keys.map((key) => key.toLowerCase()) : [];
  const titles = table.sources.map(({ title }) => title.toLowerCase());
  for (const word of [...words].slice(0, 30)) {
    const hits = new Set(keys.flatMap((key, line) => (key.includes(word) ? [line] : [])));
    const under = new Set(
      titles.flatMap((title, at) => (word.length > 3 && title.includes(word) ? (table.lines[at] ?? []) : [])),
    );
    for (const found of [hits, under]) {
      for (const line of found)
        if (line > 0) lines[line] = (lines[line] as number) + FOCUS_WORTH * Math.min(1, 40 / found.size);
    }
  }
}
