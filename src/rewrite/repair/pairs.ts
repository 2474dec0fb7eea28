import type { Pairing } from "../../agents/inspector.ts";
import type { Kept, Row } from "../../history/context.ts";

export interface Paired {
  problems: { kind: Pairing; row: Row }[];
  /** The same rows, with each call followed by one result under an id of its own. */
  sound: Kept[];
}

interface Use {
  id: string;
  call: Row;
  result?: Row;
  /** How many calls had this id before. */
  repeat: number;
}

/** Matches calls with results. A call of the last response may still be running, and so is no problem. */
export function pair(rows: readonly Row[]): Paired {
  const problems: Paired["problems"] = [];
  const latest = new Map<string, Use>();
  const early = new Map<string, Row>();
  const uses: Use[] = [];
  const moved = new Map<Row, Row>();
  for (const row of rows) {
    for (const id of row.calls ?? []) {
      const use = { id, call: row, result: early.get(id), repeat: (latest.get(id)?.repeat ?? -1) + 1 };
      if (use.result) problems.push({ kind: "resultFirst", row: use.result });
      if (use.result) moved.set(row, use.result);
      early.delete(id);
      latest.set(id, use);
      uses.push(use);
    }
    for (const id of row.results ?? []) {
      const use = latest.get(id);
      if (use && !use.result) use.result = row;
      else if (use) problems.push({ kind: "orphanResult", row });
      else early.set(id, row);
    }
  }
  for (const row of early.values()) problems.push({ kind: "orphanResult", row });
  const last = rows.findLast(({ role }) => role === "assistant" || role === "user");
  const answered = new Set<string>();
  const renames = new Map<Row, Record<string, string>>();
  for (const { id, call, result, repeat } of uses) {
    if (repeat > 0) problems.push({ kind: result && answered.has(id) ? "reusedId" : "repeatedCall", row: call });
    else if (!result && call.response !== last?.response) problems.push({ kind: "orphanCall", row: call });
    if (!result) continue;
    for (const row of [call, result])
      renames.set(row, { ...renames.get(row), [id]: answered.has(id) ? `${id}_${repeat + 1}` : id });
    answered.add(id);
  }

  const keep = (row: Row): Kept[] => {
    const ids = [...(row.calls ?? []), ...(row.results ?? [])];
    const names = renames.get(row);
    if (ids.length > 0 && !names) return [];
    return [ids.every((id) => names?.[id] === id) ? { row } : { row, mend: { ids: names } }];
  };
  const isMoved = new Set(moved.values());
  return {
    problems,
    sound: rows.flatMap((row) => (isMoved.has(row) ? [] : [row, moved.get(row) ?? []].flat().flatMap(keep))),
  };
}
