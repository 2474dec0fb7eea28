import { closeSync, fsyncSync, openSync, readdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasCode, unlessMissing } from "./errors.ts";
import { removePath } from "./folder.ts";

// A file is written under another name and then renamed, so that a reader, or a crash, finds the old or the new.

const DRAFT = /\.evs-(\d+)\.partial$/;
const RENAME_TRIES = 50;

const draftOf = (path: string): string => `${path}.evs-${process.pid}.partial`;
export const isDraft = (name: string): boolean => DRAFT.test(name);

function isGone(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "ESRCH");
  }
}

/** Removes what killed writers left in a folder. */
export function sweepDrafts(folder: string): void {
  for (const name of unlessMissing(() => readdirSync(folder)) ?? []) {
    const pid = Number(DRAFT.exec(name)?.[1]);
    if (pid && (pid === process.pid || isGone(pid))) removePath(join(folder, name));
  }
}

/** Windows refuses for as long as a reader, or a virus scanner, has either file open. */
function rename(from: string, to: string, tries = RENAME_TRIES): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (process.platform !== "win32" || tries === 0 || !hasCode(error, "EPERM", "EBUSY", "EACCES")) throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    rename(from, to, tries - 1);
  }
}

/** `fill` makes the file at the path that it is given. */
export function throughDraft(path: string, fill: (draft: string) => void): void {
  const draft = draftOf(path);
  sweepDrafts(dirname(path));
  try {
    fill(draft);
    rename(draft, path);
  } catch (error) {
    sweepDrafts(dirname(path));
    throw error;
  }
}

/** Without this, a power cut can leave the new name on an empty file. */
export function syncFile(path: string): void {
  const descriptor = openSync(path, "r+");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
