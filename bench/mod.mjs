import { endOf } from "../src/system/bytes.ts";
import { EVS } from "../test/support/paths.ts";

/** The process that the mod starts for a question. */
export const modCall = (sessionId, transcriptPath, question) => ({
  args: [EVS, "hook", "claude-mod"],
  input: JSON.stringify({ sessionId, transcriptPath, windowTokens: 1e6, ...question }),
});

/** What the mod asks for a compaction. The messages since the last boundary stand in for those that Claude Code holds. */
export function compactionOf(path) {
  const records = endOf(path, 4 << 20)
    .toString()
    .trimEnd()
    .split("\n")
    .slice(1)
    .map((line) => JSON.parse(line));
  const since = records.slice(records.findLastIndex(({ subtype }) => subtype) + 1);
  return {
    ask: "compact",
    trigger: "manual",
    rows: since.flatMap(({ uuid, message }) => (message ? uuid : [])),
    hidden: [],
  };
}
