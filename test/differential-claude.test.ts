// The same day under plain Claude Code and under evs. What the first request after each compaction has there, it has here.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { blocksOf, text, thinking, toolUse } from "./support/anthropic-messages.ts";
import { HIDES_REQUESTS, loadModFirst, rewind, setUp } from "./support/claude-live.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { png } from "./support/png.ts";
import { THINKERS } from "./support/thinking-rules.ts";
import { until } from "./support/until.ts";
import { briefIn, noisy, say, wholeTextOf } from "./support/work.ts";

const MCP_SERVER = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" }, instructions: "Prices are in cents." },
    "tools/list": { tools: [{ name: "price", description: "Gives a price.", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "1299" }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No." } }) }));
});`;
const TASK = "Survey the shop.";
/** Claude Code says this every so many responses. */
const NUDGE = "The task tools haven't been used recently";
const hook = (command) => [{ hooks: [{ type: "command", command }] }];
const settings = {
  permissions: { defaultMode: "plan", allow: ["Bash", "Read", "Skill", "Agent", "mcp__shop"] },
  enableAllProjectMcpServers: true,
  autoCompactWindow: 200_000,
  hooks: {
    PreCompact: hook('echo PreCompact >> "$HOME/hooks"'),
    PostCompact: hook('echo PostCompact >> "$HOME/hooks"'),
    SessionStart: hook("echo The ticket is SHOP-7."),
  },
};

/** All that the model is sent, a line or a block at a time, less what differs from one run to the next. */
function partsOf({ body }, root) {
  const linesOf = (holder) =>
    blocksOf(holder).flatMap(({ cache_control: _cache, signature: _signature, ...block }) => {
      if (block.type === "text") return block.text.split("\n");
      return block.type === "tool_result" ? linesOf(block) : JSON.stringify(block);
    });
  const tools = body.tools.map(({ cache_control: _cache, ...tool }) => `tool ${tool.name} ${JSON.stringify(tool)}`);
  return [...tools, ...linesOf({ content: body.system }), ...body.messages.flatMap(linesOf)].map((part) =>
    part
      .replaceAll(root.split("/").at(-1), "ROOT")
      .replace(
        /[0-9a-f]{8}-[0-9a-f-]{27}|toolu_\w+|\ba[0-9a-f]{16}\b|\bb[0-9a-z]{8}\b|(?<=plans\/)[\w-]+|(?<=cc_version=)\S+|\d+ tokens left/g,
        "ID",
      )
      .replace(/<\/?system-reminder>/g, "")
      .trim(),
  );
}

async function day(side, host) {
  const { box, agent, mock, main, summaries } = await setUp({ settings, autoCompact: { threshold: "120k" } });
  Object.assign(box.env, {
    ENABLE_TOOL_SEARCH: "true",
    CLAUDE_CODE_ENABLE_TODO_TOOLS: "1",
    ANTHROPIC_MODEL: THINKERS.manual,
  });
  if (side === "alone") loadModFirst(box, HIDES_REQUESTS);
  const via = side === "plain" ? "plain" : "evs";
  box.write("CLAUDE.md", "Write in British English.");
  box.write("shop/CLAUDE.md", "No tabs in the shop.");
  box.write(".claude/rules/shop.md", '---\npaths:\n  - "shop/**"\n---\nNo default exports in the shop.');
  box.write(".claude/skills/deploy/SKILL.md", "---\ndescription: How to deploy\n---\nTag it.\nThen ship it.");
  box.write(
    ".mcp.json",
    JSON.stringify({ mcpServers: { shop: { command: "node", args: [box.write("shop.cjs", MCP_SERVER)] } } }),
  );
  const picture = box.write("screen.png", Buffer.from(png(30, 20).source.data, "base64"));

  const calls = (...made) => ({ content: [thinking("Next."), text("On it."), ...made.map((one) => toolUse(...one))] });
  const filler = (from) => [1, 2, 3].map((step) => calls(["Bash", { command: noisy(from + step, 6000) }]));
  const firsts = {};
  const note = (name) => (request) => {
    firsts[name] = request;
    return say(`${name} is over.`);
  };
  /** The last response reports a context that is due for either. */
  const overflow = (name, from) => [
    ...filler(from),
    {
      ...calls(["Read", { file_path: picture }], ["Bash", { command: "echo unread" }]),
      usage: { input_tokens: 190_000 },
    },
    note(name),
  ];
  const script = (steps) => {
    const own = sequence(steps);
    mock.setReply((request) =>
      request.kind === "main" && JSON.stringify(request.body.messages[0]).includes(`"${TASK}`)
        ? say("Two aisles.")
        : own(request),
    );
  };

  const stream = host === "headless" ? agent.stream([], { via }) : undefined;
  const tui = stream ? undefined : await agent.tui([], { via });
  async function turn(prompt, steps, sign) {
    script(steps);
    if (tui) return tui.submit(prompt).then(() => tui.waitFor(sign));
    stream.send(prompt);
    await stream.result();
  }
  const morning = [
    calls(["Skill", { skill: "deploy" }]),
    calls(["ToolSearch", { query: "select:WebFetch,mcp__shop__price,TaskCreate" }]),
    calls(["TaskCreate", { subject: "Price the basket", description: "In cents." }]),
    calls(["Read", { file_path: box.write("shop/basket.ts", "export const basket = [];\n") }]),
    calls(["Agent", { description: "Survey", prompt: TASK, run_in_background: false }]),
    calls(["Bash", { command: "tail -f /dev/null", run_in_background: true }]),
  ];
  await turn("Plan the shop.", [...morning, ...overflow("The turn", 10)], "The turn is over.");
  await turn("Look further.", [...filler(20), say("Looked.")], "Looked.");
  await turn("/compact", [], "Compacted");
  await turn("Go on.", [note("The command")], "The command is over.");
  if (tui) {
    await rewind(tui, "Look further.");
    await turn("Look elsewhere.", overflow("The rewind", 30), "The rewind is over.");
  }
  await until(() => readFileSync(agent.transcripts()[0], "utf8").includes(tui ? "rewind is over" : "command is over"));
  script(overflow("The fork", 40));
  await agent.print(["--resume", agent.transcripts()[0].slice(-42, -6), "--fork-session", "Try another way."], { via });

  expect(mock.problems()).toEqual([]);
  for (const [name, request] of Object.entries(firsts)) {
    if (side === "plain") expect(wholeTextOf(request).includes("MOCK SUMMARY"), name).toBe(true);
    else expect(briefIn(request) ?? "", name).toContain("Plan the shop.");
  }
  if (side !== "plain") expect(summaries()).toEqual([]);
  const hooks = join(box.home, "hooks");
  return {
    firsts: Object.entries(firsts).map(([name, request]) => [name, partsOf(request, box.root)]),
    hooks: existsSync(hooks) ? readFileSync(hooks, "utf8") : "",
    isSynthetic: stream
      ?.events()
      .some((event) => event.isSynthetic && /evs brief|MOCK SUMMARY/.test(JSON.stringify(event))),
    requests: main().length,
    isNudged: main().some((request) => wholeTextOf(request).includes(NUDGE)),
  };
}

/** What plain Claude Code sent and evs did not, the summary itself aside. */
function lacking(ours, plain) {
  expect(ours.firsts.map(([name]) => name)).toEqual(plain.firsts.map(([name]) => name));
  return plain.firsts.flatMap(([name, parts], at) => {
    const had = new Set(["", "MOCK SUMMARY", ...ours.firsts[at][1]]);
    return parts.filter((part) => !had.has(part)).map((part) => `${name}: ${part.slice(0, 150)}`);
  });
}

/** As docs/agents.md lists them: Claude Code's wording around what evs gives in its own, and its notes of files and tasks. */
const LACKING_ALONE = [
  /^(This session is being continued|Summary:$|<tools-used-before|If you need specific|Continue the conversation|The messages after this)/,
  /^(The following skills were invoked|IMPORTANT: Do NOT re-execute|### Skill: |Path: )/,
  /^The following (tools were loaded earlier|deferred tools are available)|^(TaskCreate|WebFetch|mcp__shop__price)$/,
  /^(Note: the file .* was read or changed|Background shell |Task \w+ \(type: local_agent)/,
  /(Pre|Post)Compact \[/,
];

describe.each(["headless", "terminal"])("%s", (host) => {
  let plain: ReturnType<typeof day>;
  const plainDay = () => (plain ??= day("plain", host));

  test("the day has all that it is meant to", async () => {
    const [[, parts]] = (await plainDay()).firsts;
    const signs = [
      "Plan mode is active",
      "Then ship it.",
      "No tabs",
      "No default exports",
      "British",
      "tool WebFetch",
      "tool mcp__shop__price",
      "Prices are in cents",
      "SHOP-7",
      "is still running",
      '"type":"image"',
      '"type":"thinking"',
    ];
    expect(signs.filter((sign) => !parts.some((part) => part.includes(sign)))).toEqual([]);
  });

  test("by the native route nothing is lacking", async () => {
    const theirs = await plainDay();
    const { firsts, ...ours } = await day("native", host);
    expect(lacking({ firsts }, theirs)).toEqual([]);
    expect(theirs).toMatchObject(ours);
  });

  test("alone, only what the docs list is lacking", async () => {
    const theirs = await plainDay();
    const ours = await day("alone", host);
    // The call that brings the brief counts as a response, which moves the nudge to another request.
    const lacked = lacking(ours, theirs)
      .map((part) => part.replace(/^The \w+: /, ""))
      .filter((part) => !part.startsWith(NUDGE));
    expect(ours.isNudged).toBe(theirs.isNudged);
    expect(lacked.filter((part) => !LACKING_ALONE.some((known) => known.test(part)))).toEqual([]);
    expect(LACKING_ALONE.filter((known) => !lacked.some((part) => known.test(part)))).toEqual([]);
    expect(ours.firsts[0][1].join("\n")).toMatch(/`tail -f \/dev\/null` .* writing to `\S+\.output`/);
    expect(ours.hooks).toEqual(theirs.hooks);
  });
});
