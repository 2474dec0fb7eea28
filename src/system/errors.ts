class Failure extends Error {
  readonly hint: string | undefined;
  readonly exitCode: number;

  constructor(message: string, options: { hint?: string; exitCode?: number; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.hint = options.hint;
    this.exitCode = options.exitCode ?? 1;
  }
}

// Each bundle has its own copy of this module, and must know the errors of the others.
const bundles: typeof globalThis & { evsUserError?: typeof Failure } = globalThis;
bundles.evsUserError ??= Failure;

/** A failure that the user can do something about. It is printed without a stack. */
export const UserError = bundles.evsUserError;
export type UserError = Failure;

export function usageError(message: string, hint?: string): UserError {
  return new UserError(message, { hint, exitCode: 2 });
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The result of reading a file or folder, or nothing if there is none. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}

export const isForbidden = (error: unknown): boolean => hasCode(error, "EACCES", "EPERM", "EROFS");
export const isOutOfRoom = (error: unknown): boolean => hasCode(error, "ENOSPC", "EDQUOT", "EFBIG");

/** For a write that only saves time or tells of progress. A full or read-only disk is no reason to stop for it. */
export function unlessUnwritable(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!isForbidden(error) && !isOutOfRoom(error)) throw error;
  }
}

/** A full disk or a closed door, in words that say what to do. Any other error comes back as it is. */
export function explained(cause: unknown): unknown {
  if (!(cause instanceof Error) || !("syscall" in cause) || /^(spawn|kill|listen|connect)/.test(String(cause.syscall)))
    return cause;
  const { path, dest = path, code } = cause as NodeJS.ErrnoException & { dest?: string };
  const where = dest?.replace(/\.evs-\d+\.partial$/, "") ?? "one of its files";
  const error = (message: string, hint: string): UserError => new UserError(message, { hint, cause });
  if (isOutOfRoom(cause))
    return error(`There is no room for evs to write ${where} (${code}).`, "Free some disk space and try again.");
  if (code === "EROFS")
    return error(
      `Cannot write ${where}: its disk is read-only.`,
      "Mount it writable, or run this outside the sandbox.",
    );
  if (!isForbidden(cause)) return cause;
  return error(
    `Cannot use ${where}: this user has no permission.`,
    "Check the owner and mode of it and of its folder, or run this outside the sandbox. Running evs with sudo leaves files that are root's.",
  );
}

/** For a hook, which has one line in which to say it all. */
export function reasonOf(cause: unknown): string {
  const error = explained(cause);
  return error instanceof UserError && error.hint ? `${error.message} ${error.hint}` : messageOf(error);
}
