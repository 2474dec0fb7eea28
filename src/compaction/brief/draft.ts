import type { Address } from "../../history/address.ts";
import { bytesOf } from "../../history/text.ts";
import type { Said } from "../digest/dialogue.ts";
import type { Digest } from "../digest/digest.ts";
import { shorten } from "../shorten.ts";
import type { Page, Section } from "./page.ts";
import { block, fenceFor } from "./quote.ts";

/** Less than this of a text is not worth its label. */
const LEAST_QUOTE_BYTES = 100;

/** What each section is written from, and onto. */
export interface BriefDraft {
  digest: Digest;
  page: Page;
  /** The originals that the tail holds whole, which the brief need not repeat. */
  inTail: ReadonlySet<Address>;
  kept?: ReadonlySet<Address>;
}

export const keyOf = (said: Said): string => String(said.seq);

/** Quotes as much of a text as `limit` and the page allow, unless more of it, or more that is vital, is there already. */
export function quote(page: Page, section: Section, said: Said, label: string, limit: number, cutLabel = label): void {
  const key = keyOf(said);
  const room = page.roomFor(section, key) - bytesOf(cutLabel) - 2 * fenceFor(said.text).length - 3;
  const size = Math.min(limit, room);
  const isWhole = bytesOf(said.text) <= size;
  if (!isWhole && size < LEAST_QUOTE_BYTES) return;
  const text = isWhole ? block(label, said.text) : block(cutLabel, shorten(said.text, size, said.vital));
  const present = page.textOf(section, key);
  if (said.vital?.some((part) => present.includes(part) && !text.includes(part))) return;
  if (isWhole || bytesOf(text) >= page.sizeOf(section, key)) page.put(section, key, said.seq, text);
}
