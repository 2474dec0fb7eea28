import type { Row } from "../../history/context.ts";
import { calibrate, newMeter } from "../../history/tokens.ts";
import { bytesAt, endOf } from "../../system/bytes.ts";
import { type Fields, fields, number, parseJson, string } from "../../system/json.ts";
import { inputTokensIn, shapeOf } from "./record.ts";

// A session's size from the two ends of its transcript, in a time that does not depend on its length.

export const BYTES_PER_TOKEN = 2.56;
export const HEAD_BYTES = 2 << 20;
const TAIL_BYTES = 256 << 10;

const recordIn = (bytes: Buffer, start: number, end: number): Fields =>
  fields(parseJson(bytes.toString("utf8", start, end)));

/** What a request and its response came to, overhead and all. */
export function tokensIn(usage: unknown): number {
  const sent = inputTokensIn(usage);
  return sent > 0 ? sent + number(fields(usage).output_tokens) : 0;
}

/** What the first request spent on other things than the conversation. */
export function firstOverhead(path: string): number | undefined {
  const head = bytesAt({ path, offset: 0, length: HEAD_BYTES });
  const rows: Row[] = [];
  for (let start = 0, end = head.indexOf("\n"); end >= 0; start = end + 1, end = head.indexOf("\n", start)) {
    const record = recordIn(head, start, end);
    const shape = record.isSidechain ? undefined : shapeOf(record);
    if (shape) rows.push({ ...shape, id: "", at: "#0", span: { path, offset: start, length: end - start } });
    if (shape?.inputTokens) break;
  }
  return calibrate(newMeter(BYTES_PER_TOKEN), rows).overhead;
}

/** `summed` is the total over all passes of a response, which is what Claude Code tells the status line. */
export type Latest =
  { kind: "request"; total: number; summed: number } | { kind: "compaction"; tokens?: number; timeMs: number };

/** The last thing to have changed the context, if it is near the end. */
export function latestIn(path: string): Latest | undefined {
  const tail = endOf(path, TAIL_BYTES);
  for (let end = tail.length; end > 0;) {
    const start = tail.lastIndexOf(10, end - 1);
    const line = tail.subarray(start + 1, end);
    end = start;
    if (!line.includes('"usage"') && !line.includes('"compact_boundary"')) continue;
    const { isSidechain, subtype, compactMetadata, message, timestamp } = recordIn(line, 0, line.length);
    if (isSidechain) continue;
    if (subtype === "compact_boundary")
      return {
        kind: "compaction",
        tokens: number(fields(compactMetadata).postTokens) || undefined,
        timeMs: Date.parse(string(timestamp)),
      };
    const total = tokensIn(fields(message).usage);
    if (total > 0)
      return { kind: "request", total, summed: tokensIn({ ...fields(fields(message).usage), iterations: [] }) };
  }
  return undefined;
}
