import { blocksOf, type Message, text, textOf, thinking, toolUse } from "./anthropic-messages.ts";
import type { AnthropicRequest } from "./mock-anthropic.ts";

/** A command that prints about this many of the mock's tokens, with names that no other step has. */
export function noisy(step: number, tokens: number): string {
  return `seq -f "step${step}_item%g = compute_value(limit, offset);" 1 ${Math.round(tokens / 11.5)}`;
}

/** One model response: thinking, a remark and two parallel calls, which together bring back about `tokens`. */
export function round(step: number, tokens: number) {
  const call = (part: number) => toolUse("Bash", { command: noisy(step * 10 + part, tokens / 2) });
  return { content: [thinking(`thinking ${step}`), text(`Working on step ${step}.`), call(1), call(2)] };
}

export const rounds = (count: number, tokens: number, from = 1) =>
  Array.from({ length: count }, (_, index) => round(from + index, tokens));

export const say = (words: string) => ({ content: [text(words)] });

/** The conversation in a request, a block to a line, without thinking and what Claude Code itself adds. */
export function conversationOf({ body }: Pick<AnthropicRequest, "body">): string[] {
  const withoutReminders = (value: string) => value.replace(/<system-reminder>[\s\S]*?<\/system-reminder>/g, "").trim();
  const linesOf = (message: Message) =>
    blocksOf(message).flatMap((block) => {
      if (block.type === "tool_use") return `call ${block.id} ${JSON.stringify(block.input)}`;
      if (block.type === "tool_result") return `result ${block.tool_use_id} ${withoutReminders(textOf(block))}`;
      return block.type === "text" && withoutReminders(block.text)
        ? `${message.role} ${withoutReminders(block.text)}`
        : [];
    });
  return body.messages.filter(({ role }) => role !== "system").flatMap(linesOf);
}

/** A brief that Claude Code took for its own summary comes after a lead-in. One handed over as a result follows its cover. */
export const briefIn = (request: Pick<AnthropicRequest, "body">) =>
  conversationOf(request)
    .map((line) =>
      line.replace(
        /^(user This session is being continued[^\n]*\s+Summary:\n|result toolu_evs_brief_\w+ |assistant )(?=\[evs brief)/,
        "user ",
      ),
    )
    .findLast((line) => line.startsWith("user [evs brief"));

/** All the text of a request's messages, as the model reads it. */
export const wholeTextOf = ({ body }: Pick<AnthropicRequest, "body">) =>
  body.messages
    .flatMap(blocksOf)
    .map((block) => (block.type === "tool_result" ? textOf(block) : textOf({ content: [block] })))
    .join("\n");
