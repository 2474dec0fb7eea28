import type { Address } from "../../history/address.ts";
import { bytesOf } from "../../history/text.ts";
import { isRequest, type Plan, type Said, type Words } from "../digest/dialogue.ts";
import type { Digest } from "../digest/digest.ts";
import { type BriefDraft, keyOf, quote } from "./draft.ts";
import { block, when } from "./quote.ts";
import { currentIndex } from "./words.ts";

/** A plan or skill is mostly taken up a request or two after it appears, as with "go on" or "fix those". */
const REQUESTS_BACK = 2;
/** A request as short as "go on" or "yes, do step 3" carries on with the skill before it. So does an answer or a correction. */
const NUDGE_BYTES = 100;
const QUESTION = /\?(?:[\s*_)]|$)|？/;

interface Invoked {
  said: Said;
  label: string;
  /** The current request rests on it. */
  isLive: boolean;
  /** It is live, and gives orders: a goal, plan, command or skill, and not a file. */
  isFollowed: boolean;
  /** An approved plan is worth its room, also some requests later. */
  isApproved?: boolean;
}

function statusOf(plan: Plan, requestsSince: number): string {
  if (plan.status !== "proposed") return `${plan.status} by the user`;
  return requestsSince > 0
    ? "proposed; the user's next message says what came of it"
    : "proposed, and not yet approved";
}

function invokedIn(digest: Digest, inTail: ReadonlySet<Address>): Invoked[] {
  const { words, goal, plans, invoked } = digest.dialogue;
  const requestsAfter = (said: Said): Words[] => words.filter((one) => one.seq > said.seq && isRequest(one));
  const carriesOn = (one: Words): boolean => {
    const { ending, wasInterrupted = false } = words[words.indexOf(one) - 1] ?? {};
    return bytesOf(one.text) <= NUDGE_BYTES || wasInterrupted || QUESTION.test(ending?.text.slice(-600) ?? "");
  };
  const requestsSince = (said: Said): number => requestsAfter(said).length;
  const request = words[currentIndex(words)];
  const wanted: Invoked[] = [];

  if (goal) wanted.push({ said: goal, label: `The active goal (${goal.at})`, isLive: true, isFollowed: true });
  const unanswered = digest.open.flatMap((call) =>
    call.actions.flatMap((action): Plan[] =>
      action.kind === "plan" && action.text ? [{ ...call, text: action.text, status: "proposed" }] : [],
    ),
  );
  const [plan, ...older] = [...plans, ...unanswered].sort((a, b) => b.seq - a.seq);
  if (plan) {
    const superseded = older.length > 0 ? `; it supersedes ${older.map(({ at }) => at).join(", ")}` : "";
    const label = `The latest plan (${when(plan, digest.step)}), ${statusOf(plan, requestsSince(plan))}${superseded}`;
    const isLive = plan.status !== "rejected" && requestsSince(plan) <= REQUESTS_BACK;
    wanted.push({ said: plan, label, isLive, isFollowed: isLive, isApproved: plan.status === "approved" });
  }
  for (const said of invoked.toReversed()) {
    if (requestsSince(said) > REQUESTS_BACK) continue;
    const isOwn = said.seq > (request?.seq ?? 0);
    const isFollowed = !said.isFile && requestsAfter(said).every(carriesOn);
    const label = `A command, skill or file loaded for ${isOwn ? "this" : "an earlier"} request (${said.at})`;
    wanted.push({ said, label, isLive: isOwn || isFollowed, isFollowed });
  }
  return wanted.filter(({ said }) => !inTail.has(said.at));
}

/** What the current request is following, each quoted whole, as far as they fit in `most` bytes. */
export function followedIn(digest: Digest, inTail: ReadonlySet<Address>, most: number): Said[] {
  let left = most;
  return invokedIn(digest, inTail).flatMap(({ said, label, isFollowed }) => {
    const text = isFollowed && block(`${label}:`, said.text);
    if (!text || bytesOf(text) > left) return [];
    left -= bytesOf(text);
    return { ...said, text };
  });
}

/** The rest of what the current request rests on: whole, or with an order to read it. */
export function writeInvoked({ digest, page, inTail }: BriefDraft): void {
  const absent = invokedIn(digest, inTail).filter(({ said }) => page.sizeOf("invoked", keyOf(said)) === 0);
  for (const limit of [400, page.left / Math.max(1, absent.filter(({ isLive }) => isLive).length), Infinity]) {
    for (const { said, label, isLive, isApproved } of absent) {
      const cutLabel = `${label}. Shortened: read all of ${said.at} before you ${isLive ? "go on" : "rely on it"}:`;
      quote(
        page,
        "invoked",
        said,
        `${label}:`,
        isLive ? limit : isApproved ? Math.min(limit, Math.max(400, page.left / 2)) : 400,
        cutLabel,
      );
    }
  }
}
