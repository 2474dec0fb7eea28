import { existsSync } from "node:fs";
import { endOf } from "../../system/bytes.ts";
import type { Environment } from "../../system/environment.ts";
import { number, string } from "../../system/json.ts";
import { familyOf } from "../../system/processes.ts";
import type { Session } from "../agent.ts";
import { optionWords } from "../arguments.ts";
import type { Driver, Started, Watch } from "../driver.ts";
import { claude } from "./agent.ts";
import { configFolder, list, runningIn } from "./find.ts";
import { headless } from "./headless.ts";
import { launchOf } from "./launch.ts";
import { seed } from "./seed.ts";

/** By then the mod has loaded, if it ever will. */
const START_MS = 5000;
/** Claude Code writes this as it ends, so it also tells of a change since the last prompt. */
const MODE = /^\{"type":"permission-mode","permissionMode":"(\w+)"/gm;
const TAIL_BYTES = 1 << 20;
const HEADLESS = /^(-p|--print|--bg|--background)$/;
/** These choose or make a session, which has been done. */
const SPENT =
  /^--(continue|resume|fork-session|resume-session-at|rewind-files|session-id|from-pr|teleport|worktree|tmux|file)$/;

/** Each running Claude Code says in a file which session it has and what it is doing. */
function watch({ pid, args }: Started, env: Environment): Watch | undefined {
  if (args.some((arg) => HEADLESS.test(arg))) return undefined;
  const running = () => runningIn(configFolder(env));
  let known = { pids: "", own: undefined as number | undefined };
  let session: Session | undefined;
  return {
    async current() {
      const all = running();
      const pids = all.map((one) => one.pid).join();
      // The command may be a wrapper. An agent that Claude Code starts is further down than Claude Code itself.
      if (known.own === undefined && pids !== known.pids)
        known = {
          pids,
          own: all.some((one) => one.pid === pid)
            ? pid
            : familyOf(pid).find((one) => all.some((it) => it.pid === one.pid))?.pid,
        };
      const record = all.find((one) => one.pid === known.own);
      if (record?.sessionId !== session?.id || (session && !existsSync(session.path))) {
        const listed = list(env).find(({ id }) => id === record?.sessionId);
        session = listed && { ...listed, agent: claude };
      }
      if (!record || !session) return undefined;
      return {
        session,
        pid: known.own,
        directory: args.some((arg) => /^(-w|--worktree)/.test(arg)) ? string(record.cwd) : undefined,
        async isIdle(looksDone) {
          const now = running().find((one) => one.pid === known.own);
          if (now?.sessionId !== record.sessionId) return false;
          if (now?.status !== undefined) return now.status === "idle";
          // Older versions have no status, and newer ones none before the first prompt.
          return Date.now() - number(now?.startedAt) > START_MS && looksDone();
        },
      };
    },
    close: async () => undefined,
  };
}

export const claudeDriver: Driver = {
  agent: claude,
  launch: launchOf,
  watch,
  help: ["--help"],
  resuming(given, { id, path }, state) {
    const mode = [...endOf(path, TAIL_BYTES).toString().matchAll(MODE)].at(-1)?.[1] ?? state.mode;
    // The user may have left the mode that the flags began with, and a reload must not give that one back.
    const words = optionWords(given, (name) => SPENT.test(name) || (name === "--permission-mode" && Boolean(mode)));
    const isBypassLeft = (word: string): boolean =>
      word === "--dangerously-skip-permissions" && Boolean(mode) && mode !== "bypassPermissions";
    return [
      `--resume=${id}`,
      ...(mode ? [`--permission-mode=${mode}`] : []),
      ...words.map((word) => (isBypassLeft(word) ? "--allow-dangerously-skip-permissions" : word)),
    ];
  },
  opening: (id, args) => ["--resume", id, ...args],
  seed,
  headless,
  reportsCost: true,
  editFlags: "--permission-mode acceptEdits",
  projectFiles: [
    ".claude/{settings*.json,CLAUDE.md,agents/**,commands/**,hooks/**,rules/**,skills/**}",
    ".mcp.json",
    "{CLAUDE,CLAUDE.local}.md",
  ],
  variables: {
    settings: [
      "CLAUDE_CONFIG_DIR|EVS_CLAUDE_BIN|CLAUDE_CODE_(?:USE_[A-Z_]+|SKIP_[A-Z_]+_AUTH|SUBAGENT_MODEL)",
      "ANTHROPIC_(?:[A-Z_]+_)?(?:BASE_URL|MODEL)",
      "ANTHROPIC_(?:PROFILE|FOUNDRY_RESOURCE|VERTEX_PROJECT_ID|(?:AWS|GOOGLE_CLOUD)_WORKSPACE_ID|GOOGLE_CLOUD_(?:PROJECT|LOCATION))",
      "AWS_(?:PROFILE|(?:DEFAULT_)?REGION|CONFIG_FILE|SHARED_CREDENTIALS_FILE)",
      "CLOUD_ML_REGION|VERTEX_REGION_[A-Z0-9_]+|GOOGLE_CLOUD_PROJECT|GOOGLE_APPLICATION_CREDENTIALS",
    ],
    keys: [
      "ANTHROPIC_(?:[A-Z]+_)?(?:API_KEY|AUTH_TOKEN)|ANTHROPIC_CUSTOM_HEADERS|CLAUDE_CODE_OAUTH_TOKEN",
      "AWS_(?:ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)",
    ],
  },
  withoutKeychain: "Add CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
};
