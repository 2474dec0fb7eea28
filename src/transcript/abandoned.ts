/** Lines of a transcript that the user has rewound past, from `from` up to but not including `to`. */
export interface Abandoned {
  from: number;
  to: number;
  /** What was said there is abandoned, but the agent still holds the compaction that followed. */
  keepsContext?: boolean;
}

/** Those that hold on the newest branch. A rewind that lies within an abandoned stretch is itself abandoned. */
export function inForce(all: readonly Abandoned[]): Abandoned[] {
  const standing: Abandoned[] = [];
  let reach = Infinity;
  for (const one of all.toSorted((a, b) => b.to - a.to)) {
    if (one.to > reach || (one.to === reach && one.keepsContext)) continue;
    standing.push(one);
    if (!one.keepsContext) reach = one.from;
  }
  return standing;
}

export const holds = ({ from, to }: Abandoned, line: number): boolean => line >= from && line < to;

export const isSame = (a: Abandoned, b: Abandoned): boolean => a.from === b.from && a.to === b.to;
