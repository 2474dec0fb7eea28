import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Session } from "../agents/agent.ts";
import type { Origin } from "../archive/archive.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { hasCode, UserError, unlessMissing, unlessUnwritable } from "../system/errors.ts";
import {
  bornMs,
  isWithin,
  type Repository,
  realOf,
  remoteOf,
  repositoryAt,
  topOf,
} from "../system/repository-identity.ts";
import { isNumber, isText, shaped } from "../system/shape.ts";
import { directoryOf } from "./open.ts";

// A project is a git repository with all of its worktrees, or else one folder alone. A repository's id is made from its
// inode when it is first seen, so two processes agree on it without a lock. A folder's id is its path.

const FILE = "projects.jsonl";
const REPOSITORY = "git:";

/** A working tree of a project. */
interface Tree {
  id: string;
  top: string;
  bornMs: number;
  seenMs: number;
}

/** A working tree as it once stood. The log of these is how a project is known after it has moved or gone. */
interface Sighting extends Tree, Repository {
  remote: string;
}

const isSighting = shaped({
  id: isText,
  top: isText,
  git: isText,
  inode: isText,
  remote: isText,
  bornMs: isNumber,
  seenMs: isNumber,
});

/** What can be said of a directory whatever the time. */
interface Place {
  real: string;
  present?: Tree & { repository?: Repository };
  /** The trees that have stood at or below the top of the present one, and held the directory. */
  past: Sighting[];
}

export const isRepositoryId = (id: string): boolean => id.startsWith(REPOSITORY);

/** When a transcript was begun, as far as its file tells. */
export function startOf(path: string): number {
  const stats = unlessMissing(() => statSync(path));
  return stats ? Math.min(stats.birthtimeMs || Infinity, stats.mtimeMs) : Infinity;
}

/** Whether a tree that is no longer one may have been at a time: its folder is gone, or was made or seen later. */
const mayHaveStood = ({ top, seenMs }: Tree, ms: number): boolean =>
  !existsSync(top) || ms <= Math.max(seenMs, bornMs(top));

/** Gives the ids of projects, for one piece of work: it looks at each directory once. Only `record` writes. */
export class Projects {
  readonly #env: Environment;
  readonly #home: string;
  readonly #sightings: Sighting[];
  readonly #places = new Map<string, Place>();

  constructor(env: Environment) {
    this.#env = env;
    this.#home = realOf(env.home);
    this.#sightings = new Store(env).readAll<Sighting>(FILE, isSighting);
  }

  /** The project of a directory: now, or at an earlier time, which is asked for only if the place has changed hands. */
  at(directory: string, when: () => number = () => Infinity): string {
    if (!directory) return "";
    const { real, present, past } = this.#placeOf(directory);
    if (past.every(({ id }) => id === present?.id)) return present?.id ?? real;
    const ms = when();
    const all = [
      ...past.filter((one) => one.top === present?.top || mayHaveStood(one, ms)),
      ...(present ? [present] : []),
    ];
    const depth = Math.max(...all.map(({ top }) => top.length));
    const trees = all.filter(({ top }) => top.length === depth);
    const older = trees.filter((tree) => tree.bornMs <= ms);
    // What was done in a folder before `git init` belongs to the first repository there.
    return (older.find(({ seenMs }) => seenMs >= ms) ?? older.at(-1) ?? trees[0])?.id ?? real;
  }

  /** What an id that was stored at some time means now. A folder may since have become a repository. */
  current(id: string, storedMs: number): string {
    return isRepositoryId(id) ? id : this.at(id, () => storedMs);
  }

  ofTranscript(directory: string, path: string): string {
    return this.at(directory, () => startOf(path));
  }

  /** The project that a session was started in. One damaged file must not stop the search for another. */
  ofSession(session: Session): string | undefined {
    try {
      const directory = directoryOf(session);
      return directory === undefined ? undefined : this.ofTranscript(directory, session.path);
    } catch (error) {
      if (error instanceof UserError || hasCode(error, "EACCES", "ENOENT")) return undefined;
      throw error;
    }
  }

  /** An archive that is not migrated yet has only the directory. */
  ofArchived({ project, directory, modified }: Pick<Origin, "project" | "directory"> & { modified: number }): string {
    return this.current(project || directory, modified);
  }

  /** Notes the repository around a directory as it stands, so that it is known again once it has moved or gone. */
  record(directory: string): void {
    const { repository, ...tree } = (directory && this.#placeOf(directory).present) || {};
    if (!repository || !("id" in tree)) return;
    const sighting = { ...tree, ...repository, remote: remoteOf(repository), seenMs: this.#env.now().getTime() };
    const isAlike = (one: Sighting | undefined): boolean =>
      (["id", "git", "inode", "remote"] as const).every((key) => one?.[key] === sighting[key]);
    if (isAlike(this.#sightings.findLast(({ top }) => top === sighting.top))) return;
    this.#sightings.push(sighting);
    unlessUnwritable(() => new Store(this.#env).append(FILE, sighting));
  }

  #placeOf(directory: string): Place {
    const known = this.#places.get(directory);
    if (known) return known;
    const real = realOf(directory);
    const top = topOf(real);
    // A repository of dotfiles holds folders that have nothing to do with each other.
    const present = top === undefined || isWithin(this.#home, top) ? undefined : this.#treeAt(top);
    const past = this.#sightings.filter(
      (one) => isWithin(real, one.top) && one.top.length >= (present?.top.length ?? 0),
    );
    const place = { real, present, past };
    this.#places.set(directory, place);
    return place;
  }

  #treeAt(top: string): Place["present"] {
    const repository = repositoryAt(top);
    // Moving a repository breaks its worktrees until `git worktree repair`.
    const id = repository ? this.#idOf(repository) : (this.#sightings.findLast((one) => one.top === top)?.id ?? top);
    return { id, top, repository, bornMs: bornMs(join(top, ".git")), seenMs: Infinity };
  }

  #idOf(repository: Repository): string {
    const same = this.#sightings.find(({ inode }) => inode === repository.inode);
    if (same) return same.id;
    const remote = this.#sightings.length > 0 && remoteOf(repository);
    const latest = [...new Map(this.#sightings.map((one) => [one.id, one])).values()];
    const alike = latest.filter((one) => remote && one.remote === remote);
    // A fresh clone or a restore in the same place, or else a move to another disk.
    const before = alike.findLast(({ git }) => git === repository.git) ?? alike.findLast(({ git }) => !existsSync(git));
    return before?.id ?? REPOSITORY + repository.inode;
  }
}

/** A test of whether sessions were started in the working directory's project. */
export function startedHere(env: Environment): (session: Session) => boolean {
  const projects = new Projects(env);
  const here = projects.at(env.cwd);
  return (session) => projects.ofSession(session) === here;
}

/** A test of whether directories are now of the working directory's project. */
export function inProject(env: Environment): (directory: string) => boolean {
  const projects = new Projects(env);
  const here = projects.at(env.cwd);
  return (directory) => projects.at(directory) === here;
}
