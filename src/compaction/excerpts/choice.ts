import { bytesOf } from "../../history/text.ts";
import { block, fenceFor, relative } from "../brief/quote.ts";
import type { Source } from "../digest/evidence.ts";
import { labelOf, printBlock, Sheet } from "./print.ts";

const PATHS_LABEL = "Other paths that came up:";
const OUTLINE_LABEL = "Declarations and fields elsewhere in";
const FOLDERS = /(?<=([\w./~@+-]*))/y;
/** A block's two fences and the newlines around them. */
const FENCES_BYTES = 9;

export interface Block {
  label: string;
  /** The time of its newest source. */
  seq: number;
  text: string;
}

/** The excerpts chosen so far, with an exact account of the bytes that they will take when printed. */
export class Choice {
  left: number;
  readonly sheets: (Sheet | undefined)[];
  readonly #sources: readonly Source[];
  readonly #directory: string | undefined;
  readonly #labels: (string | undefined)[];
  readonly #blocks = new Map<string, { fence: number; sheets: Sheet[] }>();
  readonly #paths: string[] = [];
  readonly #outlines = new Map<string, { seq: number; lines: [place: number, text: string][] }>();

  constructor(sources: readonly Source[], directory: string | undefined, room: number) {
    this.left = room;
    this.#sources = sources;
    this.#directory = directory;
    this.sheets = sources.map(() => undefined);
    this.#labels = sources.map(() => undefined);
  }

  labelAt(source: number): string {
    this.#labels[source] ??= labelOf(this.#sources[source] as Source, this.#directory);
    return this.#labels[source];
  }

  /** Takes the lines from `first` to `last`, none of them taken yet, if they fit. */
  takeLines(source: number, first: number, last: number): boolean {
    const opened = this.sheets[source];
    const sheet = opened ?? new Sheet(this.#sources[source] as Source);
    const label = this.labelAt(source);
    const existing = this.#blocks.get(label);
    const group = existing ?? { fence: 3, sheets: [] };
    let { fence } = group;
    let bytes = (opened ? 0 : sheet.source.at.length) + (existing ? 0 : bytesOf(label) + FENCES_BYTES);
    for (let index = first; index <= last; index += 1) {
      const line = sheet.lines[index] as string;
      bytes += (sheet.isPlain ? line.length : bytesOf(line)) + 1;
      if (!sheet.isPlain) fence = Math.max(fence, fenceFor(line).length);
    }
    bytes += 2 * (fence - group.fence);
    if (first === 0 || !sheet.isChosen[first - 1]) bytes += sheet.place(first).length + 3;
    if (sheet.isChosen[last + 1]) bytes -= sheet.place(last + 1).length + 3;
    if (bytes > this.left) return false;

    this.left -= bytes;
    group.fence = fence;
    for (let index = first; index <= last; index += 1) sheet.isChosen[index] = 1;
    if (!opened) {
      group.sheets.push(sheet);
      this.#blocks.set(label, group);
      this.sheets[source] = sheet;
    }
    return true;
  }

  /** The whole of the path that ends in `name`, as it stands in a line. */
  pathIn(line: string, name: string): string {
    const end = line.indexOf(name) + name.length;
    FOLDERS.lastIndex = end - name.length;
    const start = end - name.length - (FOLDERS.exec(line)?.[1]?.length ?? 0);
    const path = relative(line.slice(start, end), this.#directory);
    return path.includes("/") ? path : line.slice(start, end);
  }

  /** Lists a declaration under its file's name. */
  takeOutline(source: number, place: number, text: string): boolean {
    const label = this.labelAt(source).replace(/^File/, OUTLINE_LABEL);
    const outline = this.#outlines.get(label);
    const bytes = bytesOf(text) + 1 + (outline ? 0 : bytesOf(label) + FENCES_BYTES);
    if (bytes > this.left || text.includes("```")) return false;
    this.left -= bytes;
    this.#outlines.set(label, {
      seq: (this.#sources[source] as Source).seq,
      lines: [...(outline?.lines ?? []), [place, text]],
    });
    return true;
  }

  takePath(path: string): boolean {
    const bytes = path.length + 1 + (this.#paths.length === 0 ? PATHS_LABEL.length + FENCES_BYTES : 0);
    if (bytes > this.left) return false;
    this.left -= bytes;
    this.#paths.push(path);
    return true;
  }

  blocks(): Block[] {
    const blocks = [...this.#blocks].map(([label, { sheets }]) => ({
      label,
      seq: Math.max(...sheets.map(({ source }) => source.seq)),
      text: printBlock(label, sheets),
    }));
    for (const [label, { seq, lines }] of this.#outlines) {
      const texts = lines.toSorted(([a], [b]) => a - b).map(([, text]) => text);
      const file = blocks.find((one) => one.label === label.replace(OUTLINE_LABEL, "File"));
      blocks.push({ label, seq: (file?.seq ?? seq) + 0.5, text: block(label, texts.join("\n")) });
    }
    if (this.#paths.length === 0) return blocks;
    return [...blocks, { label: PATHS_LABEL, seq: 0, text: block(PATHS_LABEL, this.#paths.toSorted().join("\n")) }];
  }
}
