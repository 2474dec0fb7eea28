import { bytesOf } from "../../history/text.ts";

/** Words that make a sentence hold from then on. Scripts that put no spaces between words are matched anywhere. */
const STANDING = {
  words:
    "always|never|from now on|going forward|in (the )?future|every time|each time|whenever|at all times|no circumstances|rules?|remember|forbidden|off.limits|" +
    "immer|niemals|nie|ab jetzt|ab sofort|regel|toujours|jamais|désormais|règle|interdit|siempre|nunca|jamás|de ahora|regla|prohibido|sempre|regra|mai|regola|" +
    "altijd|nooit|alltid|aldrig|aldri|zawsze|nigdy|vždy|nikdy|asla|her zaman|selalu|luôn|không bao giờ|всегда|никогда|впредь|правило|завжди|ніколи|πάντα|ποτέ|תמיד|לעולם",
  parts:
    "永远|永遠|始终|总是|一律|绝不|绝对|以后|从现在|禁止|严禁|规则|规定|记住|常に|絶対|必ず|決して|今後|ルール|항상|절대|반드시|앞으로|규칙|دائم|أبد|हमेशा|कभी|ห้าม|เสมอ",
};

/** Words that forbid, require or correct. */
const BINDING = {
  words:
    "don['’]?t|do not|must(n['’]t)?|should(n['’]t| not)|avoid|stop|instead|only|make sure|ensure|prefer|wrong|without asking|important|^no|" +
    "nicht|keine?n?|muss|nur|statt|nein|ne \\S+ pas|doit|plutôt|non|debes?|en vez de|não|niet|geen|inte|ikke|jangan|đừng|не|нельзя|только|нет|אל",
  parts:
    "不要|不能|不得|不许|不准|别|必须|务必|只能|不对|ないで|てはいけ|だめ|ではなく|違う|하지 마|말고|안 돼|لا ت|मत ",
};

/** Letters of the scripts above that do put spaces between words. `\p{L}` takes several milliseconds to compile. */
const LETTER = "[\\w\u00c0-\u05ff\u1e00-\u1eff]";
const patternOf = ({ words, parts }: typeof STANDING): RegExp =>
  new RegExp(`(?<!${LETTER})(?:${words})(?!${LETTER})|${parts}`);
const STANDING_PATTERN = patternOf(STANDING);
const BINDING_PATTERN = patternOf(BINDING);

const LONGEST_RULE_BYTES = 500;
const MOST_RULES = 12;

export interface Rules {
  /** Sentences worded to last: "never push to main". */
  standing: string[];
  /** Sentences that forbid, require or correct: "don't touch the schema". */
  binding: string[];
}

/** Word for word. Code and quoted output are passed over. */
export const sentencesOf = (text: string): string[] =>
  text
    .replace(/```[\s\S]*?```/g, "\n")
    .split(/\n|(?<=[.!?])\s+(?![a-z])|(?<=[。！？])/)
    .map((part) => part.trim());

/** The sentences of a prompt that read as rules. */
export function rulesIn(text: string): Rules {
  const rules: Rules = { standing: [], binding: [] };
  if (!STANDING_PATTERN.test(text.toLowerCase()) && !BINDING_PATTERN.test(text.toLowerCase())) return rules;
  for (const sentence of sentencesOf(text)) {
    if (bytesOf(sentence) > LONGEST_RULE_BYTES) continue;
    const lower = sentence.toLowerCase();
    const list = STANDING_PATTERN.test(lower)
      ? rules.standing
      : BINDING_PATTERN.test(lower)
        ? rules.binding
        : undefined;
    if (list && list.length < MOST_RULES && !list.includes(sentence)) list.push(sentence);
  }
  return rules;
}
