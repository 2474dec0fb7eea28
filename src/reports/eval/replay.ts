import type { Session } from "../../agents/agent.ts";
import { planCompaction } from "../../compaction/plan.ts";
import { partsOf } from "../../history/address.ts";
import { bytesOf, clip, tail } from "../../history/text.ts";
import { bytesPerToken } from "../../history/tokens.ts";
import type { Environment } from "../../system/environment.ts";
import { linesOf } from "../../system/lines.ts";
import { readTranscript, type Transcript } from "../../transcript/read.ts";
import { flat, MEASURES, type Measure, needsAt, type Piece, pieceOf } from "./needs.ts";

/** A session is replayed from its start for each cut, so only this much of it is used. */
const MOST_BYTES = 32 << 20;
const MOST_CUTS = 8;
/** In budgets: how much has gone by at the first cut, and between cuts. */
const FIRST_CUT = 4;
const NEXT_CUT = 2.5;
const UNMASKED_RESULTS = 5;

export const METHODS = ["evs", "newest", "masked"] as const;
export type Method = (typeof METHODS)[number];

/** For each measure that a cut has needs of, the share of them that each method still holds. */
export type Trial = Partial<Record<Measure, Record<Method, number>>>;

/** The index of the first piece after each cut. A cut falls after a tool round, in a context worth compacting. */
function cutsIn(pieces: readonly Piece[], budgetBytes: number): number[] {
  const cuts: number[] = [];
  let due = FIRST_CUT * budgetBytes;
  pieces.forEach(({ entry, text }, index) => {
    due = entry.kind === "summary" ? Math.max(due, NEXT_CUT * budgetBytes) : due - text.length;
    const next = pieces[index + 1]?.entry.kind;
    if (due > 0 || entry.kind !== "result" || partsOf(entry.at).session || (next !== "call" && next !== "reply"))
      return;
    cuts.push(index + 1);
    due = NEXT_CUT * budgetBytes;
  });
  return cuts.slice(0, MOST_CUTS);
}

function lastLineUsed(path: string): number | undefined {
  for (const { offset, line } of linesOf(path)) if (offset > MOST_BYTES) return line;
  return undefined;
}

interface Cut extends Pick<Transcript, "digest" | "context" | "meter"> {
  past: Piece[];
  /** What the agent went on to need. */
  needs: Record<Measure, string[]>;
}

/** A recorded session as it stood at several points. */
export function* cutsOf(session: Session, tokens: number, env: Environment): Generator<Cut> {
  const pieces: Piece[] = [];
  readTranscript(session, env, {
    lastLine: lastLineUsed(session.path),
    onEntry: (entry) => pieces.push(pieceOf(entry)),
  });
  for (const cut of cutsIn(pieces, tokens * session.agent.bytesPerToken)) {
    const past = pieces.slice(0, cut).filter(({ entry }) => entry.kind !== "summary");
    const needs = needsAt(past, pieces.slice(cut));
    const { digest, context, meter } = readTranscript(session, env, {
      lastLine: partsOf(past.at(-1)?.entry.at ?? "#0").line,
    });
    yield { digest, context, meter, past, needs };
  }
}

/** Compacts at each cut, and checks what is left against what the agent went on to need. */
export function* replay(session: Session, tokens: number, env: Environment): Generator<Trial> {
  for (const { digest, context, meter, past, needs } of cutsOf(session, tokens, env)) {
    const budget = { tokens, bytesPerToken: Math.min(bytesPerToken(meter), session.agent.bytesPerToken) };
    const plan = planCompaction(digest, context, budget, { transcriptPath: session.path, isForced: true });
    if (plan.kind !== "compact" || needs.names.length + needs.lines.length === 0) continue;

    const kept = plan.tail.flatMap(({ row, limit }) =>
      past.filter(({ entry }) => entry.at === row.at).map(({ text }) => clip(text, limit ?? Infinity)),
    );
    const ours = [plan.brief, ...kept].join("\n");
    const recent = new Set(past.filter(({ entry }) => entry.kind === "result").slice(-UNMASKED_RESULTS));
    const endOf = (some: readonly Piece[]): string =>
      flat(tail(some.map(({ text }) => text).join("\n"), bytesOf(ours)));
    const contexts = {
      evs: flat(ours),
      newest: endOf(past),
      masked: endOf(past.filter((piece) => piece.entry.kind !== "result" || recent.has(piece))),
    };
    const held = (wanted: readonly string[]) =>
      Object.fromEntries(
        METHODS.map((method) => [
          method,
          wanted.filter((need) => contexts[method].includes(need)).length / wanted.length,
        ]),
      );
    yield Object.fromEntries(
      MEASURES.filter((measure) => needs[measure].length > 0).map((measure) => [measure, held(needs[measure])]),
    );
  }
}

/** Percentages held, and `gain`: the better baseline's misses over ours. */
export type Score = Record<Method | "gain", number>;

export function scoreOf(trials: readonly Trial[], measure: Measure): Score | undefined {
  const shares = trials.flatMap((trial) => trial[measure] ?? []);
  if (shares.length === 0) return undefined;
  const [evs = 0, newest = 0, masked = 0] = METHODS.map(
    (method) => Math.round((1000 * shares.reduce((sum, share) => sum + share[method], 0)) / shares.length) / 10,
  );
  return {
    evs,
    newest,
    masked,
    gain: Math.round((10 * (100 - Math.max(newest, masked))) / Math.max(100 - evs, 0.1)) / 10,
  };
}
