import type { Kept, Row } from "../history/context.ts";

/** Below this a shortened result says too little to be worth its call. */
const SMALLEST_RESULT_BYTES = 400;

/** A prompt, or one model response with the results of its calls. A cut falls only between rounds. */
export interface Round {
  rows: Row[];
  bytes: number;
  /** Each call has one result and each result one call, so the API takes it. */
  isSound: boolean;
}

/** The conversation since its last summary, in rounds, without thinking or standing context. */
export function roundsOf(context: readonly Row[]): Round[] {
  const rows = context
    .slice(context.findLastIndex((row) => row.role === "summary") + 1)
    .filter((row) => row.role !== "standing" && row.role !== "thinking");
  // A round runs on to the last row of its response and the last result of its calls.
  const lastUse = new Map<string | undefined, number>();
  rows.forEach((row, index) => {
    if (row.response) lastUse.set(row.response, index);
    for (const id of row.results ?? []) if (!lastUse.has(id)) lastUse.set(id, index);
    for (const id of row.serverIds ?? []) lastUse.set(id, index);
  });

  const groups: Row[][] = [];
  let end = -1;
  rows.forEach((row, index) => {
    if (index > end && row.role !== "aside") groups.push([]);
    groups.at(-1)?.push(row);
    end = Math.max(end, index, lastUse.get(row.response) ?? 0);
    for (const id of row.calls ?? []) end = Math.max(end, lastUse.get(id) ?? 0);
    for (const id of row.serverIds ?? []) end = Math.max(end, lastUse.get(id) ?? 0);
  });

  const used = new Set<string>();
  return groups.map((group) => ({
    rows: group,
    bytes: group.reduce((sum, row) => sum + row.bytes, 0),
    isSound: isSound(group, used),
  }));
}

function isSound(rows: readonly Row[], used: Set<string>): boolean {
  const open = new Set<string>();
  let isPaired = true;
  for (const row of rows) {
    for (const id of row.calls ?? []) {
      isPaired &&= !used.has(id);
      used.add(id);
      open.add(id);
    }
    for (const id of row.results ?? []) isPaired = open.delete(id) && isPaired;
    for (const id of row.serverIds ?? []) if (!open.delete(id)) open.add(id);
  }
  return isPaired && open.size === 0;
}

const keptBytes = ({ row, limit }: Kept): number =>
  limit === undefined ? row.bytes : Math.min(row.bytes, (limit + 60) * (row.results?.length ?? 1));

export const tailBytes = (tail: readonly Kept[]): number => tail.reduce((sum, kept) => sum + keptBytes(kept), 0);

export const whole = (rows: readonly Row[]): Kept[] => rows.map((row) => ({ row }));

/** Rows in `room` bytes, with their largest results shortened alike. Nothing, if the rest alone is too large. */
export function squeezed(rows: readonly Row[], room: number): Kept[] {
  const at = (limit: number): Kept[] =>
    rows.map((row) => (row.results && row.bytes > limit + 60 ? { row, limit } : { row }));
  for (let limit = Math.floor(room); limit >= SMALLEST_RESULT_BYTES; limit = Math.floor(limit * 0.9)) {
    if (tailBytes(at(limit)) <= room) return at(limit);
  }
  return [];
}

/** What the API takes of a round that was cut short: the calls that have results. Nothing, if there are none. */
function answeredPart({ rows }: Round): Row[] {
  const calls = new Set(rows.flatMap((row) => row.calls ?? []));
  const results = new Set(rows.flatMap((row) => row.results ?? []));
  const left = rows.filter((row) => (row.calls ?? row.results ?? []).every((id) => calls.has(id) && results.has(id)));
  return left.some((row) => row.results) && isSound(left, new Set()) ? left : [];
}

const isAnswer = (row: Row): boolean => row.role === "assistant" && !row.isStock;

/** Parts a conversation at the model's last answer. That answer is `unread`, with all that came after it. */
export function splitAtLastAnswer(rounds: readonly Round[]): { read: Round[]; unread: Row[] } {
  const last = Math.max(
    0,
    rounds.findLastIndex(({ rows }) => rows.some(isAnswer)),
  );
  const unread = rounds.slice(last).flatMap((round) => (round.isSound ? round.rows : answeredPart(round)));
  // A round can be unsound for repeating the id of an earlier call, which must then not stay beside it.
  const calls = new Set(unread.flatMap((row) => row.calls ?? []));
  const read = rounds
    .slice(0, last)
    .map((round) =>
      round.rows.some((row) => row.calls?.some((id) => calls.has(id))) ? { ...round, isSound: false } : round,
    );
  return { read, unread };
}

/** The rows of the newest whole rounds that fit. */
export function newestRounds(rounds: readonly Round[], room: number): Row[] {
  let start = rounds.length;
  let bytes = 0;
  for (let round = rounds[start - 1]; round?.isSound && bytes + round.bytes <= room; round = rounds[start - 1]) {
    bytes += round.bytes;
    start -= 1;
  }
  return rounds.slice(start).flatMap((round) => round.rows);
}

/**
 * A model that sees itself report work without having made a call learns to do just that. So a tail does not open on
 * replies whose calls are gone, unless that is the agent's last word, which the user may be about to answer.
 */
export function withoutBareClaims(tail: readonly Kept[]): Kept[] {
  const [first] = tail;
  if (first?.row.role !== "assistant") return [...tail];
  const next = tail.findIndex(({ row }) => row.role === "user" || row.calls?.length);
  const isBare = tail[next]?.row.role === "user" && tail.slice(next).some(({ row }) => isAnswer(row));
  return tail.slice(isBare ? next : 0);
}
