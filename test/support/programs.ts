// What tests need beyond Node, npm, git and a POSIX shell. Benchmarks load this too, so it does not import vitest.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Besides Node and the pinned agents, a scratch has only these on its PATH. */
export const SYSTEM_FOLDERS = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"];
/** Begins the note of a test that was skipped for want of something. */
export const NEEDS = "needs ";

let skip: ((note: string) => void) | undefined;

/** Says how the running test is skipped. Until then, what is missing is an error. */
export function skipWith(how: (note: string) => void): void {
  skip = how;
}

/** Ends the running test for want of something: as skipped, or under `EVS_NO_SKIPS` as failed. */
export function lacks(what: string): never {
  if (!process.env.EVS_NO_SKIPS) skip?.(NEEDS + what);
  throw new Error(`This ${NEEDS}${what}, which this machine lacks.`);
}

const findIn = (folders: readonly string[], name: string) =>
  folders.map((folder) => join(folder, name)).find(existsSync);

/** For a program that is started by its path, and so may be in a package manager's folder. */
export const onPath = (name: string): string | undefined => findIn(process.env.PATH?.split(delimiter) ?? [], name);

/** Declares a program that the test, or evs, starts by name in a scratch. Gives its path. */
export function needs(name: string): string {
  return (onPath(name) && findIn(SYSTEM_FOLDERS, name)) || lacks(name);
}
