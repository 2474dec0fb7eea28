import { ArchiveError } from "../archive/faults.ts";
import { hasCode, messageOf, UserError } from "../system/errors.ts";

/** One file that cannot be read must not stand in the way of the others. */
export function unlessUnreadable<T>(read: () => T, warn?: (text: string) => void): T | undefined {
  try {
    return read();
  } catch (error) {
    const isOfFile = error instanceof UserError || (error instanceof Error && "syscall" in error);
    if (!isOfFile || error instanceof ArchiveError) throw error;
    if (!hasCode(error, "ENOENT")) warn?.(`Left out of the archive: ${messageOf(error)}`);
    return undefined;
  }
}
