import { constants, copyFileSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { throughDraft } from "../system/draft.ts";
import { unlessMissing } from "../system/errors.ts";
import { makeFolder } from "../system/folder.ts";
import type { Store } from "./store.ts";

export const BACKUPS = "backups";
const AUTOMATIC_KEPT = 10;

const stampOf = (now: Date): string => now.toISOString().replace(/[-:Z]/g, "").replace(/[T.]/g, "-");

const copyWhole = (from: string, to: string): void =>
  throughDraft(to, (draft) => copyFileSync(from, draft, constants.COPYFILE_FICLONE));

/** Copies a transcript beside itself. The user asked for this one, so it is never removed. */
export function backUp(path: string, now: Date): string {
  const copy = `${path}.backup-${stampOf(now)}`;
  copyWhole(path, copy);
  return copy;
}

/** The copies that `backUp` made of a transcript, which may outlast it. */
export const backupsOf = (path: string): string[] =>
  (unlessMissing(() => readdirSync(dirname(path))) ?? [])
    .filter((name) => name.startsWith(`${basename(path)}.backup-`))
    .map((name) => join(dirname(path), name));

/** Copies a transcript into its store, which holds the newest few. */
export function backUpAutomatically(path: string, store: Store, now: Date): void {
  const folder = store.prepare(BACKUPS);
  makeFolder(folder);
  copyWhole(path, join(folder, `${stampOf(now)}.jsonl`));
  for (const name of readdirSync(folder).sort().slice(0, -AUTOMATIC_KEPT)) rmSync(join(folder, name));
}
