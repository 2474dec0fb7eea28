import { BRIEF_MARK, type Row } from "../../history/context.ts";
import type { Call, Fact } from "../../history/entry.ts";
import { bytesOf } from "../../history/text.ts";
import { FRAME_BYTES, IMAGE_BYTES } from "../../history/tokens.ts";
import { type Fields, fields, items, number, string, stringsIn } from "../../system/json.ts";
import { about } from "../envelopes.ts";
import { imagesIn, textOf } from "../records.ts";
import { BRIEF_CALL } from "./mod/protocol.ts";
import { topicOf } from "./restored.ts";
import { bindsThinking, isThinking, noteIn } from "./thinking.ts";
import { callOf, resultFacts } from "./tools.ts";
import { metaFact, senderOf, userFacts } from "./words.ts";

/** Attachments that Claude Code sends afresh after a compaction. */
const STANDING =
  /^(environment|model|date|instructions|session_context|remote_session_change|prompt_snapshot|thinking_stripped|\w+_(listing|delta))$/;
/** Attachments that reach the model, for clients that did not record their rendering. */
const SENT =
  /^(queued_command|file|edited_text_file|hook_additional_context|nested_memory|invoked_skills|diagnostics|\w+_reminder)$/;

/** Stands for a prompt that has no text. */
const AN_IMAGE = "[an image]";

/** What EverSession's automatic compaction left in place of a message. */
const EMPTIED = "[compacted]";

const LEAD_IN_END = "\nSummary:\n";

export type Shape = Omit<Row, "id" | "at" | "span">;

export function blocksOf(record: Fields): Fields[] {
  const { content } = fields(record.message);
  return typeof content === "string" ? [{ type: "text", text: content }] : items(content).map(fields);
}

/** Not thinking, nor blank text, which the API refuses. */
export const isContent = (block: Fields): boolean =>
  block.type === "text" ? /\S/.test(string(block.text)) : !isThinking(block);

/** The blocks of a record that the API takes behind a changed prefix. */
export const keepableIn = (record: Fields): Fields[] =>
  blocksOf(record).filter((block) => isContent(block) || (isThinking(block) && !bindsThinking(record)));

/** The tokens that a request carried. A response that used a server tool sums them over its passes, and lists each. */
export function inputTokensIn(usage: unknown): number {
  const passes = items(fields(usage).iterations).map(fields);
  const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens } =
    passes.findLast(({ type }) => type === "message") ?? fields(usage);
  return number(input_tokens) + number(cache_creation_input_tokens) + number(cache_read_input_tokens);
}

function attachmentText(record: Fields): string {
  if (record.rendered)
    return items(record.rendered)
      .map((part) => textOf(fields(part).content))
      .join("\n");
  const { type, prompt, ...rest } = fields(record.attachment);
  return SENT.test(string(type)) ? textOf(prompt) || stringsIn(rest) : "";
}

function blockText(block: Fields): string {
  if (block.type === "tool_use") return `${string(block.name)} ${JSON.stringify(block.input)}`;
  if (block.type === "tool_result") return textOf(block.content) + "[image]".repeat(imagesIn(block.content));
  return imagesIn([block]) ? "[image]" : string(block.text) || string(block.thinking);
}

/** What the model reads in a record. */
export function shownText(record: Fields): string {
  if (record.type === "attachment") return attachmentText(record);
  return record.type === "system"
    ? string(record.content)
    : (briefIn(record) ?? blocksOf(record).map(blockText).join("\n"));
}

function blockBytes(block: Fields): number {
  switch (block.type) {
    case "text":
      return bytesOf(string(block.text));
    case "tool_use":
      return 2 * FRAME_BYTES + bytesOf(stringsIn(block.input));
    case "tool_result":
      return FRAME_BYTES + bytesOf(textOf(block.content)) + imagesIn(block.content) * IMAGE_BYTES;
    case "image":
    case "document":
      return IMAGE_BYTES;
    default:
      return bytesOf(stringsIn(block));
  }
}

/** The call and the result by which the mod hands a brief over, where a safety check must not see it. */
function isBriefResult(record: Fields): boolean {
  const { id, tool_use_id } = fields(items(fields(record.message).content)[0]);
  return string(id ?? tool_use_id).startsWith(BRIEF_CALL);
}

/** A brief that the mod gave alone is a plain record, known by its mark and by having come from a hook, or from no model. */
export function isSummary(record: Fields): boolean {
  if (record.isCompactSummary || isBriefResult(record)) return true;
  const { model, content } = fields(record.message);
  return (record.rowSource === "hook" || model === "<synthetic>") && textOf(content).startsWith(BRIEF_MARK);
}

/** The brief in a summary. Where Claude Code took it for its own, its lead-in comes first. */
export function briefIn(record: Fields): string | undefined {
  const [first] = blocksOf(record);
  const text = isSummary(record)
    ? textOf(first?.type === "tool_result" ? first.content : fields(record.message).content)
    : "";
  const rest = text.startsWith(BRIEF_MARK) ? text : text.slice(text.indexOf(LEAD_IN_END) + LEAD_IN_END.length);
  return rest.startsWith(BRIEF_MARK) ? rest : undefined;
}

export const toolsLoadedBy = (record: Fields): string[] =>
  fields(record.toolUseResult).matches
    ? blocksOf(record).flatMap((block) => items(block.content).flatMap((part) => string(fields(part).tool_name) || []))
    : [];

/** A record's place in a context; nothing if the model is never sent it. */
export function shapeOf(record: Fields): Shape | undefined {
  if (record.type === "attachment") {
    const { type, prompt, content } = fields(record.attachment);
    if (STANDING.test(string(type))) return { role: "standing", bytes: 0 };
    const text = attachmentText(record);
    const images = imagesIn(prompt) + Number(type === "file" && /^(image|pdf)$/.test(string(fields(content).type)));
    const bytes = bytesOf(text) + images * IMAGE_BYTES;
    return {
      role: "aside",
      bytes,
      time: prompt ? string(record.timestamp) : undefined,
      restores: topicOf(record, text),
    };
  }
  if (record.subtype === "local_command" && !record.isDisplayOnly)
    return { role: "aside", bytes: bytesOf(string(record.content)) };
  if (record.type !== "user" && record.type !== "assistant") return undefined;
  // Never sent, but Claude Code holds it among its messages, and its own compaction can carry it over.
  if (record.isApiErrorMessage) return { role: "standing", bytes: 0 };

  const blocks = blocksOf(record).filter(isContent);
  if (isBriefResult(record) || (record.type === "assistant" && isSummary(record)))
    return { role: "summary", bytes: blockBytes(blocks[0] ?? {}), isBrief: true };
  let bytes = 0;
  const ids = [];
  let serverIds: string[] | undefined;
  for (const block of blocks) {
    bytes += blockBytes(block);
    if (block.type === "tool_use") ids.push(string(block.id));
    if (block.type === "tool_result") ids.push(string(block.tool_use_id));
    else if (block.type === "server_tool_use" || block.type === "mcp_tool_use" || block.tool_use_id)
      serverIds = [...(serverIds ?? []), string(block.tool_use_id ?? block.id)];
  }
  if (record.type === "user") {
    if (ids.length > 0)
      return { role: "result", bytes, results: ids, loadsTools: toolsLoadedBy(record).length > 0 || undefined };
    if (blocks.length === 0) return { role: "thinking", bytes };
    if (isSummary(record)) return { role: "summary", bytes, isBrief: briefIn(record) !== undefined };
    const time = string(record.timestamp);
    return record.isMeta
      ? { role: "aside", bytes, time, restores: topicOf(record, textOf(blocks)) }
      : { role: "user", bytes, time };
  }
  const message = fields(record.message);
  return {
    role: blocks.length === 0 ? "thinking" : "assistant",
    bytes,
    response: string(message.id) || string(record.uuid),
    inputTokens: inputTokensIn(message.usage),
    isStock: (message.model === "<synthetic>" && record.rowSource !== "hook") || undefined,
    isPortable: (blocks.length === 0 && keepableIn(record).length > 0) || undefined,
    calls: ids.length > 0 ? ids : undefined,
    serverIds,
  };
}

function attachmentFacts(attachment: Fields): Fact[] {
  if (attachment.type === "queued_command") {
    const text = textOf(attachment.prompt) || (imagesIn(attachment.prompt) > 0 ? AN_IMAGE : "");
    return userFacts(text, "mid-turn", senderOf(attachment));
  }
  if (attachment.type !== "file") return [];
  const content = string(fields(fields(attachment.content).file).content);
  return content ? [{ kind: "notice", topic: "attached", text: `${string(attachment.filename)}\n${content}` }] : [];
}

/** What a record says happened. `calls` holds the calls that await their results. */
export function factsOf(record: Fields, calls: Map<string, Call>): Fact[] {
  if (record.type === "attachment") return attachmentFacts(fields(record.attachment));
  const isReply = record.type === "assistant";
  const isMadeUp = fields(record.message).model === "<synthetic>" && !briefIn(record);
  if (isReply ? isMadeUp : record.type !== "user") return [];
  if (isSummary(record)) return [{ kind: "summary", text: briefIn(record) ?? textOf(fields(record.message).content) }];

  const facts: Fact[] = [];
  const sender = senderOf(record);
  const blocks = blocksOf(record);
  for (const block of blocks) {
    const text = string(block.text);
    if (block.type === "tool_use") {
      const call = callOf(block);
      calls.set(call.id, call);
      facts.push(call);
    } else if (block.type === "tool_result") {
      const id = string(block.tool_use_id);
      facts.push(...resultFacts(block, record, calls.get(id)));
      calls.delete(id);
    } else if (isReply && block.type === "thinking") {
      const note = noteIn(block, record);
      if (note) facts.push({ kind: "reply", text: note });
    } else if (block.type !== "text" || !isContent(block) || text === EMPTIED) continue;
    else if (isReply) facts.push({ kind: "reply", text });
    else if (record.isMeta && sender.kind === "client" && !/^<channel /.test(text)) facts.push(metaFact(text));
    else facts.push(...userFacts(text, "typed", sender));
  }
  if (isReply) return facts;
  return facts.length === 0 && sender.kind !== "client" && imagesIn(blocks) > 0
    ? userFacts(AN_IMAGE, "typed", sender)
    : about(facts);
}
