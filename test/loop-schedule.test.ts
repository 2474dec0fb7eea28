import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { Cron } from "croner";
import { describe, expect, onTestFinished, test } from "vitest";
import { needsLoops } from "./support/loops.ts";
import { paste } from "./support/paste.ts";
import { EVS, REPO } from "./support/paths.ts";
import { lacks, needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";

const AWKWARD = `Zoë's "50%h" $HOME & <a> \\\\% b\\`;
const STEP = "printenv CODEX_HOME >> seen";
const PM2 = join(REPO, "test/pm2/node_modules/pm2/bin/pm2");
const PATTERNS = [
  "*/20 9-11 * * 1-5",
  "30 4 1,15 * FRI",
  "0 0 */2 * 7",
  "0 12 1-31 * MON",
  "5 0 * JAN-MAR 5-7",
  "@weekly",
];

/** A loop, an evs and a variable whose paths all need quoting, and a key that must stay out. */
async function setUp(step = STEP, ...flags) {
  const box = scratch({ agents: false });
  const root = join(box.project, AWKWARD);
  // Node's loader of ES modules takes no backslash in the path of a module.
  const evs = join(box.root, AWKWARD.replaceAll("\\", ""), "dist/evs.cjs");
  mkdirSync(root);
  cpSync(dirname(EVS), dirname(evs), { recursive: true });
  symlinkSync(join(REPO, "node_modules"), join(box.root, "node_modules"));
  const env = { CODEX_HOME: `/${AWKWARD}`, ANTHROPIC_API_KEY: "never-shown", EVS_SOME_TOKEN: "never-shown" };
  const loop = (...args) => box.run(process.execPath, [evs, "loop", ...args], { cwd: root, env });
  await paste(box, "git init", root);
  expect(await loop("init", "Count.", "--step", step, ...flags)).toMatchObject({ code: 0 });
  const schedule = async (scheduler, ...when) => {
    const result = await loop("schedule", "--with", scheduler, ...when, "--json");
    expect(result).toMatchObject({ code: 0, stderr: "" });
    return JSON.parse(result.stdout);
  };
  const { worktree } = JSON.parse((await loop("status", "--json")).stdout);
  const read = (path) => (existsSync(join(worktree, path)) ? readFileSync(join(worktree, path), "utf8") : "");
  const outcomes = () => read("state/ledger.md").match(/(?<=Z: )[\w-]+/g) ?? [];
  return { box, root, evs, loop, schedule, read, outcomes };
}

const FROM = new Date("2030-01-01T00:00:01Z");
const startsOf = (pattern) => new Cron(pattern, { timezone: "UTC" }).nextRuns(40, FROM).map(Number);

test("a definition goes to stdout and the advice to stderr, with no key, and nothing is written", async () => {
  const { box, loop, schedule } = await setUp();
  const files = () => readdirSync(box.root, { recursive: true }).filter((path) => /^(home|project)/.test(path));
  const before = files();
  for (const scheduler of ["systemd", "cron", "launchd", "pm2"]) {
    const { stdout, stderr } = await loop("schedule", "--with", scheduler);
    const { files, on, off } = await schedule(scheduler, "--every", "15m");
    expect(stdout).toBe(files.map(({ text }) => text).join("\n"));
    for (const text of [...on, off, "never a key or token"]) expect(stderr).toContain(text);
    expect(stdout).toContain(box.env.PATH);
    expect(stdout + stderr).not.toContain("never-shown");
  }
  expect(files()).toEqual(before);
});

test("a definition carries the user's name and the provider's settings, and names the keys that it lacks", async () => {
  const { box, schedule } = await setUp();
  const carried = {
    USER: "someone",
    CLAUDE_CODE_USE_BEDROCK: "1",
    AWS_PROFILE: "work",
    ANTHROPIC_BASE_URL: "http://127.0.0.1:9",
  };
  Object.assign(box.env, carried, {
    AWS_SECRET_ACCESS_KEY: "never-shown",
    HTTPS_PROXY: "http://me:never-shown@127.0.0.1:9",
  });
  const { files, caveats } = await schedule("cron");
  for (const name of Object.keys(carried)) expect(files[0].text).toContain(`${name}=`);
  expect(JSON.stringify([files, caveats])).not.toContain("never-shown");
  expect(caveats).toEqual([expect.stringMatching(/ANTHROPIC_API_KEY, AWS_SECRET_ACCESS_KEY, HTTPS_PROXY/)]);
});

test("what a scheduler cannot do exactly is refused", async () => {
  const { box, root, loop } = await setUp();
  for (const [scheduler, flag, value, message] of [
    ["cron", "--every", "7m", "minutes that divide an hour"],
    ["cron", "--every", "90m", "minutes that divide an hour"],
    ["cron", "--every", "30s", "minutes that divide an hour"],
    ["cron", "--every", "2d", "minutes that divide an hour"],
    ["cron", "--cron", "*/5 * * * * *", "no seconds"],
    ["cron", "--cron", "0 0 13 * +FRI", "both a day and a weekday"],
    ["cron", "--cron", "2999-01-01T00:00:00", "one date"],
    ["launchd", "--every", "5s", "from 10s"],
    ["launchd", "--cron", "1-59 1-23 1-30 * *", "40710 entries"],
    ["launchd", "--cron", "0 0 * * 5#2", "not translated"],
    ["systemd", "--cron", "0 0 L * *", "not translated"],
    ["systemd", "--every", "1500ms", "whole seconds"],
    ["pm2", "--every", "soon", "a time such as 15m"],
    ["pm2", "--cron", "0 0 30 2 *", "never comes"],
  ])
    expect(await loop("schedule", "--with", scheduler, flag, value)).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  const refusal = async (options) => (await box.evs(["loop", "schedule", "--with", "cron"], options)).stderr;
  expect(await refusal({ cwd: root, env: { PATH: "/long".repeat(200) } })).toContain("a shorter PATH");
  expect(await refusal({ cwd: root, env: { CODEX_HOME: "/a\nb" } })).toContain("control character");
  expect(await refusal({})).toContain("There is no loop");
});

describe("cron", () => {
  const split = ({ files }) => /^((?:\S+ ){4}\S+) (.*)\n$/.exec(files[0].text).slice(1);

  test("crontab accepts the lines", async () => {
    const crontab = needs("crontab");
    const { box, schedule } = await setUp();
    const usage = await box.run(crontab, ["-?"]);
    if (!/-n\s.*dry run/.test(usage.stderr)) lacks("crontab -n");
    const whens = [
      ...["1m", "15m", "6h", "1w"].map((time) => ["--every", time]),
      ...PATTERNS.map((p) => ["--cron", p]),
    ];
    let lines = "";
    for (const when of whens) lines += (await schedule("cron", ...when)).files[0].text;
    const check = (text) => box.run(crontab, ["-n", box.write("lines", text)]);
    expect(await check(lines)).toMatchObject({ code: 0 });
    expect(await check(`${lines}61 * * * * true\n`)).toMatchObject({ code: 1 });
    expect(await check(`* * * * * ${"x".repeat(998)}\n`)).toMatchObject({ code: 0 });
  });

  test("the times are those that were asked for", async () => {
    const { schedule } = await setUp();
    for (const pattern of PATTERNS)
      expect(startsOf(split(await schedule("cron", "--cron", pattern))[0])).toEqual(startsOf(pattern));
    for (const [every, minutes] of Object.entries({
      "60s": 1,
      "20m": 20,
      "1h": 60,
      "8h": 480,
      "1d": 1440,
      "1w": 10080,
    })) {
      const starts = startsOf(split(await schedule("cron", "--every", every))[0]);
      expect(new Set(starts.slice(1).map((start, index) => start - starts[index]))).toEqual(
        new Set([minutes * 60_000]),
      );
    }
  });

  test("the command ticks in an empty environment, and a second start leaves a long tick alone", async () => {
    needsLoops();
    const { box, schedule, read, outcomes } = await setUp(`${STEP}; until [ -e ~/go ]; do sleep 0.1; done`);
    const definition = await schedule("cron");
    const [, command] = split(definition);
    expect(command).not.toMatch(/(?<!\\)%|\\\\/);
    const start = (text) => box.run("env", ["-i", `HOME=${box.home}`, "/bin/sh", "-c", text], { cwd: "/" });
    const first = start(command.replaceAll("\\%", "%"));
    await until(() => read("seen"));
    // As a cron would that leaves backslashes alone.
    expect(await start(command)).toMatchObject({ code: 0 });
    box.write(join(box.home, "go"), "");
    expect(await first).toMatchObject({ code: 0 });
    expect([read("seen"), outcomes()]).toEqual([`/${AWKWARD}\n`, ["ok"]]);
    expect(readFileSync(join(box.home, `.evs/${definition.name}.log`), "utf8")).toContain("this one is skipped");
  });
});

describe("systemd", () => {
  test("the advice saves two units, which systemd accepts and reads as they were meant", async () => {
    const analyze = needs("systemd-analyze");
    const { box, root, evs, schedule } = await setUp();
    const { files, on } = await schedule("systemd", "--every", "90m");
    expect(await paste(box, on.slice(0, 2).join("\n"), root)).toMatchObject({ code: 0 });
    expect(readFileSync(files[0].path, "utf8")).toContain("\nExecStart=");
    expect(readFileSync(files[1].path, "utf8")).toBe(files[1].text);

    const paths = files.map(({ path, text }) => box.write(path, text));
    const verify = (env) =>
      box.run(analyze, ["--user", "verify", ...paths], { env: { XDG_RUNTIME_DIR: box.env.TMPDIR, ...env } });
    expect(await verify()).toMatchObject({ code: 0, stdout: "", stderr: "" });
    const dump = (await verify({ SYSTEMD_LOG_LEVEL: "debug" })).stdout;
    for (const line of [
      `WorkingDirectory: ${root}`,
      `Environment: CODEX_HOME=/${AWKWARD}`,
      "TimeoutStartSec: infinity",
      "KillMode: mixed",
      "OnUnitActiveSec: 1h 30min",
    ])
      expect(dump).toContain(`${line}\n`);
    // The dump quotes as a shell does, and $$ becomes $ only at the start.
    const words = await box.run("sh", ["-c", `printf '%s\\n' ${/Command Line: (.*)/.exec(dump)[1]}`]);
    expect(words.stdout.split("\n")).toEqual([
      "/usr/bin/env",
      process.execPath,
      evs.split("$").join("$$"),
      "loop",
      "tick",
      "",
    ]);
  });

  test("systemd works out the same times from a pattern as evs loop run", async () => {
    const analyze = needs("systemd-analyze");
    const { box, schedule } = await setUp();
    for (const pattern of [...PATTERNS, "*/20 * * * * *", "0 0 13 * +FRI"]) {
      const { files } = await schedule("systemd", "--cron", pattern);
      const args = ["calendar", "--iterations=40", `--base-time=@${FROM / 1000}`];
      const { stdout } = await box.run(analyze, [...args, ...files[1].text.match(/(?<=OnCalendar=).*/g)], {
        env: { TZ: "UTC" },
      });
      const starts = stdout.match(/(?<=(?:Next elapse|#\d+): \w+ ).* UTC/g).map(Date.parse);
      expect([...new Set(starts)].sort((a, b) => a - b).slice(0, 40), pattern).toEqual(startsOf(pattern));
    }
  });
});

test("a plist parser reads launchd's definition as it was meant", async () => {
  const python = needs("python3");
  const { box, root, evs, schedule } = await setUp();
  const parsed = async (...when) => {
    const input = (await schedule("launchd", ...when)).files[0].text;
    const program = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";
    return JSON.parse((await box.run(python, ["-c", program], { input })).stdout);
  };
  expect(await parsed("--every", "7m")).toMatchObject({
    ProgramArguments: [process.execPath, evs, "loop", "tick"],
    WorkingDirectory: root,
    EnvironmentVariables: { CODEX_HOME: `/${AWKWARD}`, PATH: box.env.PATH },
    StartInterval: 420,
    RunAtLoad: true,
  });
  expect((await parsed("--cron", "30 * 1,15 2 SUN")).StartCalendarInterval).toEqual([
    { Month: 2, Day: 1, Minute: 30 },
    { Month: 2, Day: 15, Minute: 30 },
    { Month: 2, Weekday: 0, Minute: 30 },
  ]);
});

describe("pm2", () => {
  async function underPm2(...init) {
    needsLoops();
    const loop = await setUp(...init);
    const { box, schedule } = loop;
    // The last two keep pm2 from asking its makers for a newer version.
    const env = { PM2_HOME: join(box.root, "pm2"), PM2_DISCRETE_MODE: "1", PM2_DISABLE_VERSION_CHECK: "1" };
    const pm2 = (...args) => box.run(process.execPath, [PM2, ...args], { env });
    onTestFinished(() => pm2("kill"));
    const { name, files } = await schedule("pm2", "--every", "1s");
    expect(await pm2("start", box.write(files[0].path, files[0].text))).toMatchObject({ code: 0 });
    const app = async () => JSON.parse((await pm2("jlist")).stdout)[0];
    const restartsAtEnd = async () => {
      // pm2 (7.0.4) clears the pid as it decides against a restart. Before a restart it only says "stopped".
      await until(async () => (await app()).pid === 0);
      const { status, restart_time } = (await app()).pm2_env;
      expect(status).toBe("stopped");
      return restart_time;
    };
    return { ...loop, name, pm2, app, restartsAtEnd };
  }

  test.each([
    ["done", ["--done", "[ $(wc -l < seen) -eq 2 ]"], ["ok", "done"]],
    ["out of ticks", ["--max-ticks", "2"], ["ok", "ok"]],
  ])("ticks longer than the interval finish, and a loop that is %s is not restarted", async (_, flags, expected) => {
    const { read, outcomes, restartsAtEnd } = await underPm2(`sleep 2.5; ${STEP}`, ...flags);
    expect(await restartsAtEnd()).toBe(0);
    expect([read("seen"), outcomes()]).toEqual([`/${AWKWARD}\n`.repeat(2), expected]);
  });

  test("a loop that is killed is restarted", async () => {
    const step = `[ -e seen ] && touch again || { ${STEP}; sleep 100; }`;
    const { read, outcomes, app, restartsAtEnd } = await underPm2(step, "--done", "[ -e again ]");
    await until(() => read("seen"));
    process.kill((await app()).pid, "SIGKILL");
    expect(await restartsAtEnd()).toBe(1);
    expect(outcomes()).toEqual(["killed", "done"]);
  });

  test("pm2 stop leaves a tick the time to record and commit", async () => {
    const { box, root, name, pm2, read, outcomes } = await underPm2(`trap '' INT TERM; ${STEP}; sleep 100`);
    await until(() => read("seen"));
    await pm2("stop", name);
    expect(outcomes()).toEqual(["interrupted"]);
    expect((await paste(box, "git ls-tree --name-only HEAD", root)).stdout).toContain("seen\n");
  });
});
