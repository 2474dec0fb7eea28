import type { Role, Row } from "../history/context.ts";
import { type Call, textOfAction } from "../history/entry.ts";
import { oneLine } from "../history/text.ts";

/** Enough for any context, and for those that an undo would bring back. */
const MOST_CALLS = 20_000;
const GIST_BYTES = 120;

const KINDS: Readonly<Record<Role, string>> = {
  standing: "instructions",
  summary: "summary",
  user: "prompt",
  aside: "reminder",
  thinking: "thinking",
  assistant: "reply",
  result: "tool result",
};

export const kindOf = (row: Row): string => (row.calls ? "tool call" : row.isBrief ? "brief" : KINDS[row.role]);

export interface Share {
  name: string;
  tokens: number;
  /** Messages for a kind, and calls for a tool or a file. */
  count: number;
}

export interface Use {
  tool: string;
  files: string[];
  gist: string;
}

/** What the newest calls were, since a row knows only their ids. */
export class Uses {
  readonly #byId = new Map<string, Use>();

  add({ id, tool, actions }: Call): void {
    const files = actions.flatMap((action) => (action.kind === "read" || action.kind === "edit" ? action.path : []));
    const action = actions.find(({ kind }) => kind !== "script") ?? actions[0];
    const text = action?.kind === "edit" ? action.path : action ? textOfAction(action) : "";
    this.#byId.set(id, { tool, files, gist: text.slice(0, 2 * GIST_BYTES) });
  }

  /** Call this between contexts. */
  trim(): void {
    if (this.#byId.size < MOST_CALLS) return;
    for (const id of [...this.#byId.keys()].slice(0, -MOST_CALLS / 2)) this.#byId.delete(id);
  }

  of(row: Row): Use[] {
    return (row.calls ?? row.results ?? []).map((id) => this.#byId.get(id) ?? { tool: "unknown", files: [], gist: "" });
  }
}

export const gistOf = (text: string): string => oneLine(text.slice(0, 1000).replace(/\s+/g, " "), GIST_BYTES);

/** Adds rows up under their names, the largest first. A row with several names is split evenly among them. */
export function sharesOf(
  rows: readonly Row[],
  tokensOf: (row: Row) => number,
  namesOf: (row: Row) => string[],
  counts: (row: Row) => boolean,
): Share[] {
  const shares = new Map<string, Share>();
  for (const row of rows) {
    const names = namesOf(row);
    for (const name of names) {
      const share = shares.get(name) ?? { name, tokens: 0, count: 0 };
      share.tokens += tokensOf(row) / names.length;
      share.count += Number(counts(row));
      shares.set(name, share);
    }
  }
  return [...shares.values()]
    .map((share) => ({ ...share, tokens: Math.round(share.tokens) }))
    .sort((a, b) => b.tokens - a.tokens);
}
