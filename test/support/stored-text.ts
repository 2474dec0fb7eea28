import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { Database } from "../../src/system/sqlite.ts";

/** Bytes as they are, and each run of base64 in them. */
function holds(bytes: Buffer, text: string): boolean {
  const runs = bytes.toString("latin1").match(/[A-Za-z0-9+/]{40,}/g) ?? [];
  return bytes.includes(text) || runs.some((run) => Buffer.from(run, "base64").includes(text));
}

/** Each chunk of the archive, unpacked, under the session that it is of. */
export function chunksIn(home: string): { session: string; packed: Buffer; text: Buffer }[] {
  using database = new Database(join(home, ".evs/archive/archive.db"), 5000);
  const sql = "SELECT session, packed FROM chunks LEFT JOIN files ON files.id = file";
  return database
    .all<{ session: string; packed: Uint8Array }>(sql)
    .map(({ session, packed }) => ({ session, packed: Buffer.from(packed), text: brotliDecompressSync(packed) }));
}

/** Where under `~/.evs` a text is: in which files, and in which sessions of the archive. */
export function placesOf(text: string, home: string): string[] {
  const folder = join(home, ".evs");
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => holds(readFileSync(path), text))
    .map((path) => relative(folder, path));
  const archived = chunksIn(home).flatMap((chunk) => (holds(chunk.text, text) ? `archived ${chunk.session}` : []));
  return [...new Set([...files, ...archived])].sort();
}
