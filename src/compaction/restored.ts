import type { Kept, Row } from "../history/context.ts";

/** Claude Code's own compaction restores about this much of one skill, and of all. */
const SKILL_BYTES = 15_000;
const MOST_BYTES = 75_000;

/** The rows that come back after a compaction: the latest on each topic, unless the tail has that. */
export function restoredIn(context: readonly Row[], tail: readonly Kept[]): Kept[] {
  const latest = new Map(context.flatMap((row) => (row.restores ? [[row.restores, row]] : [])));
  for (const { row } of tail) if (row.restores && latest.get(row.restores) === row) latest.delete(row.restores);
  const restored: Kept[] = [];
  let room = MOST_BYTES;
  for (const row of [...latest.values()].reverse()) {
    const limit = row.restores?.startsWith("skill in ") && row.bytes > SKILL_BYTES ? SKILL_BYTES : undefined;
    if ((limit ?? row.bytes) > room) continue;
    room -= limit ?? row.bytes;
    restored.unshift({ row, limit });
  }
  return restored;
}
