/** A stretch of a text that can stand by itself: a sentence, an item of a list, a row of a table or a block of code. */
export interface Sentence {
  start: number;
  end: number;
  /** How likely it is to be what a colleague would need. About 1 for a plain statement. */
  weight: number;
  /** What it cannot be understood without: the line that opens its list, or the sentence that it goes on from. */
  leadIn?: Sentence;
}

const PIECE = /^[ \t]*(`{3,}).*\n[\s\S]*?(?:^[ \t]*\1[ \t]*$|(?![\s\S]))|^.*\S.*$/gm;
const STOP = /(?<![\s(]\w|\be\.g|\bi\.e|\bvs|^\W*\d+)[.!?][*_)"]*\s+(?=[A-Z`*(["])|[。！？]/g;
/** It announces the next call, which the story then shows. */
const NARRATION =
  /^\W*(?:(?:now|next|first|then|ok(?:ay)?|good|great|perfect|excellent|done|also|finally|and)\W+)*(?:let me|let['’]s|i['’]?(?:ll| will|m going to| need to| should| can now)|i['’]m (?:now )?\w+ing|\w+ing\b.*(?:now|:)\W*$|(?:update|add|run|fix|check|verify)\b.*:$|$)/i;
const REASON =
  /\b(?:because|since|so|cause[ds]?|reason|why|due to|means|but|however|instead|rather|otherwise|turns out|actually|issue|problem|bug|wrong|never|only|not|cannot|\w+n['’]t|unless|until|without|would|should|decided|recommend\w*|revert\w*|broke\w*|fail\w*|still|pre-existing)\b/gi;
const EXACT = /`|\d/;
const HEADING = /^\s*(?:#+ |\*\*[^*]*\*\*:?\s*$|[-=|: ]+$)/;
const ITEM = /^\s*(?:[-*+•] |\d+[.)] |\||```)/;
const GOES_ON = /^(?:This|That|These|Those|It|They|So|But|Then|Both|Instead|However)\b/;
const LONGEST_LEAD_IN = 240;
const WEIGHTS = {
  narration: 0.15,
  reasonedNarration: 0.55,
  heading: 0.45,
  code: 0.35,
  row: 0.7,
  exact: 1.2,
  reason: 0.45,
};

function formOf(text: string, reasons: number): number {
  if (HEADING.test(text)) return WEIGHTS.heading;
  if (/^\s*\|/.test(text)) return WEIGHTS.row;
  if (NARRATION.test(text.slice(0, 200))) return reasons < 2 ? WEIGHTS.narration : WEIGHTS.reasonedNarration;
  return /:\W*$/.test(text) && reasons < 2 ? WEIGHTS.heading : 1;
}

function weightOf(text: string): number {
  const reasons = Math.min(3, text.match(REASON)?.length ?? 0);
  const form = formOf(text, reasons);
  return form * (1 + reasons * WEIGHTS.reason) * (EXACT.test(text) ? WEIGHTS.exact : 1);
}

export function sentencesIn(text: string): Sentence[] {
  const sentences: Sentence[] = [];
  let opening: Sentence | undefined;
  for (const { 0: piece, 1: fence, index } of text.matchAll(PIECE)) {
    const isRow = /^\s*\|/.test(piece);
    const stops = fence || isRow ? [] : Array.from(piece.matchAll(STOP), (stop) => stop.index + stop[0].length);
    const isItem = ITEM.test(piece);
    let start = 0;
    for (const end of [...stops, piece.length]) {
      const words = piece.slice(start, end).trimEnd();
      const leadIn =
        start === 0 && isItem ? opening : start > 0 && (isItem || GOES_ON.test(words)) ? sentences.at(-1) : undefined;
      if (words)
        sentences.push({
          start: index + start,
          end: index + start + words.length,
          weight: fence ? WEIGHTS.code : weightOf(words),
          leadIn: leadIn && leadIn.end - leadIn.start <= LONGEST_LEAD_IN ? leadIn : undefined,
        });
      start = end;
    }
    const isHeader = isRow && !text.slice(0, index).trimEnd().endsWith("|");
    if (isHeader || !isItem)
      opening = isHeader || /:\W*$/.test(piece) || HEADING.test(piece) ? sentences.at(-1) : undefined;
  }
  return sentences;
}
