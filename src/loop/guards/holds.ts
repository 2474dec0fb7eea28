import { relative } from "node:path";
import { oneLine } from "../../history/text.ts";
import type { Snapshot } from "../git/changes.ts";
import { neededCopies } from "../git/env-files.ts";
import { textNow } from "../git/users-lines.ts";
import type { Definition } from "../state/definition.ts";
import type { Progress } from "../state/progress.ts";
import type { Workplace } from "../workplace.ts";
import { tamperingIn } from "./tampering.ts";

// What a tick has done that the user must see before the loop goes on.

interface Begun {
  definition: Definition;
  progress: Progress;
  snapshot: Snapshot;
}

/** What it has done to the commands that judge it, or an earlier tick has and the user has not accepted. */
export async function tamperingBy(
  { folder, git }: Workplace,
  { definition, progress, snapshot }: Begun,
  changed: readonly string[],
): Promise<{ hold: string; trusted: string } | undefined> {
  const commands = [definition.check, definition.done].filter((one) => one !== undefined);
  if (!git || commands.length === 0) return undefined;
  const [earlier] = progress.trusted ? await git.commitsAt(progress.trusted) : [];
  const trusted = earlier ?? snapshot.saved ?? snapshot.head;
  if (!trusted) return undefined;
  const paths = [...changed.map((path) => relative(git.top, path)), ...(earlier ? await git.between(earlier) : [])];
  if (paths.length === 0) return undefined;
  const change = {
    folder: relative(git.top, folder.root),
    paths: [...new Set(paths)],
    before: (path: string) => git.textAt(trusted, path),
    after: async (path: string) => textNow(git.top, path),
  };
  const found = await tamperingIn(change, commands);
  if (found.length === 0) return undefined;
  const hold =
    `${earlier ? "A" : "The"} tick ${oneLine(found.join("; "), 600)}. So its checks prove nothing until you have looked: git diff ${trusted.slice(0, 12)}${folder.isOwn ? ` ${snapshot.branch}` : ""}\n` +
    "Only --resume accepts that. After a message, the next tick must have put it back.";
  return { hold, trusted };
}

export function lostEnvFiles({ folder, git }: Workplace, { progress, snapshot }: Begun): string | undefined {
  const copies = git ? neededCopies(folder.store, progress.tick + 1, git.top, snapshot.envFiles) : [];
  return copies.length > 0
    ? `An env file of yours was removed or rewritten during the tick. As it was before: ${oneLine(copies.join(", "), 600).replaceAll(folder.env.home, "~")}`
    : undefined;
}
