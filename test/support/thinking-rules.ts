// What each kind of model behind the Messages API asks of the thinking that it is sent back.
import { blocksOf, type Message } from "./anthropic-messages.ts";
import { bindingProblems } from "./thinking-binding.ts";

/** One model of each kind. */
export const THINKERS = {
  /** Preserved thinking: a block is refused once anything before it has changed. */
  bound: "claude-opus-5-6",
  /** The last response of a tool round must come back with its thinking. */
  manual: "claude-haiku-4-5-20251001",
  /** Every call must come back with its thinking. */
  required: "deepseek-v4-pro",
};

export function thinkingProblems(
  messages: readonly Message[],
  model: string | undefined,
  reasoned: ReadonlySet<string>,
): string[] {
  const isManual = /claude-\w+-4/.test(model ?? "");
  if (!isManual && !model?.startsWith("deepseek")) return bindingProblems(messages);
  const last = messages.findLastIndex(({ role }) => role === "assistant");
  return messages.flatMap((message, at) => {
    const blocks = blocksOf(message);
    const isBare =
      blocks[0]?.type !== "thinking" && blocks.some((block) => block.type === "tool_use" && reasoned.has(block.id));
    return isBare && (!isManual || at === last)
      ? [`messages.${at}: The thinking of a tool call must be passed back.`]
      : [];
  });
}
