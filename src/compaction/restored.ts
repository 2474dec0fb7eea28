import type { Kept, Row } from "../history/context.ts";

/** Claude Code's own compaction restores about this much of skills. */
const MOST_BYTES = 75_000;

/** The rows that come back after a compaction, outside its budget: the latest on each topic, unless the tail has that. */
export function restoredIn(context: readonly Row[], tail: readonly Kept[]): Row[] {
  const latest = new Map(context.flatMap((row) => (row.restores ? [[row.restores, row]] : [])));
  for (const { row } of tail) if (row.restores && latest.get(row.restores) === row) latest.delete(row.restores);
  let room = MOST_BYTES;
  const fitting = [...latest.values()].reverse().filter(({ bytes }) => {
    const fits = bytes <= room;
    if (fits) room -= bytes;
    return fits;
  });
  return fitting.reverse();
}
