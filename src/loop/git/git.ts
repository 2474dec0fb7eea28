import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "../../system/environment.ts";
import { hasCode, UserError } from "../../system/errors.ts";
import { signal } from "../../system/processes.ts";
import { isRepository } from "../../system/repository.ts";
import { workingTreeAt } from "../../system/repository-identity.ts";
import { dropIfStale, gitFolderOf, withoutGitPlaces } from "./git-folder.ts";
import { statsOf } from "./stamps.ts";

const USUAL_DEADLINE_MS = 600_000;
const LOCK_TRIES = 50;
/** How long after git has ended its last words may take to arrive. */
const DRAIN_MS = 200;
const LOCKED = /Unable to create '(.*\.lock)': File exists/;
const NAMELESS = /tell me who you are|auto-detect|empty ident|no (?:email|name) was given/i;

const settings = (...pairs: string[]): string[] => pairs.flatMap((pair) => ["-c", pair]);
/** Settings of the user's that would change what evs sees. */
const PLAIN = settings(
  "color.ui=false",
  "core.fsmonitor=false",
  "core.ignoreStat=false",
  "diff.renames=false",
  "grep.patternType=basic",
  "i18n.logOutputEncoding=UTF-8",
  "log.showSignature=false",
  "submodule.recurse=false",
);
/** What the reflog says of each move that a loop or its step makes, which tells their commits from the user's. */
export const OUR_ACTION = "evs loop";
/** For moving work about, as against committing it. */
export const NO_HOOKS = settings("core.hooksPath=/dev/null");

export interface Status {
  /** Absent before the first commit. */
  head?: string;
  branch: string;
  /** Every path that is changed, staged or new. */
  paths: string[];
  /** Those whose index entry differs from the last commit. */
  staged: string[];
  /** Those that the last commit lacks. */
  added: string[];
  /** Files, and folders with a slash at their end. */
  ignored: string[];
  hasConflicts: boolean;
}

interface Options {
  /** Another index than the repository's own. */
  index?: string;
  /** It runs the user's hooks, and may take this long. */
  hooksMs?: number;
}

export interface Committing {
  hooksMs: number;
  amends?: boolean;
  /** It amends even with no file changed. */
  rewords?: boolean;
  skipsHooks?: boolean;
  /** Changed files that must stay out of it, even if a hook adds them. */
  spared?: readonly string[];
}

export class GitError extends UserError {}

/** What git said if it refused, and nothing if it did as asked. */
export async function refusalOf(work: Promise<unknown>): Promise<string | undefined> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (error instanceof GitError) return error.message;
    throw error;
  }
}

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
    return isRepository(top) ? new Git(top, env) : undefined;
  }

  /** Another working tree. */
  at(top: string): Git {
    return new Git(top, this.#env);
  }

  async run(args: readonly string[], input = "", options: Options = {}): Promise<Buffer> {
    for (let tries = 1; ; tries += 1) {
      const { code, stdout, stderr } = await this.#spawn(args, input, options);
      if (code === 0) return stdout;
      const lock = LOCKED.exec(stderr)?.[1];
      if ((!lock && !stderr.includes("cannot lock ref")) || tries === LOCK_TRIES)
        throw new GitError(`${stdout}${stderr}`.trim() || `git ${args.find((arg) => /^[a-z-]{3,}$/.test(arg))} failed`);
      await sleep(100);
      // A step that is killed in the middle of a git command leaves its lock.
      if (lock && tries >= 20 && tries % 5 === 0) dropIfStale(lock, this.top);
    }
  }

  /** Git gets a session of its own, so that what kills the driver does not leave one of its locks behind. */
  async #spawn(args: readonly string[], input: string, { index, hooksMs }: Options) {
    const env = {
      ...withoutGitPlaces(this.#env.variables),
      LC_ALL: "C",
      GIT_TERMINAL_PROMPT: "0",
      GIT_OPTIONAL_LOCKS: "0",
      GIT_NO_REPLACE_OBJECTS: "1",
      GIT_REFLOG_ACTION: OUR_ACTION,
      GIT_INDEX_FILE: index,
      // Hooks would inherit it, and their own patterns would then match nothing.
      GIT_LITERAL_PATHSPECS: hooksMs ? undefined : "1",
    };
    const child = spawn("git", [...PLAIN, ...args], { cwd: this.top, env, detached: true });
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    child.stdin.on("error", () => undefined).end(input);
    child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    const deadline = setTimeout(() => {
      stderr.push(Buffer.from("\nIt took too long, and was ended."));
      if (child.pid) signal(-child.pid, "SIGTERM");
    }, hooksMs ?? USUAL_DEADLINE_MS);
    // A job that a hook leaves in the background holds the output open for as long as it runs.
    const closeOutput = (): void => {
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    };
    if (hooksMs) child.once("exit", () => setTimeout(closeOutput, DRAIN_MS).unref());
    try {
      const [code] = await once(child, "close");
      return { code, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() };
    } catch (cause) {
      throw hasCode(cause, "ENOENT") ? new UserError("A loop in a repository needs git.", { cause }) : cause;
    } finally {
      clearTimeout(deadline);
    }
  }

  async text(args: readonly string[], input = "", options: Options = {}): Promise<string> {
    return (await this.run(args, input, options)).toString().trim();
  }

  /** The output of a command that is given `-z`. */
  async list(args: readonly string[]): Promise<string[]> {
    return (await this.run(args)).toString().split("\0").filter(Boolean);
  }

  /** Runs a command that makes a commit: in the user's name, or in ours where git knows none. */
  author(args: readonly string[], input = "", options: Options = {}): Promise<Buffer> {
    return this.run(args, input, options).catch((error: unknown) => {
      if (!(error instanceof GitError && NAMELESS.test(error.message))) throw error;
      return this.run([...settings("user.name=evs loop", "user.email=evs@localhost"), ...args], input, options);
    });
  }

  /** The commit that each name stands for, if any. */
  async commitsAt(...names: string[]): Promise<(string | undefined)[]> {
    const found = await this.text(["cat-file", "--batch-check=%(objectname)"], names.join("\n"));
    return found.split("\n").map((line) => (line.includes(" ") ? undefined : line));
  }

  async isAncestor(commit: string, of: string): Promise<boolean> {
    return commit === of || (await this.text(["rev-list", "-1", commit, "--not", of, "--"])) === "";
  }

  /** Of the whole tree, or of these paths. */
  async status(paths: readonly string[] = []): Promise<Status> {
    const flags = ["--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-uall", "--ignored=matching"];
    const records = await this.list(["status", "-z", ...flags, "--", ...paths]);
    const header = (name: string): string =>
      records.find((one) => one.startsWith(`# branch.${name} `))?.slice(name.length + 10) ?? "";
    const matching = (pattern: RegExp): string[] => records.flatMap((one) => pattern.exec(one)?.[1] ?? []);
    return {
      head: header("oid") === "(initial)" ? undefined : header("oid"),
      branch: header("head"),
      paths: matching(/^(?:\? |1 (?:\S+ ){7}|u (?:\S+ ){9})(.*)$/s),
      staged: matching(/^1 [^.]. (?:\S+ ){6}(.*)$/s),
      added: matching(/^(?:\? |1 (?:A.|.A) (?:\S+ ){6})(.*)$/s),
      ignored: matching(/^! (.*)$/s),
      hasConflicts: records.some((one) => one.startsWith("u ")),
    };
  }

  /** The paths that differ between two commits. */
  between(from: string, to = "HEAD"): Promise<string[]> {
    return this.list(["diff-tree", "-r", "-z", "--name-only", from, to]);
  }

  /** A file as last committed; empty if it never was. */
  async committed(path: string, commit = "HEAD"): Promise<Buffer> {
    return this.run(["cat-file", "blob", `${commit}:${path}`]).catch((error: unknown) =>
      error instanceof GitError ? Buffer.alloc(0) : Promise.reject(error),
    );
  }

  /** Undefined where the commit has no such file. */
  async textAt(commit: string, path: string): Promise<string | undefined> {
    const found = (await this.run(["cat-file", "--batch"], `${commit}:${path}`)).toString();
    return /^[0-9a-f]+ blob /.test(found) ? found.slice(found.indexOf("\n") + 1, -1) : undefined;
  }

  async stage(paths: readonly string[], index?: string): Promise<void> {
    const reachable = paths.filter((path) => !this.#isBehindLink(path));
    await this.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], reachable.join("\0"), {
      index,
    });
  }

  /** Commits these paths alone, and says whether there was anything to commit. Whatever else is staged stays staged. */
  async commit(paths: readonly string[], message: string, how: Committing): Promise<boolean> {
    await this.stage(await this.#withoutRenamed(paths));
    const wanted = new Set(paths);
    const staged = await this.list(["diff", "--cached", "--name-only", "-z"]);
    const ours = staged.filter((path) => wanted.has(path));
    if (ours.length === 0 && !how.rewords) return false;
    // With --only, git cannot commit a file that has become a folder.
    const only = ours.length < staged.length ? ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"] : [];
    const flags = [...only, ...(how.amends ? ["--amend", "--allow-empty"] : [])];
    const pathspecs = ours.map((path) => `:(literal)${path}`).join("\0");
    await this.author(
      [...(how.skipsHooks ? NO_HOOKS : []), "commit", "--quiet", ...flags, "-m", message],
      pathspecs,
      how,
    );
    if (how.spared?.length) await this.#uncommit(new Set(how.spared), new Set(staged));
    return true;
  }

  /** Takes these files out of the last commit again, and out of the index unless they were `staged`. */
  async #uncommit(paths: ReadonlySet<string>, staged: ReadonlySet<string>): Promise<void> {
    const raw = await this.run(["diff-tree", "-r", "-z", "--root", "--no-commit-id", "HEAD"]);
    const taken = [...raw.toString().matchAll(/:(\d+) \d+ (\w+) [^\0]*\0([^\0]*)\0/g)]
      .map(([, mode, id, path = ""]) => ({ path, entry: `${mode} ${id}\t${path}\0` }))
      .filter(({ path }) => paths.has(path));
    if (taken.length === 0) return;
    const putBack = (some: typeof taken, index?: string): Promise<Buffer> =>
      this.run(["update-index", "-z", "--index-info"], some.map(({ entry }) => entry).join(""), { index });
    const index = join(gitFolderOf(this.top), "evs.index");
    await this.run(["read-tree", "HEAD"], "", { index });
    await putBack(taken, index);
    await this.author([...NO_HOOKS, "commit", "--quiet", "--amend", "--no-edit", "--allow-empty"], "", { index });
    rmSync(index, { force: true });
    await putBack(taken.filter(({ path }) => !staged.has(path)));
  }

  /** On a disk that ignores case, the old name of a file that was renamed by case alone still leads to it. */
  async #withoutRenamed(paths: readonly string[]): Promise<readonly string[]> {
    if (new Set(paths.map((path) => path.toLowerCase())).size === paths.length) return paths;
    const gone = new Set(await this.list(["diff", "--cached", "--name-only", "--diff-filter=D", "-z"]));
    const others = new Set(paths.filter((path) => !gone.has(path)).map((path) => path.toLowerCase()));
    return paths.filter((path) => !gone.has(path) || !others.has(path.toLowerCase()));
  }

  /** Makes a commit that is on no branch. */
  async commitTree(tree: string, parents: readonly (string | undefined)[], message: string): Promise<string> {
    const flags = parents.flatMap((parent) => (parent ? ["-p", parent] : []));
    return (await this.author(["commit-tree", ...flags, "-m", message, tree])).toString().trim();
  }

  /** Git refuses such a path. Adding the link takes it out of the index. */
  #isBehindLink(path: string): boolean {
    const parent = dirname(path);
    return parent !== "." && (this.#isBehindLink(parent) || statsOf(join(this.top, parent))?.isSymbolicLink() === true);
  }
}
