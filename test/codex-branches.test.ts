// A brief or a packet is compiled from the originals of exactly the branch that the thread is on.
import { readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { codex } from "./support/codex.ts";
import { pasted, startSharedServer } from "./support/codex-day.ts";
import { startThread, takeTurn, trustHooks, withServer } from "./support/codex-server.ts";
import { briefsIn, inputOf } from "./support/codex-work.ts";
import { say, shell } from "./support/openai-items.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";
import { noisy } from "./support/work.ts";

const FIRST = "Port the parser. Never touch legacy/.";
const SECRET = "The password is hunter2.";
const KEEP = "Deploys need two approvals.";
const NOTE = "We chose a Pratt parser.";
const SPEC = pasted("Spec", 150);

/** A thread with a keep, a removal, a note and a compaction, and then a turn and a compaction that are to be left. */
async function setUp() {
  const box = scratch();
  box.writeConfig({ codex: { autoCompact: { threshold: "12k", target: "4k", model: "none" } } });
  const agent = await codex(box);
  let step = 0;
  const turn = (server, threadId, prompt) => {
    agent.mock.enqueue([shell(noisy(++step, 7000))], [shell(noisy(++step, 7000))], [say(`Done at ${step}.`)]);
    return takeTurn(server, threadId, prompt);
  };
  const resumed = (threadId, work) =>
    withServer(box, async (server) => {
      await server.call("thread/resume", { threadId });
      return work(server);
    });
  const evs = async (...args) => {
    const { code, stdout, stderr } = await box.evs(args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const id = await withServer(box, async (server) => {
    const threadId = await startThread(server);
    for (const prompt of [FIRST, SECRET, SPEC]) await turn(server, threadId, prompt);
    return threadId;
  });
  const [path] = agent.rollouts();
  const lines = readFileSync(path, "utf8").split("\n");
  await evs("keep", "--session", id, KEEP);
  await evs("remove", id, String(lines.findIndex((line) => /"response_item".*hunter2/.test(line)) + 1));
  await evs("compact", id, "--summary", NOTE);
  const leftTurn = await resumed(id, (server) => turn(server, id, "Rewrite it in COBOL."));
  await evs("compact", id, "--summary", "It is COBOL now.");

  /** The last request has all of the thread's start, and nothing of the turn that was left. */
  function expectBranch() {
    const request = agent.mock.requests.findLast(({ kind }) => kind === "turn");
    const brief = briefsIn(request).at(-1);
    expect([FIRST, KEEP, NOTE, "Try Zig."].filter((text) => !brief.includes(text))).toEqual([]);
    expect(brief.split("[evs brief")).toHaveLength(2);
    expect(inputOf(request).includes(SPEC)).toBe(true);
    expect(
      inputOf(request)
        .join()
        .match(/COBOL|hunter2/g),
    ).toBeNull();
    expect(agent.mock.problems()).toEqual([]);
  }
  return { box, agent, turn, resumed, evs, id, path, leftTurn, expectBranch };
}

const BRANCHINGS = {
  async revert(server, threadId, beforeTurnId) {
    await server.call("thread/revert", { threadId, beforeTurnId });
    return threadId;
  },
  fork: async (server, threadId, beforeTurnId) =>
    (await server.call("thread/fork", { threadId, beforeTurnId })).thread.id,
};

async function branched(how) {
  const run = await setUp();
  const branch = await run.resumed(run.id, async (server) => {
    const threadId = await BRANCHINGS[how](server, run.id, run.leftTurn);
    await run.turn(server, threadId, "Try Zig.");
    return threadId;
  });
  return { ...run, branch };
}

test.each(Object.keys(BRANCHINGS))(
  "after a %s to before a compaction, a swap and then a packet follow the branch",
  async (how) => {
    const { box, agent, resumed, evs, branch, expectBranch } = await branched(how);
    const stopServer = await startSharedServer(box);
    const tui = await agent.tui(["--reload", "auto", "resume", branch], { via: "evs" });
    await until(async () => (await evs("log", branch)).includes("trigger=threshold"));
    await until(async () => !/archived/i.test(await tui.screen()));
    agent.mock.enqueue([say("Went on.")]);
    await tui.submit("Go on.");
    await tui.waitFor("Went on.");
    await tui.submit("/quit");
    await tui.exited();
    await stopServer();
    expectBranch();

    // An undo on the branch takes back nothing that was done before it began.
    await evs("undo", branch);
    await evs("install", "--agent", "codex");
    await trustHooks(box);
    agent.mock.enqueue({ items: [shell("true")], inputTokens: 480_000 }, [say("Done.")]);
    await resumed(branch, (server) => takeTurn(server, branch, "And on."));
    expect(briefsIn(agent.mock.requests.at(-1)).at(-1)).toContain("exact words from before the summary");
    expectBranch();
  },
);

test("a fork whose parent's rollout is gone is compiled from the archive", async () => {
  const { evs, path, branch } = await branched("fork");
  rmSync(path);
  const { brief } = JSON.parse(await evs("compact", branch, "--json"));
  expect([FIRST, KEEP, "Try Zig.", "COBOL", "hunter2"].filter((text) => brief.includes(text))).toEqual([
    FIRST,
    KEEP,
    "Try Zig.",
  ]);
});

test.each(Object.keys(BRANCHINGS))("a %s to between a compaction and its packet gets the packet again", async (how) => {
  const box = scratch();
  const agent = await codex(box, { config: { model_post_turn_compact_threshold_percent: 50 } });
  await box.evs(["install", "--agent", "codex"]);
  await trustHooks(box);
  agent.mock.enqueue([shell(noisy(1, 2000))], { items: [say("Done.")], inputTokens: 200_000 });
  const { threadId } = await agent.exec([FIRST]);
  await withServer(box, async (server) => {
    await server.call("thread/resume", { threadId });
    const leftTurn = await takeTurn(server, threadId, "Rewrite it in COBOL.");
    await takeTurn(server, threadId, "More COBOL.");
    await takeTurn(server, await BRANCHINGS[how](server, threadId, leftTurn), "Try Zig.");
  });
  const last = agent.mock.requests.at(-1);
  expect(briefsIn(last)).toEqual([expect.stringContaining("step1_item")]);
  expect(inputOf(last).join().includes("COBOL")).toBe(false);
});

test.each(Object.keys(BRANCHINGS))("evs fork after a %s keeps the notes and removals of the branch", async (how) => {
  const { resumed, evs, branch, expectBranch } = await branched(how);
  const { id } = JSON.parse(await evs("fork", branch, "--json"));
  await evs("compact", id);
  await resumed(id, (server) => takeTurn(server, id, "Go on."));
  expectBranch();
});
