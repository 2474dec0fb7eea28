import { relative } from "node:path";
import { crc32 } from "node:zlib";
import type { Store } from "../../state/store.ts";
import type { Stamps } from "../git/stamps.ts";

// What this machine knows of a loop's worktree. All else about it is in git.

const FILE = "worktree.json";

export interface WorktreeRecord {
  top: string;
  /** The loop's folder within it. */
  root: string;
  /** The top of the user's checkout, and the branch that work lands on. */
  checkout: string;
  target: string;
  /** The last commit of that branch that the worktree has. What comes after it is the loop's, and has not landed. */
  base: string;
  /** While the worktree is being moved from one commit onto another. */
  moving?: { from: string; onto: string };
  /** What was copied in, or made by the set-up command, and is no part of the work. Absent until the copying has ended. */
  provided?: string[];
  /** The set-up command that has run. */
  setup?: string;
  /** Uncommitted files of the user's that are in the worktree for now, each with its stamp. */
  lent?: Stamps;
  /** The goal and the definition as last seen in the checkout, which lacks them while it is on another branch. */
  given?: { goal?: string; definition?: string };
  /** The loop has been resumed, and no tick has run since. */
  isResumed?: boolean;
  /** How the check and the done-command went on one commit. */
  verdict?: { commit: string; hasPassed: boolean; isDone?: boolean };
  /** Why its work has not landed. */
  waits?: string;
}

export const recordIn = (store: Store): WorktreeRecord | undefined => store.read<WorktreeRecord>(FILE);

export function setRecord(store: Store, record: WorktreeRecord | undefined): void {
  if (record) store.write(FILE, record);
  else store.remove(FILE);
}

/** The loop's own branch, where its work waits until it lands on `target`. */
export function branchOf({ top, root, target }: Pick<WorktreeRecord, "top" | "root" | "target">): string {
  const folder = relative(top, root);
  return `evs-loop/${target}${folder && `-${crc32(folder).toString(16)}`}`;
}
