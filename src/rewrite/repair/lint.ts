import type { Session } from "../../agents/agent.ts";
import type { Fault } from "../../agents/inspector.ts";
import { partsOf } from "../../history/address.ts";
import { conversationBytes, type Kept, type Rewrite, type Row } from "../../history/context.ts";
import { bytesOf, plural } from "../../history/text.ts";
import { estimate } from "../../history/tokens.ts";
import type { Environment } from "../../system/environment.ts";
import { readTranscript, type Transcript } from "../../transcript/read.ts";
import { rowsAround } from "../undo.ts";
import { pair } from "./pairs.ts";

export interface Linted {
  faults: Fault[];
  transcript: Transcript;
  /** A context without them. Nothing, if the agent copes with the file as it is. */
  repair(): Rewrite | undefined;
}

/** A context of just these rows, less the thinking that no changed prefix may come before. */
export function editOf(
  { meter, tokens, context }: Transcript,
  rows: readonly Kept[],
  brief?: string,
): Extract<Rewrite, { kind: "edit" }> {
  const kept = rows.filter(({ row }) => row.role !== "thinking" || row.isPortable);
  const change = conversationBytes(kept.map(({ row }) => row)) + bytesOf(brief ?? "") - conversationBytes(context);
  const tokensAfter = Math.max(0, tokens + estimate(meter, change));
  return { kind: "edit", kept, brief, tokensBefore: tokens, tokensAfter, overheadTokens: meter.overhead ?? 0 };
}

/** Each stray row goes back in before the first row that came after it in the file. */
function withStranded({ context, stranded = [] }: Transcript): Row[] {
  const waiting = [...stranded];
  const before = (row: Row): Row[] => {
    if (row.role === "summary" || row.isCarried) return [];
    const count = waiting.findIndex(({ span }) => span.offset > row.span.offset);
    return waiting.splice(0, count < 0 ? waiting.length : count);
  };
  return [...context.flatMap((row) => [...before(row), row]), ...waiting];
}

/** Every fault that bears on resuming a session. What an earlier compaction has left behind does not. */
export function lint(session: Session, env: Environment): Linted {
  const inspector = session.agent.inspector();
  const lines = new Map<number, number>();
  const transcript = readTranscript(session, env, {
    skipsDigest: true,
    onRecord(record, where) {
      inspector.record(record, where);
      lines.set(where.offset, where.line);
    },
  });
  const { context, stranded = [], unreadable } = transcript;
  // A row of the thread that this one was forked from has no line here, and goes by its address.
  const lineOf = ({ span, at }: Row): number =>
    span.path === session.path ? (lines.get(span.offset) ?? partsOf(at).line) : 0;
  const all = withStranded(transcript);
  const [lost] = stranded.filter(({ role, isCarried }) => role !== "thinking" && !isCarried);
  const faults: Fault[] = [
    ...unreadable.map(
      (line): Fault => ({
        severity: "warning",
        code: "invalid_json_line",
        line,
        message: `This line is not a whole record. ${session.agent.label} skips it.`,
      }),
    ),
    ...pair(all).problems.map(({ kind, row }) => ({ ...inspector.pairing[kind], line: lineOf(row) })),
    ...inspector.faults(context, lineOf),
    ...(lost
      ? [
          {
            severity: "error",
            code: "unreachable_history",
            line: lineOf(lost),
            message: `The chain of records passes by ${plural(stranded.length, "message")} from here on, which resuming loses.`,
          } as const,
        ]
      : []),
  ].sort((a, b) => a.line - b.line);

  return {
    faults,
    transcript,
    repair() {
      if (!faults.some(({ severity, mend }) => severity === "error" || mend)) return undefined;
      const rows = faults.some(({ isUndone }) => isUndone)
        ? Object.values(rowsAround(session, transcript, env)).flat()
        : all;
      const mended = pair(rows).sound.map((kept) => {
        const mends = faults.filter(({ line, mend }) => mend && line === lineOf(kept.row)).map(({ mend }) => mend);
        return mends.length > 0 ? { ...kept, mend: Object.assign({}, kept.mend, ...mends) } : kept;
      });
      return editOf(transcript, mended);
    },
  };
}
