import { type Stats, statSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import { recordOf } from "../agents/records.ts";
import type { File } from "../archive/archive.ts";
import { ArchiveError, guarded } from "../archive/faults.ts";
import { stampOf } from "../archive/take.ts";
import type { Batch } from "../archive/word-index.ts";
import { archivePath, type Library } from "../transcript/archived/library.ts";
import { directoryOf } from "../transcript/open.ts";
import { feed } from "./feed.ts";
import { agentOf, isWorthFinding, viewOf } from "./item.ts";
import { unlessUnreadable } from "./unreadable.ts";

const BATCH_CHARS = 4 << 20;
/** Of a very long entry, this much of each end is searched. */
const END_CHARS = 8 << 20;
/** A subagent can work on while its parent's transcript stands still, but not for longer than this. */
const LONGEST_LULL_MS = 86_400_000;

export interface Watcher {
  /** Told how much of a long job is done. */
  progress?(what: "Archiving" | "Indexing", bytes: number, of: number): void;
  warn(text: string): void;
}

/** What is stored can be searched even where nothing can be added, as in an agent's sandbox. */
export function unlessUnwritable(write: () => void, warn?: Watcher["warn"]): void {
  try {
    write();
  } catch (error) {
    if (!(error instanceof ArchiveError) || error.fault === "damaged") throw error;
    warn?.(`${error.message} The newest entries may be missing.`);
  }
}

/** Those of these sessions that were started in a project. */
export function startedIn(
  library: Library,
  sessions: readonly Session[],
  files: readonly File[],
  project: string,
): Session[] {
  const { projects } = library;
  const known = library.withIndex((index) => index.places());
  // A transcript that was stored before its first message does not say yet.
  const archived = new Map(files.filter(({ directory }) => directory).map((file) => [file.path, file]));
  const learnt: [string, string][] = [];
  const wanted = sessions.filter((session) => {
    const file = archived.get(session.path);
    if (file) return projects.ofArchived(file) === project;
    const directory = known.get(session.path) ?? unlessUnreadable(() => directoryOf(session));
    if (directory === undefined) return false;
    const isWanted = projects.ofTranscript(directory, session.path) === project;
    if (!known.has(session.path) && !isWanted) learnt.push([session.path, directory]);
    return isWanted;
  });
  unlessUnwritable(() => library.withIndex((index) => index.addPlaces(learnt)));
  return wanted;
}

/** Stores what is new in these sessions. Says whether there may have been anything. */
export function storeNew(
  library: Library,
  sessions: readonly Session[],
  files: readonly File[],
  { progress, warn }: Watcher,
): boolean {
  const byPath = new Map(files.toSorted((a, b) => a.turn - b.turn).map((file) => [file.path, file]));
  const parents = new Set(files.filter(({ name, session }) => name !== session).map(({ session }) => session));
  const forgotten = library.archive.forgotten();
  const now = library.env.now().getTime();
  const due: { session: Session; stats: Stats; bytes: number }[] = [];
  for (const session of sessions) {
    const stats = forgotten.has(session.id) ? undefined : unlessUnreadable(() => statSync(session.path), warn);
    const file = byPath.get(session.path);
    if (!stats?.isFile() || stats.size === 0) continue;
    if (file?.stamp !== stampOf(stats) || (parents.has(session.id) && now - stats.mtimeMs < LONGEST_LULL_MS))
      due.push({ session, stats, bytes: Math.max(0, stats.size - (file?.size ?? 0)) });
  }
  // The oldest first, so that ids tell age.
  due.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs);
  const total = due.reduce((sum, { bytes }) => sum + bytes, 0);
  let done = 0;
  const onBytes = (count: number): void => {
    done += count;
    progress?.("Archiving", done, total);
  };
  const store = (session: Session): unknown =>
    guarded(archivePath(library.env), () => feed(library, session, onBytes, warn));
  unlessUnwritable(() => {
    for (const { session } of due) unlessUnreadable(() => store(session), warn);
  }, warn);
  return due.length > 0;
}

/** Takes out of the index what the archive no longer holds, and gives how far each other file is indexed. */
export function prune(library: Library, files: readonly File[]): Map<number, { lines: number }> {
  const progress = library.withIndex((index) => index.progress());
  const strays = (known: readonly File[]): number[] => {
    const byId = new Map(known.map((file) => [file.id, file]));
    return [...progress].flatMap(([id, { born, lines }]) =>
      byId.get(id)?.born === born && lines <= (byId.get(id)?.lines ?? 0) ? [] : id,
    );
  };
  // Another process may have added to both since `files` was read.
  const gone = strays(files).length > 0 ? strays(library.archive.transcripts()) : [];
  if (gone.length > 0) library.withIndex((index) => index.remove(gone));
  for (const id of gone) progress.delete(id);
  return progress;
}

const endsOf = (text: string): string =>
  text.length > 2 * END_CHARS ? `${text.slice(0, END_CHARS)}\n${text.slice(-END_CHARS)}` : text;

/** Indexes what is new in the `wanted` of all the archive's files. */
export function indexNew(
  library: Library,
  files: readonly File[],
  wanted: readonly File[],
  { progress, warn }: Watcher,
): void {
  const { archive } = library;
  unlessUnwritable(() => {
    const indexed = prune(library, files);
    const doneOf = (file: File): number => indexed.get(file.id)?.lines ?? 0;
    const due = wanted.filter((file) => doneOf(file) < file.lines).sort((a, b) => a.id - b.id);
    const total = due.reduce((sum, file) => sum + file.size * (1 - doneOf(file) / file.lines), 0);
    let [batches, chars, bytes] = [new Map<File, Batch>(), 0, 0];
    const commit = (): void => {
      if (batches.size > 0) library.withIndex((index) => index.add([...batches.values()]));
      [batches, chars] = [new Map(), 0];
      progress?.("Indexing", bytes, total);
    };
    for (const file of due) {
      const { isBookkeeping } = agentOf(file);
      for (const line of archive.linesOf(file, doneOf(file) + 1)) {
        // Its writer may be in the middle of it.
        if (!line.isEnded && !recordOf(line)) break;
        const batch = batches.get(file) ?? { file, lines: 0, texts: [] };
        batches.set(file, batch);
        batch.lines = line.line;
        bytes += line.bytes.length + 1;
        const view = isBookkeeping(line.bytes) ? undefined : viewOf(archive, file, line);
        if (!view || !isWorthFinding(view)) continue;
        batch.texts.push([line.line, endsOf(view.text)]);
        chars += view.text.length;
        if (chars >= BATCH_CHARS) commit();
      }
    }
    commit();
  }, warn);
}
