import { clip } from "../../history/text.ts";
import type { Store } from "../../state/store.ts";
import type { Definition } from "../state/definition.ts";
import { hooksMsOf } from "./commit.ts";
import { type Git, OUR_ACTION, refusalOf } from "./git.ts";
import { Secrets } from "./secrets.ts";

const FILE = "push.json";

/** Why the last push did not happen: it `waits` for the user, or it was refused. */
export interface Unpushed {
  waits?: string;
  refusal?: string;
}

export const unpushedIn = (store: Store): Unpushed => store.read<Unpushed>(FILE) ?? {};

/** The newest commit that the branch was moved to by anyone but a loop, as far back as its reflog goes. */
async function lastOfUser(git: Git, ref: string, commits: number): Promise<string> {
  // A tick moves its branch a few times at most.
  const log = await git.text(["log", "--walk-reflogs", "--format=%H %gs", `-${8 * commits + 8}`, ref, "--"]);
  const moves = log.split("\n").map((line) => /^(\S*) ?(.*)/.exec(line) ?? []);
  return (moves.find(([, , action]) => !action?.startsWith(OUR_ACTION)) ?? moves.at(-1))?.[1] || ref;
}

async function tryPush(git: Git, branch: string, definition: Definition, values: readonly string[]): Promise<Unpushed> {
  const ref = `refs/heads/${branch}`;
  const described = await git.text(["for-each-ref", "--format=%(objectname) %(push:remotename) %(push)", ref]);
  const [tip, named, tracking = ""] = described.split(" ");
  if (!tip) return {};
  const remote = named || "origin";
  const pushed = ["--not", `--remotes=${remote}`];
  const unpushed = (await git.text(["rev-list", tip, ...pushed, "--"])).split("\n").filter(Boolean);
  if (unpushed.length === 0) return {};
  if (await refusalOf(git.run(["remote", "get-url", "--", remote])))
    return { refusal: `There is no remote ${remote}.` };
  const theirs = await git.text(["rev-list", await lastOfUser(git, ref, unpushed.length), ...pushed, "--"]);
  if (theirs)
    return { waits: `${branch} has commits of yours that are not pushed. Push those, and the loop's follow.` };

  const [known] = await git.commitsAt(`${unpushed.at(-1)}^`);
  const place = await new Secrets(git, values, known).inCommits(git, [tip, ...pushed]);
  if (place) return { refusal: `A commit that is not yet pushed may hold a secret: ${place}.` };
  // This very commit and no more, whatever the user commits meanwhile or has set git to push.
  const name = tracking.startsWith(`refs/remotes/${remote}/`)
    ? tracking.slice(`refs/remotes/${remote}/`.length)
    : branch;
  const args = [
    "-c",
    `remote.${remote}.mirror=false`,
    "push",
    "--quiet",
    "--no-follow-tags",
    "--recurse-submodules=no",
  ];
  const refusal = await refusalOf(
    git.run([...args, "--", remote, `${tip}:refs/heads/${name}`], "", {
      hooksMs: Math.max(60_000, hooksMsOf(definition)),
    }),
  );
  return { refusal: refusal && clip(await new Secrets(git, values).redact(refusal), 3000) };
}

/** Pushes the loop's commits, unless that would publish one of the user's or a secret. */
export async function push(
  store: Store,
  git: Git,
  branch: string,
  definition: Definition,
  values: readonly string[],
): Promise<void> {
  const unpushed = await tryPush(git, branch, definition, values);
  if (unpushed.waits || unpushed.refusal) store.write(FILE, unpushed);
  else store.remove(FILE);
}
