import { rmSync } from "node:fs";
import { join } from "node:path";
import { Archive } from "../../archive/archive.ts";
import { ArchiveError, guarded } from "../../archive/faults.ts";
import { WordIndex } from "../../archive/word-index.ts";
import { type Environment, evsHome } from "../../system/environment.ts";
import { accountOfArchived } from "../account.ts";
import { Projects } from "../project.ts";

const USUAL_WAIT_MS = 30_000;

export const archivePath = (env: Environment): string => join(evsHome(env), "archive", "archive.db");
const indexPath = (env: Environment): string => join(evsHome(env), "archive", "index.db");

/** The archive and its index, open for one piece of work. */
export class Library {
  readonly env: Environment;
  readonly archive: Archive;
  readonly #waitMs: number;
  #index: WordIndex | undefined;
  #projects: Projects | undefined;

  constructor(env: Environment, waitMs: number) {
    this.env = env;
    this.#waitMs = waitMs;
    this.archive = new Archive(archivePath(env), waitMs);
  }

  get projects(): Projects {
    this.#projects ??= new Projects(this.env);
    return this.#projects;
  }

  /** Comes before anything is added. The files of an older archive are placed by what is on disk now. */
  upgrade(): void {
    guarded(archivePath(this.env), () =>
      this.archive.upgrade((file) => {
        this.projects.record(file.directory);
        return { project: this.projects.ofArchived(file), account: accountOfArchived(file, this.env) };
      }),
    );
  }

  /** The index is a file of its own, so that making it never holds up a compaction. */
  withIndex<T>(work: (index: WordIndex) => T): T {
    return guarded(indexPath(this.env), () => {
      this.#index ??= new WordIndex(indexPath(this.env), this.#waitMs);
      return work(this.#index);
    });
  }

  [Symbol.dispose](): void {
    this.#index?.[Symbol.dispose]();
    this.archive[Symbol.dispose]();
  }
}

/** Runs work on the archive. A damaged index is thrown away, and the work starts again. */
export function withLibrary<T>(env: Environment, work: (library: Library) => T, waitMs = USUAL_WAIT_MS): T {
  const run = (): T =>
    guarded(archivePath(env), () => {
      using library = new Library(env, waitMs);
      return work(library);
    });
  try {
    return run();
  } catch (error) {
    if (!(error instanceof ArchiveError && error.fault === "damaged" && error.path === indexPath(env))) throw error;
    for (const suffix of ["", "-journal"]) rmSync(indexPath(env) + suffix, { force: true });
    return run();
  }
}
