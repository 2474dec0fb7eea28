// The real Claude Code under evs, with small sizes.
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { type ClaudeOptions, claude } from "./claude.ts";
import type { Scratch } from "./open-scratch.ts";
import { lacks, needs } from "./programs.ts";
import { scratch } from "./scratch.ts";
import type { Terminal } from "./terminal.ts";
import { until } from "./until.ts";

export const THRESHOLD = 30_000;

export async function setUp({ autoCompact = {}, ...options }: ClaudeOptions & { autoCompact?: object } = {}) {
  const box = scratch();
  box.writeConfig({ claude: { autoCompact: { threshold: THRESHOLD, target: "8k", model: "none", ...autoCompact } } });
  const agent = await claude(box, options);
  const main = () => agent.mock.requests.filter(({ kind }) => kind === "main");
  const summaries = () => agent.mock.requests.filter(({ kind }) => kind === "compact");
  const log = async () => JSON.parse((await box.evs(["log", "last", "--all", "--json"])).stdout);
  return { box, agent, mock: agent.mock, main, summaries, log };
}

/** Puts a script in Claude Code's place for `evs claude`. */
function startThrough(box: Scratch, command: string): void {
  box.env.EVS_CLAUDE_BIN = box.write(join(box.root, "through"), `#!/bin/sh\nexec ${command}\n`);
  chmodSync(box.env.EVS_CLAUDE_BIN, 0o755);
}

/** Loads a mod ahead of evs's, which so decides what that one is shown. */
export function loadModFirst(box: Scratch, hooks: string): void {
  const folder = join(box.root, "first");
  box.write(join(folder, ".claude-plugin/plugin.json"), JSON.stringify({ name: "first", version: "1.0.0" }));
  box.write(join(folder, "hooks/hooks.json"), JSON.stringify({ modules: ["./register.js"] }));
  box.write(join(folder, "hooks/register.js"), `export function register(on) { ${hooks} }`);
  startThrough(box, `claude --plugin-dir='${folder}' "$@"`);
}

/** Sends Claude Code's model requests itself, so that evs's mod never sees them. */
export const HIDES_REQUESTS = `on("http.fetch", async ($, { url, init }) => ({
  value: await $.http.fetch(url, { method: init.method, body: init.body, headers: { "content-type": "application/json" } }),
}));`;

const OVERLAY = (folder: string) => `mount -t overlay overlay -o lowerdir=${folder}:/etc /etc`;

/** Gives Claude Code managed settings, in a mount namespace of its own. It then loads its guard for organisations. */
export function manage(box: Scratch): void {
  if (spawnSync(needs("unshare"), ["-rm", "sh", "-c", OVERLAY("/usr")]).status !== 0)
    lacks("overlays in user namespaces");
  box.write(join(box.root, "etc/claude-code/managed-settings.json"), JSON.stringify({ cleanupPeriodDays: 40 }));
  startThrough(box, `unshare -rm sh -c '${OVERLAY(join(box.root, "etc"))} && exec claude "$@"' - "$@"`);
}

/** Goes back to before the newest prompt with this text, and clears the input. Gives the list that was offered. */
export async function rewind(tui: Terminal, prompt: string): Promise<string> {
  const picked = async () => /Rewind\s[\s\S]*?❯ (.*\S)/.exec(await tui.screen())?.[1];
  await tui.submit("/rewind");
  const list = (await tui.waitFor("❯ (current)")).replace(/[\s\S]*Rewind\s/, "");
  for (let at = await picked(); !at?.startsWith(prompt);) {
    const before = await tui.screen();
    await tui.press("Up");
    await until(async () => (await tui.screen()) !== before, { describe: () => before });
    at = await picked();
  }
  await tui.press("Enter");
  await tui.waitFor("Restore conversation");
  await tui.press("Enter");
  await until(
    async () =>
      (await tui.screen())
        .split(/─\s*\n❯\s/)
        .at(-1)
        ?.startsWith(prompt),
    { describe: () => tui.screen() },
  );
  await tui.press("C-u");
  return list;
}
