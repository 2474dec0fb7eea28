import { bytesOf } from "../../history/text.ts";
import { sentencesOf } from "./rules.ts";

// "From now on always push" reads like a rule and lasts. "Leave pushing to me" does not, and would be the first to go. So
// each rule notes which later messages speak of its matter, and a brief that lacks one of those leaves the rule out.

/** Acts that are hard to take back. Words in one group name the same matter. */
const RISKS = [
  "push|pouss|empuj|пуш|推送|プッシュ|푸시",
  "deploy|releas|publish|ship|roll.?out|prod|déplo|despl|депло|部署|发布|上线|デプロイ|배포",
  "merg|rebas|fusion|мерж|合并|マージ|머지",
  "commit|коммит|提交|コミット|커밋",
  "delet|remov|drop|wipe|lösch|supprim|borr|удал|删除|削除|삭제",
  "install|upgrad|sudo|restart|migrat|安装|重启|迁移",
  "send|email|post|发送|送信",
].map((stems) => new RegExp(`(?<![a-z])(?:${stems})`));
const FORBIDS =
  /\b(never|not|no|nothing|stop|avoid|nie(mals)?|nicht|kein\w*|jamais|pas|nunca|não)\b|n['’]t\b|\bdont\b|никогда|не |不|别|禁止|ない|금지|마세요/;
const ALLOWS =
  /\b(you (may|can)|feel free|allowed|go ahead|(ok|okay|fine) to|without asking|no need to|permission)\b|可以/;
/** "Never ask before pushing" forbids only the asking. */
const ASKING = /\b(ask|confirm|wait|check with|hesitate)/;
/** These take back something without having to name it. */
const RETRACTS =
  /\b(changed? my mind|take (that|it) back|(scrap|forget|ignore|cancel|disregard|drop) (that|what i|the rule|my)|no longer|any ?more|never ?mind|second thoughts?|revok|withdraw|rescind|nicht mehr|ya no|plus jamais)|больше не|不再|取消|撤回/;
const HANDS_BACK = /\b(leave|let me|i['’]ll|i will|myself|instead|only|first|until|unless|except)\b/;
const COMMON =
  /^(alwa|neve|from|that|this|with|when|ever|each|afte|befo|then|time|shou|must|make|sure|plea|your|have|they|them|will|into|goin|forw|futu|reme|rule|only|also|just|dont|what)$/;
const MOST_REVISIONS = 24;

/** A sentence that asks for or allows something from then on. */
export interface Grant {
  text: string;
  /** Indexes of `RISKS`. */
  risks: number[];
  stems: string[];
  /** With more than can be listed, it never stands. */
  revisedBy: Revision[];
}

/** A later message on a grant's matter. Where one sentence of it takes the grant back, that sentence is enough to show. */
export interface Revision {
  seq: number;
  withdrawal?: string;
}

const risksIn = (lower: string): number[] => RISKS.flatMap((pattern, index) => (pattern.test(lower) ? index : []));

/** The first letters of each word, and each pair of characters in scripts without spaces. */
function stemsIn(lower: string): string[] {
  const words = (lower.match(/[a-z\u00c0-\u05ff]{3,}/g) ?? []).map((word) => word.slice(0, 4));
  const pairs = [...lower.matchAll(/(?=([\u3040-\ud7ff]{2}))/g)].map(([, pair = ""]) => pair);
  return [...new Set([...words, ...pairs])].filter(
    (stem) => !COMMON.test(stem) && !/^(the|and|for|now|you|use|not)$/.test(stem),
  );
}

/** It forbids, and allows nothing. */
export function isRestriction(sentence: string): boolean {
  const lower = sentence.toLowerCase();
  const forbids = lower.search(FORBIDS);
  if (forbids < 0 || ALLOWS.test(lower)) return false;
  const risks = RISKS.map((pattern) => lower.search(pattern)).filter((at) => at >= 0);
  return risks.length === 0 || (forbids < Math.min(...risks) && !ASKING.test(lower.slice(forbids, Math.min(...risks))));
}

export function grantsIn(text: string, standing: readonly string[]): Grant[] {
  const allowing = ALLOWS.test(text.toLowerCase())
    ? sentencesOf(text).filter((one) => ALLOWS.test(one.toLowerCase()) && risksIn(one.toLowerCase()).length > 0)
    : [];
  return [...new Set([...standing, ...allowing.slice(0, 12)])]
    .filter((sentence) => !isRestriction(sentence))
    .map((one) => ({ text: one, risks: risksIn(one.toLowerCase()), stems: stemsIn(one.toLowerCase()), revisedBy: [] }));
}

/**
 * Notes a new message on each grant that it bears on, and gives its sentences that take one back. Any mention of a risky
 * act counts, since a withdrawal can be worded in any way. For the rest it takes a word of refusal as well.
 */
export function revise(grants: readonly Grant[], text: string, seq: number): string[] {
  if (grants.length === 0) return [];
  const withdrawals = new Set<string>();
  for (const sentence of sentencesOf(text)) {
    const lower = sentence.toLowerCase();
    const [risks, retracts] = [risksIn(lower), RETRACTS.test(lower)];
    const refuses = retracts || FORBIDS.test(lower) || (risks.length > 0 && HANDS_BACK.test(lower));
    if (!refuses && risks.length === 0) continue;
    const stems = new Set(stemsIn(lower));
    for (const grant of grants) {
      if (sentence === grant.text) continue;
      const shared = grant.stems.filter((stem) => stems.has(stem)).length;
      const isOnIt =
        grant.risks.some((risk) => risks.includes(risk)) ||
        (retracts && (grant.risks.length > 0 || shared > 0)) ||
        (refuses && shared > 0 && shared * 2 >= grant.stems.length);
      if (!isOnIt) continue;
      const withdrawal = refuses && bytesOf(sentence) <= 500 ? sentence : undefined;
      if (grant.revisedBy.length <= MOST_REVISIONS) grant.revisedBy.push({ seq, withdrawal });
      if (withdrawal) withdrawals.add(withdrawal);
    }
  }
  return [...withdrawals].slice(0, 4);
}

/** Whether all that was said of it later is shown too. */
export const stands = ({ revisedBy }: Grant, isShown: (revision: Revision) => boolean): boolean =>
  revisedBy.length <= MOST_REVISIONS && revisedBy.every(isShown);
