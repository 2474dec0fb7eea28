import { join, relative } from "node:path";
import { oneLine, plural } from "../../history/text.ts";
import { isDraft } from "../../system/draft.ts";
import type { Folder } from "../state/folder.ts";
import type { Git, Status } from "./git.ts";
import { operationIn } from "./git-folder.ts";
import { commitsByMaker } from "./reflog.ts";
import type { Secrets } from "./secrets.ts";
import { changedAtMs, type Stamps, stampsOf, statsOf } from "./stamps.ts";
import { stashOf } from "./stash.ts";
import { hasLinesOf } from "./users-lines.ts";

// Which changes in a working tree are a tick's, and which of those may be committed.

/** How the tree stood before a step. */
export interface Snapshot {
  head?: string;
  branch?: string;
  /** What the user had changed or staged, which no commit of ours takes. A folder ends in a slash. */
  users: string[];
  /** Those of them that no commit has, whose very names are the user's to publish. */
  unnamed?: string[];
  /** A commit that holds those as they were. */
  saved?: string;
  /** The commits in the stash. */
  stash?: string[];
  /** The ignored env files, of which there are copies while the tick runs. */
  envFiles?: string[];
  ignored: string[];
  /** Of each file whose change git would not show: one that is changed already, or that it does not track. */
  stamps: Stamps;
  /** How much of the ledger is committed, and so has been scanned. */
  ledgerBytes: number;
}

export interface Changes {
  /** The files of the work that the tick changed, by their whole paths. */
  changed: string[];
  /** What to commit, from the top of the repository. */
  paths: string[];
  /** What is left for the user to commit, and those of them that the step changed too. */
  users: string[];
  shared: string[];
  /** What the tick has made that no commit takes: ignored files, and repositories of their own. */
  uncommittable: string[];
  hold?: string;
}

/** Whether a path, or a folder that it is in, is one of these. */
export function isAmong(paths: ReadonlySet<string>, path: string): boolean {
  return paths.has(path) || [...path.matchAll(/\//g)].some(({ index }) => paths.has(path.slice(0, index + 1)));
}

/** Files of the user's, for a text that is committed. */
export function namesOf(paths: readonly string[], { unnamed }: Snapshot): string {
  const secret = new Set(unnamed);
  const named = paths.filter((path) => !secret.has(path));
  const rest = paths.length - named.length;
  return [oneLine(named.join(" "), 200), rest > 0 && plural(rest, "new file")].filter(Boolean).join(" and ");
}

const unfinishedIn = (git: Git, status: Status): string | undefined =>
  operationIn(git.top) ?? (status.hasConflicts ? "a conflict" : undefined);

/** `usersIn` picks the user's out of the changed paths. Gives a reason instead if no tick should run. */
export async function snapshotOf(
  folder: Folder,
  git: Git | undefined,
  branch: string | undefined,
  usersIn: (paths: string[]) => string[],
): Promise<Snapshot | string> {
  const status = await git?.status();
  const unfinished = git && status && unfinishedIn(git, status);
  if (unfinished) return `${git.top} is in the middle of ${unfinished}.`;
  if (status && branch && status.branch !== branch)
    return `The loop works on the branch ${branch}, but ${status.branch} is checked out in ${git?.top}.`;
  const paths = status?.paths ?? [];
  const isLedgerClean = !paths.some((path) => join(git?.top ?? "", path) === folder.pathOf("ledger"));
  const users = usersIn(paths.filter((path) => !folder.owns(join(git?.top ?? "", path))));
  return {
    head: status?.head,
    branch: status?.branch,
    users,
    unnamed: folder.isOwn ? undefined : status?.added,
    stash: git && (await stashOf(git)),
    ignored: status?.ignored ?? [],
    stamps: stampsOf(folder, git?.top, workIn(folder, paths, users)),
    ledgerBytes: isLedgerClean ? (statsOf(folder.pathOf("ledger"))?.size ?? 0) : 0,
  };
}

/** In a loop's worktree, all that is the user's is a copy, which may be large and is no part of the work. */
function workIn(folder: Folder, paths: readonly string[], users: readonly string[]): readonly string[] {
  const copies = new Set(folder.isOwn ? users : []);
  return paths.filter((path) => !isAmong(copies, path));
}

/** The files of the work that differ from a snapshot, committed or not. */
async function differingFrom(before: Snapshot, folder: Folder, git?: Git, status?: Status): Promise<string[]> {
  const stamps = stampsOf(folder, git?.top, workIn(folder, status?.paths ?? [], before.users));
  const differing = Object.keys({ ...before.stamps, ...stamps }).filter((path) => before.stamps[path] !== stamps[path]);
  if (!git || !status?.head || status.head === before.head) return differing;
  const committed = await (before.head ? git.between(before.head) : git.list(["ls-files", "-z"]));
  return [...new Set([...differing, ...committed.map((path) => join(git.top, path))])].filter(
    (path) => !folder.owns(path),
  );
}

/** The user's files that the loop or its step has committed, or has written anew without any line of theirs. */
async function takenFrom(before: Snapshot, git: Git, { head }: Status, shared: readonly string[]): Promise<string[]> {
  const taken: string[] = [];
  for (const path of shared)
    if (before.saved && (await hasLinesOf(git, path, before.saved, [before.head])) === false) taken.push(path);
  if (!head || head === before.head || before.users.length === 0) return taken;
  const { ours } = await commitsByMaker(git, [head, "--not", "--remotes", ...(before.head ? [before.head] : [])]);
  const flags = ["--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id"];
  const committed = new Set(
    (await git.text(["diff-tree", ...flags], ours.map((one) => `${one}\n`).join(""))).split("\0"),
  );
  return [...taken, ...before.users.filter((path) => committed.has(path))];
}

/** What changed after `endedMs` is the user's: they may come back to a tick that was killed long ago. */
export async function changesSince(
  before: Snapshot,
  folder: Folder,
  git: Git | undefined,
  secrets: Secrets,
  endedMs = Infinity,
): Promise<Changes> {
  const status = await git?.status();
  const isLater = (path: string): boolean => endedMs !== Infinity && changedAtMs(path) > endedMs;
  const changed = (await differingFrom(before, folder, git, status)).filter((path) => !isLater(path));
  if (!git || !status) return { changed, paths: [], users: [], shared: [], uncommittable: [] };
  const { ignored } = status;
  // A file that was ignored is the user's too, whatever the step has made of .gitignore.
  const theirs = new Set([...before.users, ...before.ignored]);
  const users = status.paths.filter(
    (path) => !folder.owns(join(git.top, path)) && (isAmong(theirs, path) || isLater(join(git.top, path))),
  );
  const unfinished = unfinishedIn(git, status);
  if (unfinished || status.branch !== before.branch) {
    const where = unfinished ? `in the middle of ${unfinished}` : `on ${status.branch}`;
    const hold = `The tick ended with ${git.top} ${where}, so nothing was committed.`;
    return { changed, paths: [], users: [...users, ...status.staged], shared: [], uncommittable: [], hold };
  }

  const left = new Set([...users, ...ignored]);
  const own = (["ledger", "resume", "progress"] as const).map((file) => relative(git.top, folder.pathOf(file)));
  // A path that ends in a slash is a repository of its own.
  const wanted = [...new Set([...status.paths, ...own])].filter(
    (path) => !isAmong(left, path) && !isDraft(path) && !path.endsWith("/"),
  );
  const found = new Map<string, string>();
  for (const path of wanted) {
    const place = await secrets.inFile(git, path, path === own[0] ? before.ledgerBytes : 0);
    if (place) found.set(path, place);
  }
  const dirty = new Set([...status.paths, ...ignored]);
  const differing = new Set(changed);
  const shared = before.users.filter((path) => dirty.has(path) && differing.has(join(git.top, path)));
  // After a kill, it is most likely the user who has tidied up.
  const gone = endedMs === Infinity ? before.users.filter((path) => !isAmong(dirty, path)) : [];
  const taken = folder.isOwn ? [] : [...new Set([...gone, ...(await takenFrom(before, git, status, shared))])];
  const uncommittable = [...ignored, ...status.paths.filter((path) => path.endsWith("/"))].filter(
    (path) => !isAmong(theirs, path) && !isLater(join(git.top, path)),
  );
  const places = [...found.values()].slice(0, 10).join(", ");
  const holds = [
    found.size > 0 &&
      `Left uncommitted${folder.isOwn ? ` in ${git.top}` : ""}, as it may hold a secret: ${places}. Remove that, or commit it yourself.`,
    taken.length > 0 &&
      `Your changes were committed, stashed or discarded during the tick: ${namesOf(taken, before)}.` +
        (before.saved
          ? ` They are saved in the commit ${before.saved.slice(0, 12)}: git restore --source=${before.saved.slice(0, 12)} FILE`
          : ""),
  ];
  const hold = holds.filter(Boolean).join("\n") || undefined;
  return { changed, paths: wanted.filter((path) => !found.has(path)), users, shared, uncommittable, hold };
}
