import { crc32 } from "node:zlib";
import { items, number } from "../system/json.ts";
import { type Line, splitLines } from "../system/lines.ts";
import { Database } from "../system/sqlite.ts";
import { Damage } from "./faults.ts";
import { type Packed, unpack } from "./pack.ts";
import { migrate, VERSION } from "./schema.ts";

/** A file on disk, as the archive is told of it. */
export interface Origin {
  /** `output` is a tool's output that was too long for its transcript. */
  kind: "transcript" | "output";
  /** What an address calls it. Where a file was rewritten, the archive holds several of one name. */
  name: string;
  /** The session that it belongs to, which for a subagent is its parent. */
  session: string;
  agent: string;
  directory: string;
  /** The ids of its project and account. Both are empty in an archive that is not migrated yet. */
  project: string;
  account: string;
  /** The name of the transcript that this one carries on, or nothing. */
  base: string;
  path: string;
}

export interface File extends Origin {
  id: number;
  /** Random, so that a file is not taken for one that had its id in another archive. */
  born: number;
  /** What the file on disk looked like when it was last taken in whole. */
  stamp: string;
  modified: number;
  size: number;
  lines: number;
  /** Among files of one name, the one seen last has the highest. */
  turn: number;
}

/** A run of whole lines. `crc` is of the bytes as they were on disk. */
export interface Chunk {
  line: number;
  offset: number;
  length: number;
  crc: number;
}

interface Unpacked {
  file: number;
  bytes: Buffer;
  lines: Line[];
}

const FIRST_FIELDS = "id born kind name session agent directory base path stamp modified size lines turn".split(" ");
const FIELDS = [...FIRST_FIELDS, "project", "account"];
const pairs = (fields: readonly string[]): string => fields.map((field) => `'${field}', ${field}`).join(", ");
const AS_JSON = `json_group_array(json_object(${pairs(FIELDS)}))`;
const FIRST_AS_JSON = `json_group_array(json_object(${pairs(FIRST_FIELDS)}, 'project', '', 'account', ''))`;
const CHUNK = pairs(["line", "offset", "length", "crc"]);
/** Values are cast, since damage can change even their type. */
const STORED = `SELECT CAST(json_object(${CHUNK}, 'seal', seal, 'cuts', json(cuts)) AS BLOB) AS about,
  CAST(packed AS BLOB) AS packed FROM chunks WHERE file = ? AND line <= ? ORDER BY line DESC LIMIT 1`;
const IMAGE = "SELECT CAST(data AS BLOB) FROM images WHERE id = ?";

/** Every byte of every transcript that evs has seen. Nothing in it is changed or removed, except by `forget`. */
export class Archive {
  readonly #database: Database;
  readonly #path: string;
  #isCurrent: boolean;
  #last: Unpacked | undefined;

  /** One of version 1 is read as it is, since a dry run must not write and a sandbox cannot. Adding takes `upgrade`. */
  constructor(path: string, busyTimeoutMs: number) {
    this.#database = new Database(path, busyTimeoutMs);
    this.#path = path;
    this.#isCurrent = this.#version() !== 1;
    if (this.#isCurrent) migrate(this.#database, path);
    this.#database.exec("PRAGMA secure_delete = ON");
  }

  [Symbol.dispose](): void {
    this.#database[Symbol.dispose]();
  }

  /** Migrates the archive, in one transaction. `placeOf` works out what version 1 did not record. */
  upgrade(placeOf: (file: File) => Pick<Origin, "project" | "account">): void {
    if (this.#isCurrent) return;
    const database = this.#database;
    database.write(() => {
      // Another process may have got there first.
      const files = this.#version() === VERSION ? [] : this.#files("1");
      migrate(database, this.#path);
      for (const file of files) {
        const { project, account } = placeOf(file);
        database.run("UPDATE files SET project = ?, account = ? WHERE id = ?", project, account, file.id);
      }
    });
    this.#isCurrent = true;
  }

  transcripts(): File[] {
    return this.#files("kind = 'transcript'");
  }

  /** The one seen last comes first. */
  named(name: string): File[] {
    return this.#files("name = ?", name).sort((a, b) => b.turn - a.turn);
  }

  /** From the one that holds a byte on. That one is sought from the end, so a long file costs no more. */
  chunksOf(file: File, from = 0): Chunk[] {
    const first = "SELECT line FROM chunks WHERE file = ? AND offset <= ? ORDER BY line DESC LIMIT 1";
    const line = (from > 0 && this.#database.one<number>(first, file.id, from)) || 0;
    const sql = `SELECT json_group_array(json_object(${CHUNK})) FROM chunks WHERE file = ? AND line >= ?`;
    return (this.#database.json<Chunk[]>(sql, file.id, line) ?? []).sort((a, b) => a.line - b.line);
  }

  lastChunkOf(file: File): Chunk | undefined {
    return file.lines === 0 ? undefined : this.#stored(file, file.lines);
  }

  /** A whole file, in pieces. */
  *contentOf(file: File): Generator<Buffer> {
    for (const chunk of this.#chunksFrom(file, 0)) yield this.bytesOf(file, chunk);
  }

  /** A file's lines from one on, each chunk checked against what was on disk. */
  *linesOf(file: File, from = 1): Generator<Line> {
    for (let next = from; next <= file.lines;) {
      for (const line of this.#chunkAround(file, next).lines) {
        if (line.line !== next || next > file.lines) continue;
        next += 1;
        yield line;
      }
    }
  }

  bytesOf(file: File, { line }: Pick<Chunk, "line">): Buffer {
    return this.#chunkAround(file, line).bytes;
  }

  /** Reads a file back from a byte on, and throws if it is not as it went in. */
  verify(file: File, from: number): void {
    for (const { line } of this.#chunksFrom(file, from)) this.#stored(file, line);
  }

  /**
   * Adds chunks to a file in place of any from their first line on, and notes how it now stands. Gives nothing, and
   * changes nothing, if another process has added to this name since `seen` was read, or has forgotten its session.
   */
  extend(
    next: Omit<File, "id" | "born" | "turn">,
    of: File | undefined,
    seen: readonly File[],
    chunks: readonly (Chunk & Packed)[],
  ): File | undefined {
    const database = this.#database;
    this.#last = undefined;
    return database.write(() => {
      const turn = (seen[0]?.turn ?? 0) + 1;
      if ((this.named(next.name)[0]?.turn ?? 0) + 1 !== turn || this.isForgotten(next.session)) return undefined;
      const file = { ...next, id: of?.id ?? null, born: of?.born ?? Math.floor(Math.random() * 2 ** 48), turn };
      const values = FIELDS.map((field) => file[field as keyof File]);
      const id = database.run(`REPLACE INTO files (${FIELDS}) VALUES (${FIELDS.map(() => "?")})`, ...values);
      for (const chunk of chunks) {
        const { line, offset, length, crc, cuts, packed } = chunk;
        const places = JSON.stringify(cuts.map(({ position, image }) => [position, this.#imageId(image)]));
        database.run(
          "REPLACE INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
          id,
          line,
          offset,
          length,
          crc,
          sealOf(file, chunk),
          places,
          packed,
        );
      }
      return { ...file, id };
    });
  }

  /** Makes many small additions one transaction, since each waits for the disk. */
  together(work: () => void): void {
    this.#database.write(work);
  }

  isForgotten(session: string): boolean {
    return this.#database.one("SELECT 1 FROM forgotten WHERE session = ?", session) !== undefined;
  }

  forgotten(): Set<string> {
    return new Set(this.#database.json<string[]>("SELECT json_group_array(session) FROM forgotten"));
  }

  /** Overwrites all that is held of these sessions, and bars them from coming back. */
  forget(sessions: readonly string[]): void {
    const database = this.#database;
    const list = JSON.stringify(sessions);
    const theirs = "FROM files WHERE session IN (SELECT value FROM json_each(?))";
    database.write(() => {
      database.run("INSERT OR IGNORE INTO forgotten SELECT value FROM json_each(?)", list);
      database.run(`DELETE FROM chunks WHERE file IN (SELECT id ${theirs})`, list);
      database.run(`DELETE ${theirs}`, list);
      database.run("DELETE FROM images WHERE id NOT IN (SELECT cut.value ->> 1 FROM chunks, json_each(cuts) AS cut)");
    });
  }

  /** Lets a forgotten session in again. */
  admit(session: string): void {
    this.#database.run("DELETE FROM forgotten WHERE session = ?", session);
  }

  /** Throws if SQLite finds fault with any page. */
  checkPages(): void {
    const verdict = this.#database.one<string>("PRAGMA quick_check(1)");
    if (verdict !== "ok") throw new Damage(String(verdict));
  }

  #version(): number | undefined {
    return this.#database.one<number>("PRAGMA user_version");
  }

  /** As JSON, since the driver takes far longer over many small values than over one large one. */
  #files(where: string, ...values: string[]): File[] {
    const columns = this.#isCurrent ? AS_JSON : FIRST_AS_JSON;
    return this.#database.json<File[]>(`SELECT ${columns} FROM files WHERE ${where}`, ...values) ?? [];
  }

  /** The chunks from a byte to the file's end. Throws if there is a gap. */
  #chunksFrom(file: File, from: number): Chunk[] {
    const chunks = this.chunksOf(file, from).filter(({ offset, length }) => offset + length > from);
    const end = chunks.reduce((at, { offset, length }) => (offset <= at ? offset + length : Number.NaN), from);
    if (!(end >= file.size)) throw new Damage(`part of ${file.name} is missing`);
    return chunks;
  }

  #imageId(image: Buffer): number {
    const crc = crc32(image);
    return (
      this.#database.one<number>("SELECT id FROM images WHERE crc = ? AND data = ?", crc, image) ??
      this.#database.run("INSERT INTO images (crc, data) VALUES (?, ?)", crc, image)
    );
  }

  #chunkAround(file: File, line: number): Unpacked {
    const holds = (lines: readonly Line[]): boolean => lines.some((one) => one.line === line);
    if (this.#last?.file === file.id && holds(this.#last.lines)) return this.#last;
    const chunk = this.#stored(file, line);
    const bytes = unpack(chunk);
    const lines = [...splitLines([bytes], chunk, file.path)];
    if (crc32(bytes) !== chunk.crc || !holds(lines)) throw lost(file, line);
    this.#last = { file: file.id, bytes, lines };
    return this.#last;
  }

  /** The chunk that holds a line. SQLite itself would not notice a changed byte in a value. */
  #stored(file: File, line: number): Chunk & Packed {
    const database = this.#database;
    const [row] = database.all<{ about: Uint8Array; packed: Uint8Array | null }>(STORED, file.id, line);
    if (!row?.packed) throw lost(file, line);
    const about: Chunk & { seal: number; cuts: unknown } = JSON.parse(Buffer.from(row.about).toString());
    const imageOf = (id: unknown): Buffer => Buffer.from(database.one<Uint8Array>(IMAGE, number(id)) ?? []);
    const cuts = items(about.cuts)
      .map(items)
      .map(([position, id]) => ({ position: number(position), image: imageOf(id) }));
    const chunk = { ...about, cuts, packed: Buffer.from(row.packed) };
    if (sealOf(file, chunk) !== about.seal) throw lost(file, line);
    return chunk;
  }
}

/** A checksum of a chunk and of where it belongs, which can be checked without unpacking. */
function sealOf({ born }: Pick<File, "born">, { line, offset, length, crc, cuts, packed }: Chunk & Packed): number {
  const place = [born, line, offset, length, crc, ...cuts.map(({ position }) => position)].join();
  return cuts.reduce((seal, { image }) => crc32(image, seal), crc32(packed, crc32(place)));
}

const lost = (file: File, line: number): Damage => new Damage(`line ${line} of ${file.name} does not read back`);
