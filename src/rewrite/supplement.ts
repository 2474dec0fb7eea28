import { existsSync } from "node:fs";
import type { HookCall, Supplement } from "../agents/agent.ts";
import { headline } from "../compaction/brief/brief.ts";
import type { Address } from "../history/address.ts";
import type { Rewrite } from "../history/context.ts";
import { tokensOf } from "../history/sizes.ts";
import { bytesOf } from "../history/text.ts";
import { bytesPerToken, estimate, USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import type { Order } from "../state/control.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { removedAlong } from "../transcript/parent.ts";
import type { Transcript } from "../transcript/read.ts";
import { removalsOf } from "../transcript/removed.ts";
import { thresholdOf } from "./plan.ts";

/** Old prompts take a context no nearer to the threshold than this, or the next compaction would soon be due. */
const MOST_OF_THRESHOLD = 0.75;

/** A new context, with what the agent's own compaction would have left in it besides a summary. */
export interface Supplemented {
  rewrite: Rewrite;
  supplement: Supplement;
  warnings: string[];
}

function removedAfter({ session, env }: SessionHandle, { compactions }: Transcript, rewrite: Rewrite): Set<Address> {
  const removed = new Set([...removedAlong(session, env), ...((rewrite.kind === "edit" && rewrite.removed) || [])]);
  const undone =
    rewrite.kind === "undo" ? removalsOf(session, env).filter(({ depth }) => depth >= compactions.length - 1) : [];
  for (const at of undone.flatMap(({ addresses }) => addresses)) removed.delete(at);
  return removed;
}

/** The configured target gives way to the prompts that the agent would keep. A size or an amount in the command does not. */
export function withPrompts(
  handle: SessionHandle,
  transcript: Transcript,
  order: Order,
  rewrite: Rewrite,
): Supplemented {
  const { meter, windowTokens, promptsBeside } = transcript;
  const supplement: Supplement = { prompts: [], hookContext: [], removed: removedAfter(handle, transcript, rewrite) };
  if (order.kind !== "compact" || order.request.amount || rewrite.kind !== "compact" || !promptsBeside)
    return { rewrite, supplement, warnings: [] };
  const most = order.request.to
    ? tokensOf(order.request.to, windowTokens ?? USUAL_WINDOW_TOKENS)
    : MOST_OF_THRESHOLD * thresholdOf(handle, windowTokens, meter.overhead ?? 0);
  const except = new Set([...supplement.removed, ...rewrite.tail.map(({ row }) => row.at)]);
  const rate = Math.min(bytesPerToken(meter), handle.session.agent.bytesPerToken);
  const prompts = promptsBeside(rewrite.brief, except, Math.floor((most - rewrite.tokensAfter) * rate));
  const bytes = prompts.reduce((sum, { row, limit }) => sum + (limit ?? row.bytes), 0);
  return { rewrite: grown(rewrite, estimate(meter, bytes)), supplement: { ...supplement, prompts }, warnings: [] };
}

/** Runs the user's hooks for a compaction, and adds what they have for the model. */
export async function withHooks(
  { session, env }: SessionHandle,
  transcript: Transcript,
  { rewrite, supplement, warnings }: Supplemented,
  options: Omit<HookCall, "model">,
): Promise<Supplemented> {
  if (rewrite.kind !== "compact" || !session.agent.runHooks) return { rewrite, supplement, warnings };
  const { directory } = transcript.digest.work;
  const cwd = directory && existsSync(directory) ? directory : env.cwd;
  const ran = await session.agent.runHooks(session, { ...options, model: transcript.model }, { ...env, cwd });
  return withHookContext({ rewrite, supplement, warnings: [...warnings, ...ran.warnings] }, transcript, ran.context);
}

export function withHookContext(planned: Supplemented, { meter }: Transcript, hookContext: string[]): Supplemented {
  if (planned.rewrite.kind !== "compact") return planned;
  const rewrite = grown(planned.rewrite, estimate(meter, bytesOf(hookContext.join(""))));
  return { ...planned, rewrite, supplement: { ...planned.supplement, hookContext } };
}

/** The prompts that stay can be most of a context, and then a brief in the place of a brief gains nothing. */
export function freesLittle({ rewrite, supplement }: Supplemented, { context }: Transcript): boolean {
  const replacesSummary = context.findLast(({ role }) => role === "summary")?.isBrief === false;
  return supplement.prompts.length > 0 && !replacesSummary && rewrite.tokensAfter > rewrite.tokensBefore * 0.9;
}

function grown(rewrite: Extract<Rewrite, { kind: "compact" }>, tokens: number): Rewrite {
  const { tokensBefore, brief } = rewrite;
  const tokensAfter = rewrite.tokensAfter + tokens;
  return { ...rewrite, tokensAfter, brief: headline(tokensBefore, tokensAfter) + brief.slice(brief.indexOf("\n") + 1) };
}
