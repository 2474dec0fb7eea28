import type { Snippet } from "../archive/snippet.ts";
import type { Hit } from "./search.ts";

export function headingOf({ address, kind, time }: Pick<Hit, "address" | "kind" | "time">): string {
  const [, day, clock] = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)[\d:.]*Z$/.exec(time) ?? [];
  return [address, kind, day && `${day} ${clock} UTC`].filter(Boolean).join("  ");
}

/** Hits as text. Each piece of a line goes through `paint`, which is told whether it matched the query. */
export function listHits(hits: readonly Hit[], paint: (piece: string, isMatch: boolean) => string): string {
  const painted = ({ text, marks }: Snippet): string =>
    [0, ...marks.flat()].map((start, at, edges) => paint(text.slice(start, edges[at + 1]), at % 2 === 1)).join("");
  const lineOf = (snippet: Snippet): string => `${String(snippet.line).padStart(6)}: ${painted(snippet)}`;
  return hits.flatMap((hit) => [paint(headingOf(hit), false), ...hit.snippets.map(lineOf)]).join("\n");
}
