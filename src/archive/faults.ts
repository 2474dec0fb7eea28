import { isOutOfRoom, messageOf, UserError } from "../system/errors.ts";
import { type Fault, faultOf } from "../system/sqlite.ts";

/** Something stored does not read back as it went in. */
export class Damage extends Error {}

/** The archive cannot do what was asked of it. */
export class ArchiveError extends UserError {
  readonly fault: Fault;
  readonly path: string;

  constructor(fault: Fault, path: string, cause: unknown) {
    const [state, hint] = {
      busy: ["is held by another process", "Try again, or raise autoCompact.busyTimeout."],
      full: [
        "cannot grow: its disk is full or failing",
        "Free some space on it. Even `evs forget` needs some to work.",
      ],
      "read-only": ["cannot be written", "Check the owner and mode of its folder, or run this outside the sandbox."],
      damaged: [
        `is damaged (${messageOf(cause)})`,
        "Move it aside, and keep it. evs then starts a new one from the transcripts that are still on disk.",
      ],
    }[fault];
    super(`The archive ${path} ${state}.`, { hint, cause });
    this.fault = fault;
    this.path = path;
  }
}

function troubleOf(error: unknown): Fault | undefined {
  if (error instanceof Damage) return "damaged";
  if (isOutOfRoom(error)) return "full";
  return faultOf(error);
}

/** Runs work on a database, and words its faults for the user. */
export function guarded<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const fault = troubleOf(cause);
    throw fault ? new ArchiveError(fault, path, cause) : cause;
  }
}
