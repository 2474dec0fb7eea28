import { string } from "../../system/json.ts";
import type { Agent } from "../agent.ts";
import { recordFetcher } from "../records.ts";
import { ask } from "./ask.ts";
import { configFolder, configFolderOf, findNew, holderOf, identify, kinOf, list } from "./find.ts";
import { forkOf } from "./forks.ts";
import { ClaudeInspector } from "./inspect.ts";
import { type Carry, ClaudeReader } from "./read.ts";
import { shownText } from "./record.ts";
import { BYTES_PER_TOKEN } from "./usage.ts";
import { isBookkeeping, view } from "./view.ts";

export const claude: Agent<Carry> = {
  name: "claude",
  label: "Claude Code",
  bytesPerToken: BYTES_PER_TOKEN,
  identify,
  configFolder,
  configFolderOf,
  list,
  findNew,
  directoryOf: (records) => records.map((record) => string(record.cwd)).find(Boolean),
  kinOf: (_records, session) => kinOf(session),
  forkOf,
  enclosingSession: (env) => env.variables.CLAUDE_CODE_SESSION_ID,
  holderOf: async (session) => holderOf(session),
  adviceWhenLive: ({ id }) => `Quit it and run this again, or carry on under evs: evs claude --resume ${id}`,
  reader: (session, sink, _env, carry) => new ClaudeReader(session.path, sink, carry),
  ownsModel: (name) => /^(haiku|sonnet|opus|claude-)/.test(name),
  ask,
  view,
  inspector: () => new ClaudeInspector(),
  isBookkeeping,
  textsOf(rows) {
    const recordAt = recordFetcher(rows);
    return rows.map((row) => shownText(recordAt(row.span)));
  },
};
