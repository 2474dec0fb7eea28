import { existsSync } from "node:fs";
import { ArchiveError } from "../../archive/faults.ts";
import type { Environment } from "../../system/environment.ts";
import { UserError } from "../../system/errors.ts";
import { archivePath, withLibrary } from "./library.ts";

const SHORT_WAIT_MS = 1000;

/** The sessions that the user had evs forget. Their transcripts may still be on disk, and nothing is to be made from them. */
export function forgottenSessions(env: Environment, waitMs?: number): Set<string> {
  try {
    return existsSync(archivePath(env)) ? withLibrary(env, ({ archive }) => archive.forgotten(), waitMs) : new Set();
  } catch (error) {
    // The list is lost with the archive, and what needs no archive must still work.
    if (error instanceof ArchiveError && error.fault === "damaged") return new Set();
    throw error;
  }
}

export const isForgotten = (id: string, env: Environment): boolean => forgottenSessions(env).has(id);

/** For storing what can be done without, such as a cache. Nothing, if the archive cannot be asked just now. */
export function forgottenIfKnown(env: Environment): Set<string> | undefined {
  try {
    return forgottenSessions(env, SHORT_WAIT_MS);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

export const mayStore = (id: string, env: Environment): boolean => forgottenIfKnown(env)?.has(id) === false;
