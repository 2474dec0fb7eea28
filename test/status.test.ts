import { appendFileSync, chmodSync, existsSync, readFileSync, rmSync, truncateSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { describe, expect, test } from "vitest";
import { setMode } from "../src/state/control.ts";
import { saveRun } from "../src/state/runs.ts";
import { lastFired, markFired, setGauge } from "../src/state/signs.ts";
import { Store } from "../src/state/store.ts";
import type { Environment } from "../src/system/environment.ts";
import { notify } from "../src/system/notify.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { sequence } from "./support/mock-anthropic.ts";
import type { RunOptions, Scratch } from "./support/open-scratch.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { until } from "./support/until.ts";
import { rounds, say } from "./support/work.ts";

const envOf = (box: Scratch): Environment => ({
  home: box.home,
  cwd: box.project,
  variables: box.env,
  now: () => new Date(),
});

/** A session whose requests each spend 10k on other things than the conversation. */
function setUp(agent: "claude" | "codex" = "claude", box = scratch({ agents: false }), number = 1, cwd = box.project) {
  const session = sessionIn(box, agent, number, cwd);
  session.t.prompt("Go.");
  session.t.respond({ text: "Going.", inputTokens: 10_000 });
  session.t.prompt("More.");
  session.t.respond({ text: `Done with job ${number}, "all of it".`, inputTokens: 70_000 });
  session.save();
  const stdin = (total?: number) =>
    JSON.stringify({
      session_id: session.id,
      transcript_path: session.path,
      cwd,
      context_window:
        total === undefined
          ? undefined
          : { context_window_size: 200_000, current_usage: { input_tokens: 0, cache_read_input_tokens: total } },
    });
  const coloured = async (total?: number, options?: RunOptions) =>
    (await box.evs(["statusline"], { input: stdin(total), ...options })).stdout.trimEnd();
  const line = async (total?: number, options?: RunOptions) => stripVTControlCharacters(await coloured(total, options));
  return { ...session, box, stdin, coloured, line, store: new Store(envOf(box), session.id) };
}

/** Stands in for the desktop's notifier, and gives the arguments of each call. */
function notifier(box: Scratch): () => string[][] {
  const calls = join(box.root, "notified");
  const script = `#!/usr/bin/env node\nrequire("fs").appendFileSync(${JSON.stringify(calls)}, JSON.stringify(process.argv.slice(2)) + "\\n");`;
  for (const name of ["notify-send", "osascript"]) chmodSync(box.write(join(box.root, "bin", name), script), 0o755);
  const lines = () => (existsSync(calls) ? readFileSync(calls, "utf8").split("\n").filter(Boolean) : []);
  return () => lines().map((line) => JSON.parse(line));
}

describe("the status line", () => {
  test("has EverSession's format and colours, and counts the conversation alone", async () => {
    const { coloured, line, box } = setUp();
    expect(await coloured(107_000)).toBe("EVS: \u001b[33mWaiting\u001b[0m 97k\u001b[90m/120k\u001b[0m ██████▒▒");
    expect(await coloured(150_000)).toContain("\u001b[31m140k\u001b[0m\u001b[90m/120k\u001b[0m ████████");
    expect(await line()).toBe("EVS: Waiting 60k/120k ████▒▒▒▒");
    expect(lastFired(envOf(box), "claude-statusline")).toBeDefined();
  });

  test("reads only the ends of a transcript", async () => {
    const { line, path, t } = setUp();
    truncateSync(path, 8e9);
    appendFileSync(path, `\n${t.toString()}`);
    expect(await line()).toBe("EVS: Waiting 60k/120k ████▒▒▒▒");
    truncateSync(path, 9e9);
    expect(await line()).toBe("EVS: Waiting ?/120k");
    rmSync(path);
    expect(await line(0)).toBe("EVS: Waiting 0/120k ▒▒▒▒▒▒▒▒");
  });

  test("takes the gauge's threshold and overhead, and its size just after a compaction", async () => {
    const { line, store } = setUp();
    setGauge(store, { state: "waiting", threshold: 80_000, overhead: 20_000, tokens: 9500 });
    expect(await line(60_000)).toBe("EVS: Waiting 40k/80k ████▒▒▒▒");
    expect(await line(0)).toBe("EVS: Waiting 9.5k/80k ▒▒▒▒▒▒▒▒");
  });

  test("follows a compaction that came after the gauge", async () => {
    const { line, box, fill, save, id, store } = setUp();
    setGauge(store, { state: "waiting", threshold: 120_000, tokens: 60_000 });
    utimesSync(join(store.folder, "gauge.json"), 0, 0);
    fill(60);
    save();
    await box.evs(["compact", id, "--to", "8k", "--model", "none"]);
    expect(await line()).toMatch(/^EVS: Waiting [4-8]\.\dk\/120k ▒{8}$/);
    expect((await box.evs(["status"])).stdout).toMatch(/^EVS: Waiting ~[4-8]\.\dk\/120k \[▒{8}\]\n$/);
  });

  test("names each state, and a supervisor's only while that runs", async () => {
    const { line, store, box, id } = setUp();
    expect(await line(0, { env: { EVS_OFF: "1" } })).toMatch(/^EVS: Off 60k/);
    setMode(store, "paused");
    expect(await line()).toMatch(/^EVS: Paused 60k/);
    setMode(store, "off");
    expect(await line()).toMatch(/^EVS: Off 60k/);
    setMode(store, "on");
    setGauge(store, { state: "compacting", threshold: 50_000 });
    expect(await line()).toMatch(/^EVS: Compacting 60k\/50k/);
    setGauge(store, { state: "reload", threshold: 50_000, isAuto: true });
    expect(await line()).toMatch(/^EVS: Waiting/);
    saveRun({ pid: process.pid, startedAt: "", agent: "claude", cwd: "", reload: "auto", sessionId: id }, envOf(box));
    expect(await line()).toMatch(/^EVS: auto Reload 60k\/50k/);
  });

  test("sees each change of the config at once, and outlasts a broken one", async () => {
    const { line, box } = setUp();
    expect(await line()).toContain("/120k");
    for (const threshold of ["150k", "160k"]) {
      box.writeConfig({ claude: { autoCompact: { threshold } } });
      expect(await line()).toContain(`/${threshold}`);
    }
    box.write(".evs/config.json", '{"claude": {"autoCompact": {"threshold": "50%", "enabled": false}}}');
    expect(await line(70_000)).toBe("EVS: Off 60k/100k ████▒▒▒▒");
    box.write(".evs/config.json", "{ broken");
    expect(await line()).toBe("EVS: Waiting 60k/160k ███▒▒▒▒▒");
  });

  test("takes EverSession's flags and any input", async () => {
    const { box } = setUp();
    const args = ["statusline", "--dump", "--dump-env", "--timeout-ms", "50", "--max-bytes", "262144"];
    for (const input of ["", "{", "null", "[1]", '{"transcript_path": 7, "context_window": "x"}'])
      expect(await box.evs(args, { input })).toMatchObject({ code: 0, stdout: "EVS: active\n", stderr: "" });
    const folder = await box.evs(args, { input: JSON.stringify({ transcript_path: box.home }) });
    expect(folder).toMatchObject({ code: 0, stderr: expect.stringMatching(/^evs: .*\n$/) });
  });
});

describe("the hook bundle", () => {
  test("holds no library and no compiler, and requires little of Node", () => {
    const bundle = readFileSync(join(dirname(EVS), "hook.body.cjs"), "utf8");
    expect(new Set(bundle.match(/(?<=require\(")[^"]+/g))).toEqual(
      new Set(["node:fs", "node:os", "node:path", "./hook-work.body.cjs"]),
    );
    expect(bundle).not.toMatch(/node_modules|node:sqlite|zod|commander|planCompaction/i);
    expect(bundle.length).toBeLessThan(37_000);
  });

  test("is all that is loaded when there is nothing to do, also with a config file", async () => {
    const { box, stdin } = setUp();
    box.writeConfig({ claude: { autoCompact: { threshold: "150k" } } });
    const spy = box.write(
      "spy.cjs",
      `const vm = require("vm"), { Script } = vm;
      vm.Script = function (code, options) { console.error(require("path").basename(options.filename)); return new Script(code, options); };`,
    );
    const loaded = async (args: string[], input: string) =>
      (await box.run(process.execPath, ["-r", spy, EVS, ...args], { input })).stderr.trim().split("\n");
    expect(await loaded(["statusline"], stdin())).toEqual([
      "hook.body.cjs",
      "hook-work.body.cjs",
      "config-parse.body.cjs",
    ]);
    for (const args of [["statusline"], ["session-start"], ["auto-compact", "start"], ["codex", "notify", "{}"]])
      expect(await loaded(args, stdin())).toEqual(["hook.body.cjs"]);
    for (const hook_event_name of ["SessionStart", "PostCompact", "UserPromptSubmit", "PostToolUse", "Stop"]) {
      const input = JSON.stringify({ ...JSON.parse(stdin()), hook_event_name });
      expect(await loaded(["hook", "codex"], input)).toEqual(["hook.body.cjs"]);
    }
  });
});

describe("what EverSession installed", () => {
  test("exits with 0, prints nothing and leaves the transcript alone", async () => {
    const { box, stdin, path, t } = setUp();
    const entries = {
      "claude-session-start": ["session-start"],
      "claude-auto-compact": "auto-compact start --threshold 1k --amount 25% --model haiku --notify".split(" "),
      "codex-notify": ["codex", "notify", "--auto-compact", '{"type":"agent-turn-complete","thread-id":"1"}'],
    };
    for (const [hook, args] of Object.entries(entries)) {
      expect(await box.evs(args, { input: stdin() })).toMatchObject({ code: 0, stdout: "", stderr: "" });
      expect(lastFired(envOf(box), hook)).toBeDefined();
    }
    expect(readFileSync(path, "utf8")).toBe(t.toString());
  });

  test("hook-env exports the session, whatever its path holds", async () => {
    const { box } = setUp();
    const [file, transcript_path] = [box.write("env.sh", "export OTHER=1"), "/it's $(here)/abcd.jsonl"];
    const options = { input: JSON.stringify({ transcript_path }), env: { CLAUDE_ENV_FILE: file } };
    expect(await box.evs(["hook-env"], options)).toMatchObject({ code: 0, stdout: "", stderr: "" });
    const echo = '. ./env.sh; echo "$OTHER $EVS_CLAUDE_TRANSCRIPT_UUID $EVS_CLAUDE_TRANSCRIPT_PATH"';
    expect((await box.run("sh", ["-c", echo])).stdout).toBe(`1 abcd ${transcript_path}\n`);
  });

  test.each(["auto-compact run", "codex auto-compact run"])("%s points to evs compact", async (command) => {
    const outcome = await scratch({ agents: false }).evs(command.split(" "));
    expect(outcome).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("evs compact") });
  });

  test("info names a session as session does", async () => {
    const { box, id, path } = setUp();
    expect((await box.evs(["info", id])).stdout).toBe(`agent: claude\nid: ${id}\npath: ${path}\n`);
  });

  test("a hook's mark is renewed once it is a minute old", () => {
    const env = envOf(scratch({ agents: false }));
    const marks = [0, 59, 61].map((second) => {
      markFired({ ...env, now: () => new Date(second * 1000) }, "one");
      return Date.parse(lastFired(env, "one") ?? "");
    });
    expect(marks).toEqual([0, 0, 61_000]);
  });

  test("a pin's name is a ref", async () => {
    const { box, id } = setUp("codex");
    const other = sessionIn(box, "claude", 2);
    other.t.prompt("Elsewhere.");
    const pins = [
      { name: "feature/x", agent: "codex", sessionId: id, sessionPath: "/moved.jsonl" },
      { name: "far", agent: "claude", sessionId: other.id, sessionPath: box.write("far.jsonl", other.t.toString()) },
      { name: "lost", agent: "claude", sessionId: "99999999", sessionPath: "/gone.jsonl" },
    ];
    const file = box.write(
      join(box.home, ".claude/.eversession/pins.json"),
      JSON.stringify({ schemaVersion: 1, pins }),
    );
    const idOf = async (ref: string, options?: RunOptions) =>
      JSON.parse((await box.evs(["context", ref, "--json"], options)).stdout).id;
    expect([await idOf("feature/x"), await idOf("far")]).toEqual([id, other.id]);
    expect(await box.evs(["status", "lost"])).toMatchObject({ code: 2, stderr: expect.stringContaining("is gone") });
    const env = { EVS_PINS_PATH: box.write("pins.json", readFileSync(file, "utf8")) };
    box.write(file, "{ broken");
    expect([await idOf("last"), await idOf("far", { env })]).toEqual([id, other.id]);
  });
});

describe.each(["claude", "codex"] as const)("evs status for %s", (agent) => {
  test("reports as EverSession did", async () => {
    const { box, id, path } = setUp(agent);
    box.writeConfig({ [agent]: { autoCompact: { threshold: "100k" } } });
    expect(await box.evs(["status"])).toMatchObject({ code: 0, stdout: "EVS: Waiting 60k/100k [████▒▒▒▒]\n" });
    const flags = ["--agent", agent, "--session-id", id, "--threshold", "50k", "--bar-width", "3", "--json"];
    expect(JSON.parse((await box.evs(["status", ...flags])).stdout)).toEqual({
      agent,
      cwd: box.project,
      session: { path, id },
      mode: "Over",
      tokens: { current: expect.closeTo(60_000, -2), threshold: 50_000, bar: "[███]" },
    });
  });

  test("finds a session by each of EverSession's flags, or exits with 2", async () => {
    const { box, id, path, t } = setUp(agent);
    const elsewhere = dirname(box.write("../elsewhere/file", ""));
    const other = setUp(agent, box, 2, elsewhere);
    const found = async (...args: string[]) => {
      const { code, stdout } = await box.evs(["status", "--json", ...args]);
      return code === 0 ? JSON.parse(stdout).session.path : code;
    };
    expect(await found("--cwd", elsewhere)).toBe(other.path);
    expect(await found("--match", '"all of it"')).toBe(path);
    expect(await found("--match", "job 2,")).toBe(other.path);
    expect(await found("--match", "job 2,", "--fallback", "off")).toBe(2);
    expect(await found("--match", "Going.", "--tail-lines", "1")).toBe(2);
    const copy = box.write(`../copies/a/${id}.jsonl`, t.toString());
    expect(await found(agent === "claude" ? "--claude-projects-dir" : "--codex-sessions-dir", "../copies")).toBe(copy);
    for (const flag of ["--threshold", "--bar-width", "--agent"]) expect(await found(flag, "0")).toBe(2);
    const old = new Date(Date.now() - 20 * 86_400_000);
    utimesSync(path, old, old);
    expect([await found(), await found("--lookback-days", "30"), await found(id)]).toEqual([2, path, path]);
  });
});

describe("a notification", () => {
  test("passes its text as a plain argument", async () => {
    const box = scratch({ agents: false });
    const calls = notifier(box);
    const text = '--icon=x "quoted" $(word)';
    notify(text, envOf(box));
    expect((await until(() => calls()[0])).slice(-3)).toEqual(["--", "evs", text]);
  });

  test.each([
    { trigger: "threshold", isOn: true, hasNotifier: true, sent: 1 },
    { trigger: "threshold", isOn: true, hasNotifier: false, sent: 0 },
    { trigger: "threshold", isOn: false, hasNotifier: true, sent: 0 },
    { trigger: "manual", isOn: true, hasNotifier: true, sent: 0 },
  ])("follows only an automatic compaction: %o", async ({ trigger, isOn, hasNotifier, sent }) => {
    const { box, fill, save, id, path, t } = setUp();
    fill();
    save();
    box.writeConfig({ claude: { autoCompact: { notify: isOn, threshold: "16k", target: "8k" } } });
    const calls = notifier(box);
    const rows = t.toString().match(/(?<="uuid":")[^"]+/g);
    const question = {
      ask: "compact",
      trigger,
      sessionId: id,
      transcriptPath: path,
      windowTokens: 1e6,
      rows,
      hidden: [],
    };
    const env = hasNotifier ? {} : { PATH: box.project };
    const { stdout, stderr } = await box.evs(["hook", "claude-mod"], { input: JSON.stringify(question), env });
    expect([stderr, JSON.parse(stdout)]).toEqual(["", expect.objectContaining({ compaction: expect.anything() })]);
    const applied = { ...question, ask: "applied", receipt: JSON.parse(stdout).compaction.receipt };
    await box.evs(["hook", "claude-mod"], { input: JSON.stringify(applied), env });
    notify("last", envOf(box));
    await until(() => calls().length > sent);
    const texts = calls().flatMap((args) => (args.at(-1) === "last" ? [] : args.slice(-1)));
    expect(texts).toEqual(
      Array(sent).fill(expect.stringMatching(/^Compacted Claude Code in project: \S+ → \S+ tokens/)),
    );
  });
});

test("in Claude Code with EverSession's settings, the status line follows a compaction and the hooks are silent", async () => {
  const box = scratch();
  box.writeConfig({ claude: { autoCompact: { threshold: "30k", target: "8k", model: "none" } } });
  const entry = (words: string) => ({ type: "command", command: `node ${EVS} ${words}` });
  const hooks = {
    SessionStart: [{ matcher: "*", hooks: [entry("session-start"), entry("hook-env")] }],
    Stop: [{ hooks: [entry("auto-compact start")] }],
  };
  const agent = await claude(box, { settings: { hooks, statusLine: { ...entry("statusline"), padding: 0 } } });
  const long = say(`${"a long answer. ".repeat(4000)}Second done.`);
  agent.mock.setReply(sequence([...rounds(5, 4000), say("First done."), long, say("Third done.")]));
  const tui = await agent.tui([], { via: "evs" });
  await tui.waitFor(/EVS: Waiting 0\/30k ▒{8}/);
  await tui.submit("Port the parser.");
  await tui.waitFor(/First done[\s\S]*EVS: Waiting 2\dk\/30k █{5,7}▒/);
  await tui.submit("Now the lexer.");
  await tui.waitFor(/evs brief: \d+k → (\S+) tokens[\s\S]*EVS: Waiting \1\/30k/);
  await tui.submit("/evs off");
  await tui.waitFor("leaves this session alone");
  await tui.submit("And the rest.");
  await tui.waitFor(/Third done[\s\S]*EVS: Off (\d\.\d|1\d)k\/30k/);

  expect(await tui.screen({ scrollback: true })).not.toMatch(/hook error/i);
  expect(JSON.stringify(agent.mock.requests.map(({ body }) => body.messages))).not.toMatch(/hook success|EVS: /i);
  for (const hook of ["mod", "statusline", "session-start", "auto-compact"])
    expect(lastFired(envOf(box), `claude-${hook}`)).toBeDefined();
});

test("Codex runs EverSession's notifier, and evs status then finds its thread", async () => {
  const box = scratch();
  const agent = await codex(box, { config: { notify: ["node", EVS, "codex", "notify"] } });
  await agent.exec(["Hello."]);
  await until(() => lastFired(envOf(box), "codex-notify"));
  const report = JSON.parse((await box.evs(["status", "--json"])).stdout);
  expect(report).toMatchObject({ agent: "codex", mode: "Waiting", session: { path: agent.rollouts()[0] } });
});
