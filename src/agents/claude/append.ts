import { type Addition, type Kept, keptIn, type Mend, type Rewrite, type Row } from "../../history/context.ts";
import { type Fields, fields, string, wellFormedJson } from "../../system/json.ts";
import { imagesIn, recordFetcher, shortened } from "../records.ts";
import { blocksOf, keepableIn } from "./record.ts";
import { withThinking } from "./thinking.ts";

/** The fields that Claude Code puts on every record, as last seen. */
export interface Stamp {
  sessionId?: string;
  cwd?: string;
  gitBranch?: string;
  version?: string;
  agentId?: string;
  /** Deferred tools that the model has loaded. A boundary that names them keeps them callable. */
  discoveredTools: string[];
}

const TITLES = { compact: "Conversation compacted", undo: "Compaction undone", edit: "Context edited" };

function mended(block: Fields, mend: Mend, row: Row): Fields[] {
  if (mend.dropsId !== undefined && block.tool_use_id === mend.dropsId) return [];
  if (mend.dropsImages && block.type === "image") return [{ type: "text", text: shortened([block], Infinity, row.at) }];
  const key = block.type === "tool_use" ? "id" : block.type === "tool_result" ? "tool_use_id" : undefined;
  const id = key && (mend.ids ? mend.ids[string(block[key])] : block[key]);
  if (!key) return [block];
  const content =
    mend.dropsImages && imagesIn(block.content) > 0 ? { content: shortened(block.content, Infinity, row.at) } : {};
  return id ? [{ ...block, ...content, [key]: id }] : [];
}

/** The record to list for a kept row: a cleaned copy, or nothing if the original will do. */
function copyOf(record: Fields, { row, limit, mend }: Kept): Fields | undefined {
  const blocks = blocksOf(record);
  const content = keepableIn(record)
    .flatMap((block) => (mend ? mended(block, mend, row) : [block]))
    .map((block) => {
      if (limit === undefined) return block;
      if (block.type === "tool_result") return { ...block, content: shortened(block.content, limit, row.at) };
      return block.type === "text" && !row.results ? { ...block, text: shortened(block.text, limit, row.at) } : block;
    });
  // Attachments and system records have no message, and hold their text in fields of their own.
  const [clean, original] = record.message ? [content, blocks] : [record, record];
  if (wellFormedJson(clean) === JSON.stringify(original)) return undefined;
  const { toolUseResult: _bulk, ...rest } = record;
  const message = record.message && { ...fields(record.message), content };
  return { ...rest, message, uuid: crypto.randomUUID(), copyOf: row.id, evs: "copy" };
}

/** The rows of a new context, with the thinking that can stay. */
export function keptWithThinking(rewrite: Rewrite, context: readonly Row[]): Kept[] {
  const kept = keptIn(rewrite);
  // An undo or a repair brings back rows from outside the context, their thinking among them.
  const all = rewrite.kind === "compact" ? context : kept.map(({ row }) => row);
  return withThinking(kept, all);
}

/**
 * A boundary that lists the kept records, then the brief. Copies come first and are inert until the boundary lands.
 * Without a brief, the boundary is its own anchor.
 */
export function linesFor(rewrite: Rewrite, context: readonly Row[], stamp: Stamp, now: Date): Addition {
  const text = rewrite.kind === "undo" ? undefined : rewrite.brief;
  // Bound thinking goes in an undo too: a boundary makes Claude Code render its system prompt anew.
  const rows = keptWithThinking(rewrite, context);
  const recordAt = recordFetcher(rows.map(({ row }) => row));
  const listed = rows
    .map((one) => ({ row: one.row, copy: copyOf(recordAt(one.row.span), one) }))
    .filter(({ copy }) => !copy?.message || blocksOf(copy).length > 0);

  const { discoveredTools, ...seen } = stamp;
  const shared = {
    isSidechain: stamp.agentId !== undefined,
    userType: "external",
    ...seen,
    timestamp: now.toISOString(),
  };
  const boundaryId = crypto.randomUUID();
  const briefId = crypto.randomUUID();
  const boundary = {
    parentUuid: null,
    logicalParentUuid: context.at(-1)?.id,
    type: "system",
    subtype: "compact_boundary",
    content: TITLES[rewrite.kind],
    level: "info",
    compactMetadata: {
      trigger: "manual",
      preTokens: rewrite.tokensBefore,
      postTokens: rewrite.tokensAfter,
      preCompactDiscoveredTools: discoveredTools.length > 0 ? discoveredTools : undefined,
      preservedMessages: {
        anchorUuid: text === undefined ? boundaryId : briefId,
        uuids: listed.map(({ row, copy }) => copy?.uuid ?? row.id),
      },
    },
    uuid: boundaryId,
    ...shared,
    evs: rewrite.kind,
    // A fork copies this record under its own `sessionId`.
    evsSession: stamp.sessionId,
  };
  const brief = text !== undefined && {
    parentUuid: boundaryId,
    type: "user",
    message: { role: "user", content: text },
    isCompactSummary: true,
    isVisibleInTranscriptOnly: true,
    uuid: briefId,
    ...shared,
  };
  // Claude Code resumes from the last message in the file. If a crash makes that a copy, all the rest must lead up to it.
  const copies = listed.flatMap(({ copy }) => (copy ? { ...copy, parentUuid: context.at(-1)?.id ?? null } : []));
  return { lines: [...copies, boundary, brief].filter(Boolean).map(wellFormedJson), pivot: copies.length };
}
