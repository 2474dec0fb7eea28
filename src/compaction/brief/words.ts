import type { Address } from "../../history/address.ts";
import { bytesOf, plural } from "../../history/text.ts";
import { isRequest, rankOf, rulesOf, type Words } from "../digest/dialogue.ts";
import { type Revision, stands } from "../digest/permissions.ts";
import { sentencesOf } from "../digest/rules.ts";
import { joinParts, partsBytes } from "../shorten.ts";
import { type BriefDraft, keyOf, quote } from "./draft.ts";
import type { Section } from "./page.ts";
import { block, inline } from "./quote.ts";

/** Up to here a message is kept whole. Beyond it, it is most likely a paste. */
const TYPED_BYTES = 2400;
/** Up to here a correction counts as a rule, whatever its wording. */
const CORRECTION_BYTES = 300;

/** The most of a paste, and of one that opens with a plan's title. */
const PASTE_BYTES = 1200;
const PLAN_BYTES = 10_000;
const PLAN = /^.{0,200}\bplan\b.{0,200}\n+#+ |^#+ .{0,200}\bplan\b/i;

/** Enough of a message to know it by. */
const GIST_BYTES = 240;

const HOW = {
  typed: "",
  command: "",
  "mid-turn": ", while the agent was working",
  feedback: ", rejecting a tool call",
  answer: ", answering ",
} as const;

function labelOf(words: Words): string {
  if (words.source)
    return `${isRequest(words) ? "Request" : "Message"} ${words.at} from ${inline(words.source, 120)} (not known to be the user's)`;
  const question = words.question ? inline(words.question.replace(/\s*\n\s*/g, " / "), 500) : "";
  const files = words.files ? `, with ${words.files.map((file) => inline(file, 300)).join(", ")} open or attached` : "";
  return `User ${words.at}${HOW[words.via]}${question}${files}`;
}

/** The index of the request that the agent is on. All that the user said since belongs to it. */
export const currentIndex = (all: readonly Words[]): number => Math.max(0, all.findLastIndex(isRequest));

/** Words in the tail need no repeating, but one typed mid-turn hangs on a tool result there and is easily lost. */
const isShown = (words: Words, { inTail }: BriefDraft): boolean => inTail.has(words.at) && words.via !== "mid-turn";

const isPaste = (words: Words): boolean => words.isShortened === true || bytesOf(words.text) > TYPED_BYTES;

function put({ page, kept }: BriefDraft, section: Section, words: Words, limit: number): void {
  const cutLabel = `${labelOf(words)}, shortened:`;
  const label = words.isShortened ? cutLabel : `${labelOf(words)}:`;
  const vital = rulesOf(words);
  if (!kept?.has(words.at)) quote(page, section, { ...words, vital }, label, limit, cutLabel);
  else {
    const most = Math.min(
      limit,
      GIST_BYTES + Math.min(TYPED_BYTES, partsBytes(isPaste(words) ? words.standing : vital)),
    );
    quote(
      page,
      section,
      { ...words, vital },
      label,
      most,
      `${labelOf(words)}, shortened, and whole among the messages above:`,
    );
  }
}

/** The least of a message that keeps its rules: those sentences alone. */
function putRules(draft: BriefDraft, words: Words, rules: readonly string[]): void {
  if (rules.length === 0) return;
  const text = joinParts(words.text, rules);
  const isAll = !words.isShortened && bytesOf(words.text) <= bytesOf(text) + 60;
  const piece = isAll ? block(`${labelOf(words)}:`, words.text) : block(`${labelOf(words)}, in part:`, text);
  if (bytesOf(piece) >= draft.page.sizeOf("dialogue", keyOf(words)))
    draft.page.put("dialogue", keyOf(words), words.seq, piece);
}

export function writeRequest(draft: BriefDraft, limit: number): void {
  const all = draft.digest.dialogue.words;
  const [request, ...since] = all.slice(currentIndex(all));
  if (!request) return;
  if (isShown(request, draft))
    draft.page.put(
      "request",
      keyOf(request),
      request.seq,
      `It is the ${request.source ? "" : "user's "}last request in the messages that follow (${request.at}).`,
    );
  else put(draft, "request", request, Math.min(limit, since.length > 0 ? draft.page.left * 0.6 : Infinity));
  for (const words of since.toReversed().sort((a, b) => rankOf(b) - rankOf(a))) {
    if (!isShown(words, draft)) put(draft, "request", words, Math.min(limit, TYPED_BYTES));
  }
}

const earlierWords = (draft: BriefDraft): Words[] =>
  draft.digest.dialogue.words.filter(
    (words) => !isShown(words, draft) && draft.page.sizeOf("request", keyOf(words)) === 0,
  );

/** The opening request, and the rules in all others. They go in first so that they are the last to go. */
export function writeRules(draft: BriefDraft): void {
  const { page, digest } = draft;
  const earlier = earlierWords(draft);
  const [first] = earlier;
  if (first && first === digest.dialogue.words[0]) put(draft, "dialogue", first, Math.min(TYPED_BYTES, page.left / 3));
  const said = new Set<string>();
  const unsaid = (rules: readonly string[]): string[] => rules.filter((rule) => !said.has(rule) && said.add(rule));
  const standing = new Map<Words, string[]>();
  // Oldest first: a rule that has stood for long shows nowhere else in a brief, as recent wishes do.
  const putStanding = (some: readonly Words[]): void => {
    for (const words of some) {
      standing.set(words, unsaid(words.standing));
      putRules(draft, words, standing.get(words) ?? []);
    }
  };
  putStanding(earlier.filter((words) => !isPaste(words)));
  // A pasted document is full of sentences that only sound like rules.
  page.spend(page.left / 2, () => putStanding(earlier.filter(isPaste)));
  page.spend(page.left / 2, () => {
    for (const words of earlier.toReversed().sort((a, b) => Number(isPaste(a)) - Number(isPaste(b)))) {
      const binding = unsaid(words.binding);
      if (words.isCorrection && bytesOf(words.text) <= CORRECTION_BYTES) putRules(draft, words, [words.text]);
      else if (binding.length > 0) putRules(draft, words, [...(standing.get(words) ?? []), ...binding]);
    }
  });
}

/** Whole messages: corrections first, then the newest, and pastes last. One said again later waits for the others. */
export function writeEarlierWords(draft: BriefDraft): void {
  const { page } = draft;
  const said = new Set<string>();
  const ranked = earlierWords(draft)
    .reverse()
    .map((words) => ({
      words,
      rank: said.has(words.text) ? -1 : said.add(words.text) && (rankOf(words) < 0 ? -0.5 : Number(words.isCorrection)),
    }))
    .sort((a, b) => b.rank - a.rank)
    .map(({ words }) => words);
  for (const words of ranked) {
    if (draft.kept?.has(words.at)) put(draft, "dialogue", words, Infinity);
    else if (!isPaste(words)) page.put("dialogue", keyOf(words), words.seq, block(`${labelOf(words)}:`, words.text));
  }
  for (const words of ranked)
    if (isPaste(words))
      put(draft, "dialogue", words, Math.min(PLAN.test(words.text) ? PLAN_BYTES : PASTE_BYTES, page.left / 3));
}

/**
 * Takes out each earlier message with a permission that the user spoke of again, unless that is shown too. Its other rules
 * stay. Gives the addresses of those messages, which nothing else may quote either.
 */
export function dropRevised(draft: BriefDraft): Set<Address> {
  const { page, digest } = draft;
  const { words: all } = digest.dialogue;
  const isThere = ({ seq, withdrawal }: Revision): boolean => {
    const later = all.find((words) => words.seq === seq);
    if (!later) return false;
    if (isShown(later, draft) || draft.kept?.has(later.at)) return true;
    const shown = page.textOf("dialogue", keyOf(later)) + page.textOf("request", keyOf(later));
    return withdrawal ? shown.includes(withdrawal) : !later.isShortened && shown.includes(later.text);
  };
  const dropped = new Set<Address>();
  // Newest first, since a message that goes may be what an older one needed beside it.
  for (const words of all.toReversed()) {
    const fallen = (words.grants ?? []).filter((grant) => !stands(grant, isThere)).map(({ text }) => text);
    if (fallen.length === 0) continue;
    dropped.add(words.at);
    if (page.sizeOf("dialogue", keyOf(words)) === 0) continue;
    page.remove("dialogue", keyOf(words));
    const rest = sentencesOf(words.text).filter(
      (sentence) => sentence && !fallen.some((text) => sentence.includes(text)),
    );
    const rules = rulesOf(words).filter((rule) => !fallen.includes(rule));
    const put = (parts: string[]): boolean =>
      parts.length > 0 &&
      page.put("dialogue", keyOf(words), words.seq, block(`${labelOf(words)}, in part:`, joinParts(words.text, parts)));
    if (isPaste(words) || !put(rest)) put(rules);
  }
  return dropped;
}

export function writeMissingWords(draft: BriefDraft): void {
  const { page, digest } = draft;
  const unplaced = earlierWords(draft).filter((words) => page.sizeOf("dialogue", keyOf(words)) === 0);
  const missing = digest.dialogue.wordCount - digest.dialogue.words.length + unplaced.length;
  if (missing > 0)
    page.put("dialogue", "missing", 0, `(There is no room here for ${plural(missing, "more message")} from the user.)`);
}
