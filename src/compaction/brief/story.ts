import { bytesOf, plural } from "../../history/text.ts";
import type { Deed, Reply, Report, StoryEvent } from "../digest/story.ts";
import { clears, type Ran, savesWork } from "../shell/deeds.ts";
import type { BriefDraft } from "./draft.ts";
import { block, inline, relative } from "./quote.ts";
import { type Sentence, sentencesIn } from "./sentences.ts";

// Tells what the agent said and did. Each sentence and each call has a worth, and the room goes to those worth most.

const WORTH = { answer: 1, remark: 1.1, report: 0.5, failed: 1.4, cleared: 0.7, saved: 1.2, ran: 0.6, edit: 0.6 };
/** Within one text, a sentence this far in is worth half as much as the first. */
const HALVING_CHARS = 3000;
/** The same for one with this much story after it. */
const HALVING_AGE_CHARS = 20_000;
/** Further back than this, or than four times the room, only an answer counts, by the best sentence of its start. */
const LEAST_READ_CHARS = 80_000;
/** Those have a share of their own, so that a long session keeps its outline. */
const OUTLINE = { readChars: 500, share: 0.1, usualBytes: 200 };
/** Less than this is not worth reading at any size. */
const LEAST_WEIGHT = 0.2;
const GAP = "[…]";
/** What lies between two sentences on average, and the least room in which another is worth looking for. */
const JOIN_BYTES = 4;
const LEAST_BYTES = 60;

/** One piece of the page: a text with the sentences that may be chosen of it, or a call's line. */
interface Part {
  event: StoryEvent;
  chosen: Sentence[];
  count: number;
  line?: string;
}

interface Offer {
  part: Part;
  sentence?: Sentence;
  isOutline?: boolean;
  worth: number;
}

function labelOf(event: Reply | Report, isWhole: boolean): string {
  const extent = isWhole ? "" : ", in part";
  if (event.kind === "report")
    return `Report ${event.at} from ${inline(event.title || "a subagent", 100)} (its claims, not the user's words)${extent}:`;
  // A claim never stands bare: its label says how much work stood behind it.
  const work = event.calls > 0 ? `, after ${plural(event.calls, "tool call")}` : ", with no tool call";
  return `Agent ${event.at}${event.isAnswer ? work : ""}${extent}:`;
}

function textOf({ event, chosen, count, line }: Part): string {
  if (event.kind !== "reply" && event.kind !== "report") return line ?? "";
  if (chosen.length === count) return block(labelOf(event, true), event.text.trim());
  let [text, last] = ["", -1];
  for (const { start, end } of chosen.toSorted((a, b) => a.start - b.start)) {
    const between = event.text.slice(last, start);
    const space = /\n[ \t]*$/.test(between) ? "\n" : " ";
    text += (last < 0 ? "" : between.trim() ? ` ${GAP}${space}` : between) + event.text.slice(start, end);
    last = end;
  }
  return block(labelOf(event, false), text);
}

const ENDED = { ok: "", failed: ", which failed", refused: ", which was refused", running: "" } as const;

function lineOf(deeds: readonly Deed[], directory: string | undefined, isCleared: boolean): string {
  const { kind, text, outcome, gist, at } = deeds.at(-1) as Deed;
  if (kind === "edit") {
    const paths = [...new Set(deeds.map((deed) => relative(deed.text, directory)))];
    const more = paths.length > 6 ? ` and ${paths.length - 6} more` : "";
    return `Edited ${paths
      .slice(0, 6)
      .map((path) => inline(path))
      .join(", ")}${more} (${at})`;
  }
  const shown = directory ? text.replace(`cd ${directory} && `, "").replaceAll(`${directory}/`, "") : text;
  const output = gist?.split("\n").map((one) => inline(one));
  return `${outcome === "refused" ? "Asked for" : kind === "run" ? "Ran" : "Called"} ${inline(shown, 160)} (${at})${ENDED[outcome]}${isCleared ? " then and passed later" : ""}${output ? `: ${output.join(" ")}` : ""}`;
}

function worthOf({ kind, text, deeds = [], outcome, gist }: Deed): number {
  if (kind === "edit") return WORTH.edit;
  if (outcome !== "ok") return WORTH.failed;
  return savesWork(text, deeds) ? WORTH.saved : gist ? WORTH.ran : WORTH.ran / 2;
}

/** Newest first, so that of two that say the same the older is worth less. */
function offersOf({ digest, page, inTail }: BriefDraft): Offer[] {
  const { events } = digest.story;
  const offers: Offer[] = [];
  const said = new Set<string>();
  const isNew = (text: string): boolean => said.size < said.add(text).size;
  const passed: Ran[] = [];
  let age = 0;
  for (let at = events.length - 1; at >= 0; at -= 1) {
    const event = events[at] as StoryEvent;
    if (inTail.has(event.at)) continue;
    const recency = 1 / (1 + age / HALVING_AGE_CHARS);
    age += Math.min(event.text.length, HALVING_CHARS);
    if (event.kind === "reply" || event.kind === "report") {
      if (page.textOf("dialogue", String(event.seq)).includes(event.text.trim())) continue;
      const isOld = age > Math.max(LEAST_READ_CHARS, 4 * page.left);
      const isOutline = isOld && event.kind === "reply" && event.isAnswer;
      if (isOld && !isOutline) continue;
      const sentences = sentencesIn(isOld ? event.text.slice(0, OUTLINE.readChars) : event.text);
      const part = {
        event,
        chosen: [],
        count: isOld && event.text.length > OUTLINE.readChars ? Infinity : sentences.length,
      };
      const worth = event.kind === "report" ? WORTH.report : event.isAnswer ? WORTH.answer : WORTH.remark;
      const whole = part.count === Infinity ? sentences.slice(0, -1) : sentences;
      for (const sentence of isOutline ? whole.toSorted((a, b) => b.weight - a.weight).slice(0, 1) : sentences) {
        const text = event.text.slice(sentence.start, sentence.end);
        const weight = text.length < 20 || isNew(text) ? sentence.weight : sentence.weight / 10;
        if (weight < LEAST_WEIGHT && !(event.kind === "reply" && event.isAnswer)) continue;
        offers.push({
          part,
          sentence,
          isOutline,
          worth: (worth * weight * recency) / (1 + sentence.start / HALVING_CHARS),
        });
      }
      continue;
    }
    // Edits in a row are one line.
    const deeds = [event];
    while (event.kind === "edit" && events[at - 1]?.kind === "edit") deeds.unshift(events[--at] as Deed);
    const ran = event.deeds && { command: event.text, deeds: event.deeds };
    const isCleared =
      ran !== undefined && event.outcome === "failed" && passed.findLast((later) => clears(later, ran)) !== undefined;
    if (ran && event.outcome === "ok") passed.push(ran);
    const worth =
      (isCleared ? WORTH.cleared : worthOf(event)) *
      recency *
      (isNew(`${event.text} ${event.outcome} ${event.gist}`) ? 1 : 0.4);
    offers.push({
      part: { event, chosen: [], count: 0, line: lineOf(deeds, digest.work.directory, isCleared) },
      worth,
    });
  }
  return offers;
}

export function writeStory(draft: BriefDraft): void {
  const { page } = draft;
  const parts = new Set<Part>();
  let left = page.roomFor("dialogue", "story");
  const offers = offersOf(draft);
  const outline = offers.filter(({ isOutline }) => isOutline).reverse();
  const stride = Math.ceil((outline.length * OUTLINE.usualBytes) / (left * OUTLINE.share));
  for (const [at, offer] of outline.entries()) if (at % stride === 0) offer.worth = Number.MAX_VALUE;
  for (const { part, sentence } of offers.sort((a, b) => b.worth - a.worth)) {
    if (left < LEAST_BYTES) break;
    const { event, chosen, line = "" } = part;
    const added = [sentence, sentence?.leadIn].flatMap((one) => (one && !chosen.includes(one) ? one : []));
    const opening = parts.has(part)
      ? 0
      : line
        ? bytesOf(line) + 1
        : bytesOf(block(labelOf(event as Reply, false), "")) + 1;
    const bytes = added.reduce(
      (sum, { start, end }) => sum + bytesOf(event.text.slice(start, end)) + JOIN_BYTES,
      opening,
    );
    if (bytes > left) continue;
    left -= bytes;
    parts.add(part);
    chosen.push(...added);
  }
  // What is quoted already, such as the question that a short prompt answers, stays as it is.
  for (const part of parts) {
    const { seq } = part.event;
    const key = part.line ? `${seq} ${part.event.text}` : String(seq);
    if (page.sizeOf("dialogue", key) === 0 || part.chosen.length === part.count)
      page.put("dialogue", key, seq, textOf(part));
  }
}
