import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { acquireLock } from "../src/system/lock.ts";
import { isRunning } from "../src/system/processes.ts";
import { toolUse } from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { briefsIn, inputOf, shellFor } from "./support/codex-work.ts";
import { watchSupervisor } from "./support/looks.ts";
import { sequence } from "./support/mock-anthropic.ts";
import * as openai from "./support/openai-items.ts";
import { EVS } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { terminal } from "./support/terminal.ts";
import { until } from "./support/until.ts";
import { briefIn, conversationOf, noisy, round, rounds, say } from "./support/work.ts";

const FIRST = "Port the parser. Never touch legacy/.";
const AUTO_COMPACT = { threshold: "12k", target: "4k", model: "none" };

function common() {
  needs("ps");
  const box = scratch();
  box.writeConfig({ claude: { autoCompact: AUTO_COMPACT }, codex: { autoCompact: AUTO_COMPACT } });
  const events = () => {
    const folder = join(box.home, ".evs/sessions");
    const logs = (existsSync(folder) ? readdirSync(folder) : [])
      .map((id) => join(folder, id, "log.jsonl"))
      .filter(existsSync);
    return logs.flatMap((path) =>
      readFileSync(path, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    );
  };
  const compacted = (count) => until(() => events().length >= count, { describe: () => JSON.stringify(events()) });
  /** The processes that were started in this scratch and whose command matches. */
  const processes = async (pattern) => {
    const all = (await box.run("ps", ["-A", "-ww", "-o", "pid=,args="])).stdout.split("\n");
    const pids = all.filter((line) => pattern.test(line)).map((line) => Number.parseInt(line, 10));
    return pids.filter((pid) => isOf(pid, box));
  };
  return { box, events, compacted, processes, supervisor: watchSupervisor(box) };
}

/** Everything in a scratch works in its project. */
function isOf(pid, box) {
  try {
    return readlinkSync(`/proc/${pid}/cwd`) === box.project;
  } catch {
    return false;
  }
}

async function setUpCodex(route, model = "gpt-6.2-sol") {
  const run = common();
  const { box } = run;
  const agent = await codex(box, { model });
  if (route === "swap") {
    box.start("codex", ["app-server", "--listen", "unix://"]);
    await until(() => existsSync(join(box.home, ".codex/app-server-control/app-server-control.sock")));
  }
  let step = 0;
  const work = (...more) =>
    agent.mock.enqueue(...[1, 2, 3, 4].map(() => [shellFor(model)(noisy(++step, 4000))]), ...more);
  const turns = () => agent.mock.requests.filter(({ kind }) => kind === "turn");
  const ready = async (tui) => {
    await run.supervisor.hasResumed();
    await tui.waitFor(/^\s*gpt-\S+ .*·/im);
  };
  return { ...run, agent, work, turns, ready };
}

describe.each(["swap", "restart"])("Codex, by a %s,", (route) => {
  test("passes its threshold twice, waits for a background terminal, and is still read-only", async () => {
    const { box, agent, events, compacted, processes, work, turns, ready, supervisor } = await setUpCodex(route);
    work([openai.say("First done.")]);
    const tui = await agent.tui(["--reload", "auto", "-s", "read-only", FIRST], { via: "evs" });
    const terminals = () => processes(/\/codex .*-s read-only/);
    const before = await terminals();
    await compacted(1);
    await ready(tui);

    const job = `await tools.exec_command({ cmd: "until [ -e release ]; do sleep 0.2; done", yield_time_ms: 300 });`;
    work([openai.custom("exec", job)], [openai.say("Second done.")]);
    await tui.submit("Go on.");
    await tui.waitFor("Second done.");
    await supervisor.hasHadItsChance("Second done.");
    expect(events()).toHaveLength(1);
    expect(await processes(/until \[ -e release/)).not.toEqual([]);
    box.write("release", "");
    await compacted(2);
    await ready(tui);

    agent.mock.enqueue([openai.codeShell("echo x > written.txt")], [openai.say("Third done.")]);
    await tui.submit("Write a file.");
    await tui.waitFor("Third done.");
    const last = turns().at(-1);
    expect(briefsIn(last)).toEqual([expect.stringContaining(FIRST)]);
    expect(inputOf(last)).toContain("Second done.");
    expect(inputOf(last).at(-1)).toMatch(/read-only file system|permission denied/i);
    expect(existsSync(join(box.project, "written.txt"))).toBe(false);
    expect(turns()).toHaveLength(13);
    expect(events()).toMatchObject([1, 2].map(() => ({ result: "success", trigger: "threshold" })));
    expect(agent.mock.problems()).toEqual([]);
    expect(before.map((pid) => isRunning(pid))).toEqual(before.map(() => route === "swap"));
    expect(await terminals()).toHaveLength(before.length);
    expect(before).not.toEqual([]);
  });

  test("waits for evs reload by default, and takes commands from the shell", async () => {
    const { box, agent, events, compacted, work, turns, ready, supervisor } = await setUpCodex(route);
    expect(await box.evs(["reload"])).toMatchObject({ code: 1 });
    const tui = await agent.tui([], { via: "evs" });
    work([openai.say("First done.")]);
    await tui.submit(FIRST);
    await tui.waitFor("First done.");
    await supervisor.hasHadItsChance("First done.");
    expect(events()).toEqual([]);
    await tui.submit(`!node ${EVS} reload`);
    await compacted(1);
    await ready(tui);
    expect((await box.evs(["undo"])).stdout).toContain("Queued");
    await compacted(3);
    await ready(tui);
    agent.mock.enqueue([openai.say("Second done.")]);
    await tui.submit("Go on.");
    await tui.waitFor("Second done.");
    expect(events()).toMatchObject([
      { event: "compact", trigger: "reload" },
      { result: "queued" },
      { event: "undo", trigger: "queued" },
    ]);
    expect(briefsIn(turns().at(-1))).toEqual([]);
    expect(inputOf(turns().at(-1)).join()).toContain("step1_item200 ");
  });
});

test("a swap follows /new, and leaves another terminal's thread alone", async () => {
  const { agent, events, compacted, work, supervisor } = await setUpCodex("swap");
  const other = await agent.tui();
  work([openai.say("Other done.")]);
  await other.submit("Something else.");
  await other.waitFor("Other done.");
  const tui = await agent.tui(["--reload", "auto"], { via: "evs" });
  agent.mock.enqueue([openai.say("Hello.")]);
  await tui.submit("Hi.");
  await tui.waitFor("Hello.");
  await tui.submit("/new");
  const isFresh = (screen) => !/Hello\.|worktree/.test(screen) && /^\s*gpt-\S+ .*·/im.test(screen);
  const describe = () => tui.screen();
  await until(async () => /worktree/.test(await tui.screen()) || isFresh(await tui.screen()), { describe });
  if ((await tui.screen()).includes("worktree")) await tui.press("Enter");
  await until(async () => isFresh(await tui.screen()), { describe });
  work([openai.say("First done.")]);
  await tui.submit(FIRST);
  await compacted(1);
  await supervisor.hasResumed();
  await supervisor.hasHadItsChance("First done.");
  const compactedRollouts = agent
    .rollouts()
    .map((path) => readFileSync(path, "utf8"))
    .filter((text) => text.includes('"type":"compacted"'));
  expect(compactedRollouts.map((text) => text.includes(FIRST))).toEqual([true]);
  expect(events()).toHaveLength(1);
});

test.each(["its watchdog", "evs cleanup"])(
  "killed in the middle of a swap, the thread is put back by %s",
  async (healer) => {
    const { box, agent, processes, work } = await setUpCodex("swap");
    work([openai.say("First done.")]);
    await agent.tui(["--reload", "auto", FIRST], { via: "evs" });
    const [path] = await until(() => agent.rollouts().length > 0 && agent.rollouts());
    // With the session's lock held, the supervisor stands still while the thread is archived.
    using _lock = acquireLock(join(box.home, ".evs/sessions", /[0-9a-f-]{36}(?=\.jsonl)/.exec(path)[0], "lock"), 0);
    await until(() => !existsSync(path));
    const victims = [
      ...(healer === "evs cleanup" ? await processes(/evs-watchdog/) : []),
      ...(await processes(/evs\.cjs codex/)),
    ];
    for (const pid of victims) process.kill(pid, "SIGKILL");
    if (healer === "evs cleanup") {
      await until(() => victims.every((pid) => !isRunning(pid)));
      expect((await box.evs(["cleanup"])).stdout).toContain("left archived");
      expect(existsSync(path)).toBe(false);
      await box.evs(["cleanup", "--apply"]);
    }
    await until(() => existsSync(path));
    await until(async () => (await box.evs(["cleanup"])).stdout.includes("nothing to clean up"));
    expect(readFileSync(path, "utf8")).toContain("First done.");
  },
);

test("with --reload off nothing happens, and SIGTERM leaves no orphan and a sane terminal", async () => {
  const { box, agent, events, processes, work, supervisor } = await setUpCodex("restart");
  work([openai.say("First done.")]);
  const script = `stty -g > before; node ${EVS} codex --reload off Go.; stty -g > after; echo Back in the shell.`;
  const tui = await terminal(box, "sh", ["-c", script]);
  await tui.waitFor("First done.");
  await supervisor.hasHadItsChance("First done.");
  expect(await box.evs(["reload"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--reload off") });
  for (const pid of await processes(/^ *\d+ node \S+evs\.cjs codex/)) process.kill(pid, "SIGTERM");
  expect(await tui.waitFor("Back in the shell.")).not.toContain("First done.");
  expect(readFileSync(join(box.project, "after"), "utf8")).toBe(readFileSync(join(box.project, "before"), "utf8"));
  await until(async () => (await processes(/\/codex /)).length === 0);
  expect([events(), agent.rollouts().length]).toEqual([[], 1]);
  expect(supervisor.searches()).toBeGreaterThan(0);
});

test("Claude Code without mods is restarted twice, waits for a background job, keeps its flags and ignores a nested agent", async () => {
  const { box, events, compacted, processes, supervisor } = common();
  const agent = await claude(box, { settings: { disableAllHooks: true } });
  const bash = (command, more) => ({ content: [toolUse("Bash", { command, ...more })] });
  agent.mock.setReply(
    sequence([
      ...rounds(4, 4000),
      bash("claude -p Nested. --tools '' < /dev/null; sleep 1"),
      say("First done."),
      ...rounds(4, 4000, 5),
      bash("until [ -e release ]; do sleep 0.2; done", { run_in_background: true }),
      say("Second done."),
      say("It has ended."),
      say("Third done."),
    ]),
  );
  const args = [
    "--reload",
    "auto",
    FIRST,
    "--disallowedTools",
    "Write",
    "Edit",
    "--append-system-prompt",
    "Be terse.",
    "--permission-mode=acceptEdits",
  ];
  const tui = await agent.tui(args, { via: "evs" });
  const ready = async (count) => {
    await compacted(count);
    await supervisor.hasResumed();
    await tui.waitFor(/─\s*\n❯/);
  };
  await ready(1);
  await tui.submit("Go on.");
  await tui.waitFor("Second done.");
  await supervisor.hasHadItsChance("Second done.");
  expect(events()).toHaveLength(1);
  box.write("release", "");
  await ready(2);
  await tui.waitFor("accept edits on");
  await tui.press("BTab");
  await tui.waitFor("plan mode on");
  const [before] = await processes(/claude\S* --plugin-dir/);
  await box.evs(["reload"]);
  await until(() => !isRunning(before));
  await ready(2);
  expect(await tui.screen()).toContain("plan mode on");
  await tui.submit("And now?");
  await tui.waitFor("Third done.");

  const main = agent.mock.requests.filter(({ kind }) => kind === "main");
  const last = main.at(-1);
  expect(main).toHaveLength(14);
  expect(briefIn(last)).toContain(FIRST);
  expect(conversationOf(last).slice(-2)).toEqual(["assistant It has ended.", "user And now?"]);
  expect(last.body.tools.map(({ name }) => name)).toEqual(expect.not.arrayContaining(["Write"]));
  expect(JSON.stringify(last.body.system)).toContain("Be terse.");
  expect(agent.transcripts()).toHaveLength(2);
  expect(await processes(/claude\S* --plugin-dir/)).toHaveLength(1);
  expect(events()).toMatchObject([{ result: "success" }, { result: "success" }]);
  expect(agent.mock.problems()).toEqual([]);
});

test.each(["swap", "restart"])("a %s waits while a Codex subagent works or an approval is open", async (route) => {
  const { agent, events, compacted, work, supervisor } = await setUpCodex(route, "gpt-5.5");
  let release = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  agent.mock.setReply(async (request) => {
    if (request.kind !== "turn" || inputOf(request).includes(FIRST)) return undefined;
    await released;
    return [openai.say("Found it.")];
  });
  const escalated = { cmd: "touch x", sandbox_permissions: "require_escalated", justification: "May I?" };
  work(
    [openai.call("exec_command", escalated)],
    [openai.call("spawn_agent", { message: "Look." }, "multi_agent_v1")],
    [openai.say("First done.")],
  );
  const tui = await agent.tui(["--reload", "auto", "-s", "read-only", "-a", "on-request"], { via: "evs" });
  await tui.submit(FIRST);
  await tui.waitFor("May I?");
  await supervisor.hasHadItsChance("May I?");
  await tui.press("Enter");
  await tui.waitFor("First done.");
  await supervisor.hasHadItsChance("First done.");
  expect(events()).toEqual([]);
  release();
  await compacted(1);
});

test("where the mod loads, --reload auto restarts nothing", async () => {
  const { box, events, processes, supervisor } = common();
  // The last round is small. The mod goes by an estimate, and may rightly compact again from 3/4 of the threshold.
  const agent = await claude(box, { reply: sequence([...rounds(3, 4000), round(4, 100), say("First done.")]) });
  const tui = await agent.tui(["--reload", "auto"], { via: "evs" });
  const before = await processes(/claude\S* --plugin-dir/);
  await tui.submit(FIRST);
  await tui.waitFor("First done.");
  await supervisor.hasHadItsChance("First done.");
  expect([await processes(/claude\S* --plugin-dir/), before.length]).toEqual([before, 1]);
  expect(events()).toMatchObject([{ result: "success" }]);
  // A supervisor that has taken a session on says so in its gauge.
  const gauge = join(box.home, ".evs/sessions", basename(agent.transcripts()[0], ".jsonl"), "gauge.json");
  expect(JSON.parse(readFileSync(gauge, "utf8"))).not.toHaveProperty("isAuto");
});

test("a thread resumed as read-only is still so after a restart that comes before any prompt", async () => {
  const { box, agent, compacted, work, ready } = await setUpCodex("restart");
  work([openai.say("First done.")]);
  const first = await agent.tui(["-s", "danger-full-access", FIRST]);
  await first.waitFor("First done.");
  await first.submit("/quit");
  await first.exited();
  const tui = await terminal(box, "node", [EVS, "codex", "--reload", "auto", "resume", "--last", "-s", "read-only"]);
  await compacted(1);
  await ready(tui);
  agent.mock.enqueue([openai.codeShell("echo x > written.txt")], [openai.say("Second done.")]);
  await tui.submit("Write a file.");
  await tui.waitFor("Second done.");
  expect([agent.rollouts().length, existsSync(join(box.project, "written.txt"))]).toEqual([1, false]);
});

test("if the archive fails, the agent and its rollout are left alone", async () => {
  const { box, agent, events, compacted, processes, work } = await setUpCodex("restart");
  box.write(join(box.home, ".evs/archive"), "A file in the folder's place.");
  work([openai.say("First done.")], [openai.say("Second done.")]);
  const tui = await agent.tui(["--reload", "auto", FIRST], { via: "evs" });
  const before = await processes(/\/codex /);
  await compacted(1);
  await tui.submit("Go on.");
  await tui.waitFor("Second done.");
  expect([events()[0].result, await processes(/\/codex /)]).toEqual(["failed", before]);
  expect(readFileSync(agent.rollouts()[0], "utf8")).not.toContain('"type":"compacted"');
});

test("SIGTERM during a restart ends evs, and starts no agent", async () => {
  const { box, agent, processes, work } = await setUpCodex("restart");
  work([openai.say("First done.")]);
  const tui = await agent.tui(["--reload", "auto", FIRST], { via: "evs" });
  const [path] = await until(() => agent.rollouts().length > 0 && agent.rollouts());
  {
    // With the session's lock held, the supervisor stands still between the two agents.
    using _lock = acquireLock(join(box.home, ".evs/sessions", /[0-9a-f-]{36}(?=\.jsonl)/.exec(path)[0], "lock"), 0);
    await until(async () => (await processes(/\/codex /)).length === 0);
    for (const pid of await processes(/^ *\d+ \S*node \S+evs\.cjs codex/)) process.kill(pid, "SIGTERM");
  }
  expect([await tui.exited(), await processes(/\/codex /)]).toEqual([143, []]);
});

test("codex exec on a terminal is not supervised", async () => {
  const { box, agent, supervisor } = await setUpCodex("restart");
  let reload = {};
  agent.mock.setReply(async () => {
    reload = await box.evs(["reload"]);
    return [openai.say("First done.")];
  });
  const tui = await terminal(box, "node", [EVS, "codex", "-s", "read-only", "exec", "--skip-git-repo-check", FIRST]);
  expect([await tui.exited(), reload]).toMatchObject([0, { code: 1 }]);
  expect(await tui.screen()).not.toContain("evs reload");
  expect(supervisor.searches()).toBe(0);
});

test.each(["claude", "codex"])("%s.reload in the config counts where no flag is given", async (name) => {
  const { box } = common();
  box.writeConfig({ [name]: { reload: "off" } });
  const agent = await (name === "claude" ? claude(box) : codex(box));
  agent.mock.setReply(() => (name === "claude" ? say("First done.") : [openai.say("First done.")]));
  const tui = await agent.tui([], { via: "evs" });
  await tui.submit(FIRST);
  await tui.waitFor("First done.");
  await until(async () => (await box.evs(["reload"])).stderr.includes("runs with --reload off"));
});
