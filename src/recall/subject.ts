import { existsSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import type { File } from "../archive/archive.ts";
import { labelOf } from "../history/address.ts";
import { didYouMean } from "../history/nearest.ts";
import type { Environment } from "../system/environment.ts";
import { UserError, usageError } from "../system/errors.ts";
import { withLibrary } from "../transcript/archived/library.ts";
import { pinsOf } from "../transcript/pins.ts";
import { Projects } from "../transcript/project.ts";
import { readTranscript } from "../transcript/read.ts";
import { allSessions, isPath, pathOf, pinned, resolveSession, SHORTEST_PREFIX } from "../transcript/resolve.ts";

/** A session that may be on disk, in the archive, or both. `name` is what the archive calls its transcript. */
export interface Subject {
  name: string;
  onDisk?: Session;
  /** The name is an address's label, and so means that very file even if its session went on in another. */
  isLabel?: boolean;
}

export const subjectOf = (session: Session): Subject => ({ name: session.id, onDisk: session });

const lastSeen = (files: readonly File[]): File | undefined => files.toSorted((a, b) => b.turn - a.turn)[0];

/** What an address calls a file: a start of its name that no other has, and a number if that is not enough. */
export function labelIn(files: readonly File[], file: File): string {
  const isOwn = (label: string): boolean => files.every(({ name }) => name === file.name || !name.startsWith(label));
  const label = [labelOf(file.name), file.name.slice(0, 18)].find(isOwn) ?? file.name;
  const namesakes = files.filter(({ name, id }) => name === file.name && id !== file.id);
  const isOldSelf = ({ session, directory, account, turn }: File): boolean =>
    session === file.session && directory === file.directory && account === file.account && turn < file.turn;
  return namesakes.every(isOldSelf) ? label : `${label}~${file.id}`;
}

/** The file that a name stands for. A thread that was reverted goes on in a file of another name. */
export function fileOf(files: readonly File[], { name, onDisk, isLabel }: Subject): File | undefined {
  const [bare, id] = name.split("~");
  if (id) return files.find((file) => file.id === Number(id) && file.name === bare);
  const named = files.filter((file) => file.name === name);
  const revised = files.filter((file) => !isLabel && file.base !== "" && file.path.includes(`${name}_${file.name}`));
  return (
    lastSeen([...named, ...revised].filter(({ path }) => path === onDisk?.path)) ??
    revised.sort((a, b) => b.modified - a.modified)[0] ??
    lastSeen(named)
  );
}

/** A session's own transcript, and those that it carries on. */
export function lineage(files: readonly File[], subject: Subject): File[] {
  const chain: File[] = [];
  for (let file = fileOf(files, subject); file && !chain.includes(file);) {
    chain.push(file);
    const { base } = file;
    file = lastSeen(files.filter(({ name }) => name === base));
  }
  return chain;
}

/** The session that a label or the start of an id names, among those on disk and in the archive. */
export function subjectNamed(
  ref: string,
  files: readonly File[],
  sessions: readonly Session[],
  pins: readonly string[] = [],
): Subject {
  const [prefix = "", id] = ref.split("~");
  const known = [...files.map(({ name }) => name), ...sessions.map((session) => session.id)];
  const starting =
    prefix.length < SHORTEST_PREFIX ? [] : known.filter((name) => name.toLowerCase().startsWith(prefix.toLowerCase()));
  const names = known.includes(prefix) ? [prefix] : [...new Set(starting)];
  const [name] = names;
  if (!name)
    throw usageError(
      `No session matches "${ref}".`,
      didYouMean(ref, pins) ?? "Pass a session id or its first few characters, or an address from a search.",
    );
  if (names.length > 1)
    throw usageError(`Several sessions match "${ref}":\n  ${names.slice(0, 8).join("\n  ")}`, "Pass more of the id.");
  return id ? { name: `${name}~${id}` } : { name, onDisk: sessions.find((session) => session.id === name) };
}

/** Like `resolveSession`, and it also finds a session whose transcript is gone. */
export async function resolveSubject(
  given: string | undefined,
  env: Environment,
  agentName?: string,
): Promise<Subject> {
  const ref = given && pinned(given, env);
  const isOfAgent = (name: string): boolean => name === (agentName ?? name);
  const archived = (): File[] =>
    withLibrary(env, ({ archive }) => archive.transcripts()).filter(({ agent }) => isOfAgent(agent));
  if (ref !== undefined && ref !== "last" && !isPath(ref, env))
    return subjectNamed(
      ref,
      archived(),
      allSessions(env).filter(({ agent }) => isOfAgent(agent.name)),
      [...pinsOf(env).map(({ name }) => name), "last"],
    );
  try {
    return subjectOf(await resolveSession(ref, env, agentName));
  } catch (error) {
    if (!(error instanceof UserError) || ref === undefined || (ref !== "last" && existsSync(pathOf(ref, env))))
      throw error;
    const projects = new Projects(env);
    const isHere = (file: File): boolean => projects.ofArchived(file) === projects.at(env.cwd);
    const [newest] = archived()
      .filter((file) => (ref === "last" ? file.name === file.session && isHere(file) : file.path === pathOf(ref, env)))
      .sort((a, b) => b.modified - a.modified);
    if (!newest) throw error;
    return { name: newest.name };
  }
}

/** Whose line a bare address means. A fork's brief is its parent's, addresses and all, until it compacts for itself. */
export function addressee(subject: Subject, line: number, env: Environment): Subject {
  const session = subject.onDisk;
  const parent = session?.agent.forkOf?.(session, () => false);
  if (!session || !parent?.startIn || (parent.path && line > (parent.startIn(parent.path) ?? 0))) return subject;
  const { compactions } = readTranscript(session, env, { skipsDigest: true });
  if (compactions.length > 1) return subject;
  return { name: parent.id, onDisk: parent.path ? { ...session, id: parent.id, path: parent.path } : undefined };
}
