import { Decompress } from "fzstd";
import { messageOf, UserError } from "./errors.ts";

/** Fed in small pieces, since one piece can grow a thousandfold. */
const PIECE_BYTES = 4096;

export const isCompressed = (path: string): boolean => path.endsWith(".zst");

/** Node's own zstd has no way to decompress piece by piece without waiting. */
export function* decompressed(path: string, chunks: Iterable<Buffer>): Generator<Buffer> {
  const ready: Buffer[] = [];
  const stream = new Decompress((data) => ready.push(Buffer.from(data)));
  const push = (piece: Uint8Array, isLast: boolean): void => {
    try {
      stream.push(piece, isLast);
    } catch (cause) {
      throw new UserError(`${path} is not a whole zstd file (${messageOf(cause)}).`, { cause });
    }
  };
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      push(Uint8Array.from(chunk.subarray(at, at + PIECE_BYTES)), false);
      yield* ready.splice(0);
    }
  }
  push(new Uint8Array(), true);
  yield* ready;
}

/** A file of several frames reads as their contents joined, so this lets us append to a compressed transcript. */
export const frameOf = (content: Buffer): Buffer => process.getBuiltinModule("node:zlib").zstdCompressSync(content);
