import type { Address } from "../history/address.ts";
import type { Row, Span } from "../history/context.ts";
import { clip } from "../history/text.ts";
import { type Fields, fields, isFields, items, parseJson, string } from "../system/json.ts";
import { type Line, lineFetcher, textOfLine } from "../system/lines.ts";

const MOST_SEAMS_TRIED = 200;

/** The record on a line; nothing if the line is blank or damaged. */
export function recordOf(line: Line): Fields | undefined {
  const value = parseJson(textOfLine(line.bytes));
  return isFields(value) ? value : undefined;
}

export const isBlank = (line: Line): boolean => textOfLine(line.bytes).trim() === "";

/** The whole records on a damaged line, where one was written straight after another or after half of another. */
export function salvage(line: Line): Fields[] {
  const text = textOfLine(line.bytes);
  let tries = MOST_SEAMS_TRIED;
  for (const { index } of text.matchAll(/(?<!^|[:,[])\{"/g)) {
    const found = [text.slice(0, index), text.slice(index)].map(parseJson).filter(isFields);
    if (found.length > 0) return found;
    if (--tries === 0) break;
  }
  return [];
}

export const spanOf = (path: string, line: Line): Span => ({ path, offset: line.offset, length: line.bytes.length });

/** A way to get these rows' records again. Rows that follow each other on one line share one parse. */
export function recordFetcher(rows: readonly Pick<Row, "span">[]): (span: Span) => Fields {
  const textAt = lineFetcher(rows.map((row) => row.span));
  let last: { span: Span; record: Fields } | undefined;
  return (span) => {
    if (last?.span.offset !== span.offset || last.span.path !== span.path) {
      last = { span, record: fields(parseJson(textAt(span))) };
    }
    return last.record;
  };
}

/** The text of content that is a string or a list of parts. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  return items(content)
    .map((part) => string(fields(part).text))
    .filter(Boolean)
    .join("\n");
}

/** A call's input with each string as it was typed, which JSON would escape. */
export function inputText(value: unknown, key = ""): string {
  if (typeof value !== "object" || value === null) {
    const text = String(value ?? "");
    return key ? `${key}:${text.includes("\n") ? "\n" : " "}${text}` : text;
  }
  return Object.entries(value)
    .map(([name, part]) => inputText(part, key ? `${key}.${name}` : name))
    .join("\n");
}

/** Binary parts, which are counted at a flat rate. */
export function imagesIn(content: unknown): number {
  return items(content).filter((part) => /image|document/.test(string(fields(part).type))).length;
}

/** A tool's output cut to `limit` bytes, saying where the whole of it is. */
export function shortened(content: unknown, limit: number, at: Address): string {
  const images = imagesIn(content) > 0 ? `[evs left out an image: it is at ${at} in the transcript]\n` : "";
  return clip(images + textOf(content), limit, `[evs left out the middle: all of it is at ${at} in the transcript]`);
}

/** The text inside the first `<name>…</name>`. */
export function tagged(text: string, name: string): string {
  const start = text.indexOf(`<${name}>`);
  const end = text.indexOf(`</${name}>`, start);
  return start < 0 || end < 0 ? "" : text.slice(start + name.length + 2, end).trim();
}
