import { fields, items } from "../../src/system/json.ts";
import { type Item, type ResponsesBody, textOf } from "./openai-items.ts";

/** These name the thread or the request, and the model does not see them. */
const OF_THE_RUN = new Set(["input", "client_metadata", "prompt_cache_key"]);
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/** Codex picks a subagent's at random. */
const NICKNAME = /(?<=- ID: ).+/;

/** The body of a request, and the scratch folder that it was made in. */
export interface Sent {
  body: ResponsesBody;
  root: string;
}

/** The one thing that evs means to replace. The mock's own words for it are known. */
const isSummary = (item: Item): boolean => item.type === "compaction" || textOf(item).includes("Summary written for");

/** A tool, or each tool of a namespace. */
function toolsIn(tools: unknown): string[] {
  return items(tools).flatMap((tool) => {
    const { tools: inner, name, description, ...rest } = fields(tool);
    const lines = String(description ?? "").split("\n");
    return [JSON.stringify({ name, ...rest }), ...lines, ...toolsIn(inner)].map((text) => `tool ${name}: ${text}`);
  });
}

function partsOfItem(item: Item): string[] {
  if (item.type === "additional_tools") return toolsIn(item.tools);
  if (!Array.isArray(item.content)) {
    const { id: _id, internal_chat_message_metadata_passthrough: _metadata, ...rest } = item;
    return [JSON.stringify(rest)];
  }
  const role = item.role ?? item.type;
  return item.content.flatMap((part) =>
    (part.text?.split("\n") ?? [JSON.stringify(part)]).map((line) => `${role}: ${line.trim()}`),
  );
}

/** A request taken apart: each setting, tool, image and other item, and each line of each message under its role. */
function partsOf({ body, root }: Sent): string[] {
  const settings = Object.entries(body)
    .filter(([key]) => !OF_THE_RUN.has(key))
    .flatMap(([key, value]) => (key === "tools" ? toolsIn(value) : [`${key}: ${JSON.stringify(value)}`]));
  return [...settings, ...body.input.filter((item) => !isSummary(item)).flatMap(partsOfItem)].map((part) =>
    part.replaceAll(root, "ROOT").replace(UUID, "ID").replace(NICKNAME, "NAME"),
  );
}

/** All that the first request has and the second lacks. What a user's message had may move up to a developer's. */
export function lacking(native: Sent, ours: Sent): string[] {
  const has = new Set(partsOf(ours));
  return [...new Set(partsOf(native))].filter(
    (part) => !has.has(part) && !has.has(part.replace(/^user:/, "developer:")),
  );
}
