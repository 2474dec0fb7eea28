import { bytesOf, plural } from "../../history/text.ts";
import type { Report, Said, Words } from "../digest/dialogue.ts";
import { ENDS_BYTES, partsBytes } from "../shorten.ts";
import { type BriefDraft, quote } from "./draft.ts";
import { inline } from "./quote.ts";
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
  quote(draft.page, "dialogue", ending, `Agent ${ending.at}, ${workBehind(ending, words.step)}${interruption}:`, limit);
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

/** A report's numbered findings, each whole, without the prose around them. */
function findingsIn(report: Report): Report {
  const findings = report.text.match(/^(?:#+ |\*\*)?\d+[.)] .*(?:\n(?!\n\S|(?:#+ |\*\*)?\d+[.)] ).*)*/gm);
  return findings && findings.length > 1
    ? { ...report, text: findings.map((text) => text.trimEnd()).join("\n") }
    : report;
}

/** How each turn ended, what subagents reported, and what the agent said on its way through this turn. */
export function writeConclusions(draft: BriefDraft): void {
  const { page, digest, inTail } = draft;
  const { words, replies, reports, inherited } = digest.dialogue;
  const current = currentIndex(words);
  const earlier = words.slice(0, current).reverse();
  const since = (index: number): number => words[Math.max(0, index)]?.seq ?? 0;
  const progress = replies.filter((reply) => reply.seq > since(current) && !inTail.has(reply.at)).reverse();
  const absent = reports.filter((report) => !inTail.has(report.at)).reverse();
  const fresh = absent.filter((report) => report.seq > since(current - 1));
  const putReport = (report: Report, limit: number): void => {
    const label = `Report ${report.at} from ${inline(report.title || "a subagent", 100)} (its claims, not the user's words)`;
    const part = bytesOf(report.text) <= limit ? report : findingsIn(report);
    quote(
      page,
      "dialogue",
      part,
      `${label}${part === report ? "" : ", findings only"}:`,
      limit,
      `${label}, shortened:`,
    );
  };

  vouchForTail(draft);
  const room = page.left;
  if (inherited)
    quote(page, "dialogue", inherited, `A summary of what came before this transcript (${inherited.at}):`, room * 0.5);
  page.spend(room * 0.25, () => {
    for (const reply of progress.slice(0, 8)) {
      const label = `Agent ${reply.at}, while working, ${workBehind(reply, words[current]?.step ?? 0)}:`;
      quote(page, "dialogue", reply, label, page.left * 0.6);
    }
  });
  if (earlier[0]) putEnding(draft, earlier[0], room * 0.25);
  page.spend(page.left * 0.6, () => {
    for (const [index, report] of fresh.entries()) putReport(report, page.left / Math.min(3, fresh.length - index));
  });
  for (const turn of earlier) putEnding(draft, turn, 220);
  for (const turn of earlier.slice(1, 3)) putEnding(draft, turn, 900);
  for (const report of absent.slice(0, 4)) putReport(report, 400);
}
