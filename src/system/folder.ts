import { accessSync, constants, existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { hasCode } from "./errors.ts";

/** Makes a folder and those above it. Node's own `recursive` reports a full or read-only disk as ENOENT. */
export function makeFolder(path: string, mode = 0o700): void {
  if (existsSync(path)) return;
  if (dirname(path) !== path) makeFolder(dirname(path), mode);
  try {
    mkdirSync(path, { mode });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}

/** Removes a file or a whole folder, if it is there. */
export function removePath(path: string): void {
  try {
    rmSync(path, { force: true, recursive: true });
  } catch (error) {
    // Node gives no code for a read-only disk, and this does.
    accessSync(dirname(path), constants.W_OK);
    throw error;
  }
}
