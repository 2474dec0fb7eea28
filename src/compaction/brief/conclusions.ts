import { bytesOf, plural } from "../../history/text.ts";
import type { Said, Words } from "../digest/dialogue.ts";
import { ENDS_BYTES, partsBytes } from "../shorten.ts";
import { type BriefDraft, quote } from "./draft.ts";
import { currentIndex } from "./words.ts";

/** Whether a prompt such as "yes" or "do 2 and 3" means nothing without the reply before it. */
function leansOn(words: Words, reply: Said): boolean {
  const size = bytesOf(words.text);
  if (words.via !== "typed") return false;
  return reply.vital !== undefined || (size <= 100 && /[?？]/.test(reply.text.slice(-300))) || size <= 24;
}

/** A claim never stands bare: its label says how much work stood behind it since `step`. */
const workBehind = (reply: Said, step: number): string =>
  reply.step > step ? `after ${plural(reply.step - step, "tool call")}` : "with no tool call";

function putEnding(draft: BriefDraft, words: Words, limit: number): void {
  const { ending } = words;
  if (!ending || draft.inTail.has(ending.at)) return;
  const interruption = words.wasInterrupted ? ", then interrupted by the user" : "";
  const label = `Agent ${ending.at}, ${workBehind(ending, words.step)}${interruption}`;
  quote(draft.page, "dialogue", ending, `${label}:`, limit, `${label}, in part:`);
}

/** The agent's last reply stays a real message even when its calls cannot, so the brief says that there were some. */
function vouchForTail({ page, digest, inTail }: BriefDraft): void {
  const [first] = inTail;
  const words = digest.dialogue.words.findLast(({ ending }) => ending?.at === first);
  if (!words?.ending || words.ending.step === words.step) return;
  const text = `Agent ${first}, ${workBehind(words.ending, words.step)} that only this record shows: the next message.`;
  page.put("dialogue", "tail", words.ending.seq, text);
}

/** The questions and options that short prompts answer. They count as part of the user's words. */
export function writeQuestions(draft: BriefDraft): void {
  const all = draft.digest.dialogue.words;
  const current = currentIndex(all);
  for (let index = all.length - 1; index > 0; index -= 1) {
    const [before, words] = [all[index - 1], all[index]];
    if (!before?.ending || !words || !leansOn(words, before.ending)) continue;
    const least = ENDS_BYTES + partsBytes(before.ending.vital);
    putEnding(draft, before, index >= current ? Math.max(least, draft.page.left * 0.6) : least);
  }
}

/** What the story rests on: a summary of what came before the transcript, and the work behind the tail's first reply. */
export function writeBackground(draft: BriefDraft): void {
  const { page, digest } = draft;
  const { inherited } = digest.dialogue;
  vouchForTail(draft);
  if (inherited)
    quote(
      page,
      "dialogue",
      inherited,
      `A summary of what came before this transcript (${inherited.at}):`,
      page.left * 0.4,
    );
}
