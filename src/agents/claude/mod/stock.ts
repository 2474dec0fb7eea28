import type { Message, StockRow } from "./protocol.ts";

// On resuming, Claude Code closes an unfinished turn with rows of its own. Headless, it writes them only once the
// first input has been dealt with (2.1.358), so a compaction that is that input would wait for them in vain.

const STOCK_TEXTS = { user: "Continue from where you left off.", assistant: "No response requested." };
const STOCK_RESULT = "[Tool call interrupted: the session ended before this call's result was recorded";

function isStock({ role, text, toolUses, toolResults = [] }: Message): boolean {
  if (toolResults.length === 0) return toolUses.length === 0 && text === STOCK_TEXTS[role];
  return toolResults.every((result) => result.isError && result.text.startsWith(STOCK_RESULT));
}

/** The rows at the end of a context that Claude Code made up. */
export const stockRowsIn = (messages: readonly Message[]): StockRow[] =>
  messages
    .slice(messages.findLastIndex((message) => !isStock(message)) + 1)
    .map(({ handle = "", toolResults = [] }) => ({ handle, results: toolResults.map((one) => one.tool_use_id) }));
