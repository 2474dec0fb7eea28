import { closeSync, openSync, readSync } from "node:fs";
import type { Span } from "../history/context.ts";
import { bytesAt } from "./bytes.ts";
import { UserError } from "./errors.ts";
import { decompressed, isCompressed } from "./zstd.ts";

const CHUNK_BYTES = 1 << 20;
export const LONGEST_LINE_BYTES = 128 << 20;
const NEWLINE = 10;

export class LineTooLong extends UserError {
  constructor(path: string, line?: number) {
    const which = line === undefined ? "A line" : `Line ${line}`;
    super(`${which} of ${path} is longer than ${LONGEST_LINE_BYTES >> 20} MiB, the most that evs reads.`);
  }
}

/** The start of a line. In a compressed file, offsets count the decompressed bytes. */
export interface Position {
  offset: number;
  line: number;
}

export const START: Position = { offset: 0, line: 1 };

export interface Line extends Position {
  /** Without the newline. Valid only until the next line is read. */
  bytes: Buffer;
  /** False for a last line that no newline ends, which its writer may still be busy with. */
  isEnded: boolean;
}

function* chunksOf(path: string, offset: number): Generator<Buffer> {
  const descriptor = openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let at = offset; ;) {
      const length = readSync(descriptor, buffer, 0, CHUNK_BYTES, at);
      if (length === 0) return;
      at += length;
      yield buffer.subarray(0, length);
    }
  } finally {
    closeSync(descriptor);
  }
}

/** A file's content from an offset on, in pieces that are each valid until the next. */
export function* bytesFrom(path: string, offset: number): Generator<Buffer> {
  if (!isCompressed(path)) return yield* chunksOf(path, offset);
  let at = 0;
  for (const piece of decompressed(path, chunksOf(path, 0))) {
    if (at + piece.length > offset) yield piece.subarray(Math.max(0, offset - at));
    at += piece.length;
  }
}

/** Streams a file in bounded memory. */
export const linesOf = (path: string, from: Position = START): Generator<Line> =>
  splitLines(bytesFrom(path, from.offset), from, path);

export function* splitLines(chunks: Iterable<Buffer>, from: Position, path: string): Generator<Line> {
  let { offset, line } = from;
  let pieces: Buffer[] = [];
  let pending = 0;
  for (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const piece = chunk.subarray(start, end);
      if (pending + piece.length > LONGEST_LINE_BYTES) throw new LineTooLong(path, line);
      const bytes = pending ? Buffer.concat([...pieces, piece]) : piece;
      if (pending) [pieces, pending] = [[], 0];
      yield { offset, line, bytes, isEnded: true };
      offset += bytes.length + 1;
      line += 1;
      start = end + 1;
    }
    if (start < chunk.length) pieces.push(Buffer.from(chunk.subarray(start)));
    pending += chunk.length - start;
    if (pending > LONGEST_LINE_BYTES) throw new LineTooLong(path, line);
  }
  if (pending) yield { offset, line, bytes: Buffer.concat(pieces), isEnded: false };
}

export function textOfLine(bytes: Buffer): string {
  const text = bytes.toString();
  return text.charCodeAt(0) === 0xfeff ? text.slice(1) : text;
}

/** A way to get these lines' text again. Compressed files have no random access, so each is read once, up front. */
export function lineFetcher(spans: readonly Span[]): (span: Span) => string {
  const texts = new Map<string, string>();
  const wanted = new Set(spans.filter(({ path }) => isCompressed(path)).map(({ path, offset }) => `${offset}${path}`));
  for (const path of new Set(spans.map((span) => span.path).filter(isCompressed))) {
    for (const { offset, bytes } of linesOf(path)) {
      if (wanted.has(`${offset}${path}`)) texts.set(`${offset}${path}`, textOfLine(bytes));
    }
  }
  return (span) => texts.get(`${span.offset}${span.path}`) ?? textOfLine(bytesAt(span));
}
