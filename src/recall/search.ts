import type { File } from "../archive/archive.ts";
import { type Snippet, snipper } from "../archive/snippet.ts";
import { queryOf, readingsOf } from "../archive/words.ts";
import { type Address, addressOf } from "../history/address.ts";
import type { Library } from "../transcript/archived/library.ts";
import { isRemoved, type Kind, kindOf, lineAt, viewOf } from "./item.ts";
import type { Watcher } from "./refresh.ts";
import { filesIn, reach, type Scope } from "./scope.ts";
import { labelIn, type Subject } from "./subject.ts";

/** How many matches are read beyond those asked for, to get past repeats and near misses. */
const SPARE = 120;
/**
 * The index ignores case and punctuation, so among this many of its best, those just as typed are put first. It does
 * not depend on how many are asked for, or pages would overlap.
 */
const REORDERED = 40;
/** A line that several entries hold is shown from the one whose kind comes first here. */
const KINDS: readonly Kind[] = ["prompt", "result", "call", "reply", "notice", "other", "summary"];

export interface Hit {
  address: Address;
  session: string;
  agent: string;
  time: string;
  kind: Kind;
  snippets: Snippet[];
}

export interface Found {
  hits: Hit[];
  hasMore: boolean;
  /** No entry holds every word, so these hold some. */
  isPartial: boolean;
  sessions: number;
}

export interface Wanted {
  words: string;
  scope: Scope;
  limit: number;
  agent?: string;
  /** The session that asks. Its entries rank higher. */
  from?: Subject;
}

interface Match extends Omit<Hit, "address" | "session" | "agent"> {
  file: File;
  line: number;
  text: string;
  isExact: boolean;
}

/** Of two entries that show the same lines: the original of a copy, and otherwise the newer. */
function isBetter(match: Match, than: Match): boolean {
  if (match.kind !== than.kind) return KINDS.indexOf(match.kind) < KINDS.indexOf(than.kind);
  const isLater = (match.file.id - than.file.id || match.line - than.line) > 0;
  return match.text === than.text ? !isLater : isLater;
}

/** Matches in the order found, one for each set of lines. */
class Distinct {
  readonly matches: Match[] = [];
  readonly #byLines = new Map<string, Match>();

  add(match: Match): void {
    const lines = match.snippets.map(({ text }) => text.replace(/^\d+[\t→:]\s*/, "")).join("\n");
    // A fork repeats its parent's entries down to their times.
    const keys = [match.file.session, match.time].filter(Boolean).map((part) => `${part} ${lines}`);
    const twin = keys.map((key) => this.#byLines.get(key)).find(Boolean);
    if (!twin) this.matches.push(match);
    else if (isBetter(match, twin)) Object.assign(twin, match, { isExact: twin.isExact });
    for (const key of keys) this.#byLines.set(key, twin ?? match);
  }
}

/** The one search, for the command line and for both agents' tools. */
export function search(library: Library, { words, scope, limit, agent, from }: Wanted, watcher: Watcher): Found {
  const { archive } = library;
  const { files, wanted } = reach(library, scope, watcher);
  const byId = new Map(wanted.filter((file) => file.agent === (agent ?? file.agent)).map((file) => [file.id, file]));
  const favoured = from ? filesIn(library, wanted, { kind: "session", subject: from }).map(({ id }) => id) : [];
  const query = queryOf(words);
  const snip = snipper(query);
  const distinct = new Distinct();
  const { matches } = distinct;
  const read = new Set<string>();
  let isPartial = false;

  for (const { match: reading, fit } of readingsOf(query)) {
    if (matches.length > (fit === "all" ? limit : 0)) break;
    isPartial = fit === "some";
    for (const [id, line] of library.withIndex((index) =>
      index.find(reading, [...byId.keys()], limit + SPARE, favoured),
    )) {
      const file = byId.get(id);
      const stored = file && !read.has(`${id} ${line}`) && lineAt(archive, file, line);
      read.add(`${id} ${line}`);
      if (!stored || isRemoved(file, line, library.env)) continue;
      const view = viewOf(archive, file, stored);
      const { text, time } = view;
      const isReordered = fit === "phrase" && read.size <= REORDERED;
      distinct.add({
        file,
        line,
        text,
        time,
        kind: kindOf(view),
        snippets: snip(text),
        isExact: isReordered && text.includes(query.whole),
      });
      if ((isReordered ? matches.filter(({ isExact }) => isExact) : matches).length > limit) break;
    }
  }

  const hits = matches
    .sort((a, b) => Number(b.isExact) - Number(a.isExact))
    .slice(0, limit)
    .map(({ file, line, time, kind, snippets }) => ({
      address: addressOf(line, labelIn(files, file)),
      session: file.session,
      agent: file.agent,
      time,
      kind,
      snippets,
    }));
  const sessions = new Set([...byId.values()].map(({ session }) => session)).size;
  return { hits, hasMore: matches.length > limit, isPartial: isPartial && hits.length > 0, sessions };
}
