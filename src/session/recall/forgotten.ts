import { existsSync } from "node:fs";
import { ArchiveError } from "../../archive/faults.ts";
import type { Environment } from "../../system/environment.ts";
import { archivePath, withLibrary } from "./library.ts";

/** The sessions that the user had evs forget. Their transcripts may still be on disk, and nothing is to be made from them. */
export function forgottenSessions(env: Environment): Set<string> {
  try {
    return existsSync(archivePath(env)) ? withLibrary(env, ({ archive }) => archive.forgotten()) : new Set();
  } catch (error) {
    // The list is lost with the archive, and what needs no archive must still work.
    if (error instanceof ArchiveError && error.fault === "damaged") return new Set();
    throw error;
  }
}

export const isForgotten = (id: string, env: Environment): boolean => forgottenSessions(env).has(id);
