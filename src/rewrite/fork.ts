import { chmodSync, copyFileSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Session } from "../agents/agent.ts";
import type { Copy } from "../agents/copier.ts";
import { partsOf } from "../history/address.ts";
import { addKeep, keepsOf } from "../recall/keeps.ts";
import { notesOf, saveNote } from "../recall/notes.ts";
import { isCompacted, markCompacted } from "../state/signs.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { unlessMissing, usageError } from "../system/errors.ts";
import { makeFolder } from "../system/folder.ts";
import { writeLines } from "../system/write-lines.ts";
import { openingRecords } from "../transcript/open.ts";
import { originOf, setCopiedFrom, setOrigin } from "../transcript/origin.ts";
import { removedAlong } from "../transcript/parent.ts";
import { readTranscript } from "../transcript/read.ts";
import { addRemoval, removalsOf } from "../transcript/removed.ts";

export interface Forked {
  session: Session;
  /** Subagents' transcripts, long outputs and the like. */
  companions: number;
  /** Lines of the source that are no records. They were copied as they are. */
  unreadable: number[];
}

function writeCompanions({ companions }: Copy): void {
  for (const file of companions) {
    if ("lines" in file) {
      const lines = file.lines(() => {});
      writeLines(file.path, lines);
      continue;
    }
    makeFolder(dirname(file.path));
    copyFileSync(file.from, file.path);
    chmodSync(file.path, 0o600);
  }
}

/** What was removed from the source stays out of the copy's briefs and recall. */
function inheritRemovals(source: Session, session: Session, { moved }: Copy, env: Environment): void {
  const removals = removalsOf(source, env);
  const inherited = removedAlong(source, env).filter((at) => partsOf(at).session !== "");
  if (removals.length + inherited.length === 0) return;
  const depthOf = (one: Session): number => readTranscript(one, env, { skipsDigest: true }).compactions.length;
  // The compactions of a history that the source only continued are the copy's own.
  const gained = depthOf(session) - depthOf(source);
  // A removal holds once the file has grown past this size.
  const size = statSync(session.path).size - 1;
  const store = new Store(env, session.id);
  if (inherited.length > 0) addRemoval(store, session.path, { addresses: inherited.map(moved), depth: 0, size });
  for (const { addresses, depth } of removals)
    addRemoval(store, session.path, { addresses: addresses.map(moved), depth: depth + gained, size });
}

/** What evs itself knows of the source, and the copy's briefs need. */
function inherit(source: Session, session: Session, { moved }: Copy, env: Environment): void {
  const [old, store] = [new Store(env, source.id), new Store(env, session.id)];
  setCopiedFrom(store, source.id);
  for (const note of notesOf({ session: source, env }))
    saveNote(store, { ...note, from: note.from && moved(note.from), to: moved(note.to) });
  for (const { scope, text } of keepsOf({ env, session: source }))
    if (scope === "session") addKeep({ env, session }, text, scope);
  const origin = originOf(source.id, env);
  if (origin) setOrigin(store, origin);
  if (isCompacted(old)) markCompacted(store);
}

/** Copies a session under a new id. The source is only read, and may be open. A failure leaves nothing behind. */
export function fork(source: Session, env: Environment, options: { folder?: string; isDryRun?: boolean }): Forked {
  const { agent } = source;
  const parent = agent.kinOf(openingRecords(source), source, env).session;
  if (parent !== source.id)
    throw usageError("This is a subagent's transcript, which cannot be resumed alone.", `Fork its session, ${parent}.`);
  const id = crypto.randomUUID();
  const copy = agent.copy(source, id, env, options.folder);
  const session = { agent, id, path: copy.transcript.path };
  const unreadable: number[] = [];
  const forked = { session, companions: copy.companions.length, unreadable };
  if (options.isDryRun) return forked;
  try {
    // First, so that the agent never sees a session that lacks them.
    writeCompanions(copy);
    const lines = copy.transcript.lines((line) => unreadable.push(line));
    writeLines(session.path, lines, (draft) => {
      inherit(source, session, copy, env);
      inheritRemovals(source, { ...session, path: draft }, copy, env);
    });
  } catch (error) {
    for (const path of [session.path, ...copy.folders, new Store(env, id).folder])
      unlessMissing(() => rmSync(path, { recursive: true }));
    throw error;
  }
  return forked;
}
