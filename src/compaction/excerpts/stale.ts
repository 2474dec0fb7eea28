import type { Source } from "../digest/evidence.ts";
import { TROUBLE } from "../shell/deeds.ts";
import { keysOf } from "./table.ts";

const SEARCH_PREFIX = /^[\w./-]*?(?:^|[:-])\d+[:-]\s*/;

const fileNameOf = (path: string): string => path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);

const isOfFile = (source: Source): boolean => source.kind === "file" || source.kind === "edit";

/** What an edit took out. `source` is the edit's place among the sources. */
interface RemovedText {
  source: number;
  path: string;
  text: string;
}

const concerns = (removal: RemovedText, source: Source, index: number): boolean =>
  removal.source < index && (!isOfFile(source) || removal.path === source.title);

/** Knows what no longer holds. Sources come newest first, and each is judged by those before it in the list. */
export class Staleness {
  /** Sources that are out of date as a whole: their file was written anew, or their command has since gone better. */
  readonly isSuperseded: boolean[];
  readonly #sources: readonly Source[];
  readonly #lines = new Map<string, RemovedText[]>();
  /** Replacements that may have begun or ended in the middle of a line, by file name. */
  readonly #fragments = new Map<string, RemovedText[]>();
  readonly #fragmentsFor: (RemovedText[] | undefined)[];
  #newestEdit = Infinity;

  constructor(sources: readonly Source[]) {
    this.#sources = sources;
    this.#fragmentsFor = sources.map(() => undefined);
    const rewritten: string[] = [];
    const rerun = new Set<string>();
    const passed = new Set<string>();
    this.isSuperseded = sources.map((source, index) => {
      const { title, deeds = [] } = source;
      if (isOfFile(source)) {
        const wasRewritten = rewritten.includes(title);
        if (source.how === "change") this.#noteRemovals(source, index);
        else if (source.how && !wasRewritten) rewritten.push(title);
        return wasRewritten;
      }
      if (source.kind !== "output") return false;
      const isTroubled = source.hasFailed || (deeds.length > 0 && TROUBLE.test(source.text.slice(-2000)));
      const hasPassed = deeds.length > 0 && deeds.every((deed) => passed.has(deed));
      // What follows a part of an output may be the rest of the same run, and a run clears nothing before its end.
      if (source.isPartial) return isTroubled && hasPassed;
      const isCleared = hasPassed || rerun.has(title);
      rerun.add(title);
      if (!isTroubled) for (const deed of deeds) passed.add(deed);
      return isTroubled && isCleared;
    });
  }

  /** Whether a later edit replaced this line of a source. An output does not say whose a line is, so there any counts. */
  wasReplaced(key: string, index: number): boolean {
    if (index <= this.#newestEdit) return false;
    const source = this.#sources[index] as Source;
    const bare = source.kind === "output" ? key.replace(SEARCH_PREFIX, "") : key;
    if (this.#lines.get(bare.trimEnd())?.some((removal) => concerns(removal, source, index))) return true;
    if (this.#fragments.size === 0) return false;
    this.#fragmentsFor[index] ??= [...this.#fragments]
      .filter(([name]) => source.title.includes(name) || (source.kind === "output" && source.text.includes(name)))
      .flatMap(([, removals]) =>
        removals.filter((removal) => concerns(removal, source, index) && source.text.includes(removal.text)),
      );
    for (const { text } of this.#fragmentsFor[index]) if (key.includes(text)) return true;
    return false;
  }

  #noteRemovals({ title: path, before = "", text: after }: Source, source: number): void {
    this.#newestEdit = Math.min(this.#newestEdit, source);
    const name = fileNameOf(path);
    const kept = new Set(keysOf(after));
    const keys = keysOf(before);
    // A patch gives whole lines. A plain replacement can start and end anywhere.
    const hasWholeLines = before.endsWith("\n") && after.endsWith("\n");
    keys.forEach((key, at) => {
      if (kept.has(key) || !/\w/.test(key)) return;
      const removal = { source, path, text: key.trimEnd() };
      this.#lines.set(removal.text, [...(this.#lines.get(removal.text) ?? []), removal]);
      const isEnd = keys.length === 1 || ((at === 0 || at === keys.length - 1) && key.length >= 8);
      if (isEnd && !hasWholeLines) this.#fragments.set(name, [...(this.#fragments.get(name) ?? []), removal]);
    });
  }
}
