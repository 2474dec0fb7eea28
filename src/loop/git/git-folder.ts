import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { allProcesses, directoryOf } from "../../system/processes.ts";
import { isWithin, repositoryAt } from "../../system/repository-identity.ts";
import { unlessOutOfReach } from "./stamps.ts";

// What git keeps of a working tree in files, and no command of its says.

const OPERATIONS = {
  MERGE_HEAD: "a merge",
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase",
  CHERRY_PICK_HEAD: "a cherry-pick",
  REVERT_HEAD: "a revert",
  sequencer: "a cherry-pick or revert",
  BISECT_START: "a bisection",
};
const GIT = /^(?:\S*\/)?git(?:\s|-|$)/;
/** These run for hours and take no lock. */
const DAEMON = /fsmonitor|credential|\bdaemon\b|cat-file/;

const textOf = (path: string): string => unlessOutOfReach(() => readFileSync(path, "utf8"))?.trim() ?? "";

/** The folder with a working tree's own HEAD and index. */
export function gitFolderOf(top: string): string {
  const entry = join(top, ".git");
  const isLink = statSync(entry, { throwIfNoEntry: false })?.isFile();
  return isLink ? resolve(top, textOf(entry).replace(/^gitdir: */, "")) : entry;
}

/** What has been begun in a working tree and not finished, such as "a merge". */
export function operationIn(top: string): string | undefined {
  const folder = gitFolderOf(top);
  return Object.entries(OPERATIONS).find(([name]) => existsSync(join(folder, name)))?.[1];
}

export const isSparse = (top: string): boolean => existsSync(join(gitFolderOf(top), "info", "sparse-checkout"));

/** Whether a rebase or a bisection has left this branch, and will come back to it. */
export function returnsTo(top: string, branch: string): boolean {
  const names = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
  return names.some((name) => textOf(join(gitFolderOf(top), name)).replace(/^refs\/heads\//, "") === branch);
}

export function branchAt(top: string): string | undefined {
  const head = textOf(join(gitFolderOf(top), "HEAD"));
  // With reftable, that file is only a placeholder.
  const ref = head.endsWith("/.invalid")
    ? spawnSync("git", ["symbolic-ref", "HEAD"], { cwd: top, encoding: "utf8" }).stdout
    : head;
  return /refs\/heads\/(.+)/.exec(ref)?.[1];
}

/** Whether a git command is at work in this working tree, or with `isShared` in any of its repository's. */
export function isGitAtWork(top: string, isShared = false): boolean {
  const common = repositoryAt(top)?.git;
  return allProcesses().some(({ pid, command }) => {
    if (!GIT.test(command) || DAEMON.test(command)) return false;
    const directory = directoryOf(pid);
    if (!directory) return false;
    return isWithin(directory, top) || (isShared && (repositoryAt(directory)?.git ?? directory) === common);
  });
}

export function dropIfStale(lock: string, top: string): void {
  if (!isGitAtWork(top, !/\/(index|HEAD)\.lock$/.test(lock))) rmSync(lock, { force: true });
}

/** A loop that is started from a git hook inherits these, and they would lead every command to that hook's tree. */
export function withoutGitPlaces(variables: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { GIT_DIR: _folder, GIT_WORK_TREE: _tree, GIT_INDEX_FILE: _index, ...rest } = variables;
  return rest;
}
