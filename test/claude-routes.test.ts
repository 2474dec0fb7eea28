// How a compaction reaches Claude Code, and what evs does where it cannot.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { text, toolUse } from "./support/anthropic-messages.ts";
import { HIDES_REQUESTS, loadModFirst, manage, setUp } from "./support/claude-live.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { EVS } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { THINKERS } from "./support/thinking-rules.ts";
import { until } from "./support/until.ts";
import { briefIn, conversationOf, round, rounds, say, wholeTextOf } from "./support/work.ts";

const via = "evs";
const hook = (command) => [{ hooks: [{ type: "command", command }] }];
const bash = (command) => ({ content: [toolUse("Bash", { command })] });
const ROUTES = ["native", "alone"];

async function on(route, options) {
  const run = await setUp(options);
  if (route === "alone") loadModFirst(run.box, HIDES_REQUESTS);
  return run;
}

describe.each(ROUTES)("by the route %s", (route) => {
  test("the brief arrives exactly, resumes, and doctor names the route", async () => {
    const { box, agent, mock, main, summaries } = await on(route);
    const prompt = "Keep </summary> and <analysis>this</analysis>,\n\n\n\nand $& after the gap.";
    mock.setReply(sequence([...rounds(9, 4000), say("Done.")]));
    await agent.print([prompt], { via });
    const sent = conversationOf(main().at(-1));
    expect(briefIn(main().at(-1))).toContain(prompt);
    expect(
      JSON.parse((await box.evs(["context", "last", "--json"])).stdout).messages.map((one) => one.text),
    ).toContainEqual(expect.stringMatching(/^\[evs brief/));
    expect((await box.evs(["doctor"])).stdout).toContain(`Route: ${route}.`);
    await agent.print(["--continue", "More."]);
    expect(conversationOf(main().at(-1)).slice(0, sent.length)).toEqual(sent);
    expect([...summaries(), ...mock.problems()]).toEqual([]);
  });

  test("a PreCompact hook that blocks is obeyed, and the log says so", async () => {
    const { agent, mock, main, log } = await on(route, {
      settings: { hooks: { PreCompact: hook("echo Not now. >&2; exit 2") } },
    });
    mock.setReply(sequence([...rounds(9, 4000), say("Done.")]));
    expect(await agent.print(["Count."], { via })).toMatchObject({ result: "Done." });
    expect(main().filter(briefIn)).toEqual([]);
    expect([...new Set((await log()).map(({ result, error }) => `${result} ${error}`))]).toEqual([
      expect.stringMatching(/^failed .*Not now/),
    ]);
  });

  test.each(Object.entries(THINKERS))("a model with %s thinking is never refused", async (_kind, model) => {
    const { box, agent, mock, main, log } = await on(route);
    box.env.ANTHROPIC_MODEL = model;
    mock.setReply(sequence([...rounds(7, 4000), round(8, 100), round(9, 100), ...rounds(4, 4000, 10), say("Done.")]));
    expect(await agent.print(["Count."], { via })).toMatchObject({ result: "Done." });
    expect(briefIn(main().at(-1))).toBeDefined();
    for (const command of [["undo"], ["compact", "--to", "20k"], ["compact", "last", "30%"], ["fork"]]) {
      expect(
        await box.evs(
          command.length > 2 && command[1] === "last" ? command : [command[0], "last", ...command.slice(1)],
        ),
      ).toMatchObject({ code: 0 });
      mock.setReply(sequence([round(20, 100), say("Again.")]));
      expect(await agent.print(["--continue", "More."])).toMatchObject({ result: "Again." });
    }
    expect((await log()).filter(({ result }) => result !== "success")).toEqual([]);
    expect(mock.problems()).toEqual([]);
  });
});

test("a live undo that would strip thinking from a provider that needs it is refused, and the turn goes on", async () => {
  const { box, agent, mock, log } = await setUp();
  box.env.ANTHROPIC_MODEL = THINKERS.required;
  mock.setReply(sequence([...rounds(9, 4000), bash(`node '${EVS}' undo`), round(10, 100), say("Done.")]));
  expect(await agent.print(["Count."], { via })).toMatchObject({ result: "Done." });
  expect((await log()).at(-1)).toMatchObject({
    result: "failed",
    error: expect.stringContaining("Quit, run `evs undo`"),
  });
  expect(mock.problems()).toEqual([]);
});

test("in the terminal the brief is exact within a turn, and between turns keeps all but runs of blank lines", async () => {
  const { agent, mock, main, log } = await setUp();
  const gap = "Above.\n\n\n\nBelow.";
  const tui = await agent.tui([gap], { via });
  await tui.waitFor("mock reply");
  async function briefAfter(prompt, steps) {
    mock.setReply(sequence([...steps, say(`${prompt} Over.`)]));
    await tui.submit(prompt);
    await tui.waitFor(`${prompt} Over.`);
    return briefIn(main().at(-1));
  }
  expect(await briefAfter("One.", rounds(9, 4000))).toContain(gap);
  mock.setReply(sequence([round(20, 100), { ...say("Full."), usage: { input_tokens: 90_000 } }]));
  await tui.submit("Two.");
  await until(async () => (await log()).length === 2);
  expect(await briefAfter("Three.", [...rounds(2, 4000), round(21, 100)])).toMatch(/Above\.\n+Below\./);
  await tui.submit("/compact");
  await until(async () => (await log()).length === 3);
  expect(await briefAfter("Four.", [])).toMatch(/Above\.\n+Below\./);
  expect(wholeTextOf(main().at(-1))).not.toMatch(/\(evs \w+\)/);
});

test("PostCompact hooks are given the brief", async () => {
  const { box, agent, mock } = await setUp({ settings: { hooks: { PostCompact: hook('cat > "$HOME/given"') } } });
  mock.setReply(sequence([...rounds(9, 4000), say("Done.")]));
  await agent.print(["Count the aardvarks."], { via });
  expect(JSON.parse(readFileSync(join(box.home, "given"), "utf8")).compact_summary).toContain("Count the aardvarks.");
});

test("a summary that gets past the mod costs one request, and no later session repeats that", async () => {
  const { agent, mock, main, summaries } = await on("alone");
  mock.setReply(sequence([...rounds(9, 4000), say("Done.")]));
  await agent.print(["Count."]);
  for (const again of [0, 1]) {
    await agent.print(["--continue", "/compact"], { via });
    mock.setReply(sequence([say("Hello."), ...rounds(2, 4000), say("Done.")]));
    await agent.print(["--continue", `More ${again}.`]);
    expect([summaries().length, wholeTextOf(main().at(-1)).includes("[evs brief")]).toEqual([1, true]);
  }
});

test("from the shell, a folder's rules, a skill and plan mode come back after the brief", async () => {
  const { box, agent, mock, main } = await setUp();
  box.write("shop/CLAUDE.md", "No tabs in the shop.");
  box.write(".claude/skills/ship/SKILL.md", "---\ndescription: Ships it.\n---\nTag it first.");
  const opening = [toolUse("Skill", { skill: "ship" }), toolUse("Read", { file_path: box.write("shop/a.txt", "a") })];
  const flags = ["--permission-mode", "plan", "--allowedTools", "Skill"];
  mock.setReply(sequence([...opening.map((call) => ({ content: [call] })), say("Read.")]));
  await agent.print(["Begin.", ...flags]);
  for (const part of [1, 2, 3, 4]) {
    mock.setReply(sequence([...rounds(2, 4000, part * 10), say("Done.")]));
    await agent.print([`${"Now something else entirely. ".repeat(5)}${part}`, "--continue", ...flags]);
    if (part > 2) expect((await box.evs(["compact", "last", "--to", "3k"])).stdout).toContain("a brief");
  }
  await agent.print(["Go on.", "--continue", ...flags]);
  const sent = wholeTextOf(main().at(-1));
  expect(
    ["No tabs in the shop.", "Tag it first.", "Plan mode is active"].filter((sign) => !sent.includes(sign)),
  ).toEqual([]);
  expect(mock.problems()).toEqual([]);
});

describe("evs brings on no summary by the model", () => {
  async function expectNone({ agent, mock, main, summaries }, args = []) {
    const stream = agent.stream(args, { via });
    mock.setReply(sequence([...rounds(10, 4000), say("Begun."), ...rounds(2, 100), say("Done.")]));
    for (const prompt of ["Count.", "Go on."]) {
      stream.send(prompt);
      expect(await stream.result()).toMatchObject({ is_error: false });
    }
    expect([...summaries(), ...main().filter(briefIn)].length).toBe(0);
    const { stdout, stderr } = await stream.end();
    return stdout + stderr;
  }

  test("in a session that keeps no transcript", async () => {
    await expectNone(await setUp(), ["--no-session-persistence"]);
  });

  test("under an organisation's guard, and says so", async () => {
    const run = await setUp();
    manage(run.box);
    expect(await expectNone(run)).toContain("A policy keeps mods from compacting here");
    expect((await run.box.evs(["doctor"])).stdout).toContain("Route: none.");
  });

  test("where it may not set the variables, and says so", async () => {
    const run = await setUp();
    loadModFirst(run.box, 'on("env.set", () => ({ value: { deny: "Managed." } }));');
    expect(await expectNone(run)).toMatch(/may not bring on a compaction.*Managed\./);
  });

  test("when it fails, but lets one that is due run", async () => {
    const run = await setUp();
    run.box.write(join(run.box.home, ".evs/archive"), "A file, where a folder should be.");
    expect(await expectNone(run)).toContain("will run when it is due");
    run.mock.setReply(sequence([{ ...round(1, 100), usage: { input_tokens: 990_000 } }, say("Done.")]));
    expect(await run.agent.print(["--continue", "More."], { via })).toMatchObject({ result: "Done." });
    expect(run.summaries().length).toBe(1);
    expect((await run.log()).at(0)).toMatchObject({ result: "failed" });
  });
});

test.each([true, false])(
  "with auto-compact set to %s, no command or hook inherits the arming variables",
  async (autoCompactEnabled) => {
    const spy = 'echo "[$CLAUDE_AUTOCOMPACT_PCT_OVERRIDE|$CLAUDE_CODE_AUTO_COMPACT_WINDOW]" >> "$HOME/seen"';
    const events = [
      "UserPromptSubmit",
      "PreToolUse",
      "PostToolUse",
      "PostToolBatch",
      "PreCompact",
      "PostCompact",
      "Stop",
    ];
    const hooks = Object.fromEntries(events.map((event) => [event, hook(spy)]));
    const { box, agent, mock } = await setUp({ settings: { autoCompactEnabled, hooks } });
    mock.setReply(
      sequence([
        ...rounds(9, 4000),
        bash(spy),
        ...rounds(6, 4000),
        say("Long. ".repeat(9000)),
        bash(spy),
        say("Done."),
      ]),
    );
    const stream = agent.stream([], { via, env: { CLAUDE_CODE_AUTO_COMPACT_WINDOW: "400000" } });
    for (const prompt of ["Count.", "Go on."]) {
      stream.send(prompt);
      await stream.result();
    }
    expect(new Set(readFileSync(join(box.home, "seen"), "utf8").trim().split("\n"))).toEqual(new Set(["[|400000]"]));
  },
);

test("under a host, a note that outlasts its turn is still written, and the host does not wait for it", async () => {
  needs("ps");
  const { box, agent, mock, main } = await setUp({ autoCompact: { model: "haiku" } });
  const steps = sequence([
    ...rounds(7, 3800),
    () => until(() => asked.length > 0).then(() => say("Begun.")),
    ...rounds(3, 4000, 8),
    say("Done."),
  ]);
  const asked = [];
  mock.setReply(async (request) => {
    if (request.kind !== "side") return steps(request);
    // The first call never ends.
    return asked.push(request) === 1
      ? { content: [], cut: "hang", delayMs: 100_000 }
      : { content: [text("Chose a Pratt parser.")] };
  });
  const stream = agent.stream([], { via, env: { CLAUDE_CODE_ENTRYPOINT: "claude-vscode" } });
  stream.send("Port the parser.");
  const { session_id } = await stream.result();
  await until(() => existsSync(join(box.home, ".evs/sessions", session_id, "notes.jsonl")));
  stream.send("Go on.");
  await stream.result();
  expect(briefIn(main().at(-1))).toContain("Chose a Pratt parser.");
});

test.each(ROUTES)("by the route %s, Escape during a hook cancels /compact", async (route) => {
  const hooks = { PreCompact: hook('touch "$HOME/begun"; sleep 30') };
  const { box, agent, mock, main, log } = await setUp({ settings: { hooks } });
  if (route === "alone") loadModFirst(box, HIDES_REQUESTS);
  const tui = await agent.tui([], { via });
  mock.setReply(sequence([...rounds(4, 4000), say("One is over."), say("Two is over.")]));
  await tui.submit("One");
  await tui.waitFor("One is over.");
  await tui.submit("/compact");
  await until(() => existsSync(join(box.home, "begun")));
  await tui.waitFor("Running PreCompact");
  await tui.press("Escape");
  // Claude Code puts the cancelled command back in the input, some time after the hook has gone from the screen.
  const isTyped = async () => /─\s*\n❯\s\/compact/.test(await tui.screen());
  await until(isTyped);
  await tui.press("C-u");
  await until(async () => !(await isTyped()));
  await tui.submit("Two");
  await tui.waitFor("Two is over.");
  expect(briefIn(main().at(-1))).toBeUndefined();
  expect((await log()).filter(({ result }) => result === "success")).toEqual([]);
});

test("of many subagents at work, only those that are due are compacted", async () => {
  const { agent, mock, summaries } = await setUp();
  const small = Array.from({ length: 70 }, (_, at) => ({ content: [toolUse("Read", { file_path: `/none/${at}` })] }));
  const plays = Array.from({ length: 8 }, (_, at) => sequence(at < 3 ? rounds(30, 5000, at * 100) : small));
  const tasks = plays.map((_, at) =>
    toolUse("Agent", { description: "Job", prompt: `TASK-${at}`, run_in_background: false }),
  );
  const lead = sequence([{ content: tasks }, say("Done.")]);
  const whoOf = (request) =>
    wholeTextOf(request).includes("LEAD") ? undefined : /TASK-(\d)/.exec(wholeTextOf(request))?.[1];
  mock.setReply((request) => (plays[whoOf(request)] ?? lead)(request));
  await agent.print(["LEAD"], { via, timeoutMs: 150_000 });
  const compacted = new Set(mock.requests.filter(briefIn).map(whoOf));
  expect([[...compacted].sort(), summaries()]).toEqual([["0", "1", "2"], []]);
}, 180_000);

test("an undo is refused in a fork that began with the compaction", async () => {
  const { box, agent, mock, main } = await setUp();
  mock.setReply(sequence([...rounds(9, 4000), say("Done.")]));
  await agent.print(["Never rename ledger."], { via });
  const { session_id } = await agent.print(["Hello.", "--continue", "--fork-session"], { via });
  expect(await box.evs(["undo", session_id])).toMatchObject({ code: 1, stderr: expect.stringContaining("fork again") });
  await agent.print(["Again.", "--resume", session_id]);
  expect(briefIn(main().at(-1))).toContain("Never rename ledger.");
});
