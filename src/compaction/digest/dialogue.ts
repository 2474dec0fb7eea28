import type { Message, Notice, Prompt } from "../../history/entry.ts";
import { bytesOf, clip } from "../../history/text.ts";
import { partsBytes, shorten } from "../shorten.ts";
import { keepLast, type Mark, marked, take } from "./mark.ts";
import { optionsPicked } from "./options.ts";
import { type Grant, grantsIn, revise } from "./permissions.ts";
import { type Rules, rulesIn } from "./rules.ts";

const MOST_WORDS = 600;
/** Texts are held whole up to the first size while they are recent, and up to the second after that. */
const RECENT_BYTES = 60_000;
const OLD_BYTES = 2400;
const RECENT_WORDS = 12;
/** A skill or plan is of little use in part. */
const INSTRUCTIONS_BYTES = 200_000;

export interface Said extends Mark {
  text: string;
  /** Parts that shortening must not cut out, such as the option that the user went on to pick. */
  vital?: string[];
}

export interface Words extends Said, Rules {
  via: Prompt["via"];
  question?: string;
  files?: string[];
  /** Who sent it, if not the user. */
  source?: string;
  grants?: Grant[];
  /** Typed to steer the agent: mid-turn, on a rejected call or after an interruption. */
  isCorrection: boolean;
  /** The agent's last reply before the user spoke again. */
  ending?: Said;
  wasInterrupted?: boolean;
  /** The text is no longer held whole. */
  isShortened?: boolean;
}

export interface Plan extends Said {
  status: "proposed" | "approved" | "rejected";
}

export interface Dialogue {
  words: Words[];
  /** How many of the user's messages there have been, held or not. */
  wordCount: number;
  /** The agent's newest replies. */
  replies: Said[];
  /** Bodies of commands and skills, and attached files. */
  invoked: (Said & { isFile: boolean })[];
  plans: Plan[];
  goal?: Said;
  /** A summary of history that the transcript does not hold. */
  inherited?: Said;
}

export const newDialogue = (): Dialogue => ({
  words: [],
  wordCount: 0,
  replies: [],
  invoked: [],
  plans: [],
});

/** A request opens a turn. The user's other words are said within one. */
export const isRequest = (words: Words): boolean => words.via === "typed" || words.via === "command";

/** How long words outlast others when there is not room for all: higher goes later. */
export function rankOf(words: Words): number {
  if (words.source && !isRequest(words)) return -0.5;
  if (words.standing.length > 0) return 3;
  return Number(words.binding.length > 0) + Number(words.isCorrection || words.via === "answer");
}

export const rulesOf = (words: Words): string[] => [...words.standing, ...words.binding];

function shrink(words: Words, limit: number): void {
  if (bytesOf(words.text) <= limit) return;
  words.text = shorten(words.text, limit, rulesOf(words));
  words.isShortened = true;
}

export function notePrompt(dialogue: Dialogue, prompt: Prompt, mark: Mark): void {
  const last = dialogue.words.at(-1);
  const vital = last?.ending ? optionsPicked(last.ending.text, prompt.text) : [];
  if (last?.ending && vital.length > 0) last.ending = { ...last.ending, vital };
  const { text, via, files } = prompt;
  const isCorrection = via === "mid-turn" || via === "feedback" || last?.wasInterrupted === true;
  const question = prompt.question && clip(prompt.question, 800);
  add(dialogue, marked(mark, { text, ...rulesAmong(dialogue, text, mark), via, question, files, isCorrection }));
}

/** Its own rules, and the sentences by which it takes an earlier one back, which must last as long. */
function rulesAmong({ words }: Dialogue, whole: string, { seq }: Mark): Rules & Pick<Words, "grants"> {
  const text = clip(whole, RECENT_BYTES);
  const { standing, binding } = rulesIn(text);
  const withdrawals = revise(
    words.flatMap(({ grants }) => grants ?? []),
    text,
    seq,
  );
  const grants = grantsIn(text, standing);
  return {
    standing: [...new Set([...standing, ...withdrawals])],
    binding: binding.filter((rule) => !withdrawals.includes(rule)),
    grants: grants.length > 0 ? grants : undefined,
  };
}

/** Another's message has its place in the dialogue. Only one that asks for work can set rules. */
function noteMessage(dialogue: Dialogue, { text, source, isRequest: opensTurn }: Message, mark: Mark): void {
  const rules = opensTurn ? rulesAmong(dialogue, text, mark) : { standing: [], binding: [] };
  add(dialogue, marked(mark, { text, ...rules, source, via: opensTurn ? "typed" : "mid-turn", isCorrection: false }));
}

function add(dialogue: Dialogue, newest: Words): void {
  const { words } = dialogue;
  shrink(newest, RECENT_BYTES);
  words.push(newest);
  dialogue.wordCount += 1;

  const aged = words[words.length - 1 - RECENT_WORDS];
  const isCurrent = aged && isRequest(aged) && aged === words.findLast(isRequest);
  if (aged && !isCurrent && aged !== words[0]) shrink(aged, OLD_BYTES);
  if (aged?.ending) {
    const { ending } = aged;
    aged.ending = { ...ending, text: shorten(ending.text, OLD_BYTES / 2 + partsBytes(ending.vital), ending.vital) };
  }
  if (words.length > MOST_WORDS) words.splice(leastMissed(words), 1);
}

/** Something that was said again later, else the oldest of the lowest rank. Never the first words or the newest. */
function leastMissed(words: readonly Words[]): number {
  const current = words.findLastIndex(isRequest);
  const later = new Set<string>();
  let least = { index: 1, rank: Infinity };
  for (let index = words.length - 1; index > 0; index -= 1) {
    const one = words[index];
    if (!one) continue;
    const key = one.standing.length > 0 ? one.standing.join() : one.text;
    const rank = later.has(key) ? -1 : rankOf(one);
    later.add(key);
    if (rank <= least.rank && index !== current && index < words.length - RECENT_WORDS) least = { index, rank };
  }
  return least.index;
}

export function noteReply(dialogue: Dialogue, text: string, mark: Mark): void {
  const said = marked(mark, { text: clip(text, 12_000) });
  keepLast(dialogue.replies, said, 3);
  const last = dialogue.words.at(-1);
  if (last) last.ending = said;
}

export function notePlan(dialogue: Dialogue, text: string, status: Plan["status"], mark: Mark): void {
  if (text.trim()) keepLast(dialogue.plans, marked(mark, { text: clip(text, INSTRUCTIONS_BYTES), status }), 4);
}

export function noteNotice(dialogue: Dialogue, notice: Notice, mark: Mark): void {
  switch (notice.topic) {
    case "invoked":
    case "attached": {
      const isFile = notice.topic === "attached";
      const text = clip(notice.text, isFile ? RECENT_BYTES : INSTRUCTIONS_BYTES);
      take(dialogue.invoked, (said) => said.text === text);
      keepLast(dialogue.invoked, marked(mark, { text, isFile }), 12);
      break;
    }
    case "plan":
      notePlan(dialogue, notice.text, "proposed", mark);
      break;
    case "goal":
      dialogue.goal = notice.text ? marked(mark, { text: clip(notice.text, 8000) }) : undefined;
      break;
    case "interrupt": {
      const last = dialogue.words.at(-1);
      if (last) last.wasInterrupted = true;
      break;
    }
    case "message":
      noteMessage(dialogue, notice, mark);
      break;
    case "report":
    case "other":
      break;
  }
}

/** Summaries are never summarised again. One is kept only where the work that it tells of was never seen. */
export function noteSummary(dialogue: Dialogue, text: string, mark: Mark): void {
  if (mark.step > 0 || dialogue.replies.length > 0 || dialogue.inherited || !text.trim()) return;
  dialogue.inherited = marked(mark, { text: clip(text, RECENT_BYTES) });
}
