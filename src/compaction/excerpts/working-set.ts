import type { Source } from "../digest/evidence.ts";
import type { Choice } from "./choice.ts";
import { markKnown, type Worth, worthOf } from "./select.ts";
import { LONGEST_LINE, type Table } from "./table.ts";

// Code is chosen by whole blocks, such as a function, since scraps can neither be read nor edited from.

const MOST_RUNS = 70;
/** A block ends at a blank line: before the next top-level one if it has the first length, and at any if it has the second. */
const BLOCK_LINES = { least: 4, most: 15 };
/** What starting a run is reckoned to cost, which draws blocks together. */
const RUN_BYTES = 80;
/** A function or a type at any depth, and a variable at the top. */
const DECLARATION =
  /^(?:\s*(?:(?:export|pub(?:\(\w+\))?|public|private|protected|static|async|default|abstract) )*(?:function|func|fn|def|class|interface|type|struct|enum|trait|impl|module)|(?:export |pub )?(?:const|var|let|val))\b.{3,200}$/;

/** A field of a type, a method, or a constant in a group. */
const MEMBER =
  /^\s+(?:(?:readonly|public|private|async|static) )*(?!return|if|for|case|await|defer|go )\w+(?:\??: \w| +[*[\]\w.]+(?:\s+[`/].*)?$|\(.*\).* \{$)/;

/** A text of code. `lines` are the numbers of its lines in the table. */
export interface Code {
  source: Source;
  /** Its place among the sources of the choice. */
  index: number;
  lines: readonly number[];
  isStale(line: number): boolean;
}

interface Block {
  code: Code;
  first: number;
  last: number;
  bytes: number;
  worth: number;
}

function blocksOf(code: Code, { keys }: Table): Block[] {
  const texts = code.source.text.split("\n");
  const blocks: Block[] = [];
  let open: Block | undefined;
  code.lines.forEach((line, at) => {
    const { length } = keys[line] as string;
    const count = open ? at - open.first : 0;
    const isTop = /^(?: *\d+\t)?[^\s})\]]/.test(texts[at] as string);
    const isAfterBlank = code.lines[at - 1] === 0 && line !== 0;
    const isLeftOut = length > LONGEST_LINE || (line !== 0 && code.isStale(line));
    if (
      isLeftOut ||
      count >= 2 * BLOCK_LINES.most ||
      (isAfterBlank && count >= (isTop ? BLOCK_LINES.least : BLOCK_LINES.most))
    )
      open = undefined;
    if (isLeftOut || (!open && line === 0)) return;
    if (!open) {
      open = { code, first: at, last: at, bytes: 0, worth: 0 };
      blocks.push(open);
    }
    open.last = at;
    open.bytes += (texts[at] as string).length + 1;
  });
  return blocks;
}

/** Takes blocks by worth per byte until `choice` has `spare` bytes left. */
export function selectBlocks(codes: readonly Code[], table: Table, worth: Worth, choice: Choice, spare: number): void {
  const joinsOf = ({ code, first, last }: Block): number => {
    const isChosen = choice.sheets[code.index]?.isChosen;
    return (isChosen?.[first - 1] ?? 0) + (isChosen?.[last + 1] ?? 0);
  };
  // A line that recurs within a block counts once.
  const ratedIn = new Int32Array(table.keys.length);
  let ratings = 0;
  const rate = (block: Block): Block => {
    let sum = 0;
    ratings += 1;
    for (let at = block.first; at <= block.last; at += 1) {
      const line = block.code.lines[at] as number;
      if (ratedIn[line] !== ratings) sum += worthOf(table, worth, line);
      ratedIn[line] = ratings;
    }
    block.worth = sum / (block.bytes + RUN_BYTES * Math.max(0, 1 - joinsOf(block)));
    return block;
  };
  // Worth only falls as others are taken, so a block is rated again only when it comes up. The best is last.
  const queue = codes
    .flatMap((code) => blocksOf(code, table))
    .map(rate)
    .sort((a, b) => a.worth - b.worth);
  let runs = 0;
  for (let block = queue.pop(); block && choice.left > spare; block = queue.pop()) {
    const { code, first, last, bytes } = block;
    if (bytes > choice.left - spare / 2 || rate(block).worth === 0 || runs - joinsOf(block) >= MOST_RUNS) continue;
    if (block.worth < 0.9 * (queue.at(-1)?.worth ?? 0)) {
      const { worth: now } = block;
      queue.splice(queue.findLastIndex((other) => other.worth <= now) + 1, 0, block);
      continue;
    }
    const joins = joinsOf(block);
    if (!choice.takeLines(code.index, first, last)) continue;
    runs += 1 - joins;
    for (const line of code.lines.slice(first, last + 1)) markKnown(table, worth, line);
  }
}

/** The declarations that the blocks left out, by worth per byte, until `choice` has `spare` bytes left. */
export function selectOutlines(
  codes: readonly Code[],
  table: Table,
  worth: Worth,
  choice: Choice,
  spare: number,
): void {
  const rate = (line: number): number => worthOf(table, worth, line) / ((table.keys[line] as string).length + 10);
  const offers = codes.flatMap((code) =>
    code.source.text.split("\n").flatMap((text, at) => {
      const line = code.lines[at] as number;
      return rate(line) > 0 && text.length < 200 && (DECLARATION.test(text) || MEMBER.test(text))
        ? { code, line, at, worth: rate(line) }
        : [];
    }),
  );
  for (const { code, line, at, worth: was } of offers.sort((a, b) => b.worth - a.worth)) {
    if (choice.left <= spare) return;
    if (
      rate(line) >= was / 2 &&
      !code.isStale(line) &&
      choice.takeOutline(code.index, (code.source.line ?? 0) + at, table.keys[line] as string)
    )
      markKnown(table, worth, line);
  }
}
