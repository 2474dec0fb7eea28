// One scripted day under plain Codex and under evs. Whatever the first request after Codex's own compaction has, the
// first request after a packet or a swap has too.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { codex } from "./support/codex.ts";
import { lacking } from "./support/codex-compare.ts";
import { mcpServerTable, pasted, startSharedServer, writeHooks, writeImage } from "./support/codex-day.ts";
import { trustHooks, withServer } from "./support/codex-server.ts";
import { briefsIn, inputOf, shellFor } from "./support/codex-work.ts";
import { call, custom, say, think } from "./support/openai-items.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";
import { noisy } from "./support/work.ts";

const ARMS = ["plain", "packet", "swap"];
/** Direct tools with a summary in words, and code mode with an encrypted one. */
const SET_UPS = [
  { model: "gpt-5.5", providerName: "mock" },
  { model: "gpt-6.2-sol", providerName: "OpenAI" },
];
const FIRST = "Build the screen in this picture with $ship";
const SPEC = `Follow this spec.\n${pasted("Spec", 200)}`;
const LAST = "What is left?";

async function setUp(arm, options) {
  const box = scratch();
  box.writeConfig({ codex: { autoCompact: { threshold: "16k", target: "4k", model: "none" } } });
  const config = { developer_instructions: "Answer in plain words.", "tools.update_plan.enabled": true };
  const agent = await codex(box, { ...options, config, tables: mcpServerTable(box) });
  box.write("AGENTS.md", "Indent with tabs.");
  box.write(
    ".agents/skills/ship/SKILL.md",
    "---\nname: ship\ndescription: Ships a screen.\n---\nDraw it, then test it.",
  );
  writeImage(box, "screen.png", 16);
  writeHooks(box, [
    ["PreCompact", "", "echo before >> ../hooks.log"],
    ["PostCompact", "", "echo after >> ../hooks.log"],
    ["SessionStart", "compact", "echo start >> ../hooks.log; echo The sprint ends on Friday."],
    ["UserPromptSubmit", "", "echo The build is green."],
  ]);
  if (arm !== "plain") await box.evs(["install", "--agent", "codex"]);
  await trustHooks(box);
  const isMain = ({ kind, meta }) => kind === "turn" && meta.thread_source === "user";
  agent.mock.setReply((request) => (request.kind === "turn" && !isMain(request) ? [say("Looked.")] : undefined));
  return {
    box,
    agent,
    outcome() {
      expect(agent.mock.problems()).toEqual([]);
      const { body } = agent.mock.requests.find((request) => isMain(request) && inputOf(request).includes(LAST));
      const summaries = agent.mock.requests.filter(({ kind }) => kind.endsWith("compaction")).length;
      return { body, root: box.root, summaries, hooksRun: readFileSync(join(box.root, "hooks.log"), "utf8") };
    },
  };
}

/** Loads a deferred tool and calls it, writes a to-do list, and leaves a subagent open. */
function toolRounds(model) {
  const plan = { plan: [{ step: "Draw the screen", status: "in_progress" }] };
  if (model !== "gpt-5.5")
    return [
      [think("Plan."), custom("exec", `await tools.update_plan(${JSON.stringify(plan)});`)],
      [custom("exec", "text(await tools.mcp__scales__weigh({}));")],
      [call("spawn_agent", { message: "Look.", task_name: "look", fork_turns: "none" }, "collaboration")],
      [call("wait_agent", {}, "collaboration")],
    ];
  return [
    [think("Plan."), call("update_plan", plan)],
    [{ type: "tool_search_call", call_id: "call_search", execution: "client", arguments: { query: "weigh a parcel" } }],
    [call("weigh", {}, "mcp__scales")],
    [call("spawn_agent", { message: "Look." }, "multi_agent_v1")],
  ];
}

const longWork = (model) => [1, 2, 3].map((step) => [think("Work."), shellFor(model)(noisy(step, 6000))]);

async function headlessDay(arm, options) {
  const { box, agent, outcome } = await setUp(arm, options);
  const via = arm === "plain" ? "plain" : "evs";
  agent.mock.enqueue(...toolRounds(options.model), [say("Drawn.")]);
  const { threadId } = await agent.exec([FIRST, "-i", "screen.png"], { via });
  const goal = { threadId, objective: "Ship by Friday.", status: "paused" };
  await withServer(box, async (server) => {
    await server.call("thread/resume", { threadId });
    await server.call("thread/goal/set", goal);
  });
  box.write("AGENTS.md", "Indent with spaces.");
  // With this usage, Codex compacts before the next turn.
  agent.mock.enqueue(...longWork(options.model), {
    items: [say("Built.")],
    inputTokens: arm === "swap" ? undefined : 490_000,
  });
  await agent.exec(["resume", threadId, SPEC], { via });
  if (arm === "swap") expect(await box.evs(["compact", threadId])).toMatchObject({ code: 0, stderr: "" });
  await agent.exec(["resume", threadId, LAST], { via });
  return outcome();
}

async function terminalDay(arm, options) {
  const { box, agent, outcome } = await setUp(arm, options);
  await startSharedServer(box);
  agent.mock.enqueue(...toolRounds(options.model), [say("Drawn.")]);
  const tui = await agent.tui([`${FIRST}\n${SPEC}`, "-i", "screen.png"], { via: arm === "plain" ? "plain" : "evs" });
  await tui.waitFor("Drawn.");
  await tui.submit("/plan");
  await tui.waitFor(/plan mode/i);
  agent.mock.enqueue(...longWork(options.model), [say("Planned.")]);
  await tui.submit("Plan the rest.");
  await tui.waitFor("Planned.");
  if (arm === "swap") {
    const { thread_id: id } = agent.mock.requests.find(({ kind }) => kind === "turn").meta;
    await box.evs(["reload"]);
    await until(async () => (await box.evs(["log", id])).stdout.includes("compact result=success"));
    await until(
      async () => agent.rollouts().some((path) => path.includes(id)) && !/archived/i.test(await tui.screen()),
    );
  } else {
    await tui.submit("/compact");
    await tui.waitFor("Context compacted");
  }
  agent.mock.enqueue([say("Nothing.")]);
  await tui.submit(LAST);
  await tui.waitFor("Nothing.");
  return outcome();
}

describe.each([
  ["headless", headlessDay],
  ["in the terminal", terminalDay],
])("%s", (where, day) => {
  test.each(SET_UPS)(
    "on $model, neither a packet nor a swap lacks what Codex's own compaction leaves",
    async (options) => {
      const [plain, packet, swap] = await Promise.all(ARMS.map((arm) => day(arm, options)));
      expect([plain, packet, swap].map((arm) => [arm.summaries, briefsIn(arm).length])).toEqual([
        [1, 0],
        [1, 1],
        [0, 1],
      ]);
      expect({ packet: lacking(plain, packet), swap: lacking(plain, swap) }).toEqual({ packet: [], swap: [] });
      expect([packet.hooksRun, swap.hooksRun]).toEqual([plain.hooksRun, plain.hooksRun]);

      // The comparison can fail, and the day did put each of these to it: take one out of ours, and it is missed.
      const marks = [
        "Indent with",
        "Answer in plain words.",
        "ship/SKILL.md",
        "Scales for parcels.",
        "The sprint ends on Friday.",
        "Spec clause 100",
        ...(options.providerName === "OpenAI" ? ["data:image/png", "/root/look"] : []),
        ...(where === "headless" ? [] : ["Plan Mode"]),
      ];
      for (const mark of marks) {
        const body = JSON.parse(JSON.stringify(swap.body).replaceAll(mark, "gone"));
        expect(lacking(plain, { ...swap, body }).join("\n")).toContain(mark);
      }
    },
  );
});
