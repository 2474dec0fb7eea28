import { writeSync } from "node:fs";
import { hasCode } from "./errors.ts";

/** Writes straight to the descriptor, since setting up `process.stdout` takes longer than most reports. */
export function writeAll(descriptor: number, content: string | Buffer): void {
  const bytes = typeof content === "string" ? Buffer.from(content) : content;
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      if (!hasCode(error, "EAGAIN")) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}
