import { clip } from "../../history/text.ts";
import type { Store } from "../../state/store.ts";
import type { Definition } from "../state/definition.ts";
import { hooksMsOf } from "./commit.ts";
import { type Git, refusalOf } from "./git.ts";
import { movesOf } from "./reflog.ts";
import { Secrets } from "./secrets.ts";

const FILE = "push.json";

/** Why the last push did not happen: it `waits` for the user, or it was refused. */
export interface Unpushed {
  waits?: string;
  refusal?: string;
}

export const unpushedIn = (store: Store): Unpushed => store.read<Unpushed>(FILE) ?? {};

/** Why the push waits for the user, if anyone but a loop has moved the branch to a commit that is not `pushed`. */
async function waitOf(
  git: Git,
  branch: string,
  commits: number,
  pushed: readonly string[],
): Promise<string | undefined> {
  // A tick moves its branch a few times at most.
  const moves = await movesOf(git, [`-${8 * commits + 8}`, `refs/heads/${branch}`]);
  const [last = moves.at(-1), earlier] = moves.filter(({ isOurs }) => !isOurs);
  if (!last)
    return `git keeps no reflog of ${branch}, which would tell your commits from the loop's. Set core.logAllRefUpdates to true, and push once.`;
  const isPushed = async (...range: string[]): Promise<boolean> =>
    !(await git.text(["rev-list", ...range, ...pushed, "--"]));
  if (await isPushed(last.commit)) return undefined;
  // `git pull --rebase` makes the loop's commits anew, with the same patches.
  const old = moves[moves.indexOf(last) + 1];
  const isRebased =
    old &&
    earlier &&
    /^[^:]*\(finish\)/.test(last.action) &&
    (await isPushed(earlier.commit)) &&
    (await isPushed("--cherry-pick", "--right-only", `${old.commit}...${last.commit}`));
  return isRebased
    ? undefined
    : `${branch} has commits of yours that are not pushed. Push those, and the loop's follow.`;
}

async function tryPush(git: Git, branch: string, definition: Definition, values: readonly string[]): Promise<Unpushed> {
  const ref = `refs/heads/${branch}`;
  const described = await git.text([
    "for-each-ref",
    "--format=%(objectname) %(push:remotename) %(push) %(push:trackshort)",
    ref,
  ]);
  const [tip, named, tracking = "", standing] = described.split(" ");
  if (!tip || standing === "=") return {};
  const remote = named || "origin";
  const pushed = ["--not", `--remotes=${remote}`];
  const unpushed = (await git.text(["rev-list", tip, ...pushed, "--"])).split("\n").filter(Boolean);
  if (unpushed.length === 0) return {};
  if (!tracking && (await refusalOf(git.run(["remote", "get-url", "--", remote]))))
    return { refusal: `There is no remote ${remote}.` };
  const waits = await waitOf(git, branch, unpushed.length, pushed);
  if (waits) return { waits };

  const place = await new Secrets(git, values, `${unpushed.at(-1)}^`).inCommits(git, [tip, ...pushed]);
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
