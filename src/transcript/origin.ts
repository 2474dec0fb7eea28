import { type Address, partsOf } from "../history/address.ts";
import type { Entry } from "../history/entry.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { isCount, isText, shaped } from "../system/shape.ts";

export const ORIGIN_FILE = "origin.json";
export const COPY_FILE = "copy.json";

/** The session that another was handed off from, and how far that one had got. */
export interface Origin {
  id: string;
  path: string;
  lines: number;
}

const isOrigin = shaped({ id: isText, path: isText, lines: isCount });

export const originOf = (sessionId: string, env: Environment): Origin | undefined =>
  new Store(env, sessionId).load<Origin>(
    ORIGIN_FILE,
    isOrigin,
    "briefs then quote the handoff's brief, not the session behind it",
  );

export const setOrigin = (store: Store, origin: Origin): void => store.save(ORIGIN_FILE, origin);

/** The session that `evs fork` copied this one from, which its transcript does not say. */
export const copiedFrom = (store: Store): string | undefined =>
  store.read<{ id: string }>(COPY_FILE, shaped({ id: isText }))?.id;

export const setCopiedFrom = (store: Store, id: string): void => store.write(COPY_FILE, { id });

/** An address as another session must write it. */
export const labelled = (at: Address, label: string): Address =>
  partsOf(at).session ? at : `${label}#${partsOf(at).line}`;

export function labelledEntry(entry: Entry, label: string): Entry {
  const at = labelled(entry.at, label);
  return entry.kind === "retraction"
    ? { ...entry, at, of: entry.of.map((one) => labelled(one, label)) }
    : { ...entry, at };
}
