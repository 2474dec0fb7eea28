import { closeSync, existsSync, openSync } from "node:fs";
import { dirname } from "node:path";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import { makeFolder } from "./folder.ts";

/** Every number is bound as a float. */
export type Value = string | number | null | Buffer;

/** SQLite's primary result codes. Our statements are fixed, so one that does not fit the file (1, 19, 20) means damage. */
const FAULTS = {
  1: "damaged",
  3: "read-only",
  5: "busy",
  6: "busy",
  8: "read-only",
  10: "full",
  11: "damaged",
  13: "full",
  14: "read-only",
  19: "damaged",
  20: "damaged",
  26: "damaged",
} as const;

export type Fault = (typeof FAULTS)[keyof typeof FAULTS];

/** What kind of trouble an error from SQLite tells of. */
export function faultOf(error: unknown): Fault | undefined {
  if (!(error instanceof Error && "errcode" in error)) return undefined;
  return FAULTS[(Number(error.errcode) & 0xff) as keyof typeof FAULTS];
}

/** The one place that knows the driver. A file that it makes is private to the user. */
export class Database {
  readonly #driver: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(path: string, busyTimeoutMs: number) {
    if (!existsSync(path)) {
      makeFolder(dirname(path));
      closeSync(openSync(path, "a", 0o600));
    }
    // Only now, since many commands open no database.
    const sqlite = process.getBuiltinModule("node:sqlite");
    // Defensive mode ignores `journal_mode = OFF`, which lets a lock be taken without writing a file.
    this.#driver = new sqlite.DatabaseSync(path, { timeout: Math.round(busyTimeoutMs), defensive: false });
  }

  exec(sql: string): void {
    this.#driver.exec(sql);
  }

  /** Gives the id of the last row inserted. */
  run(sql: string, ...values: Value[]): number {
    const statement = this.#statement(sql);
    // FTS5 leaves the id of a row of its own there, and Node throws on one that is too large for a number.
    statement.setReadBigInts(true);
    return Number(statement.run(...values).lastInsertRowid);
  }

  /** Blobs come as `Uint8Array`s. */
  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#statement(sql).all(...values) as Row[];
  }

  /** The first column of the first row. */
  one<T>(sql: string, ...values: Value[]): T | undefined {
    return Object.values(this.all<Record<string, T>>(sql, ...values)[0] ?? {})[0] ?? undefined;
  }

  /** The JSON that a query gives. */
  json<T>(sql: string, ...values: Value[]): T | undefined {
    const text = this.one<string>(sql, ...values);
    return text === undefined ? undefined : JSON.parse(text);
  }

  /** All or nothing, and one writer at a time. */
  write<T>(work: () => T): T {
    if (this.#driver.isTransaction) return work();
    this.exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.exec("COMMIT");
      return result;
    } finally {
      if (this.#driver.isTransaction) this.exec("ROLLBACK");
    }
  }

  [Symbol.dispose](): void {
    if (this.#driver.isTransaction) this.exec("ROLLBACK");
    this.#driver.close();
  }

  #statement(sql: string): StatementSync {
    return this.#statements.getOrInsertComputed(sql, () => this.#driver.prepare(sql));
  }
}
