import { setTimeout as sleep } from "node:timers/promises";
import { type Git, GitError } from "../git/git.ts";
import type { Place } from "./contract.ts";
import { refsOf } from "./place.ts";

const MOST_TRIES = 8;
const PAUSE_MS = 100;

/** The commits that a fetch found. */
export interface Fetched {
  tip: string;
  inbox?: string;
  /** The names of the side refs, as far as they have been fetched. */
  kept: string[];
}

export class PushError extends GitError {}

/** A loop's remote, as one repository reaches it. Nothing here can force a push. */
export class Remote {
  readonly git: Git;
  readonly place: Place;
  readonly branchRef: string;
  readonly inboxRef: string;
  readonly keptRefs: string;
  readonly #tracking: string;

  /** `tracking` is the local ref for the branch's tip. */
  constructor(git: Git, place: Place, tracking = `${refsOf(place)}/tip`) {
    this.git = git;
    this.place = place;
    this.branchRef = `refs/heads/${place.branch}`;
    this.inboxRef = `${refsOf(place)}/inbox`;
    this.keptRefs = `${refsOf(place)}/kept/`;
    this.#tracking = tracking;
  }

  async fetch({ withKept = false } = {}): Promise<Fetched> {
    // As patterns, since git refuses a plain name that the remote does not have.
    const ours = [this.inboxRef, ...(withKept ? [this.keptRefs] : [])].map((name) => `+${name}*:${name}*`);
    const flags = [
      "--quiet",
      "--prune",
      "--no-tags",
      "--no-auto-gc",
      "--no-write-fetch-head",
      "--no-recurse-submodules",
    ];
    await this.git.run(["fetch", ...flags, "--", this.place.remote, `+${this.branchRef}:${this.#tracking}`, ...ours]);
    const listed = await this.git.text([
      "for-each-ref",
      "--format=%(refname) %(objectname)",
      this.#tracking,
      refsOf(this.place),
    ]);
    const refs = new Map(listed.split("\n").map((line) => line.split(" ") as [string, string]));
    return {
      tip: refs.get(this.#tracking) as string,
      inbox: refs.get(this.inboxRef),
      kept: [...refs.keys()].filter((name) => name.startsWith(this.keptRefs)),
    };
  }

  async push(commit: string, ref: string): Promise<void> {
    await this.git
      .run(["push", "--quiet", "--no-follow-tags", "--", this.place.remote, `${commit}:${ref}`])
      .catch((cause: unknown) => {
        throw cause instanceof GitError ? new PushError(cause.message, { cause }) : cause;
      });
  }
}

/** Tries again when a push fails, as it does whenever someone else has pushed first. */
export async function persisting<T>(attempt: (isRetry: boolean) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries += 1) {
    try {
      return await attempt(tries > 1);
    } catch (error) {
      if (!(error instanceof PushError) || tries === MOST_TRIES) throw error;
      await sleep(Math.random() * PAUSE_MS * tries);
    }
  }
}
