import { BRIEF_MARK } from "../../history/context.ts";
import type { Image, View } from "../../history/view.ts";
import { type Fields, fields, items, string } from "../../system/json.ts";
import { inputText, textOf } from "../records.ts";
import { blocksOf, briefIn, factsOf, shownText } from "./record.ts";

const SPILLED = /^(?:Exit code \d+\n)?<persisted-output>\n[^\n]*saved to: [^\n]*[\\/]([^\\/\n]+)/;
const ORIGINAL_ATTACHMENTS = /^(queued_command|file|edited_text_file|diagnostics)$/;
const BOOKKEEPING = /^\{"type":"(?:file-history-snapshot|api-request[\w-]*)"|^\{"parentUuid":[^{]*"type":"progress"/;

export const isBookkeeping = (line: Buffer): boolean => BOOKKEEPING.test(line.toString("latin1", 0, 400));

function blockText(block: Fields): string {
  if (block.input !== undefined) return `${string(block.name)}\n${inputText(block.input)}`;
  return block.type === "tool_result" ? textOf(block.content) : string(block.text) || string(block.thinking);
}

function imagesOf(content: readonly unknown[]): Image[] {
  return content.map(fields).flatMap(({ source, content: inner }) => {
    const { type, media_type, data } = fields(source);
    return type === "base64" ? [{ mediaType: string(media_type), data: string(data) }] : imagesOf(items(inner));
  });
}

export function view(record: Fields): View {
  const time = string(record.timestamp);
  const facts: View["facts"] = () => factsOf(record, new Map());
  const isCopy = record.copyOf !== undefined || record.evs === "copy" || record.rowSource === "hook";
  if (record.type === "user" || record.type === "assistant") {
    const blocks = blocksOf(record);
    const brief = briefIn(record);
    const texts = brief ? [brief] : blocks.map(blockText).filter(Boolean);
    const isMade = isCopy || fields(record.message).model === "<synthetic>" || texts[0]?.startsWith(BRIEF_MARK);
    const outputs = texts.flatMap((text) => SPILLED.exec(text)?.[1] ?? []);
    return { text: texts.join("\n"), time, images: imagesOf(blocks), isOriginal: !isMade, outputs, facts };
  }
  const { type, prompt } = fields(record.attachment);
  // Older clients keep a prompt typed mid-turn in the queue's record alone.
  const queued = record.operation === "enqueue" ? textOf(record.content) : "";
  const attached =
    type === "file"
      ? facts()
          .map((fact) => (fact.kind === "notice" ? fact.text : ""))
          .join("")
      : "";
  const text = queued || textOf(prompt) || attached || shownText(record);
  const isOriginal = !isCopy && (queued !== "" || ORIGINAL_ATTACHMENTS.test(string(type)));
  return { text, time, images: imagesOf(items(prompt)), isOriginal, outputs: [], facts };
}
