import { type Address, partsOf } from "../history/address.ts";
import type { Digest } from "./digest/digest.ts";

/** An account of one span of a session, written once. */
export interface Note {
  /** The transcript that its addresses are of, where that is not the session's first: a revert starts another. */
  file?: string;
  from?: Address;
  to: Address;
  /** The model that wrote it. Without one, it is a summary that the user gave. */
  model?: string;
  text: string;
}

export const noteUpToNow = (digest: Digest, text: string): Note => ({
  to: digest.evidence.sources.at(-1)?.at ?? "#0",
  text,
});

/** Where a note's span ends among the entries. Nothing, if the user has rewound past it. */
export function seqOf({ to }: Note, { evidence, dialogue }: Digest): number | undefined {
  const source = evidence.sources.findLast(({ at }) => at === to);
  if (source) return source.seq;
  const { session, line } = partsOf(to);
  const isUpTo = (at: Address): boolean => partsOf(at).session !== session || partsOf(at).line <= line;
  const [oldest] = evidence.sources;
  return oldest && isUpTo(oldest.at) ? undefined : (dialogue.words.findLast(({ at }) => isUpTo(at))?.seq ?? 0);
}
