import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { thinking, toolUse } from "./support/anthropic-messages.ts";
import { setUp, THRESHOLD } from "./support/claude-live.ts";
import { apiError, sequence } from "./support/mock-anthropic.ts";
import { EVS } from "./support/paths.ts";
import { until } from "./support/until.ts";
import { briefIn, conversationOf, round, rounds, say, wholeTextOf } from "./support/work.ts";

const ROUND = 4000;
const FIRST = 'Port the parser. Never touch `legacy/`, and keep "ünïcode" 日本語 as it is.';
const MID_TURN = "Also: the release branch is called harbour-7.";
const via = "evs";

test.each([
  ["in the same process", []],
  ["that Claude Code's own compaction carried over", ["/evs off", "/compact", "/evs on"]],
])("an error of the API %s does not stop a compaction", async (_where, between) => {
  const { agent, mock, main, log } = await setUp();
  const stream = agent.stream([], { via });
  function turn(prompt, reply) {
    mock.setReply(reply);
    stream.send(prompt);
    return stream.result();
  }
  await turn(FIRST, sequence([...rounds(2, ROUND), say("Begun.")]));
  const refused = await turn("Go on.", () => apiError(403, "permission_error", "Not today."));
  expect(refused.is_error).toBe(true);
  for (const command of between) await turn(command, sequence([]));
  await turn("More.", sequence([...rounds(9, ROUND, 3), say("Done.")]));
  expect((await log()).map(({ result }) => result)).toEqual(["success"]);
  expect(briefIn(main().at(-1))).toContain(FIRST);
  expect(mock.problems()).toEqual([]);
});

test("responses without a stop reason stay in the tail, and the turn after them reaches the disk as it goes", async () => {
  const { agent, mock, main, log } = await setUp();
  mock.setReply(sequence([...rounds(9, ROUND), round(10, 300), say("Begun.")]));
  const { session_id } = await agent.print([FIRST]);
  const [path] = agent.transcripts();
  writeFileSync(path, readFileSync(path, "utf8").replace(/"stop_reason":"\w+"/g, '"stop_reason":null'));
  const written = () => until(() => /^\{"parentUuid".*Working on step 11\./m.test(readFileSync(path, "utf8")));
  mock.setReply(sequence([round(11, 300), () => written().then(() => say("Done."))]));
  expect(await agent.print(["--resume", session_id, "More."], { via })).toMatchObject({ result: "Done." });
  expect(await log()).toMatchObject([{ result: "success" }]);
  const sent = conversationOf(main().at(-1));
  expect(sent.slice(1).join()).toMatch(/Working on step 10\..*(step10[12]_item1 .*){2}Begun\./s);

  await agent.print(["--resume", session_id, "And more."]);
  expect(conversationOf(main().at(-1)).slice(0, sent.length)).toEqual(sent);
  expect(mock.problems()).toEqual([]);
});

describe("one turn of ten times the threshold", () => {
  const script = ({ agent }, type) =>
    sequence([
      ...rounds(3, ROUND),
      async () => {
        await type();
        await agent.hasQueued(MID_TURN);
        return round(4, ROUND);
      },
      ...rounds((10 * THRESHOLD) / ROUND, ROUND, 5),
      say("All done."),
    ]);

  async function expectSmoothRun({ agent, mock, main, summaries, log }) {
    const requests = main();
    const overhead = requests[0].inputTokens;
    const growth = requests.slice(1).map(({ inputTokens }, index) => inputTokens - requests[index].inputTokens);
    expect(growth.filter((tokens) => tokens > 0).reduce((sum, tokens) => sum + tokens)).toBeGreaterThan(8 * THRESHOLD);
    expect(summaries()).toEqual([]);
    expect(mock.problems()).toEqual([]);
    const largest = Math.max(...requests.map(({ inputTokens }) => inputTokens)) - overhead;
    expect(largest).toBeLessThanOrEqual(THRESHOLD + growth[0]);
    expect(largest).toBeGreaterThan(THRESHOLD - 2 * growth[0]);
    // Between cuts each request starts with the whole of the one before, or the prompt cache would be lost.
    for (const [at, request] of requests.slice(1).entries()) {
      const before = conversationOf(requests[at]);
      if (briefIn(request) !== briefIn(requests[at])) continue;
      expect(conversationOf(request).slice(0, before.length)).toEqual(before);
      expect([request.body.system, request.body.tools]).toEqual([requests[at].body.system, requests[at].body.tools]);
    }

    const last = requests.at(-1);
    expect(briefIn(last)).toContain(FIRST);
    expect(briefIn(last)).toContain(MID_TURN);
    expect((await log()).filter(({ result }) => result !== "success")).toEqual([]);

    await agent.print(["--continue", "And now?"]);
    expect(conversationOf(main().at(-1)).filter((line) => !line.startsWith("user <command-name>/evs"))).toEqual([
      ...conversationOf(last),
      "assistant All done.",
      "user And now?",
    ]);
    expect(mock.problems()).toEqual([]);
  }

  test("runs to its end headless", async () => {
    const run = await setUp();
    const stream = run.agent.stream([], { via });
    run.mock.setReply(script(run, () => stream.send(MID_TURN)));
    stream.send(FIRST);
    expect(await stream.result({ timeoutMs: 150_000 })).toMatchObject({ is_error: false, result: "All done." });
    expect((await stream.end()).code).toBe(0);
    await expectSmoothRun(run);
  });

  test("runs to its end in the terminal, with each brief folded to a line", async () => {
    const run = await setUp();
    const tui = await run.agent.tui([], { via });
    run.mock.setReply(script(run, () => tui.submit(MID_TURN)));
    await tui.submit(FIRST);
    await tui.waitFor("All done.", { timeoutMs: 150_000 });
    const screen = await tui.screen({ scrollback: true });
    expect(screen).toMatch(/evs brief: \d+k → [\d.]+k tokens · \/evs shows it/);
    expect(screen).not.toContain("The current request");
    await tui.submit("/evs");
    await tui.waitFor("The current request", { scrollback: true });
    await tui.press("C-c");
    await tui.press("C-c");
    expect(await tui.exited()).toBe(0);
    await expectSmoothRun(run);
  });
});

test("what a current model writes between calls as thinking is in the brief, and so is a file's change on disk", async () => {
  const { agent, box, mock, main } = await setUp();
  const path = box.write("tax.ts", "export const VAT_RATE = 0.19;\n");
  const finding = "The counter is never reset, so caching is a dead end.";
  const calling = (name, input) => ({ content: [thinking(finding), toolUse(name, input)] });
  const steps = [calling("Read", { file_path: path }), ...rounds(2, ROUND)];
  const next = sequence([...steps, ...rounds(8, ROUND, 3), say("All done.")]);
  mock.setReply((request) => {
    if (main().length === steps.length) writeFileSync(path, "export const VAT_RATE = 0.23;\n");
    return next(request);
  });
  const tui = await agent.tui([], { via });
  await tui.submit(FIRST);
  await tui.waitFor("All done.", { timeoutMs: 150_000 });
  expect(main()[0].body.thinking).toMatchObject({ display: "updates" });
  const brief = briefIn(main().at(-1));
  expect(brief).toContain(finding);
  expect(brief).toMatch(/Changed on disk .*`tax.ts`/);
  expect(brief).not.toContain("VAT_RATE = 0.19");
});

test("rounds so large that each would be due never trip the thrash breaker", async () => {
  const { agent, mock, summaries, log } = await setUp({ autoCompact: { threshold: "6k", target: "3k" } });
  mock.setReply(sequence([...rounds(16, 9000), say("Done.")]));
  expect(await agent.print([FIRST], { via })).toMatchObject({ code: 0, result: "Done." });
  expect([...summaries(), ...mock.problems()]).toEqual([]);
  expect((await log()).length).toBeGreaterThan(3);
});

test("headless, a turn that ends over the threshold is compacted before the next prompt is sent", async () => {
  const { agent, mock, main } = await setUp();
  mock.setReply(
    sequence([...rounds(5, ROUND), say(`Findings: ${"a long answer. ".repeat(4000)}`), say("Second."), say("Third.")]),
  );
  const stream = agent.stream([], { via });
  for (const prompt of [FIRST, "Now the lexer."]) {
    stream.send(prompt);
    await stream.result();
  }
  expect(briefIn(main().at(-2))).toBeUndefined();
  expect(briefIn(main().at(-1))).toContain(FIRST);
  expect(conversationOf(main().at(-1)).at(-1)).toBe("user Now the lexer.");

  stream.send("/compact");
  await stream.result();
  stream.send("Next.");
  await stream.result();
  expect(wholeTextOf(main().at(-1)).split("Now the lexer.")).toHaveLength(2);
  expect(mock.problems()).toEqual([]);
});

test("in the terminal, such a turn is compacted as it ends, even with Claude Code's own trigger switched off", async () => {
  const { agent, mock, main } = await setUp({ settings: { autoCompactEnabled: false } });
  mock.setReply(sequence([...rounds(9, ROUND), say("First done."), say("Second done.")]));
  const tui = await agent.tui([], { via });
  await tui.submit(FIRST);
  await tui.waitFor("evs brief:", { scrollback: true });
  await tui.submit("Now the lexer.");
  await tui.waitFor("Second done.");
  expect(briefIn(main().at(-1))).toContain(FIRST);
  expect(mock.problems()).toEqual([]);
});

test("/compact needs no model, and its words steer the excerpts", async () => {
  const { agent, mock, main, summaries } = await setUp();
  mock.setReply(sequence([...rounds(5, ROUND), say("Done.")]));
  const { session_id } = await agent.print([FIRST], { via });
  await agent.print(["--resume", session_id, "/compact step12_item77"], { via });
  await agent.print(["--resume", session_id, "Go on."], { via });
  expect(summaries()).toEqual([]);
  expect(briefIn(main().at(-1))).toContain("step12_item77 = compute_value(limit, offset);");
});

test("Claude Code's own trigger is answered, after a prompt that is too long too", async () => {
  const { agent, mock, main, summaries, log } = await setUp({
    autoCompact: { threshold: "500k" },
    maxInputTokens: 50_000,
  });
  mock.setReply(sequence([...rounds(12, ROUND), say("Done.")]));
  expect(await agent.print([FIRST], { via })).toMatchObject({ result: "Done." });
  expect(summaries()).toEqual([]);
  expect(briefIn(main().at(-1))).toContain(FIRST);
  expect(await log()).toMatchObject([{ trigger: "claude" }]);
});

test("a subagent is compacted from its own transcript, and its parent is left alone", async () => {
  const { agent, mock, main, summaries } = await setUp();
  const task = "Survey the tokenizer, and never edit anything.";
  const parent = sequence([
    { content: [toolUse("Agent", { description: "Survey", prompt: task, run_in_background: false })] },
    say("Parent done."),
  ]);
  const child = sequence([...rounds(16, ROUND), say("Survey done.")]);
  const isParent = (request) => wholeTextOf(request).includes(FIRST);
  mock.setReply((request) => (isParent(request) ? parent : child)(request));
  expect(await agent.print([FIRST], { via })).toMatchObject({ is_error: false });
  expect([...summaries(), ...mock.problems()]).toEqual([]);
  expect(briefIn(main().findLast((request) => !isParent(request)))).toContain(task);
  expect(main().filter(isParent).filter(briefIn)).toEqual([]);
  expect(wholeTextOf(main().findLast(isParent))).toContain("Survey done.");
});

describe("evs stays out of the way", () => {
  test("with EVS_OFF=1, where it writes nothing", async () => {
    const { box, agent, mock, main, summaries } = await setUp();
    mock.setReply(sequence([...rounds(10, ROUND), say("Done.")]));
    const env = { EVS_OFF: "1" };
    const { session_id } = await agent.print([FIRST], { via, env });
    await agent.print(["--resume", session_id, "/compact"], { via, env });
    expect(main().filter(briefIn)).toEqual([]);
    expect(summaries().length).toBeGreaterThan(0);
    expect(readdirSync(join(box.home, ".evs"))).toEqual(["config.json"]);
  });

  test("after /evs off, until /evs on", async () => {
    const { agent, mock, main } = await setUp();
    mock.setReply(sequence([...rounds(10, ROUND), say("Done."), say("Again.")]));
    const stream = agent.stream([], { via });
    for (const prompt of ["/evs off", FIRST, "/evs on", "More."]) {
      stream.send(prompt);
      await stream.result();
    }
    expect(main().filter(briefIn)).toEqual([main().at(-1)]);
  });

  test("when a key in the config is wrong: the others still count", async () => {
    const { agent, mock, main } = await setUp({ autoCompact: { busyTimeout: "soon" } });
    mock.setReply(sequence([...rounds(9, ROUND), say("Done.")]));
    const { result, stderr } = await agent.print([FIRST], { via });
    expect(result).toBe("Done.");
    expect(stderr).toMatch(/config\.json: claude\.autoCompact\.busyTimeout is "soon", but must be a time/);
    expect(briefIn(main().at(-1))).toContain(FIRST);
  });
});

describe("a command from the shell", () => {
  const evsCall = (words) => ({ content: [toolUse("Bash", { command: `node '${EVS}' ${words}` })] });

  test("is queued and applied mid-turn, and so is its undo, which pauses automatic compaction", async () => {
    const { agent, mock, main, log } = await setUp();
    const steps = [
      ...rounds(4, ROUND),
      evsCall("compact --to 3k --summary 'Chose a Pratt parser.'"),
      round(5, 100),
      evsCall("undo"),
    ];
    mock.setReply(sequence([...steps, ...rounds(6, ROUND, 6), say("Done."), say("Resumed.")]));
    expect(await agent.print([FIRST], { via })).toMatchObject({ result: "Done." });
    const [before, compacted, , undone] = main().slice(4).map(conversationOf);
    expect(compacted[0]).toContain("Chose a Pratt parser.");
    expect(undone.slice(0, before.length)).toEqual(before);
    expect(undone.join("\n")).toContain("Working on step 5.");
    expect(briefIn(main().at(-1))).toBeUndefined();

    const last = conversationOf(main().at(-1));
    await agent.print(["--continue", "/compact"], { via });
    await agent.print(["--continue", "Go on."], { via });
    expect(last.length).toBeGreaterThan(undone.length);
    expect(briefIn(main().at(-1)).split(FIRST)).toHaveLength(2);
    expect((await log()).map(({ event, result }) => `${event} ${result}`)).toEqual([
      "compact queued",
      "compact success",
      "undo queued",
      "undo success",
      "compact success",
    ]);
    expect(mock.problems()).toEqual([]);
  });

  test("that removes lines is not taken for a compaction by the agent", async () => {
    const { box, agent, mock, log } = await setUp();
    mock.setReply(sequence([...rounds(2, 100), say("Done."), say("Again.")]));
    const stream = agent.stream([], { via });
    stream.send(FIRST);
    await stream.result();
    const found = async () => /#(\d+) result/.exec((await box.evs(["context", "last"])).stdout)?.[1];
    await box.evs(["remove", "last", await until(found)]);
    stream.send("Go on.");
    await stream.result();
    await stream.end();
    expect((await log()).at(-1)).toMatchObject({ event: "remove", result: "success", trigger: "queued" });
    expect(JSON.parse((await box.evs(["analyze", "last", "--json"])).stdout).compactions).toEqual([]);
  });

  test("is applied at once to a terminal that sits idle, after /clear too", async () => {
    const { box, agent, mock } = await setUp();
    mock.setReply(sequence([say("Hello."), ...rounds(4, ROUND), say("Done.")]));
    const tui = await agent.tui([], { via });
    await tui.submit("Hi.");
    await tui.waitFor("Hello.");
    await tui.submit("/clear");
    await tui.submit(FIRST);
    await tui.waitFor("Done.");
    expect((await box.evs(["compact", "--to", "4k"])).stdout).toContain("Queued");
    await tui.waitFor(/evs brief: \d+k → [\d.]+k/, { scrollback: true });
  });

  test("is applied when the session ends first", async () => {
    const { box, agent, mock } = await setUp();
    mock.setReply(sequence([...rounds(4, ROUND), say("Done.")]));
    const stream = agent.stream([], { via });
    stream.send(FIRST);
    await stream.result();
    expect((await box.evs(["compact", "--to", "4k"])).stdout).toContain("Queued");
    await stream.end();
    expect((await box.evs(["context", "last"])).stdout).toContain("[evs brief");
  });

  test("leaves a session that runs without evs untouched, until it has been killed", async () => {
    const { box, agent, mock } = await setUp();
    mock.setReply(sequence([...rounds(4, ROUND), say("Done.")]));
    const stream = agent.stream();
    stream.send(FIRST);
    const { session_id } = await stream.result();
    const refused = await box.evs(["compact", session_id, "--to", "4k"]);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(`evs claude --resume ${session_id}`) });
    await until(() => readFileSync(agent.transcripts()[0], "utf8").includes("Done."));
    expect(readFileSync(agent.transcripts()[0], "utf8")).not.toContain("compact_boundary");
    stream.child.kill("SIGKILL");
    await stream.done;
    expect(await box.evs(["compact", session_id, "--to", "4k"])).toMatchObject({ code: 0 });
  });
});

test("with backup on, each automatic compaction is copied first, and the newest ten copies stay", async () => {
  const { box, agent, mock, log } = await setUp();
  box.writeConfig({ backup: true, claude: { autoCompact: { threshold: "12k", target: "4k", model: "none" } } });
  mock.setReply(sequence([say("Hello."), ...rounds(5, ROUND), say("Done.")]));
  const { session_id } = await agent.print([FIRST], { via });
  const folder = join(box.home, ".evs/sessions", session_id, "backups");
  for (let old = 10; old < 20; old += 1) box.write(join(folder, `200001${old}-000000-000.jsonl`), "Old.");
  await agent.print(["--continue", "Go on."], { via });
  const copies = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
  const made = copies.filter((copy) => copy.includes("Go on."));
  expect([copies.length, made.length]).toEqual([10, (await log()).length]);
  expect(made[0]).not.toContain("compact_boundary");
  expect(readFileSync(agent.transcripts()[0], "utf8").startsWith(made[0])).toBe(true);
});
