import {
  appendFileSync,
  closeSync,
  constants,
  copyFileSync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  realpathSync,
  statSync,
  writeSync,
} from "node:fs";
import type { Addition } from "../history/context.ts";
import { bytesAt } from "./bytes.ts";
import { syncFile, throughDraft } from "./draft.ts";
import { hasCode, isForbidden, isOutOfRoom, UserError } from "./errors.ts";
import { frameOf, isCompressed } from "./zstd.ts";

/** How a file ended when it was read. */
export interface FileEnd {
  size: number;
  hasNewline: boolean;
}

/** Bytes that the file has at this offset if an append took effect, and not otherwise. */
export interface Landing {
  offset: number;
  bytes: Buffer;
}

const changed = (path: string): UserError =>
  new UserError(`${path} changed while evs was reading it, so its context was left as it was.`, {
    hint: "If an agent is using the session, let it finish. Then try again.",
  });

function opened(path: string, flags: number): { descriptor: number } & Disposable {
  const descriptor = openSync(path, flags);
  return { descriptor, [Symbol.dispose]: () => closeSync(descriptor) };
}

/**
 * A kill can cut a write short at any page, and an agent that found the pivot without the lines after it would resume
 * without its brief or its settings. So the pivot goes in without its last two bytes, which makes it and the next line
 * one that is no record. Those two bytes are written once all the rest is there.
 */
function appendPlain(path: string, size: number, bytes: Buffer, seam: { at: number; text: string }): void {
  const unsealed = Buffer.from(bytes).fill(" ", seam.at, seam.at + seam.text.length);
  using end = opened(path, constants.O_WRONLY | constants.O_APPEND);
  // A descriptor that appends cannot write in place, and on Windows cannot truncate.
  using file = opened(path, constants.O_WRONLY);
  const sizeNow = (): number => fstatSync(file.descriptor).size;
  if (sizeNow() !== size) throw changed(path);
  let written = 0;
  try {
    // A full disk takes what fits, and fails only when that is nothing.
    written = writeSync(end.descriptor, unsealed);
    if (written < bytes.length) throw Object.assign(new Error("A write was cut short."), { code: "ENOSPC" });
    if (sizeNow() !== size + written) throw changed(path);
    writeSync(file.descriptor, seam.text, size + seam.at);
    fdatasyncSync(file.descriptor);
  } catch (error) {
    // Those bytes are ours, so we take them back.
    if (written > 0 && sizeNow() === size + written) ftruncateSync(file.descriptor, size);
    throw error;
  }
}

/** Half of a frame would make the whole file unreadable, so the frame is added to a copy, which takes the file's place. */
function appendPacked(path: string, size: number, frame: Buffer): void {
  opened(path, constants.O_WRONLY)[Symbol.dispose]();
  throughDraft(realpathSync(path), (draft) => {
    copyFileSync(path, draft, constants.COPYFILE_FICLONE);
    appendFileSync(draft, frame);
    syncFile(draft);
    if (statSync(path).size !== size) throw changed(path);
  });
}

/** Adds lines to a file that is still as it was read, and reads them back. However it ends, all count or none. */
export function appendLines(path: string, end: FileEnd, addition: Addition, before?: (landing: Landing) => void): void {
  const { lines, pivot } = addition;
  const start = end.hasNewline ? "" : "\n";
  const text = Buffer.from(`${start}${lines.join("\n")}\n`);
  const at = Buffer.byteLength(start + lines.slice(0, pivot + 1).join("\n")) - 1;
  // The last newline is never held back, or the next record of the agent's would join our line.
  const seam = { at, text: pivot === lines.length - 1 ? "}" : "}\n" };
  const isPacked = isCompressed(path);
  const bytes = isPacked ? frameOf(text) : text;
  before?.({ offset: end.size, bytes: isPacked ? bytes : bytes.subarray(0, at + seam.text.length) });
  try {
    if (isPacked) appendPacked(path, end.size, bytes);
    else appendPlain(path, end.size, bytes, seam);
  } catch (cause) {
    if (hasCode(cause, "ENOENT")) throw changed(path);
    if (isForbidden(cause))
      throw new UserError(`${path} is read-only, so nothing was written.`, {
        hint: "Make it writable, or work on a copy.",
        cause,
      });
    if (!isOutOfRoom(cause)) throw cause;
    throw new UserError(`There is no room to add to ${path}, so it was left as it was.`, {
      hint: "Free some disk space and try again.",
      cause,
    });
  }
  if (!bytesAt({ path, offset: end.size, length: bytes.length }).equals(bytes)) {
    throw new UserError(`Another program wrote to ${path} at the same moment as evs.`, {
      hint: "Nothing was removed. See what the model gets with `evs context`; `evs undo` takes the change back.",
    });
  }
}
