import { statSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import type { File } from "../archive/archive.ts";
import { take } from "../archive/take.ts";
import { UserError } from "../system/errors.ts";
import { accountOf } from "../transcript/account.ts";
import { type Library, withLibrary } from "../transcript/archived/library.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { openingRecords, openSession } from "../transcript/open.ts";
import { originOf } from "../transcript/origin.ts";
import { isRepositoryId } from "../transcript/project.ts";
import type { Transcript } from "../transcript/read.ts";
import { unlessUnreadable } from "./unreadable.ts";

const FILES_TOGETHER = 40;

export const outputName = (session: string, name: string): string => `${session}/${name}`;

/** A session stays with the repository that it was first archived in, whatever becomes of its directory. */
function projectFor({ archive, projects }: Library, name: string, directory: string, path: string): string {
  projects.record(directory);
  const known = archive.named(name).find((file) => file.directory === directory && isRepositoryId(file.project));
  return known?.project ?? projects.ofTranscript(directory, path);
}

/** Stores what is new of a session, with its subagents, its long outputs and the sessions that it carries on. */
export function feed(
  library: Library,
  session: Session,
  onBytes?: (count: number) => void,
  warn?: (text: string) => void,
  chain: readonly string[] = [],
): File | undefined {
  const { archive, env } = library;
  const { agent, path } = session;
  // The transcript goes in last and no further than it reaches now, so that all it refers to is there before it.
  const stats = statSync(path);
  const records = openingRecords(session);
  const { name, companions, session: owner, ...kin } = agent.kinOf(records, session, env);
  const handedOff = originOf(session.id, env);
  const copied = agent.forkOf?.(session, () => false);
  const base =
    kin.base ??
    (copied && { name: copied.id, path: copied.path }) ??
    (handedOff && { name: handedOff.id, path: undefined });
  if (archive.isForgotten(owner) || archive.isForgotten(name)) return undefined;
  library.upgrade();
  const directory = agent.directoryOf(records) ?? "";
  const project = projectFor(library, name, directory, path);
  const common = { session: owner, agent: agent.name, directory, project, account: accountOf(session, env), base: "" };
  if (base?.path && !chain.includes(base.path))
    feed(library, openSession(base.path), undefined, warn, [...chain, path]);
  for (let at = 0; at < companions.length; at += FILES_TOGETHER) {
    archive.together(() => {
      for (const one of companions.slice(at, at + FILES_TOGETHER)) {
        const origin = { ...common, ...one, name: one.kind === "output" ? outputName(owner, one.name) : one.name };
        unlessUnreadable(() => take(archive, origin), warn);
      }
    });
  }
  return take(archive, { ...common, kind: "transcript", name, base: base?.name ?? "", path }, stats, onBytes);
}

/** Comes before any compaction: throws unless what is about to leave the context reads back from the archive. */
export function archiveFirst({ session, settings, env }: SessionHandle, { context }: Transcript): string[] {
  const own = context.filter(({ span }) => span.path === session.path);
  // Subagents' files and long outputs are not in the context, so one that cannot be read is no reason to stop.
  const warnings: string[] = [];
  const store = (library: Library): boolean => {
    const file = feed(library, session, undefined, (text) => warnings.push(text));
    if (file)
      library.archive.verify(
        file,
        own.reduce((least, { span }) => Math.min(least, span.offset), file.size),
      );
    return file !== undefined;
  };
  try {
    if (withLibrary(env, store, settings.busyTimeoutMs)) return warnings;
    return [
      "You had evs forget this session, so only its transcript holds what leaves the context. " +
        `\`evs forget --undo ${session.id}\` lets it in again.`,
    ];
  } catch (cause) {
    if (!(cause instanceof UserError)) throw cause;
    throw new UserError(`${cause.message} evs drops nothing that it has not stored, so it did not compact.`, {
      hint: cause.hint,
      cause,
    });
  }
}
