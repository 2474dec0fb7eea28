import { existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { UserError } from "../../system/errors.ts";
import { makeFolder } from "../../system/folder.ts";
import { type Git, refusalOf } from "../git/git.ts";
import { statsOf } from "../git/stamps.ts";
import type { Verdict } from "../guards/judge.ts";
import { Folder } from "../state/folder.ts";
import { type TickContext, verify } from "../step.ts";
import { copyIn, uncommittedNeeds } from "./lend.ts";
import { provide } from "./provide.ts";
import { CannotProvide } from "./relocate.ts";
import { variablesFor } from "./variables.ts";
import { ADD_WORKTREE, homeOf } from "./worktree.ts";

/**
 * Runs the check and the done-command on the last commit alone, in a worktree made for that. They may have passed only
 * thanks to a file that the commit lacks. Packages come from the tree of `git`, and scripts from the user's `checkout`.
 * A loop in place may rightly need the user's own ignored files, which are `linked`.
 */
export async function verifyAfresh(
  context: TickContext,
  git: Git,
  checkout: Git,
  linked: readonly string[] = [],
): Promise<Verdict> {
  const { folder, definition } = context;
  const { setup, check, done } = definition;
  const [home, path] = [join(homeOf(folder), "fresh"), relative(git.top, folder.root)];
  const top = join(home, basename(git.top));
  rmSync(home, { recursive: true, force: true });
  makeFolder(home);
  try {
    await git.run([...ADD_WORKTREE, "--detach", top, "HEAD"]);
    await provide(git, top, setup !== undefined, folder.env.variables);
    mkdirSync(join(top, path), { recursive: true });
    if (existsSync(join(folder.root, "state"))) copyIn(git.top, top, [join(path, "state")]);
    copyIn(checkout.top, top, await uncommittedNeeds(checkout, path, definition));
    const variables = variablesFor(folder.env.variables, git.top, top);
    const there = { ...context, folder: new Folder(join(top, path), { ...folder.env, variables }, folder.store) };
    for (const one of linked
      .map((ignored) => ignored.replace(/\/$/, ""))
      .filter((ignored) => !statsOf(join(top, ignored)))) {
      mkdirSync(dirname(join(top, one)), { recursive: true });
      symlinkSync(join(git.top, one), join(top, one));
    }
    for (const command of [setup, check, done]) {
      const verdict = command && (await verify(there, command));
      if (verdict && !verdict.hasPassed) return { ...verdict, isLocalOnly: true };
    }
    return { hasPassed: true, output: "" };
  } catch (error) {
    // It works in place because its project cannot be copied, so there is no other place to try.
    if (error instanceof CannotProvide && git === checkout) return { hasPassed: true, output: "" };
    if (error instanceof UserError) return { hasPassed: false, output: error.message, isLocalOnly: true };
    throw error;
  } finally {
    await refusalOf(git.run(["worktree", "remove", "--force", "--force", top]));
    rmSync(home, { recursive: true, force: true });
  }
}
