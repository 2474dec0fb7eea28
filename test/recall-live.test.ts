import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { blocksOf, textOf as textOfBlock, toolUse } from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { CODEX_MODELS, codex } from "./support/codex.ts";
import { sequence } from "./support/mock-anthropic.ts";
import * as openai from "./support/openai-items.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { until } from "./support/until.ts";
import { briefIn, noisy, rounds, say, wholeTextOf } from "./support/work.ts";

const LINE = "ledger_shard_77 = harbour.example:5432";
const OTHER = "function reconcileOldLedger(shard, dryRun) {";
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
/** Lines that a small brief has no room for, in the middle of an output. */
const BURIED = `${noisy(1, 1500)}; cat settings.txt; ${noisy(2, 1500)}`;
const addressIn = (text) => /[\w-]+#\d+/.exec(text)[0];

describe("in Claude Code", () => {
  async function setUp() {
    const box = scratch();
    box.writeConfig({ claude: { autoCompact: { threshold: "20k", target: "2k", model: "none" } } });
    box.write("settings.txt", `${LINE}\n${OTHER}\n`);
    await box.run("sh", ["-c", `echo ${PNG} | base64 -d > dot.png`]);
    const agent = await claude(box);
    const last = () => agent.mock.requests.findLast(({ kind }) => kind === "main");
    const work = [
      { content: [toolUse("Bash", { command: BURIED }), toolUse("Read", { file_path: join(box.project, "dot.png") })] },
      ...rounds(8, 4000),
    ];
    return { box, agent, last, work };
  }
  const resultIn = ({ body }) => body.messages.flatMap(blocksOf).findLast(({ type }) => type === "tool_result");

  test("the tools bring back a line and an image that left the context, with no permission prompt", async () => {
    const { box, agent, work } = await setUp();
    const seen = [];
    const step = (reply) => (request) => {
      seen.push(request);
      return reply(textOfBlock(resultIn(request)));
    };
    const use = (tool, input) => ({ content: [toolUse(`mcp__evs__${tool}`, input)] });
    const imageLine = () =>
      readFileSync(agent.transcripts()[0], "utf8")
        .split("\n")
        .findIndex((line) => /"tool_result".*"type":"image"/.test(line)) + 1;
    agent.mock.setReply(
      sequence([
        ...work,
        step(() => use("search", { query: "ledger shard" })),
        step((hits) => use("show", { address: addressIn(hits), lines: `${/(\d+): ledger/.exec(hits)[1]}-133` })),
        step(() => use("show", { address: `#${imageLine()}` })),
        step(() => use("show", { address: "ffff#1" })),
        step(() => say("Done.")),
      ]),
    );
    expect(await agent.print(["Go."], { via: "evs" })).toMatchObject({ result: "Done.", permission_denials: [] });
    expect(briefIn(seen[0])).toContain("`search`");
    expect(wholeTextOf(seen[0])).not.toContain(LINE);
    expect(textOfBlock(resultIn(seen[1]))).toContain(LINE);
    expect(textOfBlock(resultIn(seen[2]))).toContain(`\n${LINE}\n${OTHER}\nstep2_item1 =`);
    expect(resultIn(seen[3]).content).toContainEqual(expect.objectContaining({ type: "image" }));
    expect(resultIn(seen[4])).toMatchObject({ is_error: true });
    expect(agent.mock.problems()).toEqual([]);

    // The end of the session is stored too, and what the tools gave is not found a second time.
    rmSync(join(box.home, ".claude/projects"), { recursive: true });
    expect(JSON.parse((await box.evs(["search", "ledger shard", "--json"])).stdout).hits).toHaveLength(1);
    expect((await box.evs(["show", "last", "--raw"])).stdout).toContain("ffff#1");
  });

  test("a subagent searches its parent's session, and a bare address is of its own transcript", async () => {
    const { agent } = await setUp();
    const task = "Look up the shard.";
    const seen = [];
    const use = (tool, input) => ({ content: [toolUse(`mcp__evs__${tool}`, input)] });
    const parent = sequence([
      { content: [toolUse("Bash", { command: "cat settings.txt" })] },
      { content: [toolUse("Agent", { description: "Look", prompt: task, run_in_background: false })] },
      say("Parent done."),
    ]);
    const child = sequence([use("search", { query: "ledger shard" }), use("show", { address: "#1" }), say("Found.")]);
    agent.mock.setReply((request) => {
      if (wholeTextOf(request).includes("Delegate it.")) return parent(request);
      seen.push(request);
      return child(request);
    });
    const tui = await agent.tui([], { via: "evs" });
    await tui.submit("Delegate it.");
    await until(() => seen[2]);
    expect(textOfBlock(resultIn(seen[1]))).toContain(LINE);
    expect(textOfBlock(resultIn(seen[2]))).toContain(`\n${task}\n`);
  });

  test("a prompt or a failing command that names what left the context brings it back unasked, once", async () => {
    const { agent, last, work } = await setUp();
    const failing = {
      content: [toolUse("Bash", { command: "echo ReferenceError: reconcile''OldLedger is not defined; exit 1" })],
    };
    agent.mock.setReply(sequence([...work, say("One."), say("Two."), say("Three."), failing, say("Four.")]));
    const stream = agent.stream([], { via: "evs" });
    const turn = async (prompt) => {
      stream.send(prompt);
      await stream.result();
      return wholeTextOf(last());
    };
    expect(await turn("Go.")).not.toContain(LINE);
    expect(await turn("Thanks. And what about neverSeenBefore?")).not.toContain("[evs recall");
    expect(await turn("Where does ledger_shard_77 point?")).toMatch(
      /\[evs recall.*\n#\d+, output:\n```\nledger_shard_77 = harbour.example:5432\n```/,
    );
    const text = await turn("Check ledger_shard_77 again, and run it.");
    expect([text.split(LINE).length - 1, text.split(OTHER).length - 1]).toEqual([1, 1]);
    expect(agent.mock.problems()).toEqual([]);
  });

  test("with a damaged archive evs drops nothing, the turn goes on, and the log says why", async () => {
    const { box, agent, work } = await setUp();
    box.write(join(box.home, ".evs/archive/archive.db"), "not a database ".repeat(1000));
    agent.mock.setReply(sequence([...work, say("Done.")]));
    expect(await agent.print(["Go."], { via: "evs" })).toMatchObject({ result: "Done." });
    expect(agent.mock.requests.some(briefIn)).toBe(false);
    expect((await box.evs(["log", "last"])).stdout).toMatch(/compact result=failed .*archive.db is damaged/);
  });
});

test.each(CODEX_MODELS)(
  "in a read-only Codex on %s the tools bring back a line, from this project only",
  async (model) => {
    const box = scratch();
    const tables = `[mcp_servers.evs]\ncommand = "node"\nargs = ${JSON.stringify([EVS, "mcp"])}\ncwd = "/"`;
    const agent = await codex(box, { model, tables });
    box.write("settings.txt", `${LINE}\n`);
    const foreign = sessionIn(box, "claude", 9, "/another/project");
    foreign.t.prompt("Our ledger shard is private.");
    foreign.save();
    expect((await box.evs(["search", "--all", "private"])).stdout).toContain("99999999#1");

    const isDirect = model === "gpt-5.5";
    const run = isDirect ? openai.shell : openai.codeShell;
    agent.mock.enqueue(...[BURIED, ...[3, 4, 5, 6].map((step) => noisy(step, 4000))].map((command) => [run(command)]), [
      openai.say("Done."),
    ]);
    const { threadId } = await agent.exec(["Go."]);
    expect(await box.evs(["compact", threadId, "--to", "2k", "--model", "none"])).toMatchObject({ code: 0 });

    const use = (tool, input) =>
      isDirect
        ? openai.call(tool, input, "mcp__evs")
        : openai.custom(
            "exec",
            `const r = await tools.mcp__evs__${tool}(${JSON.stringify(input)});\ntext(r.content[0].text);`,
          );
    const outputs = [];
    const steps = [
      () => use("search", { query: "ledger shard" }),
      () => use("show", { address: addressIn(outputs[1]).replace(/.*#/, "#") }),
      () => use("show", { address: "99999999#1" }),
      () => openai.say("Found."),
    ];
    agent.mock.setReply(({ body }) => {
      outputs.push(outputs.length === 0 ? body.input.map(openai.textOf).join("\n") : openai.textOf(body.input.at(-1)));
      return [steps.shift()()];
    });
    expect(await agent.exec(["-s", "read-only", "resume", threadId, "Where is it?"])).toMatchObject({
      result: "Found.",
    });
    expect(outputs.map((output) => output.includes(LINE))).toEqual([false, true, true, false]);
    expect(outputs.join()).not.toContain("is private");
    expect(outputs[3]).toContain("No session matches");
  },
);
