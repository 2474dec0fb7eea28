import { findNames } from "../../compaction/excerpts/names.ts";
import { keysOf } from "../../compaction/excerpts/table.ts";
import { type Entry, textOfEntry } from "../../history/entry.ts";

const CALLS_AHEAD = 40;
/** With fewer, one miss would swing a cut's score. */
const FEWEST_NEEDS = 5;
const LONGEST_PROMPT = 2000;

export const MEASURES = ["names", "lines", "prompts"] as const;
export type Measure = (typeof MEASURES)[number];

export const flat = (text: string): string => text.replace(/\s+/g, " ").trim();

/** An entry with the names and the lines of some substance in it. */
export interface Piece {
  entry: Entry;
  text: string;
  names: string[];
  lines: string[];
}

export function pieceOf(entry: Entry): Piece {
  const text = textOfEntry(entry);
  const keys = keysOf(text).filter((key) => key.length <= 2000);
  const names: string[] = [];
  for (const key of keys) findNames(key, (name) => names.push(name));
  return {
    entry,
    text,
    names,
    lines: keys.map(flat).filter((line) => line.length >= 24 && line.length <= 300 && line.includes(" ")),
  };
}

/** What the agent typed into its next calls from memory: seen before the cut, and not shown to it again since. */
function recalled(past: readonly Piece[], future: readonly Piece[], measure: "names" | "lines"): string[] {
  const remembered = new Set(past.flatMap((piece) => piece[measure]));
  const typed = new Set<string>();
  let calls = 0;
  for (const piece of future) {
    const { kind } = piece.entry;
    if (kind === "summary" || (kind === "call" && ++calls > CALLS_AHEAD)) break;
    for (const item of piece[measure]) {
      if (kind === "call" && remembered.has(item)) typed.add(item);
      else if (kind !== "call" && kind !== "reply") remembered.delete(item);
    }
  }
  return typed.size < FEWEST_NEEDS ? [] : [...typed];
}

export function needsAt(past: readonly Piece[], future: readonly Piece[]): Record<Measure, string[]> {
  const prompts = past.filter(({ entry, text }) => entry.kind === "prompt" && text.length <= LONGEST_PROMPT);
  return {
    names: recalled(past, future, "names"),
    lines: recalled(past, future, "lines"),
    prompts: prompts.map(({ text }) => flat(text)),
  };
}
