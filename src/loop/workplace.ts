import { existsSync } from "node:fs";
import { relative } from "node:path";
import { clip } from "../history/text.ts";
import { usageError } from "../system/errors.ts";
import type { Git } from "./git/git.ts";
import type { Definition } from "./state/definition.ts";
import { deploymentOf, isClone } from "./state/deployed.ts";
import type { Folder } from "./state/folder.ts";
import { progressOf } from "./state/progress.ts";
import { type TickContext, verify } from "./step.ts";
import { Worktree } from "./worktree/worktree.ts";

const STATE = ["ledger", "resume", "progress"] as const;

/** Where a loop's ticks run: in a worktree of its own, or in the user's folder. */
export interface Workplace {
  folder: Folder;
  git?: Git;
  worktree?: Worktree;
}

export const inWorktree = (worktree: Worktree): Workplace => ({ folder: worktree.folder, git: worktree.git, worktree });

/** Where the last tick ran. */
export function lastWorkplace(folder: Folder, git: Git | undefined): Workplace {
  const worktree = Worktree.existing(folder, git);
  return worktree ? inWorktree(worktree) : { folder, git };
}

/** A sparse checkout can leave the loop's files out, and they would then seem never to have been. */
export async function revealState(folder: Folder, git: Git | undefined): Promise<void> {
  if (!git || existsSync(folder.pathOf("progress"))) return;
  const entries = await git.list(["ls-files", "-z", "-t", "--", relative(git.top, `${folder.root}/state`)]);
  const hidden = entries.flatMap((entry) => (entry.startsWith("S ") ? entry.slice(2) : []));
  if (hidden.length === 0) return;
  await git.run(["update-index", "--no-skip-worktree", "--", ...hidden]);
  const absent = hidden.filter((path) => !existsSync(`${git.top}/${path}`));
  await git.run(["checkout-index", "--index", "--ignore-skip-worktree-bits", "--", ...absent]);
}

/** Where the next tick is to run. A worktree is made, set up or removed as the definition asks. */
export async function workplaceFor(
  folder: Folder,
  git: Git | undefined,
  definition: Definition,
  contextIn: (folder: Folder) => TickContext,
): Promise<Workplace> {
  // A worker's clone is the loop's own already.
  const target = definition.worktree && !isClone(folder) && !deploymentOf(folder) ? definition.branch : undefined;
  let worktree = Worktree.existing(folder, git);
  const isMoving = worktree?.record.target !== target;
  const state = isMoving ? STATE.map((file) => [file, folder.bytes(file)] as const) : [];
  const tick = isMoving ? progressOf(folder).tick : 0;
  if (isMoving) {
    await worktree?.remove();
    worktree = git && target ? await Worktree.make(folder, git, target) : undefined;
  }
  // The totals go along, also where git ignores them or the new branch lacks them.
  const there = worktree?.folder ?? folder;
  if (isMoving && tick > progressOf(there).tick) for (const [file, bytes] of state) if (bytes) there.write(file, bytes);
  await worktree?.furnish(definition, async (command, inner) => {
    const { hasPassed, output } = await verify(contextIn(inner), command);
    if (!hasPassed)
      throw usageError(
        `The set-up command failed in ${inner.root}:\n${clip(output, 2000)}`,
        "Mend --setup, or use --in-place.",
      );
  });
  return worktree ? inWorktree(worktree) : { folder, git };
}
