import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { Listed } from "../agents/agent.ts";
import type { Address } from "../history/address.ts";
import { Store } from "../state/store.ts";
import type { Landing } from "../system/append.ts";
import { endOf } from "../system/bytes.ts";
import type { Environment } from "../system/environment.ts";
import { unlessMissing } from "../system/errors.ts";
import { isAddress, isCount, isText, listOf, optional, shaped } from "../system/shape.ts";

export const REMOVED_FILE = "removed.json";
const PROOF_BYTES = 256;

interface Removal {
  addresses: Address[];
  /** How many compactions stood before it. It is the next, and an undo of that one takes it back. */
  depth: number;
  /** The size of the file at the time and a checksum of its end. That tells this file from another copy of the session. */
  size: number;
  proof: string;
}

/** `next` takes the place of the list as soon as the transcript has its proof. */
interface Saved {
  removals: Removal[];
  next?: { removals: Removal[]; size: number; proof: string };
}

const PROVEN = { size: isCount, proof: isText };
const areRemovals = listOf(shaped({ addresses: listOf(isAddress), depth: isCount, ...PROVEN }));
const isSaved = shaped({ removals: areRemovals, next: optional(shaped({ removals: areRemovals, ...PROVEN })) });

const SUM = "crc:";
const sumOf = (bytes: Buffer): string => SUM + crc32(bytes).toString(16);
const proofOf = (path: string, size: number): string => sumOf(endOf(path, PROOF_BYTES, size));

/** evs 0.1.0 saved the bytes themselves, in base64. */
const summed = <T extends { proof: string }>(one: T): T =>
  !one.proof || one.proof.startsWith(SUM) ? one : { ...one, proof: sumOf(Buffer.from(one.proof, "base64")) };

function withSums({ removals, next }: Saved): Saved {
  return { removals: removals.map(summed), next: next && summed({ ...next, removals: next.removals.map(summed) }) };
}

/** Leaves no bytes of the transcript in the file. */
export function rewriteRemovals(store: Store): void {
  const saved = store.read<Saved>(REMOVED_FILE, isSaved);
  if (saved) store.save(REMOVED_FILE, withSums(saved));
}

function removalsIn(store: Store, path: string): Removal[] {
  const ifDeleted = "what `evs remove` took out can then come back in briefs and recall";
  const { removals, next } = withSums(store.load<Saved>(REMOVED_FILE, isSaved, ifDeleted) ?? { removals: [] });
  return next && unlessMissing(() => proofOf(path, next.size)) === next.proof ? next.removals : removals;
}

/** With a `landing`, the change comes about with that append, so that no crash can part the two. */
function change(store: Store, old: Removal[], removals: Removal[], landing?: Landing): void {
  const next = landing && {
    removals,
    size: landing.offset + landing.bytes.length,
    proof: sumOf(landing.bytes.subarray(-PROOF_BYTES)),
  };
  store.save<Saved>(REMOVED_FILE, next ? { removals: old, next } : { removals });
}

function isMadeIn(path: string, { size, proof }: Removal): boolean {
  const now = statSync(path, { throwIfNoEntry: false })?.size;
  return now === undefined || !proof || (now > size && proof === proofOf(path, size));
}

/** The removals that were made in this very file. */
export function removalsOf({ id, path }: Listed, env: Environment): Removal[] {
  return removalsIn(new Store(env, id), path).filter((removal) => isMadeIn(path, removal));
}

/** What `evs remove` has taken out of a session, and so out of its briefs and recall. */
export const removedFrom = (session: Listed, env: Environment): Set<Address> =>
  new Set(removalsOf(session, env).flatMap(({ addresses }) => addresses));

export function addRemoval(store: Store, path: string, removal: Omit<Removal, "proof">, landing?: Landing): void {
  // Codex unpacks a compressed rollout on resuming it, which changes all its bytes.
  const proof = path.endsWith(".zst") ? "" : proofOf(path, removal.size);
  const old = removalsIn(store, path);
  const others = old.filter((one) => one.proof !== proof || one.size !== removal.size || one.depth !== removal.depth);
  change(store, old, [...others, { ...removal, proof }], landing);
}

/** For an undo that leaves this many compactions standing. */
export function undoRemovals(store: Store, path: string, depth: number, landing?: Landing): void {
  if (!existsSync(join(store.folder, REMOVED_FILE))) return;
  const old = removalsIn(store, path);
  change(
    store,
    old,
    // A thread that was reverted has removals in its earlier files too.
    old.filter((removal) => removal.depth < depth || !isMadeIn(path, removal)),
    landing,
  );
}
