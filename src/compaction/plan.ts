import { conversationBytes, type Kept, type Row } from "../history/context.ts";
import type { Amount } from "../history/sizes.ts";
import { bytesOf } from "../history/text.ts";
import { tailLeftBy } from "./amount.ts";
import { type BriefOptions, keptTextBytes, LEAST_BESIDE_KEEPS_BYTES, writeBrief } from "./brief/brief.ts";
import { newestRounds, roundsOf, splitAtLastAnswer, squeezed, tailBytes, whole, withoutBareClaims } from "./cut.ts";
import type { Digest } from "./digest/digest.ts";
import { bulkyRequest } from "./request.ts";
import { restoredIn } from "./restored.ts";

/** Excerpts hold far more of what is needed next than old rounds do, so the tail is short. */
const TAIL_SHARE = 0.08;
/** What is left of unread results that the model's window cannot hold. */
const SQUEEZED_SHARE = 0.2;
/** A brief has room to quote a request of up to this share of the target. */
const QUOTED_REQUEST_SHARE = 0.15;
/** What is left for the brief when an amount asks for a tail that would fill the whole budget. */
const LEAST_BRIEF_SHARE = 0.35;
/**
 * What must stay whole, or be restored, takes up to this share from the brief, and past that the target gives way. A
 * brief stands until the next compaction, long after what was unread has been read.
 */
const WHOLE_SHARE = 0.25;
const LEAST_BRIEF_BYTES = 4000;

export interface Budget {
  /** Brief plus tail. With an amount it gives only the brief's size. */
  tokens: number;
  amount?: Amount;
  /** With an amount, what brief plus tail should still stay under. */
  mostTokens?: number;
  /** What the model's window has room for. Nothing else is a reason to cut what the model has not read. */
  limitTokens?: number;
  /** The user asked for every message to go, read or not. */
  takesAll?: boolean;
  bytesPerToken: number;
}

export type Plan =
  | { kind: "nothing-to-do" }
  | {
      kind: "compact";
      brief: string;
      tail: Kept[];
      restored: Kept[];
      bytes: number;
      /** `over`: what had to stay whole took it over its budget. `cut`: what is unread did not fit in the window. */
      fit: "within" | "over" | "cut";
      warnings: string[];
    };

/** Decides a compaction. Pure: the same digest, context and budget give the same plan. */
export function planCompaction(digest: Digest, context: readonly Row[], budget: Budget, options: BriefOptions): Plan {
  const inBytes = (tokens = Infinity): number => Math.floor(tokens * budget.bytesPerToken);
  const target = inBytes(budget.tokens);
  const before = conversationBytes(context);
  const summary = context.findLast((row) => row.role === "summary");
  // The agent's own summary is worth replacing at any size, as long as the history that it paraphrases is at hand.
  const isWanted = options.isForced || (summary !== undefined && !summary.isBrief && !digest.dialogue.inherited);
  if (before === 0 || (!budget.amount && before <= target && !isWanted)) return { kind: "nothing-to-do" };

  const rounds = roundsOf(context);
  const most = budget.amount ? inBytes(budget.mostTokens) : target;
  const keeps = keptTextBytes(options);
  const wished = Math.min(
    keeps > 0 ? Math.max(0, most - keeps - LEAST_BESIDE_KEEPS_BYTES) : Infinity,
    budget.amount ? tailLeftBy(budget.amount, rounds, budget.bytesPerToken) : target * TAIL_SHARE,
    most - Math.min(target, most) * LEAST_BRIEF_SHARE,
  );

  // The window's room goes first to what is unread, then to the request, then to the skill or plan being followed.
  const { read, unread } = splitAtLastAnswer(budget.takesAll ? [] : rounds);
  const leastBrief = Math.min(target, most) * (1 - WHOLE_SHARE);
  const spare = inBytes(budget.limitTokens) - leastBrief - conversationBytes(unread);
  const newest = newestRounds(read, wished - conversationBytes(unread));
  const request = bulkyRequest(digest.dialogue.words, read, unread, target * QUOTED_REQUEST_SHARE).filter(
    (row) => !newest.includes(row),
  );
  const recent = whole([...newest, ...unread]);
  const tail =
    spare < 0
      ? squeezed(unread, target * SQUEEZED_SHARE)
      : [
          ...whole(conversationBytes(request) <= spare ? request : []),
          ...(budget.amount ? recent : withoutBareClaims(recent)),
        ];
  const restored = restoredIn(context, tail);
  const kept = tailBytes([...restored, ...tail]);
  const evicted = before - kept;
  if (evicted === 0 && !isWanted) return { kind: "nothing-to-do" };

  const left = most - Math.min(kept, Math.max(wished, most * WHOLE_SHARE));
  const usual = budget.amount ? Math.min(target * (1 - TAIL_SHARE), left) : left;
  // Whatever the budget allows, a brief is no larger than what it replaces, and a first one is well under that.
  const worthwhile = !summary ? evicted * 0.7 : summary.isBrief ? evicted : Infinity;
  const noteBytes = bytesOf(options.notes?.findLast((note) => !note.model)?.text ?? "");
  const room = Math.floor(Math.min(usual, Math.max(worthwhile, LEAST_BRIEF_BYTES + 2 * (keeps + noteBytes))));
  const mostFollowedBytes = inBytes(budget.limitTokens) - kept - room;
  const { text, warnings } = writeBrief(digest, tail, room, { ...options, mostFollowedBytes });
  const bytes = bytesOf(text) + kept;
  const fit = spare < 0 ? "cut" : bytes > most || bytesOf(text) > room ? "over" : "within";
  return { kind: "compact", brief: text, tail, restored, bytes, fit, warnings };
}
