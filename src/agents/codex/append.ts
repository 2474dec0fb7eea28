import type { Addition, Rewrite, Row, Span } from "../../history/context.ts";
import { type Fields, fields, wellFormedJson } from "../../system/json.ts";
import type { Supplement } from "../agent.ts";
import { recordFetcher } from "../records.ts";
import { historyFor } from "./history.ts";

import { type Retained, retainedContext } from "./retained.ts";
import type { Subagent } from "./subagents.ts";

/** What Codex must find again after a `compacted` record, since it reads nothing older. */
export interface Thread {
  /** Absent in legacy rollouts. */
  ordinal?: number;
  window: number;
  /** The last full state and each patch since. */
  worldState: Span[];
  turnContext?: Span;
  /** From a `compacted` record of ours to the token count that ends its sequence. */
  isInOurCopies?: boolean;
  settings?: Span;
  /** The last `compacted` record. */
  compaction?: Span;
  /** The last change to the tools that a host, such as an IDE, has added. */
  hostTools?: Span;
  /** The originals of the newest prompts and replies, from before any number of compactions. */
  messages: Row[];
  retained: Retained;
  /** Those that were started and not closed. */
  subagents: readonly Subagent[];
  tokenCount?: Span;
  inputTokens?: number;
  windowTokens?: number;
}

/** The sequence that Codex writes itself. With less, a read-only thread resumes writable and its tools are sent twice. */
export function linesFor(
  rewrite: Rewrite,
  context: readonly Row[],
  thread: Thread,
  now: Date,
  supplement: Supplement = { prompts: [], hookContext: [], removed: new Set() },
): Addition {
  const history = historyFor(rewrite, context, thread.subagents, supplement);
  const copied = [...thread.worldState, thread.turnContext, thread.settings, thread.hostTools].filter(
    (span) => span !== undefined,
  );
  const recordAt = recordFetcher(
    [...copied, thread.tokenCount, thread.compaction].flatMap((span) => (span ? [{ span }] : [])),
  );
  // Codex compacts on a change of `comp_hash`, since another model cannot read encrypted items. We may have left none.
  const isPlain = !history.some(({ item }) => item.encrypted_content);
  const copyOf = (span: Span): Fields => {
    const { type, payload } = recordAt(span);
    return {
      type,
      payload: isPlain && type === "turn_context" ? { ...fields(payload), comp_hash: undefined } : payload,
    };
  };
  const turn = thread.turnContext && fields(copyOf(thread.turnContext).payload);
  const count = thread.tokenCount ? fields(recordAt(thread.tokenCount).payload) : {};
  const info = fields(count.info);
  const usage = {
    input_tokens: 0,
    cached_input_tokens: 0,
    output_tokens: 0,
    reasoning_output_tokens: 0,
    total_tokens: 0,
  };

  const previous = thread.compaction ? fields(recordAt(thread.compaction).payload) : {};
  const compacted = {
    message: "",
    replacement_history: history.map(({ item }) => item),
    replacement_history_metadata: history.some(({ metadata = {} }) => Object.keys(metadata).length > 0)
      ? history.map(({ metadata = {} }) => metadata)
      : undefined,
    retained_context: retainedContext({
      ...thread.retained,
      messages: thread.messages,
      settings: thread.settings,
      removed: supplement.removed,
    }),
    mcp_resource_origins: previous.mcp_resource_origins,
    window_number: thread.window + 1,
    resume_metadata: turn && {
      dynamic_tools: fields(previous.resume_metadata).dynamic_tools,
      multi_agent_version: turn.multi_agent_version,
      last_started_turn_id: turn.turn_id,
      previous_turn_settings: { model: turn.model, comp_hash: turn.comp_hash, realtime_active: turn.realtime_active },
    },
    evs: { kind: rewrite.kind, addresses: history.map(({ at }) => at ?? "") },
  };
  const newCount = {
    ...count,
    type: "token_count",
    info: {
      ...info,
      total_token_usage: info.total_token_usage ?? usage,
      last_token_usage: { ...usage, total_tokens: rewrite.tokensAfter + rewrite.overheadTokens },
    },
  };
  const records = [
    { type: "compacted", payload: compacted },
    ...copied.map(copyOf),
    { type: "event_msg", payload: newCount },
  ];
  const lines = records.map(({ type, payload }, index) => {
    const ordinal = thread.ordinal === undefined ? undefined : thread.ordinal + 1 + index;
    return wellFormedJson({ timestamp: now.toISOString(), ordinal, type, payload });
  });
  return { lines, pivot: 0 };
}
