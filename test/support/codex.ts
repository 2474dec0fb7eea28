import { join } from "node:path";
import { jsonlFiles, parseLines } from "./json-lines.ts";
import { commandLine, type Via } from "./launch.ts";
import { type MockOpenAI, type MockOpenAIOptions, startMockOpenAI } from "./mock-openai.ts";
import type { RunOptions, Scratch } from "./open-scratch.ts";
import type { Outcome } from "./process-groups.ts";
import { needs } from "./programs.ts";
import { type Terminal, type TerminalOptions, terminal } from "./terminal.ts";

/** One model for each tool style: direct calls, and code mode. */
export const CODEX_MODELS = ["gpt-5.5", "gpt-6.2-sol"] as const;

export interface CodexOptions extends MockOpenAIOptions {
  /** Defaults to gpt-5.5. */
  model?: string;
  /** `OpenAI` makes native compaction remote. */
  providerName?: string;
  /** Laid over `config.toml`, by dotted key: `{ "features.token_budget": true }`. */
  config?: Record<string, Setting>;
  /** Tables to append to `config.toml`. */
  tables?: string;
}

type Setting = string | number | boolean | string[];

export interface CodexEvent {
  type: string;
  thread_id?: string;
  item?: { type: string; text?: string; [field: string]: unknown };
  [field: string]: unknown;
}

export interface CodexResult extends Outcome {
  events: CodexEvent[];
  threadId: string | undefined;
  /** The agent's last message. */
  result: string | undefined;
}

export interface Codex {
  mock: MockOpenAI;
  /** Runs `exec --json`. To resume, pass `["resume", id, prompt]`. */
  exec(args: readonly string[], options?: RunOptions & Via): Promise<CodexResult>;
  /** Resolves once the session has loaded. */
  tui(args?: readonly string[], options?: TerminalOptions & Via): Promise<Terminal>;
  /** Paths of the rollouts that are not archived, the most recently written last. */
  rollouts(): string[];
  /** Saves a recorded rollout where `resume <id>` finds it. Only its provider is changed. */
  adopt(jsonl: string): { id: string; path: string };
}

const PROVIDER = "mock";

/** Sets the scratch up so that any Codex started in it, by a test or by evs, talks to a new mock. */
export async function codex(box: Scratch, options: CodexOptions = {}): Promise<Codex> {
  const mock = await startMockOpenAI(options);
  box.defer(mock.close);
  box.write(join(box.home, ".codex/config.toml"), configToml(mock.url, box.project, options));
  // `codex exec` refuses to work outside a repository.
  await box.run("git", ["init", "--quiet"]);
  const sessions = join(box.home, ".codex/sessions");

  return {
    mock,
    async exec(args, runOptions = {}) {
      const outcome = await box.run(...commandLine("codex", ["exec", "--json", ...args], runOptions), runOptions);
      const events = parseLines<CodexEvent>(outcome.stdout);
      return {
        ...outcome,
        events,
        threadId: events.find((event) => event.type === "thread.started")?.thread_id,
        result: events.findLast((event) => event.item?.type === "agent_message")?.item?.text,
      };
    },
    async tui(args = [], terminalOptions = {}) {
      if (terminalOptions.via === "evs") needs("ps");
      const tui = await terminal(box, ...commandLine("codex", args, terminalOptions), terminalOptions);
      // The input box is drawn while the session still loads; the footer's model name comes after.
      await tui.waitFor(/^\s*gpt-\S+ .*·/im);
      return tui;
    },
    rollouts: () => jsonlFiles(sessions),
    adopt(jsonl) {
      const { id, timestamp }: { id: string; timestamp: string } = JSON.parse(jsonl.split("\n", 1)[0] ?? "").payload;
      const day = timestamp.slice(0, 10).replaceAll("-", "/");
      const name = `rollout-${timestamp.slice(0, 19).replaceAll(":", "-")}-${id}.jsonl`;
      // A thread resumes only under the provider that it began with.
      const content = jsonl.replace(/("model_provider(?:_id)?": ?)"[^"]*"/g, `$1"${PROVIDER}"`);
      return { id, path: box.write(join(sessions, day, name), content) };
    },
  };
}

function configToml(url: string, project: string, options: CodexOptions): string {
  const { model = "gpt-5.5", providerName = PROVIDER, config, tables = "" } = options;
  const settings: Record<string, Setting> = {
    model,
    model_provider: PROVIDER,
    approval_policy: "never",
    // Codex's own sandbox needs kernel features that containers often lack. The mock decides what runs.
    sandbox_mode: "danger-full-access",
    // It would put an empty `.git` in /tmp, which other tests' agents take for a repository.
    "sandbox_workspace_write.exclude_slash_tmp": true,
    check_for_update_on_startup: false,
    "analytics.enabled": false,
    // The daemon would copy 400 MB into the home and outlive the test.
    "features.daemon_auto_start": false,
    [`model_providers.${PROVIDER}.name`]: providerName,
    [`model_providers.${PROVIDER}.base_url`]: url,
    [`model_providers.${PROVIDER}.wire_api`]: "responses",
    [`model_providers.${PROVIDER}.request_max_retries`]: 0,
    [`model_providers.${PROVIDER}.stream_max_retries`]: 0,
    // Without this the TUI opens on an offer to upgrade the model.
    'notice.model_migrations."gpt-5.5"': "gpt-6-sol",
    [`projects.${JSON.stringify(project)}.trust_level`]: "trusted",
    ...config,
  };
  const lines = Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  return `${lines.join("\n")}\n${tables}\n`;
}
