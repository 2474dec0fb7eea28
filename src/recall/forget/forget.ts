import { statSync } from "node:fs";
import type { Session } from "../../agents/agent.ts";
import type { File } from "../../archive/archive.ts";
import { backupsOf } from "../../state/backup.ts";
import type { Environment } from "../../system/environment.ts";
import { usageError } from "../../system/errors.ts";
import { withLibrary } from "../../transcript/archived/library.ts";
import { openingRecords } from "../../transcript/open.ts";
import { allSessions } from "../../transcript/resolve.ts";
import { prune } from "../refresh.ts";
import { fileOf, type Subject } from "../subject.ts";
import { removeCaches, removeDerived } from "./derived.ts";
import { type Family, familyOf } from "./family.ts";

export interface Forgotten {
  session: string;
  /** Of its transcripts, as they were on disk. */
  bytes: number;
  /** Its transcript, if that is still on disk. evs never deletes one. */
  transcript?: string;
}

/** Where text has gone that is not evs's to remove. */
export interface Elsewhere {
  /** Other sessions that began with it: forks, handoffs and later ticks. Each has to be forgotten by name. */
  sessions: string[];
  /** The `state` folders of loops, which are committed. */
  loops: string[];
}

export interface Report {
  sessions: Forgotten[];
  unreached: Elsewhere & {
    /** Those that the user asked for, beside the transcripts. */
    backups: string[];
  };
}

/** Removes a family from the files of loops, which lie in a layer above this one. */
export type ForgetTicks = (family: Family, env: Environment, isDryRun: boolean) => Elsewhere;

export type Choice = { subject: Subject } | { before: Date };

/** One that is only on disk counts too, or the next search would take it in. */
function lastUsedBefore(before: Date, files: readonly File[], onDisk: readonly Session[]): string[] {
  const owners = new Map(files.map(({ name, session }) => [name, session]));
  const latest = new Map<string, number>();
  const note = (session: string, time: number): unknown =>
    latest.set(session, Math.max(time, latest.get(session) ?? 0));
  for (const { session, modified } of files) note(session, modified);
  for (const { id, path } of onDisk)
    note(owners.get(id) ?? id, statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  return [...latest].flatMap(([session, time]) => (time < before.getTime() ? session : []));
}

/** The session that a subject is. Naming a part of one must not remove all the rest. */
function wholeSession(subject: Subject, files: readonly File[], env: Environment): string {
  const { name, onDisk } = subject;
  const session = fileOf(files, subject)?.session ?? onDisk?.agent.kinOf(openingRecords(onDisk), onDisk, env).session;
  if (session === undefined) throw usageError(`No session matches "${name}".`);
  if (session === name) return session;
  throw usageError(`${name} is only a part of session ${session}.`, `\`evs forget ${session}\` removes all of it.`);
}

/** Removes sessions for good, from the archive and from all that evs made of them. */
export function forget(choice: Choice, env: Environment, isDryRun: boolean, forgetTicks: ForgetTicks): Report {
  const report = withLibrary(env, ({ archive }): Report => {
    const files = archive.transcripts();
    const named = "subject" in choice ? [choice.subject.onDisk ?? []].flat() : [];
    const onDisk = [...named, ...allSessions(env)];
    const before = archive.forgotten();
    const chosen =
      "subject" in choice
        ? [wholeSession(choice.subject, files, env)]
        : lastUsedBefore(choice.before, files, onDisk).filter((session) => !before.has(session));
    const family = familyOf(chosen, files, onDisk, env);
    const paths = [
      ...files.filter(({ session }) => chosen.includes(session)),
      ...onDisk.filter(({ id }) => family.names.has(id)),
    ].map(({ path }) => path);
    const ticks = forgetTicks(family, env, isDryRun);
    if (!isDryRun && chosen.length > 0) {
      // The archive goes after the rest: once it says that a session is forgotten, a second run passes that session by.
      removeDerived(family, paths, env);
      archive.forget(chosen);
      // Until it said so, a running agent could make these again.
      removeCaches(family, env);
      forgetTicks(family, env, false);
    }
    const known = new Set([...files.map(({ session }) => session), ...onDisk.map(({ id }) => id)]);
    const others = [...new Set([...family.heirs, ...ticks.sessions])].filter((id) => known.has(id) && !before.has(id));
    return {
      sessions: chosen.map((session) => ({
        session,
        bytes: files.reduce((sum, file) => sum + (file.session === session ? file.size : 0), 0),
        transcript: onDisk.find(({ id }) => id === session)?.path,
      })),
      unreached: { sessions: others, loops: ticks.loops, backups: [...new Set(paths)].flatMap(backupsOf) },
    };
  });
  // Apart, since a damaged index makes its work start again.
  if (!isDryRun) withLibrary(env, (library) => prune(library, library.archive.transcripts()));
  return report;
}

export function admit(session: string, env: Environment): void {
  const files = withLibrary(env, ({ archive }) => {
    archive.admit(session);
    return archive.transcripts();
  });
  // Its title and the checkpoints of its heirs were made without it.
  removeCaches(familyOf([session], files, allSessions(env), env), env);
}
