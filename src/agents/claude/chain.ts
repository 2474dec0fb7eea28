import type { Row } from "../../history/context.ts";
import type { Entry } from "../../history/entry.ts";

/** A record with a `uuid`. Those that the model is never sent have no row, but are still links in the chain. */
export interface Link {
  id: string;
  /** Undefined for a root. */
  parent: string | undefined;
  row?: Row;
  entries?: Entry[];
  /** A copy that counts only once a boundary lists it. */
  isInert?: boolean;
}

export interface Preserved {
  anchor: string;
  rows: Row[];
  /** Whether the boundary was added to a closed session. Claude Code then goes on from the last of the rows. */
  isAppended?: boolean;
}

export const isMessage = (link: Link): boolean =>
  link.row !== undefined && link.row.role !== "aside" && link.row.role !== "standing";

/**
 * Puts the rows that a boundary lists after their anchor, as Claude Code does when it resumes. It also moves what
 * follows the anchor behind them, and so loses a rewind to before the first of them (2.1.358). Here that rewind stays.
 */
export function withPreserved(links: readonly Link[], { anchor, rows, isAppended }: Preserved): readonly Link[] {
  const last = rows.at(-1);
  if (!last) return links;
  const listed = new Set(rows.map((row) => row.id));
  const own = links.filter((link) => !listed.has(link.id));
  const entries = new Map(links.filter((link) => listed.has(link.id)).map((link) => [link.id, link.entries]));
  const after =
    Math.max(
      0,
      own.findIndex((link) => link.id === anchor),
    ) + 1;
  const root = own[after - 1]?.id;
  const kept = rows.map((row, index) => ({
    id: row.id,
    parent: rows[index - 1]?.id ?? root,
    row,
    entries: entries.get(row.id),
  }));
  const showsRewinds = isAppended && kept.find(isMessage)?.row.role === "user";
  return [
    ...own.slice(0, after),
    ...kept,
    ...own.slice(after).map((link) => (link.parent === root && !showsRewinds ? { ...link, parent: last.id } : link)),
  ];
}

export interface Walk {
  context: Row[];
  /** Messages on a side branch that is no rewind. */
  stranded: Row[];
  /** Whether the user rewound past the link at each index. */
  isRewound: Uint8Array;
}

/** Finds what the model is sent of a window, by walking back from its newest message or the newest that it `shows`. */
export function walk(links: readonly Link[], shows?: readonly string[]): Walk {
  const indexOf = new Map<string, number>();
  const parents = new Int32Array(links.length);
  /** The nearest ancestor that is a message. */
  const elders = new Int32Array(links.length);
  const shown = shows && new Set(shows);
  let leaf = -1;
  links.forEach((link, index) => {
    // A parent that is missing, or behind the boundary as with a mod's copies, is bridged by the record before.
    const parent = link.parent === undefined ? -1 : (indexOf.get(link.parent) ?? index - 1);
    const parentLink = links[parent];
    parents[index] = parent;
    elders[index] = parentLink && !isMessage(parentLink) ? (elders[parent] ?? -1) : parent;
    indexOf.set(link.id, index);
    if (isMessage(link) && !link.isInert && (shown?.has(link.id) ?? true)) leaf = index;
  });

  const isSent = new Uint8Array(links.length);
  const responses = new Set<string | undefined>();
  for (let index = leaf; index >= 0; index = parents[index] ?? -1) {
    isSent[index] = 1;
    responses.add(links[index]?.row?.response);
  }

  const isOnChain = isSent.slice();
  const calls = new Set<string>();
  const lastResponse = links.findLastIndex((link) => link.row?.response);
  const isRewound = new Uint8Array(links.length);
  const context: Row[] = [];
  const stranded: Row[] = [];
  links.forEach((link, index) => {
    const { row } = link;
    const parent = parents[index] ?? -1;
    const elder = elders[index] ?? -1;
    if (link.isInert) return;
    if (shown?.has(link.id)) isSent[index] = 1;
    else if (!isSent[index]) {
      // Parallel calls form a tree, so the chain misses some of a response and of its results.
      const belongs = isMessage(link)
        ? (row?.response !== undefined && responses.has(row.response)) || row?.results?.some((id) => calls.has(id))
        : leaf < 0 || (isSent[parent] && (index > leaf || !isOnChain[elder]));
      isSent[index] = Number(Boolean(belongs));
    }
    if (isSent[index]) {
      if (row && (!shown || !isMessage(link) || shown.has(link.id))) context.push(row);
      for (const id of row?.calls ?? []) calls.add(id);
    } else {
      // A rewind always abandons a prompt. Other side branches are faults of the chain, and their entries count.
      const isAbandoned =
        row?.role === "user" &&
        (elder < 0 || isSent[elder]) &&
        (index < leaf || index < lastResponse || (shown !== undefined && row.isCarried));
      isRewound[index] = Number(Boolean(isAbandoned || isRewound[parent]));
      if (row && isMessage(link) && !isRewound[index]) stranded.push(row);
    }
  });
  return { context, stranded, isRewound };
}
