import { endOf } from "../../system/bytes.ts";
import { fields, parseJson, string } from "../../system/json.ts";
import { optionWords } from "../arguments.ts";
import type { Driver } from "../driver.ts";
import { codex } from "./agent.ts";
import { commandOf } from "./find.ts";
import { headless } from "./headless.ts";
import { seedThread } from "./seed.ts";
import { isPluginInstalled } from "./settings.ts";
import { watch } from "./watch.ts";

const ELSEWHERE = /^--(remote|cloud)(=|$)/;
/** These choose or make a thread, or belong to its first prompt. */
const SPENT = /^--(last|all|include-non-interactive|image|worktree)$/;
const NO_TERMINAL =
  /^(exec|e|review|login|logout|mcp|plugin|app-server|exec-server|remote-control|sandbox|debug|doctor|update|queue)$/;
const TAKES_A_NAME = /^(-[mpC]|--(model|profile|cd|add-dir))$/;
const TAIL_BYTES = 4 << 20;

/** Else a thread that another terminal starts in this directory would be taken for its own. */
const isSupervised = (args: readonly string[]): boolean =>
  !args.some((arg, at) => ELSEWHERE.test(arg) || (NO_TERMINAL.test(arg) && !TAKES_A_NAME.test(args[at - 1] ?? "")));

function approvalIn(path: string): string | undefined {
  const lines = endOf(path, TAIL_BYTES).toString().split("\n");
  const turn = fields(parseJson(lines.findLast((line) => line.includes('"type":"turn_context"')) ?? ""));
  return string(fields(turn.payload).approval_policy) || undefined;
}

/** The key in Codex's config that an option sets, and the value. */
function settingOf(name: string, value: string): string[] {
  if (name === "--config") return /^(\w+)\s*=\s*["']?([^"']*)/.exec(value)?.slice(1) ?? [];
  if (/^--(yolo|dangerously-bypass-approvals-and-sandbox)$/.test(name)) return ["sandbox_mode", "danger-full-access"];
  const key = { "--sandbox": "sandbox_mode", "--ask-for-approval": "approval_policy", "--model": "model" }[name];
  return key ? [key, value] : [];
}

export const codexDriver: Driver = {
  agent: codex,
  launch: (args, _dist, env) => ({
    command: commandOf(env),
    args: [...args],
    variables: env.variables,
    ifMissing: "Install Codex, or set EVS_CODEX_BIN to its path.",
  }),
  async remarks(args, reload, env) {
    if (!isSupervised(args) || args.some((arg) => /^(-h|--help|-V|--version|help)$/.test(arg))) return [];
    // Codex reports a config that it cannot read by itself.
    const hasPlugin = await isPluginInstalled(env).catch(() => true);
    return [
      ...(reload === "manual"
        ? ["Past the threshold, type `!evs reload` to compact. With --reload auto, evs does that by itself."]
        : []),
      ...(hasPlugin ? [] : ["Without `evs install`, Codex gets neither packets nor the recall tools."]),
    ];
  },
  watch: (started, env) => (isSupervised(started.args) ? watch(started, env) : undefined),
  help: ["resume", "--help"],
  resuming(given, { id, path }, { mode = "", model }) {
    // A thread remembers its settings. Where the user has changed one since the start, its flag must not undo that.
    const now: Record<string, string | undefined> = {
      model,
      sandbox_mode: /read-only|workspace-write|danger-full-access/.exec(mode)?.[0],
      approval_policy: approvalIn(path),
    };
    const isOutdated = (name: string, value: string): boolean => {
      const [key = "", wanted] = settingOf(name, value);
      return wanted !== (now[key] ?? wanted);
    };
    return ["resume", id, ...optionWords(given, (name, value) => SPENT.test(name) || isOutdated(name, value))];
  },
  opening: (id, args) => (args[0] === "exec" ? ["exec", "resume", id, ...args.slice(1)] : ["resume", id, ...args]),
  seed: async (brief, args, env) => ({ agent: codex, ...(await seedThread(brief, args, env)) }),
  headless,
  reportsCost: false,
  editFlags: "--sandbox workspace-write",
  projectFiles: [
    ".codex/{config.toml,hooks.json,agents/**,hooks/**,rules/**,skills/**}",
    ".agents/skills/**",
    "{AGENTS,AGENTS.override}.md",
  ],
  variables: {
    settings: ["CODEX_HOME|EVS_CODEX_BIN|CODEX_CA_CERTIFICATE|OPENAI_(?:[A-Z_]+_)?(?:BASE_URL|MODEL)"],
    keys: ["(?:OPENAI|CODEX)_API_KEY"],
  },
  restoring: (id) => ["unarchive", id],
};
