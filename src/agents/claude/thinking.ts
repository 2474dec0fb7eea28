import type { Kept, Row } from "../../history/context.ts";
import { type Fields, fields, string } from "../../system/json.ts";

export const isThinking = ({ type }: Fields): boolean => type === "thinking" || type === "redacted_thinking";

/**
 * From version 5.1 on, Claude's models tie their thinking to all that came before it, and the API refuses it after a
 * compaction. Earlier ones want the last response of a tool round back whole, and other providers behind the same API,
 * such as DeepSeek, refuse any call that has lost its thinking. A name that we do not know counts as one of those, since
 * Claude Code recovers from the first refusal and not from the others.
 */
export function bindsThinking(record: Fields): boolean {
  const [, major, minor = "0"] =
    /claude-[a-z]+-(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)/.exec(string(fields(record.message).model)) ?? [];
  return Number(major) > 5 || (Number(major) === 5 && Number(minor) >= 1);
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
