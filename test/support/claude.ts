import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type ClaudeResult, type ClaudeStream, claudeStream } from "./claude-stream.ts";
import { jsonlFiles } from "./json-lines.ts";
import { commandLine, type Via } from "./launch.ts";
import { type MockAnthropic, type MockAnthropicOptions, startMockAnthropic } from "./mock-anthropic.ts";
import type { RunOptions, Scratch, StartOptions } from "./open-scratch.ts";
import type { Outcome } from "./process-groups.ts";
import { needs } from "./programs.ts";
import { type Terminal, type TerminalOptions, terminal } from "./terminal.ts";
import { until } from "./until.ts";

export interface ClaudeOptions extends MockAnthropicOptions {
  /** Laid over the top-level keys of `~/.claude/settings.json`. */
  settings?: object;
}

export interface Claude {
  mock: MockAnthropic;
  /** Runs `-p` and gives its JSON result beside the exit code and output. Throws if there is no result. */
  print(args: readonly string[], options?: RunOptions & Via): Promise<ClaudeResult & Outcome>;
  stream(args?: readonly string[], options?: StartOptions & Via): ClaudeStream;
  /** Resolves once the prompt is on the screen. */
  tui(args?: readonly string[], options?: TerminalOptions & Via): Promise<Terminal>;
  /** Paths of the sessions' transcripts, without subagents', the most recently written last. */
  transcripts(): string[];
  /** Waits until a prompt with these words, typed while a turn runs, is in the queue. */
  hasQueued(words: string): Promise<void>;
  /** Saves a recorded transcript, byte for byte, where `--resume <id>` finds it. */
  adopt(jsonl: string): { id: string; path: string };
}

const API_KEY = "sk-ant-mock-key-for-tests-only";
const PERMISSIONS = { defaultMode: "default", allow: ["Bash", "Read", "Edit", "Write", "Agent"] };
const STREAM_FLAGS = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

/** Sets the scratch up so that any Claude Code started in it, by a test or by evs, talks to a new mock. */
export async function claude(box: Scratch, { settings, ...mockOptions }: ClaudeOptions = {}): Promise<Claude> {
  const mock = await startMockAnthropic(mockOptions);
  box.defer(mock.close);
  Object.assign(box.env, {
    ANTHROPIC_BASE_URL: mock.url,
    ANTHROPIC_API_KEY: API_KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    CLAUDE_CODE_MAX_RETRIES: "2",
  });
  const onboarded = {
    hasCompletedOnboarding: true,
    // Otherwise an offer to switch to auto mode covers the prompt a moment after it appears (2.1.358).
    hasSeenAutoDefaultNudge: true,
    hasSeenAutoDefaultNotice: true,
    customApiKeyResponses: { approved: [API_KEY.slice(-20)], rejected: [] },
    projects: { [box.project]: { hasTrustDialogAccepted: true } },
  };
  box.write(join(box.home, ".claude.json"), JSON.stringify(onboarded));
  box.write(
    join(box.home, ".claude/settings.json"),
    JSON.stringify({ permissions: PERMISSIONS, ...settings }, null, 2),
  );
  const projects = join(box.home, ".claude/projects");
  const transcripts = () => jsonlFiles(projects).filter((path) => dirname(dirname(path)) === projects);

  return {
    mock,
    async print(args, options = {}) {
      const outcome = await box.run(
        ...commandLine("claude", ["-p", "--output-format", "json", ...args], options),
        options,
      );
      return { ...resultOf(outcome), ...outcome };
    },
    stream(args = [], options = {}) {
      return claudeStream(box.start(...commandLine("claude", [...STREAM_FLAGS, ...args], options), options));
    },
    async tui(args = [], options = {}) {
      if (options.via === "evs") needs("ps");
      const tui = await terminal(box, ...commandLine("claude", args, options), options);
      await tui.waitFor(/─\s*\n❯/);
      return tui;
    },
    transcripts,
    async hasQueued(words) {
      const lines = () => transcripts().flatMap((path) => readFileSync(path, "utf8").split("\n"));
      await until(() => lines().some((line) => line.includes('"operation":"enqueue"') && line.includes(words)));
    },
    adopt(jsonl) {
      // A resumed session opens with records copied from its parent, so the last id is its own.
      const id = jsonl.match(/(?<="sessionId": ?")[0-9a-f-]{36}(?=")/g)?.at(-1) ?? randomUUID();
      return { id, path: box.write(join(projects, box.project.replace(/[^A-Za-z0-9]/g, "-"), `${id}.jsonl`), jsonl) };
    },
  };
}

function resultOf({ code, stdout, stderr }: Outcome): ClaudeResult {
  try {
    return JSON.parse(stdout);
  } catch (cause) {
    throw new Error(`Claude Code exited with ${code} and no JSON result.\n${stdout}\n${stderr}`, { cause });
  }
}
