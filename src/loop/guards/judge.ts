import { crc32 } from "node:zlib";
import type { Trouble } from "../../agents/headless.ts";
import { clip, oneLine, plural } from "../../history/text.ts";
import { formatTokens } from "../../history/tokens.ts";
import type { Definition } from "../state/definition.ts";
import { dollars, type Ending, type Progress } from "../state/progress.ts";

const FIRST_BACK_OFF_MS = 30_000;
const LONGEST_BACK_OFF_MS = 3_600_000;
/** Where a usage limit does not say when it ends. */
const USUAL_RESET_MS = 1_800_000;
const SETBACK_BYTES = 3000;
const RECENT_TICKS = 8;
/** What differs from run to run in one and the same failure. */
const CHANCE = /\d+(?:\.\d+)?\s*m?s\b|\d+\.\d+|\d+:\d\d:\d\d|\b(?:0x)?[\da-f]{7,}\b|\d{4,}|\/tmp\/\S+/g;

/** How a step ended. `killed` is by something that ended the driver too. */
export type StepTrouble = Trouble | { kind: "timeout" | "killed" | "interrupted"; text: string };

export interface Verdict {
  hasPassed: boolean;
  output: string;
  /** It passed where the tick ran, and failed on the commit alone. */
  isLocalOnly?: boolean;
}

/** All that is known of one tick. */
export interface Facts {
  startedAt: Date;
  ms: number;
  /** The agent's last message, or the end of a command's output. */
  said: string;
  isAgent: boolean;
  trouble?: StepTrouble;
  cost?: number;
  isCostGuessed?: boolean;
  tokens: number;
  denied: string[];
  /** Files of the work, as against those of the loop. */
  changed: number;
  check?: Verdict;
  done?: Verdict;
  /** Why not all of the work can be committed until the user has looked. */
  hold?: string;
  /** Files with work of the loop's that it may not commit, since the user has changed them too. */
  shared?: string;
  /** Scripts that judged it and that the user has not committed. */
  lent?: string;
  remarks: string[];
}

export type Outcome = "ok" | "no-change" | "check-failed" | "needs-you" | "done" | "claims-done" | StepTrouble["kind"];

export interface Judged {
  outcome: Outcome;
  isFailure: boolean;
  summary: string;
  line: string;
  progress: Progress;
}

const STATUS = /^\W*STATUS:\W*(done|question|continue)\b.*$/gim;

/** A question after real work is mostly a courtesy. If it is not, the next tick asks again and changes nothing. */
function claimOf({ said, changed, isAgent, denied }: Facts): { claim?: string; words: string } {
  const words = said.replace(STATUS, "").trim();
  const asks = isAgent && changed === 0 && (/[?？][\s*_"')]*$/.test(words) || denied.includes("AskUserQuestion"));
  return { claim: [...said.matchAll(STATUS)].at(-1)?.[1]?.toLowerCase() ?? (asks ? "question" : undefined), words };
}

function setbackOf(
  { trouble, check, done, said, isAgent }: Facts,
  claim: string | undefined,
  { check: checkCommand, done: doneCommand }: Definition,
): Progress["setback"] {
  const setback = (label: string, text: string): Progress["setback"] => ({
    label,
    text: clip(text.trim(), SETBACK_BYTES),
  });
  if (check && !check.hasPassed)
    return setback(`The check failed after the last tick: ${oneLine(checkCommand ?? "", 200)}`, check.output);
  if (trouble) return setback(`The last tick did not finish: ${oneLine(trouble.text, 200)}`, isAgent ? "" : said);
  if (done?.isLocalOnly)
    return setback(
      "The goal seems reached, but only thanks to files that are not committed. On the commit alone:",
      done.output,
    );
  if (claim === "done" && done && !done.hasPassed)
    return setback(
      `The last tick said that the goal is reached, but this failed: ${oneLine(doneCommand ?? "", 200)}`,
      done.output,
    );
  return undefined;
}

function endingOf(
  facts: Facts,
  claim: string | undefined,
  words: string,
  next: Progress,
  definition: Definition,
): Ending | undefined {
  const { trouble, check, done, denied, changed, hold, shared, lent } = facts;
  const isSound = check?.hasPassed !== false;
  const isClaimed = claim === "done" && !trouble;
  // A command that passed before any work cannot tell when the work is complete.
  const isReached = isSound && (definition.done ? done?.hasPassed && (isClaimed || !next.start?.hasPassed) : isClaimed);
  if (hold) return { kind: "needs-you", why: hold };
  if (shared && (isReached || done?.isLocalOnly))
    return {
      kind: "needs-you",
      why: `The goal seems reached, but its work in ${shared} is not committed, as you had changed that too. Commit it yourself.`,
    };
  if (isReached && definition.done)
    return { kind: "done", why: `This passed${lent ? `, with your uncommitted ${lent}` : ""}: ${definition.done}` };
  if (trouble?.kind === "account")
    return { kind: "needs-you", why: `The agent cannot work: ${oneLine(trouble.text, 300)}` };
  if (claim === "question" && !trouble) return { kind: "needs-you", why: `It asks: ${clip(words, 1500)}` };
  if (isReached)
    return {
      kind: "claimed",
      why: `It says that the goal is reached, which nothing has verified: ${clip(words, 600)}`,
    };
  if (denied.length > 0 && changed === 0)
    return {
      kind: "needs-you",
      why: `It got nowhere, and was not allowed to use: ${[...new Set(denied)].slice(0, 8).join(", ")}`,
    };
  if (next.alike >= definition.stallAfter)
    return { kind: "failing", why: `${plural(next.alike, "tick")} in a row failed alike. ${next.setback?.label}` };
  if (next.idle >= definition.stallAfter)
    return { kind: "stalled", why: `${plural(next.idle, "tick")} in a row changed nothing.` };
  return undefined;
}

function waitAfter(trouble: StepTrouble | undefined, refused: number, nowMs: number): number | undefined {
  if (trouble?.kind === "api") return nowMs + Math.min(LONGEST_BACK_OFF_MS, FIRST_BACK_OFF_MS * 2 ** (refused - 1));
  if (trouble?.kind !== "usage-limit") return undefined;
  return trouble.resetsAtMs && trouble.resetsAtMs > nowMs ? trouble.resetsAtMs : nowMs + USUAL_RESET_MS;
}

/** What a step said of its work, in a line. */
export function summaryOf({ said, trouble, isAgent }: Pick<Facts, "said" | "trouble" | "isAgent">): string {
  const words = said.replace(STATUS, "").trim();
  const gist = isAgent ? words : (words.split("\n").at(-1) ?? "");
  return oneLine([trouble?.text, gist].filter(Boolean).join(" ").replace(/\s+/g, " "), 160);
}

/** A ledger line as the terminal shows it. */
export const shownLine = (line: string): string => line.replace(/^- evs t/, "T");

export const isoOf = (date: Date): string => date.toISOString().replace(/\.\d+Z$/, "Z");

export function durationOf(ms: number): string {
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)}s`;
  return ms < 3_600_000
    ? `${Math.floor(ms / 60_000)}m${Math.floor((ms % 60_000) / 1000)}s`
    : `${Math.floor(ms / 3_600_000)}h${Math.floor((ms % 3_600_000) / 60_000)}m`;
}

/** What follows from a tick. Pure, so that every guard can be tested without running anything. */
export function judge(before: Progress, facts: Facts, definition: Definition): Judged {
  const { trouble, check, done, cost, tokens, changed } = facts;
  const { claim, words } = claimOf(facts);
  const isRefused = trouble?.kind === "api" || trouble?.kind === "usage-limit";
  // What befalls a tick from outside says nothing of whether the work is stuck.
  const isExcused =
    isRefused || trouble?.kind === "killed" || trouble?.kind === "interrupted" || trouble?.kind === "account";
  const setback = setbackOf(facts, claim, definition);
  // A tick that used up its turns on real work has not failed.
  const isFailure =
    !isExcused &&
    (check?.hasPassed === false || (trouble !== undefined && (trouble.kind !== "limit" || changed === 0)));
  const failure = isFailure ? crc32(`${setback?.label}\n${setback?.text}`.replace(CHANCE, "")) : undefined;
  const refused = isRefused ? before.refused + 1 : 0;
  const waitMs = waitAfter(trouble, refused, facts.startedAt.getTime() + facts.ms);
  const next: Progress = {
    ...before,
    tick: before.tick + 1,
    worked: before.worked + Number(!isRefused),
    cost: Number((before.cost + (cost ?? 0)).toFixed(6)),
    tokens: before.tokens + (cost === undefined ? tokens : 0),
    idle: changed > 0 ? 0 : before.idle + Number(!isExcused),
    ...(!isExcused && {
      asked: undefined,
      failure,
      alike: !isFailure ? 0 : failure === before.failure ? before.alike + 1 : 1,
    }),
    refused,
    isHeld: facts.hold !== undefined || undefined,
    // The failure that a tick was to mend still stands if that tick never got to it.
    setback: isExcused ? (before.setback ?? (isRefused ? undefined : setback)) : setback,
    waitUntil: waitMs === undefined ? undefined : isoOf(new Date(waitMs + 999)),
  };
  const ending = endingOf(facts, claim, words, next, definition);

  const byEnding =
    ending?.kind === "claimed"
      ? "claims-done"
      : ending?.kind === "done" || ending?.kind === "needs-you"
        ? ending.kind
        : undefined;
  const outcome =
    byEnding ?? trouble?.kind ?? (check?.hasPassed === false ? "check-failed" : changed > 0 ? "ok" : "no-change");
  const summary = summaryOf(facts);
  const evidence = [
    changed > 0 && `${plural(changed, "file")} changed`,
    check && `check ${check.hasPassed ? "passed" : "failed"}`,
    done && (done.hasPassed || claim === "done") && `done-command ${done.hasPassed ? "passed" : "failed"}`,
    claim === "done" && !done && "unverified",
    next.waitUntil && `waits until ${next.waitUntil}`,
    ...facts.remarks,
  ];
  const spent =
    cost === undefined
      ? tokens > 0 && `${formatTokens(tokens)} tokens`
      : `${facts.isCostGuessed ? "~" : ""}${dollars(cost)}`;
  const parts = [outcome, durationOf(facts.ms), spent, evidence.filter(Boolean).join(", "), summary].filter(Boolean);
  const line = `- evs tick ${next.tick} @ ${isoOf(facts.startedAt)}: ${parts.join(" | ")}`;
  return {
    outcome,
    isFailure,
    summary,
    line,
    progress: { ...next, ending, recent: [...before.recent, line].slice(-RECENT_TICKS) },
  };
}
