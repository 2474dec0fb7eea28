import { conversationBytes, type Row } from "../history/context.ts";
import { bytesOf } from "../history/text.ts";
import { IMAGE_BYTES } from "../history/tokens.ts";
import type { Round } from "./cut.ts";
import { isRequest, type Words } from "./digest/dialogue.ts";

/** A request that follows an interruption mostly corrects the one before it, which therefore still holds. */
const INTERRUPTED_BACK = 2;

/** All that the user has said for the work under way. Nothing, once its turn has ended. */
function wordsAtWork(words: readonly Words[], unread: readonly Row[]): Words[] {
  const starts = words.flatMap((one, index) => (isRequest(one) ? index : [])).slice(-1 - INTERRUPTED_BACK);
  const current = words[starts.at(-1) ?? -1];
  const isUnderWay = words.at(-1)?.wasInterrupted || unread.some((row) => row.results || row.at === current?.at);
  if (!current || !isUnderWay) return [];
  const first = starts.findLast((index) => !words[index - 1]?.wasInterrupted) ?? starts[0];
  return words.slice(first).filter((one) => isRequest(one) || !one.source);
}

/** The rounds with those of these words that a brief could not stand in for: a long paste, images or attached files. */
export function bulkyRequest(
  words: readonly Words[],
  read: readonly Round[],
  unread: readonly Row[],
  quotable: number,
): Row[] {
  const texts = new Map(wordsAtWork(words, unread).map(({ at, text }) => [at, text]));
  const isBulky = (row: Row, index: number, rows: readonly Row[]): boolean => {
    const text = row.results ? undefined : texts.get(row.at);
    if (text === undefined) return false;
    const attached = rows.slice(index + 1).filter(({ role, restores }) => role === "aside" && !restores);
    const bytes = conversationBytes([row, ...attached]);
    return bytes > quotable || bytes >= bytesOf(text) + IMAGE_BYTES;
  };
  return read.flatMap(({ rows, isSound }) => (isSound && rows.some(isBulky) ? rows : []));
}
