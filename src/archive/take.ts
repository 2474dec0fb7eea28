import { type Stats, statSync } from "node:fs";
import { crc32 } from "node:zlib";
import { bytesFrom, LineTooLong, LONGEST_LINE_BYTES, type Position, START } from "../system/lines.ts";
import { isCompressed } from "../system/zstd.ts";
import type { Archive, Chunk, File, Origin } from "./archive.ts";
import { type Packed, pack } from "./pack.ts";

/** Small enough to unpack for one line, large enough to compress well. */
const CHUNK_BYTES = 64 << 10;
/** How much goes into one transaction, which is how long other writers wait. */
const BATCH_BYTES = 8 << 20;
const NEWLINE = 10;

export const stampOf = ({ ino, size, mtimeMs }: Stats): string => `${ino} ${size} ${mtimeMs}`;

/** Whether a file on disk starts as these chunks do. `shorter`: as far as it goes, which is not as far as they do. */
function compare(archive: Archive, file: File, path: string, chunks: readonly Chunk[]): "same" | "shorter" | "other" {
  let index = 0;
  let [crc, length] = [0, 0];
  for (let piece of bytesFrom(path, chunks[0]?.offset ?? 0)) {
    for (let chunk = chunks[index]; chunk && piece.length > 0; chunk = chunks[index]) {
      const part = piece.subarray(0, chunk.length - length);
      [crc, length, piece] = [crc32(part, crc), length + part.length, piece.subarray(part.length)];
      if (length < chunk.length) break;
      if (crc !== chunk.crc) return "other";
      [index, crc, length] = [index + 1, 0, 0];
    }
    if (index === chunks.length) break;
  }
  const open = chunks[index];
  return !open ? "same" : crc === crc32(archive.bytesOf(file, open).subarray(0, length)) ? "shorter" : "other";
}

/** Cuts a file into runs of whole lines. Only the last can lack its newline. */
function* runsOf(path: string, from: Position, end: number): Generator<Chunk & Packed & { lines: number }> {
  let { offset, line } = from;
  let pending: Buffer[] = [];
  let length = 0;
  const run = (): Chunk & Packed & { lines: number } => {
    const bytes = Buffer.concat(pending);
    const chunk = { line, offset, length, crc: crc32(bytes), ...pack(bytes) };
    for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) line += 1;
    [offset, pending, length] = [offset + length, [], 0];
    return { ...chunk, lines: bytes.at(-1) === NEWLINE ? line - 1 : line };
  };
  for (const whole of bytesFrom(path, offset)) {
    let piece = whole.subarray(0, end - offset - length);
    for (;;) {
      const cut = piece.indexOf(NEWLINE, Math.max(0, CHUNK_BYTES - length)) + 1;
      if (cut === 0) break;
      pending.push(piece.subarray(0, cut));
      length += cut;
      piece = piece.subarray(cut);
      yield run();
    }
    pending.push(Buffer.from(piece));
    length += piece.length;
    if (length > LONGEST_LINE_BYTES + CHUNK_BYTES) throw new LineTooLong(path);
    if (offset + length >= end) break;
  }
  if (length > 0) yield run();
}

/** The archived file that the one on disk carries on, or is an earlier state of. */
function match(
  archive: Archive,
  seen: readonly File[],
  path: string,
  stats: Stats,
): { file?: File; isShorter?: boolean } {
  for (const file of seen) {
    // A file that has grown in place is vouched for by the bytes where it grew. Any other is compared whole.
    const [inode, size] = file.stamp.split(" ").map(Number);
    const hasGrown = file.path === path && inode === stats.ino && stats.size > (size ?? 0);
    const last = hasGrown ? archive.lastChunkOf(file) : undefined;
    const likeness = compare(archive, file, path, last ? [last] : archive.chunksOf(file));
    if (likeness === "same" || (likeness === "shorter" && !last)) return { file, isShorter: likeness === "shorter" };
  }
  return {};
}

/** Gives nothing if another process got in between. What was committed until then stays. */
function attempt(archive: Archive, origin: Origin, stats: Stats, onBytes?: (count: number) => void): File | undefined {
  let seen = archive.named(origin.name);
  // A session that was copied to another account goes on there, where this one must not see it.
  const ours = seen.filter(({ account }) => account === origin.account);
  if (ours[0]?.stamp === stampOf(stats) && ours[0].path === origin.path) return ours[0];
  const own = ours.filter(({ session }) => session === origin.session);
  let { file, isShorter } = match(archive, own, origin.path, stats);
  const next = {
    // A file that was cut short may no longer say where it belongs.
    ...(file && isShorter ? { ...file, path: origin.path } : origin),
    stamp: `${stats.ino} 0`,
    modified: Math.round(stats.mtimeMs),
    size: file?.size ?? 0,
    lines: file?.lines ?? 0,
  };
  // The last chunk is made again with what follows it, so that a slowly growing file is not stored in crumbs.
  const from = (file && archive.lastChunkOf(file)) ?? START;
  let batch: (Chunk & Packed)[] = [];
  for (const run of isShorter ? [] : runsOf(origin.path, from, isCompressed(origin.path) ? Infinity : stats.size)) {
    if (run.offset + run.length <= next.size) continue;
    batch.push(run);
    onBytes?.(run.offset + run.length - next.size);
    Object.assign(next, { size: run.offset + run.length, lines: run.lines });
    if (next.size - (batch[0]?.offset ?? 0) < BATCH_BYTES) continue;
    file = archive.extend(next, file, seen, batch);
    if (!file) return undefined;
    [seen, batch] = [[file], []];
  }
  return archive.extend({ ...next, stamp: stampOf(stats) }, file, seen, batch);
}

/**
 * Stores what is new in a file, up to its size in `stats`. One that no longer starts as it did is stored beside its
 * old self. Gives nothing for a session that the user had forgotten.
 */
export function take(
  archive: Archive,
  origin: Origin,
  stats: Stats = statSync(origin.path),
  onBytes?: (count: number) => void,
): File | undefined {
  while (!archive.isForgotten(origin.session)) {
    const file = attempt(archive, origin, stats, onBytes);
    if (file) return file;
  }
  return undefined;
}
