// A tick resumes a thread that evs has seeded. It must run as a plain `codex exec` with the same flags does.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ownServer } from "../src/agents/codex/server.ts";
import { codex } from "./support/codex.ts";
import { inputOf } from "./support/codex-work.ts";
import { parseLines } from "./support/json-lines.ts";
import { repository } from "./support/loops.ts";
import { environmentOf } from "./support/mishaps.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";

const BOOT = "[evs brief: tick 1 of a loop]";
const SETTINGS = ["model", "effort", "cwd", "approval_policy", "approvals_reviewer", "sandbox_policy"];

async function setUp() {
  const box = scratch();
  box.write("part/AGENTS.md", "Mind the part.\n");
  const repo = await repository(box);
  const agent = await codex(box, { config: { approval_policy: "on-request" } });
  const provider = `{ name = "other", base_url = "${agent.mock.url}", wire_api = "responses" }`;
  box.write(join(box.home, ".codex/terse.md"), "Be terse.");
  box.write(
    join(box.home, ".codex/other.config.toml"),
    [
      'model = "gpt-6.2-sol"',
      'model_provider = "other"',
      'model_instructions_file = "terse.md"',
      'developer_instructions = "Said by the profile."',
      'sandbox_mode = "read-only"',
      `model_providers.other = ${provider}`,
    ].join("\n"),
  );
  /** How the newest thread ran, and its request up to the prompt. */
  function lastRun() {
    const records = parseLines(readFileSync(agent.rollouts().at(-1) as string, "utf8"));
    const turn = records.findLast(({ type }) => type === "turn_context").payload;
    const request = agent.mock.requests.at(-1);
    return {
      settings: SETTINGS.map((key) => [key, turn[key]]),
      tools: request.body.tools?.map(({ name, type }) => name ?? type),
      context: inputOf(request).slice(0, -1),
    };
  }
  async function bothWays(flags: string[]) {
    expect(await agent.exec([...flags, "Go."])).toMatchObject({ code: 0 });
    const plain = lastRun();
    await repo.loop("init", "Go.", "--agent", "codex", "--", ...flags);
    await repo.loop("tick");
    expect(repo.ticks()).toMatchObject([{ outcome: "no-change" }]);
    // A tick runs in the loop's worktree.
    const inCheckout = (_key, value) =>
      typeof value === "string" ? value.replace(/home\/\.evs\/worktrees\/[^/]+\//g, "") : value;
    return { plain: JSON.parse(JSON.stringify(plain)), tick: JSON.parse(JSON.stringify(lastRun(), inCheckout)) };
  }
  return { box, repo, bothWays, provider };
}

test.each([
  [[]],
  [["--sandbox", "read-only", "-m", "gpt-6.2-sol"]],
  [["--approve-for-me"]],
  [["-C", "part", "-c", 'developer_instructions="Said by a flag."', "--disable", "goals"]],
  [["-p", "other"]],
  [["--profile=other", "-c", 'developer_instructions="Said by a flag."', "-s", "workspace-write"]],
])(
  "a tick with the flags %j has the settings and instructions of a plain run, and then its boot text",
  async (flags) => {
    const { plain, tick } = await (await setUp()).bothWays(flags);
    expect(tick.settings).toEqual(plain.settings);
    expect(tick.tools?.filter((name) => !/mcp/.test(name))).toEqual(plain.tools);
    expect(tick.context).toEqual([...plain.context, BOOT, expect.stringContaining("mcp__evs")]);
  },
);

test("a tick with flags that the app server lacks has the settings of a plain run, and its boot text", async () => {
  const { box, bothWays, provider } = await setUp();
  const config = [`model_providers.other=${provider}`, 'model_provider="other"', "analytics.enabled=false"];
  const { plain, tick } = await bothWays([
    "--ignore-user-config",
    "--add-dir",
    box.home,
    "-s",
    "workspace-write",
    "-m",
    "gpt-5.5",
    ...config.flatMap((one) => ["-c", one]),
  ]);
  expect(tick.settings).toEqual(plain.settings);
  expect(tick.context).toContain(BOOT);
});

test("a tick starts the user's MCP servers once", async () => {
  const { box, repo } = await setUp();
  const script = `echo started >> ${box.root}/starts; exec '${process.execPath}' '${EVS}' mcp`;
  await box.run("codex", ["mcp", "add", "own", "--", "sh", "-c", script]);
  await repo.loop("init", "Go.", "--agent", "codex");
  await repo.loop("tick");
  expect(repo.read("../starts")).toBe("started\n");
});

test("Codex offers a tick's thread for resuming no more than that of a plain run", async () => {
  const { box, bothWays } = await setUp();
  await bothWays([]);
  const server = await ownServer("codex", { ...environmentOf(box), variables: box.env });
  const listed = async (sourceKinds, useStateDbOnly) =>
    (await server.call("thread/list", { sourceKinds, useStateDbOnly })).data.length;
  const counts = [await listed(["cli", "vscode"], true), await listed(["cli", "vscode"]), await listed(["exec"])];
  await server.close();
  expect(counts).toEqual([0, 0, 2]);
});
