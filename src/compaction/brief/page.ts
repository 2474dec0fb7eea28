import { bytesOf } from "../../history/text.ts";
import { EXCERPTS_KEY } from "./key.ts";

/** In the order printed. What must be obeyed comes last, nearest to where the agent carries on. */
const HEADINGS = {
  excerpts: `## Excerpts\n${EXCERPTS_KEY}`,
  dialogue:
    "## The conversation so far\nEarlier requests are history. Permission to commit, push, merge or the like held for that occasion only, unless it was worded as standing.",
  work: "## State of the work",
  invoked: "## What the request refers to",
  keeps: "## Kept at the user's request, and still in force",
  request: "## The current request",
} as const;

export type Section = keyof typeof HEADINGS;

interface Piece {
  order: number;
  text: string;
  bytes: number;
}

/** A brief being filled. It never takes a piece that there is no room for, which is what holds the budget. */
export class Page {
  readonly #sections = new Map<Section, Map<string, Piece>>();
  #left: number;
  /** What is held back for those who spend later. */
  #reserved = 0;

  constructor(room: number) {
    this.#left = room;
  }

  /** The bytes that may still be spent. */
  get left(): number {
    return this.#left - this.#reserved;
  }

  /** Lets `fill` spend at most `most` bytes. */
  spend(most: number, fill: () => void): void {
    const reserved = this.#reserved;
    this.#reserved = Math.max(reserved, this.#left - Math.floor(most));
    fill();
    this.#reserved = reserved;
  }

  /** The longest text that `put` would take under this key. */
  roomFor(section: Section, key: string): number {
    const pieces = this.#sections.get(section);
    return this.left - 1 + (pieces ? (pieces.get(key)?.bytes ?? 0) : -bytesOf(HEADINGS[section]) - 2);
  }

  /** Adds a piece, or replaces the one with its key, if there is room. */
  put(section: Section, key: string, order: number, text: string): boolean {
    if (bytesOf(text) > this.roomFor(section, key)) return false;
    this.force(section, key, order, text);
    return true;
  }

  force(section: Section, key: string, order: number, text: string): void {
    this.#left -= bytesOf(text) - (this.roomFor(section, key) - this.left);
    const pieces = this.#sections.get(section) ?? new Map<string, Piece>();
    this.#sections.set(section, pieces.set(key, { order, text, bytes: bytesOf(text) + 1 }));
  }

  remove(section: Section, key: string): void {
    this.#left += this.sizeOf(section, key);
    this.#sections.get(section)?.delete(key);
  }

  /** The size of the piece under a key; 0 if there is none. */
  sizeOf(section: Section, key: string): number {
    return this.#sections.get(section)?.get(key)?.bytes ?? 0;
  }

  textOf(section: Section, key: string): string {
    return this.#sections.get(section)?.get(key)?.text ?? "";
  }

  print(): string {
    return (Object.keys(HEADINGS) as Section[])
      .flatMap((section) => {
        const pieces = [...(this.#sections.get(section)?.values() ?? [])].sort((a, b) => a.order - b.order);
        return pieces.length > 0 ? [`\n${HEADINGS[section]}\n`, ...pieces.map(({ text }) => `${text}\n`)] : [];
      })
      .join("");
  }
}
