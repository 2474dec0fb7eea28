import { fields, parseJson, string } from "../../system/json.ts";
import type { Git } from "../git/git.ts";
import type { Folder } from "../state/folder.ts";
import { checkMessage } from "../state/inbox.ts";
import { progressOf } from "../state/progress.ts";
import { type LoopState, loopStateOf } from "../state/standing.ts";
import { type Fetched, persisting, type Remote } from "./remote.ts";

// What the user tells a deployed loop is a chain of empty commits on a ref of its own, where it collides with no tick.
// progress.json names the last that was taken in, so a letter is read once, however often it is fetched.

/** The most that are looked at. Fewer fit into a tick. */
const MOST_LETTERS = 200;

export type Letter = { kind: "say"; text: string } | { kind: "resume" };

async function unread(git: Git, inbox: string | undefined, heard: string | undefined) {
  if (!inbox || inbox === heard) return [];
  const lines = (await git.text(["log", `-${MOST_LETTERS}`, "--no-show-signature", "--format=%H %s", inbox])).split(
    "\n",
  );
  const last = lines.findIndex((line) => line.startsWith(`${heard} `));
  return lines
    .slice(0, last < 0 ? undefined : last)
    .reverse()
    .map((line) => {
      const { kind, text } = fields(parseJson(line.slice(line.indexOf(" "))));
      return { name: line.slice(0, line.indexOf(" ")), resumes: kind === "resume", text: string(text) };
    });
}

/** Where the loop in `folder` stands, given the letters that it has not yet read. */
export async function standingWithMail(folder: Folder, git: Git, { inbox }: Fetched): Promise<LoopState> {
  const letters = await unread(git, inbox, progressOf(folder).heard);
  const resumes = letters.some((one) => one.resumes);
  return loopStateOf(
    folder,
    resumes,
    letters.filter(({ text }) => text),
  );
}

/** `look` fetches, and gives what then stands. */
export async function post(
  remote: Remote,
  letter: Letter,
  look: () => Promise<{ fetched: Fetched; standing: LoopState }>,
): Promise<void> {
  const { git } = remote;
  await persisting(async () => {
    const { fetched, standing } = await look();
    if (letter.kind === "say") await checkMessage(git, letter.text, standing.messages);
    const commit = await git.commitTree(await git.text(["mktree"]), [fetched.inbox], JSON.stringify(letter));
    await remote.push(commit, remote.inboxRef);
  });
}
