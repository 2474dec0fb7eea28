import type { Digest } from "../digest/digest.ts";
import type { Table } from "./table.ts";
import type { Usage } from "./usage.ts";

// The chance that a name or a line is typed again from memory. The coefficients are those of logistic regressions on
// recorded sessions, rounded. `npm run fit` fits them again.

const { exp, log } = Math;
const chance = (logOdds: number): number => 1 / (1 + exp(-logOdds));

/**
 * What a line counts for beside a name, for each byte of room and at most. Stretches of code pay only where there is
 * room for many. A small brief does better as an index of names.
 */
export const LINE_SHARE = { perByte: 1 / 65_000, most: 0.4 };
const FOCUS_WORTH = 1;

export const NAME_ODDS = {
  base: -1.9,
  path: 0.4,
  digits: -0.8,
  uses: 0.2,
  shown: -0.2,
  typed: 0.4,
  lately: 0.4,
  lines: 0.2,
};
export const LINE_ODDS = {
  base: -5.5,
  // By the kind of source, beside an edit or an output.
  file: 1.3,
  command: 0.9,
  input: 0.5,
  prose: -1.5,
  search: -3.2,
  deeds: -3.2,
  turns: -0.5,
  uses: 2,
  shown: -1.1,
  repeats: 0.15,
  run: -0.7,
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

/** What all the lines of each source have in common: their kind, and the prompts since. */
function sourceOdds({ sources }: Table, { dialogue }: Digest, by: typeof LINE_ODDS): number[] {
  const { file, command, input, prose } = by;
  const byKind = { file, command, input, edit: 0, output: 0, prompt: prose, reply: prose, report: prose };
  let turns = 0;
  return sources.map((source) => {
    while ((dialogue.words.at(-1 - turns)?.seq ?? 0) > source.seq) turns += 1;
    const isSearch = source.kind === "output" && /^\$ (rg|grep)|^Grep/.test(source.title);
    return (
      by.base +
      byKind[source.kind] +
      by.turns * log(1 + turns) +
      (isSearch ? by.search : 0) +
      (source.deeds?.length ? by.deeds : 0)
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
