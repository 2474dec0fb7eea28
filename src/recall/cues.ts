import type { Trigger } from "../agents/recall-tools.ts";

const LONGEST_PROMPT = 4000;
/** A longer prompt has so many pairs of words that some would match by chance. */
const LONGEST_QUESTION = 300;
/** A line with more is pasted output, which shows its names itself and asks about none. */
const MOST_NAMES_IN_PROSE = 3;
/** A failure says what went wrong at its start or its end. */
const FAILURE_EDGE = 1500;
const WORD = /\w[\w./-]{3,80}\w/g;
const IDENTIFIER = /[a-z][A-Z]|[A-Za-z\d]_[A-Za-z\d]|[A-Za-z]-?\d{2}|\d[A-Za-z]+\d/;
const FILE = /[\w-]{2}\.[a-z]{1,5}$/;
const COMPLAINT =
  /\b(?:error|fail(?:ed|ure)?|cannot|can't|undefined|not found|no such|unknown|missing|denied|invalid|panic|unused|not (?:used|defined|set)|refused)\b|Error:|Exception:/gi;
/** How far from the word that complains its subject stands. */
const REACH = 80;
const ASKS_BACK =
  /\b(?:(?:what|where|who|when)(?:'s| is| was| were| did| does)|which\b[^.]*\?|remind|remember|recall|earlier)/i;
const COMMON = new Set(
  (
    "about after again also been before being could does done each earlier from have here into just like make more much need only other over please " +
    "really should some still sure than that their them then there these they think this those used very want were what when where which while will with would your"
  ).split(" "),
);

/** Something to look up. Plain `words` are a guess, and count only where they stand together. */
export interface Cue {
  kind: "name" | "words";
  text: string;
}

function namesIn(text: string): string[] {
  return (text.match(WORD) ?? []).flatMap((word) => {
    if (word.includes("/")) return FILE.test(word) ? word.split("/").slice(-2).join("/") : [];
    const parts = word.split(".").filter((part) => part.length >= 6 && IDENTIFIER.test(part));
    return parts.length > 0 ? parts : FILE.test(word) && word.length >= 8 ? word : [];
  });
}

function namedInPrompt(text: string): string[] {
  const lines = text
    .slice(0, LONGEST_PROMPT)
    .replace(/```[\s\S]*?(?:```|$)/g, "")
    .split("\n");
  return lines.flatMap((line) => {
    const names = namesIn(line);
    const quoted = [...line.matchAll(/`([^`]{5,80})`|"([^"]{8,80})"/g)].map(([, code, words]) => code ?? words ?? "");
    return names.length > MOST_NAMES_IN_PROSE ? [] : [...quoted, ...names];
  });
}

function namedInFailure(text: string): string[] {
  const edges = text.length > 2 * FAILURE_EDGE ? `${text.slice(0, FAILURE_EDGE)}\n${text.slice(-FAILURE_EDGE)}` : text;
  return edges.split("\n").flatMap((line) => {
    const complaints = [...line.matchAll(COMPLAINT)].map(({ index }) => index);
    return namesIn(line).filter(
      (name) =>
        !/(?:Error|Exception)$/.test(name) && complaints.some((at) => Math.abs(line.indexOf(name) - at) <= REACH),
    );
  });
}

function pairsIn(question: string): string[] {
  if (question.length > LONGEST_QUESTION || !ASKS_BACK.test(question)) return [];
  const pairs = [...question.toLowerCase().matchAll(/(?<![\w'])(?=([a-z]{4,})[ -]([a-z]{4,})(?![\w']))/g)];
  return pairs.flatMap(([, one = "", two = ""]) => (COMMON.has(one) || COMMON.has(two) ? [] : `${one} ${two}`));
}

/** What a trigger names that is particular enough to look up. It costs next to nothing, and so comes before all else. */
export function cuesOf({ kind, text }: Trigger): Cue[] {
  const cues = (of: Cue["kind"], texts: string[]): Cue[] => [...new Set(texts)].map((one) => ({ kind: of, text: one }));
  if (kind === "failure") return cues("name", namedInFailure(text));
  return [...cues("name", namedInPrompt(text)), ...cues("words", pairsIn(text))];
}
