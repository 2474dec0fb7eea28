import { readdirSync } from "node:fs";
import { bytesOf } from "../../history/text.ts";
import { unlessMissing, usageError } from "../../system/errors.ts";
import { Git } from "../git/git.ts";
import { envValuesIn, Secrets } from "../git/secrets.ts";
import type { Folder } from "./folder.ts";

// What the user tells a loop waits outside the project, so that it needs no lock and a step cannot write it.

const LONGEST_BYTES = 4000;
const SAID_BYTES = 8000;
const STOP = "stop.json";

export interface Message {
  name: string;
  text: string;
}

/** Of the user's messages, as many of the newest as fit stay in every tick. */
export function newestOf<T extends { text: string }>(messages: readonly T[]): T[] {
  let room = SAID_BYTES;
  const lastDropped = messages.findLastIndex(({ text }) => {
    room -= bytesOf(text) + 50;
    return room < 0;
  });
  return messages.slice(lastDropped + 1);
}

export async function checkMessage(git: Git | undefined, text: string, waiting: readonly Message[]): Promise<void> {
  if (!text.trim()) throw usageError("There is nothing to say.");
  const unread = [...waiting, { text }];
  if (bytesOf(text) > LONGEST_BYTES || newestOf(unread).length < unread.length)
    throw usageError(
      "A message can hold at most 4 kB, and those for one tick 8 kB.",
      "Put it in state/GOAL.md, or in a file that you name.",
    );
  if ((await new Secrets(git, await envValuesIn(git), "HEAD").indexIn(text)) !== undefined)
    throw usageError(
      "That seems to hold a secret, and messages are committed.",
      "Put it in a file that git ignores, and name the file.",
    );
}

export async function say(folder: Folder, text: string): Promise<void> {
  const { store, env } = folder;
  await checkMessage(Git.around(env), text, messagesFor(folder));
  store.write(`say-${env.now().getTime()}-${process.pid}.json`, { text });
  store.remove(STOP);
}

export function messagesFor({ store }: Folder): Message[] {
  const names = (unlessMissing(() => readdirSync(store.folder)) ?? []).filter((name) =>
    /^say-[\d-]+\.json$/.test(name),
  );
  return names.sort().map((name) => ({ name, text: store.read<{ text: string }>(name)?.text ?? "" }));
}

export const isStopped = ({ store }: Folder): boolean => store.read(STOP) !== undefined;

export function setStopped({ store }: Folder, isOn: boolean): void {
  if (isOn) store.write(STOP, {});
  else store.remove(STOP);
}
