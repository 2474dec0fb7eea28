import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { callTool } from "../src/recall/tools.ts";
import { toolUse } from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { inputOf } from "./support/codex-work.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { bash } from "./support/transcripts-claude.ts";
import { shell } from "./support/transcripts-codex.ts";
import { say, wholeTextOf } from "./support/work.ts";

const WRONG = "wrongTurnAdvice = use the legacy_api_v1 everywhere";
const lineOf = (at) => at.slice(1);

describe.each(["claude", "codex"])("%s", (name) => {
  async function setUp() {
    const box = scratch();
    const agent = await (name === "claude" ? claude(box) : codex(box));
    const session = sessionIn(box, name);
    const call = name === "claude" ? bash : shell;
    session.t.prompt("Port the parser.");
    session.t.respond({
      thinking: "Hm.",
      text: "Reading both.",
      calls: [call("cat advice", WRONG), call("cat other", "otherOutput is fine")],
    });
    session.t.reply("Read them.");
    const jsonl = session.t.toString();
    const wrong = String(jsonl.split("\n").findIndex((line) => line.includes(WRONG)) + 1);
    const sent = async () => {
      if (name === "claude") await agent.print(["--resume", session.id, "Go on."]);
      else await agent.exec(["resume", session.id, "Go on."]);
      expect(agent.mock.problems()).toEqual([]);
      const request = agent.mock.requests.at(-1);
      return name === "claude" ? JSON.stringify(request.body.messages) : inputOf(request).join("\n");
    };
    const holds = async (...texts) => {
      const all = await sent();
      return texts.map((text) => all.includes(text));
    };
    return { box, agent, session, wrong, holds, adopt: () => agent.adopt(session.t.toString()).path };
  }

  test("a line leaves the context with its partner, stays out of briefs and recall, and undo brings it back", async () => {
    const { box, session, wrong, holds, adopt } = await setUp();
    const path = adopt();
    const before = readFileSync(path, "utf8");
    const hits = async () => JSON.parse((await box.evs(["search", "wrongTurnAdvice", "--json"])).stdout).hits.length;
    expect(await box.evs(["remove", session.id, `${wrong},999`])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("There is no line 999"),
    });
    expect(await box.evs(["remove", session.id, "9-3"])).toMatchObject({ code: 2 });
    expect((await box.evs(["remove", session.id, wrong, "--dry-run"])).stdout).toContain("Nothing was written");
    expect([readFileSync(path, "utf8") === before, await hits()]).toEqual([true, 1]);

    expect(await box.evs(["remove", session.id, wrong, "--no-preserve-turns"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("still hold those lines"),
    });
    expect(readFileSync(path, "utf8").startsWith(before)).toBe(true);
    expect(await holds(WRONG, "cat advice", "otherOutput", "Reading both.", "Port the parser.")).toEqual([
      false,
      false,
      true,
      true,
      true,
    ]);
    const env = { home: box.home, cwd: box.project, variables: {}, now: () => new Date() };
    expect(callTool("show", { address: `${session.id}#${wrong}` }, { directory: box.project }, env).text).toContain(
      "has removed",
    );
    expect([await hits(), (await box.evs(["show", session.id, wrong])).stdout.includes(WRONG)]).toEqual([0, true]);

    const { brief } = JSON.parse(
      (await box.evs(["compact", session.id, "1", "--keep-last", "--summary", "So far.", "--json"])).stdout,
    );
    expect(["otherOutput", "wrongTurn", "cat advice"].map((text) => brief.includes(text))).toEqual([
      true,
      false,
      false,
    ]);
    for (const _ of [1, 2]) await box.evs(["undo", session.id]);
    expect([await holds(WRONG), await hits()]).toEqual([[true], 1]);
  });

  test("by default the rest of its response goes too", async () => {
    const { box, session, wrong, holds, adopt } = await setUp();
    adopt();
    const { tokensBefore, tokensAfter } = JSON.parse((await box.evs(["remove", session.id, wrong, "--json"])).stdout);
    expect(tokensAfter).toBeLessThan(tokensBefore);
    expect(await holds(WRONG, "otherOutput", "Reading both.", "Read them.")).toEqual([false, false, false, true]);
    expect(await box.evs(["remove", session.id, wrong])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("removed already"),
    });
  });

  test("a brief that quotes a removed line is written again", async () => {
    const { box, session, wrong, holds, adopt } = await setUp();
    const regret = session.t.prompt("Always use tabs.");
    session.fill(8);
    session.t.reply("Built.");
    adopt();
    const { brief } = JSON.parse(
      (await box.evs(["compact", session.id, "--to", "6k", "--model", "none", "--focus", "wrongTurnAdvice", "--json"]))
        .stdout,
    );
    expect([brief.includes(WRONG), brief.includes("Always use tabs.")]).toEqual([true, true]);
    await box.evs(["remove", session.id, `${wrong},${lineOf(regret.at)}`]);
    expect(await holds(WRONG, "Always use tabs.", "[evs brief", "Port the parser.", "Built.")).toEqual([
      false,
      false,
      true,
      true,
      true,
    ]);
  });
});

test("in a session that is running under evs, it is queued and done before the next request", async () => {
  const box = scratch();
  box.write("advice", WRONG);
  const agent = await claude(box, {
    reply: sequence([{ content: [toolUse("Bash", { command: "cat advice" })] }, say("Read."), say("Next.")]),
  });
  const stream = agent.stream([], { via: "evs" });
  stream.send("Port the parser.");
  await stream.result();
  const [hit] = JSON.parse((await box.evs(["search", "wrongTurnAdvice", "--json"])).stdout).hits;
  expect((await box.evs(["remove", hit.address.split("#")[1]])).stdout).toContain("Queued");
  stream.send("Go on.");
  await stream.result();
  const text = wholeTextOf(agent.mock.requests.at(-1));
  expect([
    text.includes(WRONG),
    text.includes("Port the parser."),
    text.includes("Read."),
    agent.mock.problems(),
  ]).toEqual([false, true, true, []]);
  expect((await box.evs(["search", "wrongTurnAdvice"])).stdout).toContain("Nothing found");
});
