import type { Session } from "../agents/agent.ts";
import type { File } from "../archive/archive.ts";
import type { Environment } from "../system/environment.ts";
import { accountOfArchived } from "../transcript/account.ts";
import type { Library } from "../transcript/archived/library.ts";
import { allSessions } from "../transcript/resolve.ts";
import { indexNew, startedIn, storeNew, unlessUnwritable, type Watcher } from "./refresh.ts";
import { lineage, type Subject } from "./subject.ts";

export type Scope = (
  | { kind: "all" }
  /** With `from`, it is the project that that session was started in, and the session counts in any case. */
  | { kind: "project"; directory: string; from?: Subject }
  /** With `within`, what shares only a name with the session counts if it is of the project around that directory. */
  | { kind: "session"; subject: Subject; within?: string }
) & {
  /** Left out, every account. */
  accounts?: readonly string[];
};

export const ofAccounts = (files: readonly File[], accounts: Scope["accounts"], env: Environment): File[] =>
  files.filter((file) => !accounts || accounts.includes(accountOfArchived(file, env)));

const projectOf = ({ projects }: Library, directory: string, from: Subject | undefined): string =>
  from?.onDisk ? projects.ofTranscript(directory, from.onDisk.path) : projects.at(directory);

export function filesIn(library: Library, all: readonly File[], scope: Scope): File[] {
  const files = ofAccounts(all, scope.accounts, library.env);
  switch (scope.kind) {
    case "all":
      return files;
    case "project": {
      const project = projectOf(library, scope.directory, scope.from);
      const own = scope.from?.onDisk?.path;
      return files.filter((file) => file.path === own || library.projects.ofArchived(file) === project);
    }
    case "session": {
      const chain = lineage(files, scope.subject);
      const names = new Set([scope.subject.name, ...chain.map(({ name }) => name)]);
      const project = scope.within && projectOf(library, scope.within, scope.subject);
      const isIn = (file: File): boolean => project === undefined || library.projects.ofArchived(file) === project;
      return files.filter(
        (file) => chain.includes(file) || ((names.has(file.name) || names.has(file.session)) && isIn(file)),
      );
    }
  }
}

function sessionsIn(library: Library, files: readonly File[], scope: Scope): Session[] {
  switch (scope.kind) {
    case "all":
      return allSessions(library.env);
    case "project": {
      library.projects.record(scope.directory);
      const project = projectOf(library, scope.directory, scope.from);
      const started = startedIn(library, allSessions(library.env), files, project);
      const own = scope.from?.onDisk;
      return own && !started.some(({ path }) => path === own.path) ? [...started, own] : started;
    }
    case "session":
      return scope.subject.onDisk ? [scope.subject.onDisk] : [];
  }
}

/** Stores what is new within a scope, and gives all of the archive's files. */
export function stock(library: Library, scope: Scope, watcher: Watcher): File[] {
  unlessUnwritable(() => library.upgrade());
  const files = library.archive.transcripts();
  return storeNew(library, sessionsIn(library, files, scope), files, watcher) ? library.archive.transcripts() : files;
}

/** Makes a scope searchable as it is now. */
export function reach(library: Library, scope: Scope, watcher: Watcher): { files: File[]; wanted: File[] } {
  const files = stock(library, scope, watcher);
  const wanted = filesIn(library, files, scope);
  indexNew(library, files, wanted, watcher);
  return { files, wanted };
}
