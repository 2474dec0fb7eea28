import { blocksOf, type Message } from "./anthropic-messages.ts";
import { hasLoneSurrogate } from "./surrogates.ts";
import { thinkingProblems } from "./thinking-rules.ts";

interface Body {
  messages: readonly Message[];
  system?: unknown;
  model?: string;
}

/** What the Messages API is known to answer with a 400. `reasoned` has the ids of the calls that came with thinking. */
export function problemsOf({ messages, system, model }: Body, reasoned: ReadonlySet<string> = new Set()): string[] {
  const problems = hasLoneSurrogate(system) ? ["system: lone surrogate"] : [];
  const seen = new Set<string>();
  for (const [i, message] of messages.entries()) {
    const report = (problem: string) => problems.push(`messages.${i}: ${problem}`);
    for (const id of callIds(message)) {
      if (seen.has(id)) report(`duplicate tool_use ${id}`);
      seen.add(id);
      if (!resultIds(messages[i + 1]).includes(id)) report(`unanswered tool_use ${id}`);
    }
    for (const id of resultIds(message)) {
      if (!callIds(messages[i - 1]).includes(id)) report(`orphan tool_result ${id}`);
    }
    if (blocksOf(message).some((block) => block.type === "text" && block.text.trim() === ""))
      report("blank text block");
    for (const id of unpairedServerIds(message)) report(`server tool block without its mate ${id}`);
    if (hasLoneSurrogate(message)) report("lone surrogate");
  }
  return [...problems, ...imageProblems(messages), ...thinkingProblems(messages, model, reasoned)];
}

const callIds = (message?: Message) =>
  blocksOf(message ?? {}).flatMap((block) => (block.type === "tool_use" ? [block.id] : []));

const resultIds = (message?: Message) =>
  blocksOf(message ?? {}).flatMap((block) => (block.type === "tool_result" ? [block.tool_use_id] : []));

/** A tool that the server runs has its call and its result in one message. */
function unpairedServerIds(message: Message): string[] {
  const blocks: { type: string; id?: string; tool_use_id?: string }[] = blocksOf(message);
  const ids = blocks.flatMap(({ type, id, tool_use_id }) =>
    /^server_tool_use$|._tool_result$/.test(type) ? [String(id ?? tool_use_id)] : [],
  );
  return ids.filter((id) => ids.indexOf(id) === ids.lastIndexOf(id));
}

/** Of PNGs only: 8000 pixels a side, or 2000 in a request with more than 20 images. */
function imageProblems(messages: readonly Message[]): string[] {
  const images = JSON.stringify(messages).match(/(?<="data":")iVBORw0KGgo[\w+/]{21}/g) ?? [];
  const most = images.length > 20 ? 2000 : 8000;
  const isOver = images
    .map((start) => Buffer.from(start, "base64"))
    .some((bytes) => Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) > most);
  const which = most === 2000 ? " for many-image requests" : "";
  return isOver
    ? [
        `messages.0.content.0.image.source.base64.data: At least one of the image dimensions exceed max allowed size${which}: ${most} pixels`,
      ]
    : [];
}
