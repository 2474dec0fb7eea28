import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { syncFile, throughDraft } from "../system/draft.ts";
import { type Environment, evsHome } from "../system/environment.ts";
import { UserError, unlessMissing, unlessUnwritable } from "../system/errors.ts";
import { makeFolder, removePath } from "../system/folder.ts";
import { type Fields, fields, parseJson } from "../system/json.ts";
import type { Check } from "../system/shape.ts";

/** The version of every file that evs keeps for a session. */
const FORMAT = 1;
/** A cache ends in `,"sum":"01234567"}`. */
const SUM_BYTES = 18;

const isOurs = (value: unknown, isSound?: Check): boolean =>
  fields(value).format === FORMAT && (isSound?.(value) ?? true);

/** The end of a cache. It is FNV-1a by words, since loading `zlib` would take longer than summing most. */
function sumOf(bytes: Buffer): string {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let [sum, at] = [0x811c9dc5, 0];
  const add = (word: number): void => {
    sum = Math.imul(sum ^ word, 0x01000193);
    sum ^= sum >>> 15;
  };
  for (; at + 4 <= bytes.length; at += 4) add(view.getInt32(at, true));
  for (; at < bytes.length; at += 1) add(view.getUint8(at));
  return `,"sum":"${(sum >>> 0).toString(16).padStart(8, "0")}"}`;
}

/**
 * A folder of evs's own files, private to the user. They are of four kinds:
 *
 * - state (`read`, `write`), which reads as absent when damaged;
 * - caches (`readCache`, `writeCache`), which are too large to check but by a sum, and which nothing depends on;
 * - records (`load`, `save`), which cannot be made again, so that damage is an error and is never written over;
 * - logs (`readAll`, `append`), where damage costs only its line.
 */
export class Store {
  readonly folder: string;

  /** One session's folder, or without an id the one for what is common to all. */
  constructor(env: Environment, sessionId?: string) {
    // An id comes from a transcript, and must not be able to name another folder.
    const name = sessionId?.replace(/[^\w-]/g, "_").slice(0, 100);
    this.folder = name === undefined ? evsHome(env) : join(evsHome(env), "sessions", name);
  }

  /** The path of a file to be written. */
  prepare(name: string): string {
    makeFolder(this.folder);
    return join(this.folder, name);
  }

  read<T>(name: string, isSound?: Check): T | undefined {
    const bytes = this.#bytes(name);
    const value = bytes && parseJson(bytes.toString());
    return isOurs(value, isSound) ? (value as T) : undefined;
  }

  /** Replaces a file in one step, so that a reader sees the old or the new. */
  write<T extends object>(name: string, value: T): void {
    this.#replace(name, JSON.stringify({ format: FORMAT, ...value }));
  }

  readCache<T>(name: string): T | undefined {
    const bytes = this.#bytes(name);
    if (!bytes || bytes.subarray(-SUM_BYTES).toString() !== sumOf(bytes.subarray(0, -SUM_BYTES))) return undefined;
    const value = parseJson(bytes.toString());
    return isOurs(value) ? (value as T) : undefined;
  }

  writeCache<T extends object>(name: string, value: T): void {
    const start = Buffer.from(JSON.stringify({ format: FORMAT, ...value })).subarray(0, -1);
    unlessUnwritable(() => this.#replace(name, Buffer.concat([start, Buffer.from(sumOf(start))])));
  }

  /** `ifDeleted` says what is lost with the file. */
  load<T>(name: string, isSound: Check, ifDeleted: string): T | undefined {
    const bytes = this.#bytes(name);
    if (!bytes) return undefined;
    const value = parseJson(bytes.toString());
    if (isOurs(value, isSound)) return value as T;
    throw new UserError(`${join(this.folder, name)} is damaged, or from a newer evs. It was left as it is.`, {
      hint: `Mend it, or move it away: ${ifDeleted}.`,
    });
  }

  save<T extends object>(name: string, value: T): void {
    this.#replace(name, JSON.stringify({ format: FORMAT, ...value }), syncFile);
  }

  remove(name: string): void {
    const path = join(this.folder, name);
    // On a read-only disk, even removing what is not there fails.
    if (unlessMissing(() => statSync(path, { throwIfNoEntry: false }))) removePath(path);
  }

  clear(spared: readonly string[]): void {
    for (const name of unlessMissing(() => readdirSync(this.folder)) ?? [])
      if (!spared.includes(name)) removePath(join(this.folder, name));
  }

  /** Each record starts a line of its own, so that one torn by a crash costs no other. */
  append<T extends object>(name: string, value: T): void {
    appendFileSync(this.prepare(name), `\n${JSON.stringify({ format: FORMAT, ...value })}`, { mode: 0o600 });
  }

  readAll<T>(name: string, isSound?: Check): T[] {
    const values = this.#lines(name).filter(Boolean).map(parseJson);
    return values.filter((value) => isOurs(value, isSound)) as T[];
  }

  /** Writes a log anew without some of its records, and leaves it alone if it has none of them. */
  removeLines(name: string, isGone: (record: Fields) => boolean): void {
    const lines = this.#lines(name);
    const left = lines.filter((line) => !isGone(fields(parseJson(line))));
    if (left.length < lines.length) this.#replace(name, left.join("\n"), syncFile);
  }

  /** For a log of the user's own words, which must not go missing unremarked. `what` is what a line holds. */
  damageIn(name: string, isSound: Check, what: string): string[] {
    const at = this.#lines(name).findIndex((line) => line.trim() && !isOurs(parseJson(line), isSound));
    const where = `Line ${at + 1} of ${join(this.folder, name)}`;
    return at < 0 ? [] : [`${where} is damaged, so its ${what} does not count. Mend or delete that line.`];
  }

  #replace(name: string, content: string | Buffer, finish?: (draft: string) => void): void {
    throughDraft(this.prepare(name), (draft) => {
      writeFileSync(draft, content, { mode: 0o600 });
      finish?.(draft);
    });
  }

  #lines(name: string): string[] {
    return this.#bytes(name)?.toString().split("\n") ?? [];
  }

  #bytes(name: string): Buffer | undefined {
    const path = join(this.folder, name);
    // Most files that a hook asks for are absent, and making an error takes longer than reading one.
    return unlessMissing(() => statSync(path, { throwIfNoEntry: false }) && readFileSync(path));
  }
}

export function allStores(env: Environment): Store[] {
  return (unlessMissing(() => readdirSync(join(evsHome(env), "sessions"))) ?? []).map((id) => new Store(env, id));
}
