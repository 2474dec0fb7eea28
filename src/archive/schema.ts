import { UserError } from "../system/errors.ts";
import type { Database } from "../system/sqlite.ts";

/** Step N takes an archive from version N to N + 1. A step that has been released is never edited. */
const MIGRATIONS = [
  `CREATE TABLE files (
     id INTEGER PRIMARY KEY AUTOINCREMENT, born INTEGER NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
     session TEXT NOT NULL, agent TEXT NOT NULL, directory TEXT NOT NULL, base TEXT NOT NULL, path TEXT NOT NULL,
     stamp TEXT NOT NULL, modified INTEGER NOT NULL, size INTEGER NOT NULL, lines INTEGER NOT NULL, turn INTEGER NOT NULL
   );
   CREATE INDEX files_by_name ON files (name, turn);
   CREATE TABLE chunks (
     file INTEGER NOT NULL, line INTEGER NOT NULL, offset INTEGER NOT NULL, length INTEGER NOT NULL,
     crc INTEGER NOT NULL, seal INTEGER NOT NULL, cuts TEXT NOT NULL, packed BLOB NOT NULL, PRIMARY KEY (file, line)
   );
   CREATE TABLE images (id INTEGER PRIMARY KEY AUTOINCREMENT, crc INTEGER NOT NULL, data BLOB NOT NULL);
   CREATE INDEX images_by_crc ON images (crc);
   CREATE TABLE forgotten (session TEXT PRIMARY KEY) WITHOUT ROWID;`,
  `ALTER TABLE files ADD project TEXT NOT NULL DEFAULT '';
   ALTER TABLE files ADD account TEXT NOT NULL DEFAULT '';`,
];

export const VERSION = MIGRATIONS.length;

/** Brings an archive up to this version, in one transaction. One from a newer evs is left as it is. */
export function migrate(database: Database, path: string, migrations: readonly string[] = MIGRATIONS): void {
  const version = (): number => database.one<number>("PRAGMA user_version") ?? 0;
  const found = version();
  if (found > migrations.length)
    throw new UserError(`${path} was written by a newer evs.`, { hint: "Upgrade evs. The archive is untouched." });
  if (found === migrations.length) return;
  // Only an empty file takes these. With them, what is forgotten gives its room back.
  if (found === 0) database.exec("PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL");
  database.write(() => {
    for (const step of migrations.slice(version())) database.exec(step);
    database.exec(`PRAGMA user_version = ${migrations.length}`);
  });
}
