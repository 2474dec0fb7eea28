import type { Session } from "../agents/agent.ts";
import { conversationBytes, type Rewrite, type Row } from "../history/context.ts";
import { estimate } from "../history/tokens.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { UserError } from "../system/errors.ts";
import { readTranscript, type Transcript } from "../transcript/read.ts";

export function lastCompactionOf(transcript: Transcript): number {
  const line = transcript.compactions.at(-1);
  if (line === undefined) throw new UserError("This session has no compaction to undo.");
  return line;
}

/** The context from just before the last compaction that still stands, followed by all that was said and done since. */
export function rowsAround(
  session: Session,
  transcript: Transcript,
  env: Environment,
): { restored: Row[]; later: Row[] } {
  const compaction = lastCompactionOf(transcript);
  const isNew = (row: Row): boolean => !row.isCarried && row.role !== "summary";
  let restored: Row[] = [];
  let later: Row[] = [];
  readTranscript(session, env, {
    store: new Store(env, session.id),
    fromLine: compaction,
    abandoned: transcript.abandoned,
    skipsDigest: true,
    onBoundary(line, context) {
      if (line === compaction) restored = context;
      if (line > compaction) later = later.concat(context.filter(isNew));
    },
  });
  return { restored, later: later.concat(transcript.context.filter(isNew)) };
}

export function restore(session: Session, transcript: Transcript, env: Environment): Rewrite {
  const { restored, later } = rowsAround(session, transcript, env);
  if (conversationBytes(restored) === 0)
    throw new UserError("This session began with that compaction, as a fork does, and holds nothing from before it.", {
      hint: "Undo it in the session that this one came from, and fork again.",
    });
  const { meter, tokens } = transcript;
  const tokensAfter = estimate(meter, conversationBytes(restored) + conversationBytes(later));
  return { kind: "undo", restored, later, tokensBefore: tokens, tokensAfter, overheadTokens: meter.overhead ?? 0 };
}
