import type { Kept, Row } from "../../history/context.ts";
import { type Fields, fields, string } from "../../system/json.ts";

const LONGEST_NOTE = 2000;

const modelOf = (record: Fields): string => string(fields(record.message).model);

export const isThinking = ({ type }: Fields): boolean => type === "thinking" || type === "redacted_thinking";

/**
 * From version 5.1 on, Claude's models tie their thinking to all that came before it, and the API refuses it after a
 * compaction. Earlier ones want the last response of a tool round back whole, and other providers behind the same API,
 * such as DeepSeek, refuse any call that has lost its thinking. A name that we do not know counts as one of those, since
 * Claude Code recovers from the first refusal and not from the others.
 */
export const bindsThinking = (record: Fields): boolean => isAtLeast(record, 5, 1);

function isAtLeast(record: Fields, wantedMajor: number, wantedMinor: number): boolean {
  const [, major, minor = "0"] = /claude-[a-z]+-(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)/.exec(modelOf(record)) ?? [];
  return Number(major) > wantedMajor || (Number(major) === wantedMajor && Number(minor) >= wantedMinor);
}

/**
 * Fable, and other models from 5.5 on, write what they say between calls as thinking, and the terminal asks for only that
 * to have text. A long one is a summary of their reasoning, which a host can ask for.
 */
export function noteIn(block: Fields, record: Fields): string | undefined {
  const text = string(block.thinking).trim();
  return text && text.length <= LONGEST_NOTE && (isAtLeast(record, 5, 5) || modelOf(record).includes("fable"))
    ? text
    : undefined;
}

/** Kept rows, with the thinking of their responses back in its place where it can stay. `all` is what they were picked from. */
export function withThinking(kept: readonly Kept[], all: readonly Row[]): Kept[] {
  const before = new Map<Row, Row[]>();
  const isKept = new Set(kept.map(({ row }) => row));
  let waiting: Row[] = [];
  for (const row of all) {
    if (row.isPortable) waiting.push(row);
    else if (row.response && isKept.has(row) && row.role !== "thinking") {
      before.set(
        row,
        waiting.filter(({ response }) => response === row.response),
      );
      waiting = [];
    }
  }
  return kept.flatMap((one) =>
    one.row.role === "thinking" ? [] : [...(before.get(one.row) ?? []).map((row) => ({ row })), one],
  );
}
