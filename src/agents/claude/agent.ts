import { string } from "../../system/json.ts";
import type { Agent } from "../agent.ts";
import { recordFetcher } from "../records.ts";
import { ask } from "./ask.ts";
import { copy } from "./copy.ts";
import { configured } from "./defaults.ts";
import { configFolder, configFolderOf, findNew, holderOf, identify, kinOf, list, runningIn } from "./find.ts";
import { forkOf } from "./forks.ts";
import { ClaudeInspector } from "./inspect.ts";
import { type Carry, ClaudeReader } from "./read.ts";
import { shownText } from "./record.ts";
import { BYTES_PER_TOKEN } from "./usage.ts";
import { isBookkeeping, view } from "./view.ts";

export const claude: Agent<Carry> = {
  ...configured,
  label: "Claude Code",
  sessionsFolder: "~/.claude/projects",
  bytesPerToken: BYTES_PER_TOKEN,
  identify,
  configFolder,
  configFolderOf,
  list,
  findNew,
  directoryOf: (records) => records.map((record) => string(record.cwd)).find(Boolean),
  kinOf: (_records, session) => kinOf(session),
  forkOf,
  titles: {
    mark: /"(custom-title|ai-title|summary)"/,
    in({ type, customTitle, aiTitle, summary }) {
      const text = string(type === "summary" ? summary : (customTitle ?? aiTitle));
      return text ? { text, isChosen: type === "custom-title" } : undefined;
    },
  },
  mcpCaller: (_meta, { variables }) =>
    variables.CLAUDE_PROJECT_DIR ? { directory: variables.CLAUDE_PROJECT_DIR } : undefined,
  perhapsLive: (env) => new Set(runningIn(configFolder(env)).map(({ sessionId }) => string(sessionId))),
  enclosingSession: (env) => env.variables.CLAUDE_CODE_SESSION_ID,
  holderOf: async (session) => holderOf(session),
  adviceWhenLive: ({ id }) => `Quit it and run this again, or carry on under evs: evs claude --resume ${id}`,
  reader: (session, sink, _env, carry) => new ClaudeReader(session.path, sink, carry),
  ownsModel: (name) => /^(haiku|sonnet|opus|claude-)/.test(name),
  ask,
  view,
  inspector: () => new ClaudeInspector(),
  isBookkeeping,
  isEdit: ({ evs }) => evs === "edit",
  copy,
  textsOf(rows) {
    const recordAt = recordFetcher(rows);
    return rows.map((row) => shownText(recordAt(row.span)));
  },
};
