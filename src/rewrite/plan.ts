import type { Session } from "../agents/agent.ts";
import { type BriefOptions, headline } from "../compaction/brief/brief.ts";
import type { Ranked } from "../compaction/excerpts/passages.ts";
import { type Note, noteUpToNow } from "../compaction/note.ts";
import { type Budget, planCompaction } from "../compaction/plan.ts";
import type { Settings } from "../config/settings.ts";
import type { Address } from "../history/address.ts";
import type { Rewrite } from "../history/context.ts";
import { SMALLEST_TARGET, tokensOf } from "../history/sizes.ts";
import { bytesOf } from "../history/text.ts";
import { bytesPerToken, estimate, USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import { keepsOf } from "../recall/keeps.ts";
import { notesOf } from "../recall/notes.ts";
import type { CompactRequest } from "../state/control.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import type { Transcript } from "../transcript/read.ts";

export interface PlanOptions {
  /** The agent needs an answer, even if the context is within the target. */
  isForced?: boolean;
  /** Nobody asked for it, so it is left undone where it would gain little or cut what is unread. */
  isAutomatic?: boolean;
  /** No model or service is asked. */
  isDryRun?: boolean;
  /** Tokens that the result must stay well under, or it would be due again at once. */
  threshold?: number;
  windowTokens?: number;
  ranking?: readonly Ranked[];
  onDisk?: BriefOptions["onDisk"];
}

/**
 * A compaction forfeits the prompt cache, so an automatic one waits until it frees this share. One that cannot reach its
 * target would soon be due again. An amount in the config asks for a shallow cut, and gets it.
 */
const LEAST_FREED = { within: 0.15, over: 1 / 3 };
/** Of the model's window. The agents compact by themselves a little past it. */
const USABLE_WINDOW_SHARE = 0.8;

const UNREAD_CUT =
  "The newest messages, which the model has not read, are too large for its window and were shortened. `evs show` has them whole.";

export type Planned = { kind: "nothing-to-do" } | { kind: "rewrite"; rewrite: Rewrite; warnings: string[] };

/** The threshold in force: the configured one, but under the point at which the agent would compact anyway. */
export function thresholdOf(
  { settings }: SessionHandle,
  windowTokens: number | undefined,
  overheadTokens: number,
): number {
  const most = windowTokens
    ? Math.max(windowTokens * USABLE_WINDOW_SHARE - overheadTokens, windowTokens * 0.25)
    : Infinity;
  return Math.min(tokensOf(settings.threshold, windowTokens ?? USUAL_WINDOW_TOKENS), most);
}

function budgetFor(
  session: Session,
  transcript: Transcript,
  settings: Settings,
  request: CompactRequest,
  options: PlanOptions,
): Budget {
  const window = options.windowTokens ?? transcript.windowTokens ?? USUAL_WINDOW_TOKENS;
  const { threshold = Infinity } = options;
  const asked = request.to && tokensOf(request.to, window);
  const size = request.amount?.size;
  return {
    tokens: Math.max(SMALLEST_TARGET, asked ?? Math.min(tokensOf(settings.target, window), threshold / 2)),
    amount: request.amount ?? (request.to ? undefined : settings.amount),
    mostTokens: asked ?? threshold * 0.85,
    limitTokens: Math.max(window * USABLE_WINDOW_SHARE - (transcript.meter.overhead ?? 0), asked ?? 0),
    takesAll: size !== undefined && "percent" in size && size.percent >= 100,
    // A brief is denser in names than most text, so a session that runs light earns it no more bytes than usual.
    bytesPerToken: Math.min(bytesPerToken(transcript.meter), session.agent.bytesPerToken),
  };
}

/** What every brief of a session holds besides its transcript. */
export function briefOptionsFor(
  handle: SessionHandle,
  newNotes: readonly Note[] = [],
  without: Iterable<Address> = [],
): BriefOptions {
  return {
    transcriptPath: handle.session.path,
    keeps: keepsOf(handle).map(({ text }) => text),
    notes: [...notesOf(handle, without), ...newNotes],
  };
}

/** Plans a compaction with a session's settings, keeps and notes. Nothing is written. */
export function planRewrite(
  handle: SessionHandle,
  transcript: Transcript,
  request: CompactRequest,
  options: PlanOptions = {},
): Planned {
  const { session, settings } = handle;
  const { digest, context, meter, tokens } = transcript;
  const budget = budgetFor(session, transcript, settings, request, options);
  const plan = planCompaction(digest, context, budget, {
    ...briefOptionsFor(handle, request.summary ? [noteUpToNow(digest, request.summary)] : []),
    isForced: options.isForced || request.summary !== undefined || (!budget.amount && tokens > budget.tokens),
    focus: request.focus,
    ranking: options.ranking,
    onDisk: options.onDisk,
  });
  if (plan.kind === "nothing-to-do") return plan;
  const tokensAfter = estimate(meter, plan.bytes + bytesOf(headline(tokens, tokens)));
  const leastFreed = plan.fit === "over" ? LEAST_FREED.over : budget.amount ? 0 : LEAST_FREED.within;
  const freesLittle = tokensAfter > tokens * (1 - leastFreed);
  if (options.isAutomatic && (freesLittle || plan.fit === "cut")) return { kind: "nothing-to-do" };
  // It was over its budget after the last compaction too, and for the same reason.
  const isRepeat = plan.fit === "over" && !options.isForced && !request.summary && context.some((row) => row.isBrief);
  if (isRepeat && tokensAfter > tokens * (1 - LEAST_FREED.within)) return { kind: "nothing-to-do" };
  const warnings = [...plan.warnings, ...(plan.fit === "cut" ? [UNREAD_CUT] : [])];
  const brief = headline(tokens, tokensAfter) + plan.brief;
  const figures = { tokensBefore: tokens, tokensAfter, overheadTokens: meter.overhead ?? 0 };
  return {
    kind: "rewrite",
    rewrite: { kind: "compact", brief, tail: plan.tail, restored: plan.restored, ...figures },
    warnings,
  };
}

/** Whether there is anything to do, found out before a model is paid to help with it. */
export function isDue({ session, settings }: SessionHandle, transcript: Transcript, request: CompactRequest): boolean {
  const budget = budgetFor(session, transcript, settings, request, {});
  return budget.amount !== undefined || transcript.tokens > budget.tokens;
}
