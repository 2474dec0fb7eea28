// Whatever the model has not yet answered reaches it whole.
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";
import { keptIn } from "../src/history/context.ts";
import { planRewrite } from "../src/rewrite/plan.ts";
import { handleOf } from "../src/transcript/handle.ts";
import { openSession } from "../src/transcript/open.ts";
import { readTranscript } from "../src/transcript/read.ts";
import { text, toolUse } from "./support/anthropic-messages.ts";
import { setUp } from "./support/claude-live.ts";
import { setUp as onDisk } from "./support/cli.ts";
import { histories, playClaude, playCodex } from "./support/generate.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { png } from "./support/png.ts";
import { bash, ClaudeTranscript } from "./support/transcripts-claude.ts";
import { CodexTranscript } from "./support/transcripts-codex.ts";
import { home } from "./support/transcripts-read.ts";
import { until } from "./support/until.ts";
import { briefIn, round, rounds, say, wholeTextOf } from "./support/work.ts";

const via = "evs";
const seed = Number(process.env.EVS_SEED ?? 1);
const lines = (name, count) =>
  Array.from({ length: count }, (_, at) => `${name} ${at}: the field is shown beside the name.`).join("\n");
const has = (request, part) => wholeTextOf(request).includes(part);
const calling = (...calls) => ({ content: calls.map((call) => toolUse(...call)) });

test("a piped prompt over the threshold arrives whole, and stays for as long as it is being worked on", async () => {
  const { agent, mock, main, summaries } = await setUp();
  const input = lines("Log", 4000);
  mock.setReply(sequence([...rounds(18, 4000), say("Done.")]));
  expect(await agent.print(["List what is wrong."], { via, input })).toMatchObject({ result: "Done." });
  expect(main().filter((request) => !has(request, input)).length).toBe(0);
  // Not while that would free little, but in the end.
  expect([briefIn(main()[2]), Boolean(briefIn(main().at(-1)))]).toEqual([undefined, true]);
  expect([...summaries(), ...mock.problems()]).toEqual([]);
});

test("a paste and its screenshot that set off a compaction follow the brief as a message", async () => {
  const { agent, mock, main } = await setUp();
  const [spec, image] = [lines("Spec", 900), png(40, 30)];
  mock.setReply(sequence([...rounds(6, 4000), say("Begun."), say("Read.")]));
  const stream = agent.stream([], { via });
  for (const prompt of ["Begin.", [{ type: "text", text: spec }, image]]) {
    stream.send(prompt);
    await stream.result();
  }
  expect([briefIn(main().at(-2)), Boolean(briefIn(main().at(-1))), has(main().at(-1), spec)]).toEqual([
    undefined,
    true,
    true,
  ]);
  expect(JSON.stringify(main().at(-1).body).includes(image.source.data)).toBe(true);
});

test("a skill stays whole when it has just been loaded, and for the rest of its request", async () => {
  const { box, agent, mock, main, log } = await setUp();
  const steps = lines("Step", 700);
  box.write(".claude/skills/ship/SKILL.md", `---\ndescription: Ships it.\n---\n${steps}`);
  mock.setReply(
    sequence([...rounds(6, 4000), calling(["Skill", { skill: "ship" }]), ...rounds(10, 4000, 7), say("Done.")]),
  );
  await agent.print(["Ship it.", "--allowedTools", "Skill"], { via });
  expect(
    main()
      .slice(7)
      .filter((request) => !has(request, steps)).length,
  ).toBe(0);
  expect(briefIn(main()[8])).toBeDefined();
  expect((await log()).length).toBeGreaterThan(1);
});

test("what is unread and too large for the window is left to Claude Code", async () => {
  const { agent, mock, main, summaries } = await setUp({ maxInputTokens: 200_000 });
  const env = { CLAUDE_CODE_DISABLE_1M_CONTEXT: "1" };
  const input = lines("Log", 20_000);
  const outcomes = [];
  for (const way of ["plain", via]) {
    const { code, result } = await agent.print(["Read this."], { via: way, env, input });
    outcomes.push({ code, result, briefs: main().filter(briefIn), summaries: summaries().length });
    mock.requests.length = 0;
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
});

test("wherever the threshold lies, each prompt and result is whole in the request that follows it", async () => {
  const { box, agent, mock, main, summaries } = await setUp();
  const sizes = await fc.sample(fc.integer({ min: 20, max: 500 }), { seed, numRuns: 12 });
  const texts = sizes.map((size, at) => lines(`Part ${at}`, size));
  const cat = (at) => ["Bash", { command: `cat ${box.write(`part${at}`, texts[at])}` }];
  // Each turn is a prompt, two parallel calls and one more.
  const turns = [0, 4, 8];
  const cuts = new Set();
  for (let threshold = 2000; threshold < texts.join("").length / 4; threshold += 3000) {
    box.writeConfig({ claude: { autoCompact: { threshold, target: "1500", model: "none" } } });
    mock.requests.length = 0;
    mock.setReply(
      sequence(turns.flatMap((at) => [calling(cat(at + 1), cat(at + 2)), calling(cat(at + 3)), say("Read.")])),
    );
    const stream = agent.stream([], { via });
    for (const at of turns) {
      stream.send(texts[at]);
      await stream.result();
    }
    await stream.end();
    const requestOf = (at) => main()[3 * (at >> 2) + [0, 1, 1, 2][at % 4]];
    expect(
      texts.flatMap((part, at) => (has(requestOf(at), part) ? [] : at)),
      `at ${threshold}`,
    ).toEqual([]);
    expect([...summaries(), ...mock.problems()]).toEqual([]);
    cuts.add(main().findIndex(briefIn));
  }
  expect(cuts.size).toBeGreaterThan(4);
});

test.each([
  ["Claude Code", () => new ClaudeTranscript(), playClaude],
  ["Codex", () => new CodexTranscript(), playCodex],
])(
  "in %s, a compaction at any point of any history keeps what came after the last answer",
  async (_name, begin, play) => {
    const env = home();
    const config = await loadConfig(env);
    let checked = 0;
    const property = fc.property(histories(), fc.integer({ min: 1000, max: 5000 }), (steps, count) => {
      const t = begin();
      t.prompt("Begin.");
      // A result whose id is used twice cannot be sent at all.
      for (const step of steps.filter(({ calls = [] }) => calls.every(({ quirk }) => quirk !== "duplicate id"))) {
        play(t, step);
        const session = openSession(env.write("session.jsonl", t));
        const transcript = readTranscript(session, env);
        const { rewrite } = planRewrite(
          handleOf(session, config, env),
          transcript,
          { to: { count } },
          { isForced: true, windowTokens: 1e6 },
        );
        const { context } = transcript;
        const since = context.slice(
          context.findLastIndex(({ role }) => role === "assistant" || role === "summary") + 1,
        );
        const unread = since.filter(({ role }) => role === "user" || role === "result");
        const whole = keptIn(rewrite).flatMap(({ row, limit }) => (limit === undefined ? row : []));
        expect(whole).toEqual(expect.arrayContaining(unread));
        checked += unread.filter(({ bytes }) => bytes > 3 * count).length;
      }
    });
    await fc.assert(property, { seed, numRuns: 60 });
    expect(checked).toBeGreaterThan(5);
  },
);

describe("from the shell", () => {
  function ending(result) {
    const t = new ClaudeTranscript();
    t.prompt("Build it.");
    for (let step = 0; step < 8; step += 1) t.call(bash(`make ${step}`, lines(`Old ${step}`, 300)));
    t.call(bash("make all", result));
    return onDisk(String(t));
  }

  test("the target gives way to an unread result", async () => {
    const result = lines("New", 1000);
    const { compact, texts } = ending(result);
    expect(await compact("--to", "4k", "--model", "none")).toMatchObject({ warnings: [] });
    expect((await texts()).at(-1) === result).toBe(true);
  });

  test("one that no window holds is shortened, with a warning", async () => {
    const { tokensAfter, warnings } = await ending(lines("New", 70_000)).compact("--to", "4k", "--model", "none");
    expect(tokensAfter).toBeLessThanOrEqual(4000);
    expect(warnings).toEqual([expect.stringContaining("too large for its window")]);
  });
});

test("a response that sums its usage over several passes counts once", async () => {
  const { box, agent, mock, main, log } = await setUp();
  const summed =
    (reply) =>
    ({ inputTokens }) => {
      const pass = { type: "message", input_tokens: inputTokens, output_tokens: 20 };
      return {
        ...reply,
        usage: { input_tokens: 2 * inputTokens, iterations: [pass, { ...pass, type: "advisor_message" }, pass] },
      };
    };
  mock.setReply(sequence([...rounds(3, 4000), summed(round(4, 100)), summed(say("Done."))]));
  await agent.print(["Count."], { via });
  const { tokensBefore } = JSON.parse((await box.evs(["compact", "last", "--dry-run", "--json"])).stdout);
  expect(tokensBefore / (main().at(-1).inputTokens - main()[0].inputTokens)).toBeCloseTo(1, 0.5);
  expect(await log()).toEqual([]);
});

describe("what the user gave for the work under way stays whole", () => {
  const spec = lines("Spec", 500);
  const pasted = [{ type: "text", text: spec }, png(40, 30)];
  function expectWhole(request) {
    expect(briefIn(request)).toBeTruthy();
    expect(new Set(wholeTextOf(request).match(/Spec \d+: the field/g)).size).toBe(500);
    expect([JSON.stringify(request.body.messages).includes('"type":"image"'), request.problems]).toEqual([true, []]);
  }

  test("as files that the request mentions", async () => {
    const { box, agent, mock, main } = await setUp();
    box.write("spec.md", spec);
    box.write("shot.png", Buffer.from(png(40, 30).source.data, "base64"));
    mock.setReply(sequence([...rounds(9, 4000), say("Done.")]));
    await agent.print(["Build @spec.md to look like @shot.png"], { via });
    expectWhole(main().at(-1));
  });

  test("as a paste within the turn", async () => {
    const { agent, mock, main } = await setUp();
    const stream = agent.stream([], { via });
    async function paste() {
      stream.send(pasted);
      await agent.hasQueued("");
      return round(4, 4000);
    }
    mock.setReply(sequence([...rounds(3, 4000), paste, ...rounds(7, 4000, 5), say("Done.")]));
    stream.send("Begin.");
    await stream.result();
    expectWhole(main().at(-1));
  });

  test("through an interruption and the correction that follows", async () => {
    const { agent, mock, main } = await setUp();
    const stream = agent.stream(["--include-partial-messages"], { via });
    const hanging = { content: [text("Let me")], cut: "hang" };
    mock.setReply(sequence([...rounds(5, 4000), say("Begun."), hanging, ...rounds(8, 4000, 10), say("Done.")]));
    stream.send("Begin.");
    await stream.result();
    stream.send(pasted);
    await until(() => main().length === 7);
    await until(() => stream.output.stdout.includes("Let me"));
    const interrupt = { type: "control_request", request_id: "1", request: { subtype: "interrupt" } };
    stream.child.stdin.write(`${JSON.stringify(interrupt)}\n`);
    await stream.result();
    stream.send("Sorry, in TypeScript.");
    await stream.result();
    expectWhole(main().at(-1));
  });

  test("as a skill whose question has been answered", async () => {
    const { box, agent, mock, main } = await setUp();
    box.write(".claude/skills/ship/SKILL.md", `---\ndescription: Ships it.\n---\n${lines("Step", 700)}`);
    mock.setReply(sequence([...rounds(6, 4000), say("Which branch?"), ...rounds(12, 4000, 20), say("Done.")]));
    await agent.print(["/ship now"], { via });
    await agent.print(["--continue", `Use release/2.4. ${"Main has the migration on it. ".repeat(5)}`], { via });
    expect(briefIn(main().at(-1))).toContain(lines("Step", 700));
  });
});
