import { bytesOf } from "../../history/text.ts";
import { block, inline, relative } from "../brief/quote.ts";
import type { Source } from "../digest/evidence.ts";

const NUMBERS = /(?<![^\n]) *\d+[\t→]/g;

/** Sources with the same label are printed in one block. */
export function labelOf(source: Source, directory: string | undefined): string {
  switch (source.kind) {
    case "file":
    case "edit":
      return `File ${inline(relative(source.title, directory), 300)}:`;
    case "output": {
      const title = directory ? source.title.replaceAll(`${directory}/`, "") : source.title;
      return `${source.hasFailed ? "Failed run" : "Output"} of ${inline(title, 100)}:`;
    }
    case "command":
      return "Commands that the agent ran:";
    case "input":
      return "Other tool inputs that the agent gave:";
    case "prompt":
      return "From what the user pasted or wrote at length:";
    case "reply":
      return "From the agent's replies:";
    case "report":
      return "From reports, plans and loaded files:";
  }
}

/** A table of data can have numbers before tabs too, but they do not count up line by line. */
function isNumbered({ kind, title, text }: Source): boolean {
  if (kind === "output") return /\bnl -ba|\bcat -n/.test(title);
  const [, first, second] = /^ *(\d+)[\t→].*\r?(?:\n *(\d+)[\t→]|\n?$)/.exec(text) ?? [];
  return kind === "file" && first !== undefined && (second === undefined || Number(second) === Number(first) + 1);
}

/** A source's text without the line numbers that a tool put there, and the line that it starts at. */
export const bareOf = (source: Source): { text: string; line?: number } =>
  isNumbered(source) ? { text: source.text.replace(NUMBERS, ""), line: Number.parseInt(source.text, 10) } : source;

/** The lines of one source that are being chosen from. */
export class Sheet {
  readonly source: Source;
  readonly isChosen: Uint8Array;
  /** As they stand in their file, without the numbers that a tool put before them. */
  readonly lines: string[];
  /** Its sizes are its lengths, and it holds nothing that could close a fence. */
  readonly isPlain: boolean;
  readonly #numbered: string[] | undefined;

  constructor(source: Source) {
    const { text } = source;
    this.source = source;
    this.#numbered = isNumbered(source) ? text.split("\n") : undefined;
    const bare = this.#numbered ? text.replace(NUMBERS, "") : text;
    this.lines = bare.split("\n");
    this.isChosen = new Uint8Array(this.lines.length + 1);
    this.isPlain = bytesOf(bare) === bare.length && !bare.includes("```");
  }

  /** What stands before a run, after the address: the line in the file, where that is known. */
  place(index: number): string {
    const numbered = this.#numbered?.[index];
    if (numbered === undefined) return this.source.line ? `:${this.source.line + index}` : "";
    return numbered.length > (this.lines[index] as string).length ? `:${Number.parseInt(numbered, 10)}` : "";
  }

  /** The chosen runs. The first has the address, which holds for the others. */
  runs(): string[] {
    const lines: string[] = [];
    for (let index = this.isChosen.indexOf(1); index >= 0; index = this.isChosen.indexOf(1, index + 1)) {
      if (!this.isChosen[index - 1]) lines.push(`@@${lines.length === 0 ? this.source.at : ""}${this.place(index)}`);
      lines.push(this.lines[index] as string);
    }
    return lines;
  }
}

export const printBlock = (label: string, sheets: readonly Sheet[]): string =>
  block(
    label,
    sheets
      .toSorted((a, b) => (a.source.line ?? Infinity) - (b.source.line ?? Infinity) || a.source.seq - b.source.seq)
      .flatMap((sheet) => sheet.runs())
      .join("\n"),
  );
