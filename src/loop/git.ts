import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { workingTreeAt } from "../session/repository.ts";
import type { Environment } from "../system/environment.ts";
import { hasCode, UserError } from "../system/errors.ts";
import { allProcesses } from "../system/processes.ts";
import { statsOf } from "./stamps.ts";

const DEADLINE_MS = 600_000;
const LOCK_TRIES = 50;
const LOCKED = /Unable to create '(.*\.lock)': File exists/;
const NAMELESS = /tell me who you are|auto-detect|empty ident|no (?:email|name) was given/i;

export interface Status {
  /** Absent before the first commit. */
  head?: string;
  branch: string;
  /** Every path that is changed, staged or new. */
  paths: string[];
  /** Files, and folders with a slash at their end. */
  ignored: string[];
  hasConflicts: boolean;
}

export class GitError extends UserError {}

/** The repository that a loop is in. */
export class Git {
  readonly top: string;
  readonly #env: Environment;

  constructor(top: string, env: Environment) {
    this.top = top;
    this.#env = env;
  }

  static around(env: Environment): Git | undefined {
    const top = workingTreeAt(env.cwd);
    // Codex's sandbox leaves an empty folder of that name while it runs.
    const isRepository =
      existsSync(join(top, ".git", "HEAD")) || statSync(join(top, ".git"), { throwIfNoEntry: false })?.isFile();
    return isRepository ? new Git(top, env) : undefined;
  }

  /** Git gets a session of its own, so that what kills the driver does not leave one of its locks behind. */
  async run(args: readonly string[], input = ""): Promise<Buffer> {
    const env = {
      ...this.#env.variables,
      LC_ALL: "C",
      GIT_TERMINAL_PROMPT: "0",
      GIT_OPTIONAL_LOCKS: "0",
      GIT_LITERAL_PATHSPECS: "1",
    };
    for (let tries = 1; ; tries += 1) {
      const child = spawn("git", args, { cwd: this.top, env, detached: true, timeout: DEADLINE_MS });
      child.stdin.on("error", () => undefined).end(input);
      const [stdout, stderr, [code]] = await Promise.all([
        buffer(child.stdout),
        buffer(child.stderr),
        once(child, "close"),
      ]).catch((cause: unknown) => {
        throw hasCode(cause, "ENOENT") ? new UserError("A loop in a repository needs git.", { cause }) : cause;
      });
      if (code === 0) return stdout;
      const lock = LOCKED.exec(stderr.toString())?.[1];
      if ((!lock && !stderr.includes("cannot lock ref")) || tries === LOCK_TRIES)
        throw new GitError(`${stdout}${stderr}`.trim() || `git ${args[0]} failed`);
      await sleep(100);
      // A step that is killed in the middle of a git command leaves its lock.
      if (lock && tries >= 20 && !allProcesses().some(({ command }) => /^(?:\S*\/)?git\b/.test(command)))
        rmSync(lock, { force: true });
    }
  }

  async text(args: readonly string[]): Promise<string> {
    return (await this.run(args)).toString().trim();
  }

  /** Runs a command that makes a commit: in the user's name, or in ours where git knows none. */
  author(args: readonly string[], input = ""): Promise<Buffer> {
    return this.run(args, input).catch((error: unknown) => {
      if (!(error instanceof GitError && NAMELESS.test(error.message))) throw error;
      return this.run(["-c", "user.name=evs loop", "-c", "user.email=evs@localhost", ...args], input);
    });
  }

  async isAncestor(commit: string, of: string): Promise<boolean> {
    return (await this.text(["rev-list", "-1", commit, "--not", of, "--"])) === "";
  }

  async status(): Promise<Status> {
    const flags = ["--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-uall", "--ignored=matching"];
    const records = await this.#list(["status", ...flags]);
    const header = (name: string): string =>
      records.find((one) => one.startsWith(`# branch.${name} `))?.slice(name.length + 10) ?? "";
    return {
      head: header("oid") === "(initial)" ? undefined : header("oid"),
      branch: header("head"),
      paths: records.flatMap((one) => /^(?:\? |1 (?:\S+ ){7}|u (?:\S+ ){9})(.*)$/s.exec(one)?.[1] ?? []),
      ignored: records.filter((one) => one.startsWith("! ")).map((one) => one.slice(2)),
      hasConflicts: records.some((one) => one.startsWith("u ")),
    };
  }

  /** The paths that differ between a commit and the last. */
  committedSince(commit: string): Promise<string[]> {
    return this.#list(["diff", "--name-only", "--no-renames", commit, "HEAD"]);
  }

  /** A file as last committed; empty if it never was. */
  async committed(path: string, commit = "HEAD"): Promise<Buffer> {
    return this.run(["cat-file", "blob", `${commit}:${path}`]).catch((error: unknown) =>
      error instanceof GitError ? Buffer.alloc(0) : Promise.reject(error),
    );
  }

  async stage(paths: readonly string[]): Promise<void> {
    const reachable = paths.filter((path) => !this.#isBehindLink(path));
    await this.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], reachable.join("\0"));
  }

  /** Commits these paths alone, with the user's hooks. Whatever else is staged stays staged. */
  async commit(paths: readonly string[], message: string): Promise<void> {
    await this.stage(paths);
    const wanted = new Set(paths);
    const staged = await this.#list(["diff", "--cached", "--name-only", "--no-renames"]);
    const ours = staged.filter((path) => wanted.has(path));
    if (ours.length === 0) return;
    // With --only, git cannot commit a file that has become a folder, or the end of a merge.
    const only = ours.length < staged.length ? ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"] : [];
    await this.author(["commit", "--quiet", ...only, "-m", message], ours.join("\0"));
  }

  /** Makes a commit that is on no branch. */
  async commitTree(tree: string, parents: readonly (string | undefined)[], message: string): Promise<string> {
    const flags = parents.flatMap((parent) => (parent ? ["-p", parent] : []));
    return (await this.author(["commit-tree", ...flags, "-m", message, tree])).toString().trim();
  }

  async #list(args: readonly string[]): Promise<string[]> {
    return (await this.run([...args, "-z"])).toString().split("\0").filter(Boolean);
  }

  /** Git refuses such a path. Adding the link takes it out of the index. */
  #isBehindLink(path: string): boolean {
    const parent = dirname(path);
    return parent !== "." && (this.#isBehindLink(parent) || statsOf(join(this.top, parent))?.isSymbolicLink() === true);
  }
}
