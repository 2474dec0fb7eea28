import type { Digest } from "../compaction/digest/digest.ts";
import type { Meter } from "../history/tokens.ts";
import type { Store } from "../state/store.ts";
import { endOf } from "../system/bytes.ts";
import type { Position } from "../system/lines.ts";
import { BUILD } from "../system/version.ts";
import { isCompressed } from "../system/zstd.ts";
import type { Abandoned } from "./abandoned.ts";

export const CHECKPOINT_FILE = "checkpoint.json";
const PROOF_BYTES = 1024;

/** What has been learnt from a transcript up to a point. */
export interface Folded {
  digest: Digest;
  meter: Meter;
  /** The lines of the compactions that have not been undone. */
  compactions: number[];
  /** The lines that are not records. */
  unreadable: number[];
  /** Every rewind past a boundary so far. */
  abandoned: Abandoned[];
  /** The digest began with the originals of another session. */
  hasOrigin: boolean;
}

/** The state just after a boundary. It is only a cache: deleting it changes nothing but the time taken. */
export interface Checkpoint extends Folded {
  next: Position;
  carry: unknown;
}

interface Saved extends Checkpoint {
  proof: string;
}

/** Ties a checkpoint to this build, this path and the bytes before it, which move if any earlier line is edited. */
export function proofOf(path: string, { offset }: Position): string {
  return `${BUILD} ${path} ${endOf(path, PROOF_BYTES, offset).toString("base64")}`;
}

/** `removed` lists what the digest leaves out. */
export function loadCheckpoint(store: Store, path: string, removed: string): Checkpoint | undefined {
  const saved = store.readCache<Saved>(CHECKPOINT_FILE);
  return saved && saved.proof === proofOf(path, saved.next) + removed ? saved : undefined;
}

export function saveCheckpoint(store: Store, path: string, removed: string, checkpoint: Checkpoint): void {
  if (!isCompressed(path))
    store.writeCache<Saved>(CHECKPOINT_FILE, { ...checkpoint, proof: proofOf(path, checkpoint.next) + removed });
}
