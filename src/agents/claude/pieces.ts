import { coverOf } from "../../compaction/brief/cover.ts";
import { type Kept, keptIn, type Rewrite, type Row } from "../../history/context.ts";
import { UserError } from "../../system/errors.ts";
import { type Fields, fields, string } from "../../system/json.ts";
import type { Reading } from "../agent.ts";
import { recordFetcher, shortened } from "../records.ts";
import { keptWithThinking } from "./append.ts";
import {
  type Message,
  type NewContext,
  type Piece,
  type StockRow,
  type ToolResult,
  UNDO_NOTE,
} from "./mod/protocol.ts";
import { blocksOf, factsOf, isContent, shownText } from "./record.ts";
import { restoredText } from "./restored.ts";
import { withThinking } from "./thinking.ts";

const LISTING = /^(environment|model|\w+_(listing|delta))$/;

const said = (role: Message["role"], text: string): Message => ({ role, text, toolUses: [] });

function resultsIn(record: Fields, { row, limit = Infinity }: Kept): ToolResult[] {
  return blocksOf(record)
    .filter((block) => block.type === "tool_result")
    .map((block) => ({
      tool_use_id: string(block.tool_use_id),
      text: shortened(block.content, limit, row.at),
      isError: block.is_error === true,
    }));
}

/**
 * Rows that Claude Code no longer holds, built anew from the transcript. A mod can build only text and tool blocks.
 * Each response becomes one row and its results another, or its parallel calls would lose their results. Reminders join
 * a result, since a row of their own would pass for a prompt, in the list of /rewind too.
 */
function rebuilt(rows: readonly Row[]): { messages: Message[]; reminders: string[] } {
  const recordAt = recordFetcher(rows);
  const messages: Message[] = [];
  const responses = new Map<string, Message>();
  const answers = new Map<string, Message>();
  const reminders: string[] = [];
  let last: ToolResult | undefined;
  for (const row of rows) {
    const record = recordAt(row.span);
    if (row.role !== "aside") last = undefined;
    if (row.results) for (last of resultsIn(record, { row })) answers.get(last.tool_use_id)?.toolResults?.push(last);
    else if (!row.response && !factsOf(record, new Map()).some(({ kind }) => kind === "prompt"))
      reminders.push(shownText(record));
    else if (!row.response) messages.push(said("user", shownText(record)));
    else {
      const response = responses.get(row.response) ?? said("assistant", "");
      const answer = answers.get(row.response) ?? { ...said("user", ""), toolResults: [] };
      if (!responses.has(row.response)) messages.push(response, answer);
      responses.set(row.response, response);
      for (const id of [row.response, ...(row.calls ?? [])]) answers.set(id, answer);
      for (const block of blocksOf(record).filter(isContent)) {
        if (block.type === "tool_use")
          response.toolUses.push({
            tool_use_id: string(block.id),
            tool: string(block.name),
            input: fields(block.input),
          });
        else response.text = [response.text, string(block.text)].filter(Boolean).join("\n");
      }
    }
    if (last) last.text = [last.text, ...reminders.splice(0)].filter(Boolean).join("\n\n");
  }
  return {
    messages: messages.filter(
      (message) => /\S/.test(message.text) || message.toolUses.length > 0 || message.toolResults?.length,
    ),
    reminders: reminders.filter(Boolean),
  };
}

/** The responses whose calls are refused without their thinking: those of models other than Claude. */
function needingThinking(rows: readonly Row[]): (string | undefined)[] {
  const recordAt = recordFetcher([]);
  const isForeign = (row: Row): boolean => !string(fields(recordAt(row.span).message).model).includes("claude");
  const calling = new Set(rows.filter((row) => row.calls).map((row) => row.response));
  return rows.filter((row) => row.isPortable && calling.has(row.response) && isForeign(row)).map((row) => row.response);
}

/**
 * Rows that Claude Code holds, by their handles. A response with no `stop_reason`, as older clients record
 * most, is built anew instead: Claude Code would take it for one that is still streaming, and write
 * nothing more to the transcript until the turn had ended (2.1.358). That is the lesser harm only where its calls need their thinking.
 */
function handedBack(kept: readonly Kept[]): Piece[] {
  const replies = kept.flatMap(({ row }) => (row.response ? row : []));
  const recordAt = recordFetcher([]);
  const unended = new Set(
    replies.filter((row) => fields(recordAt(row.span).message).stop_reason === null).map((row) => row.response),
  );
  for (const response of needingThinking(replies)) unended.delete(response);
  return kept.flatMap((one): Piece | Piece[] => {
    const { row, limit } = one;
    if (unended.has(row.response)) {
      const response = replies.filter((reply) => reply.response === row.response);
      return row === response[0] ? rebuilt(response).messages : [];
    }
    return { keep: row.id, results: limit === undefined ? undefined : resultsIn(recordAt(row.span), one) };
  });
}

function toolLoads(context: readonly Row[], tail: readonly Kept[]): Kept[] {
  const kept = new Set(tail.map(({ row }) => row));
  const ids = new Set(context.flatMap((row) => (row.loadsTools && !kept.has(row) ? (row.results ?? []) : [])));
  const rows = context.filter((row) => (row.calls ?? row.results)?.every((id) => ids.has(id)));
  return withThinking(
    rows.map((row) => ({ row })),
    context,
  );
}

type Pieces = Pick<NewContext, "brief" | "cover" | "mayRefuseCall" | "pieces" | "reminders" | "listings" | "toolLoads">;

function undone({ restored, later }: Extract<Rewrite, { kind: "undo" }>, isHeld: (row: Row) => boolean): Pieces {
  // From the first row that Claude Code holds, it holds them all, and their asides travel with them.
  const firstHeld = later.findIndex(isHeld);
  const gone = [...restored, ...(firstHeld < 0 ? later : later.slice(0, firstHeld))];
  const recordAt = recordFetcher([]);
  if (needingThinking(gone).length > 0)
    throw new UserError(
      "A running Claude Code cannot be given back this model's thinking, without which it refuses its earlier calls. " +
        "Quit, run `evs undo`, and resume.",
    );
  const { messages, reminders } = rebuilt(
    gone.filter(({ role }) => !["thinking", "standing", "summary"].includes(role)),
  );
  const summary = gone.findLast(({ role }) => role === "summary");
  const brief = summary && shownText(recordAt(summary.span));
  const held = later.filter(({ role }) => role !== "standing").filter(isHeld);
  const kept = withThinking(
    held.map((row) => ({ row })),
    held,
  );
  return {
    brief,
    pieces: [...messages, ...handedBack(kept), said("user", UNDO_NOTE)],
    reminders,
    listings: [],
    toolLoads: [],
  };
}

function piecesFor(rewrite: Rewrite, context: readonly Row[], held: readonly string[]): Pieces {
  const handles = new Set(held);
  const isHeld = (row: Row): boolean => handles.has(row.id);
  if (rewrite.kind === "undo") return undone(rewrite, isHeld);
  const recordAt = recordFetcher([]);
  const textOf = (row: Row): string =>
    shownText(recordAt(row.span)).replace(/^<system-reminder>\n|\n<\/system-reminder>\s*$/g, "");
  const isListing = (row: Row): boolean =>
    row.role === "standing" && LISTING.test(string(fields(recordAt(row.span).attachment).type));
  return {
    brief: rewrite.brief,
    pieces: handedBack(keptWithThinking(rewrite, context).filter(({ row }) => isHeld(row))),
    reminders:
      rewrite.kind === "compact"
        ? rewrite.restored.map(({ row, limit = Infinity }) => restoredText(row, shortened(textOf(row), limit, row.at)))
        : [],
    toolLoads: rewrite.kind === "compact" ? handedBack(toolLoads(context.filter(isHeld), rewrite.tail)) : [],
    listings: context.filter(isListing).map(textOf).filter(Boolean),
  };
}

/** Stock rows that are not on disk yet stay at the end, but for a result whose call has gone. */
function unwritten(stock: readonly StockRow[], rewrite: Rewrite, context: readonly Row[]): Piece[] {
  const calls = new Set(keptIn(rewrite).flatMap(({ row }) => row.calls ?? []));
  return stock
    .filter(({ handle, results }) => !context.some(({ id }) => id === handle) && results.every((id) => calls.has(id)))
    .map(({ handle }) => ({ keep: handle }));
}

/** A new context in the form that the mod hands to Claude Code. `held` is the handle of each row that it holds. */
export function newContextFor(
  rewrite: Rewrite,
  { context, model }: Pick<Reading, "context" | "model">,
  held: readonly string[],
  stock: readonly StockRow[] = [],
): Pieces {
  const pieces = piecesFor(rewrite, context, held);
  return {
    ...pieces,
    pieces: [...pieces.pieces, ...unwritten(stock, rewrite, context)],
    cover: pieces.brief && coverOf(pieces.brief),
    mayRefuseCall: !(model ?? "claude").includes("claude"),
  };
}
