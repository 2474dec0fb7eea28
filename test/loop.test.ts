import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { isRunning } from "../src/system/processes.ts";
import { MODES, repository } from "./support/loops.ts";
import { EVS } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";

const COUNT = 'echo $(( $(cat count 2>/dev/null || echo 0) + 1 )) > count; echo "The count is $(cat count)."';
/** Made of parts, so that this file holds no such thing. */
const KEY = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_");

describe.each(MODES)("%s", (mode) => {
  const inPlace = test.runIf(mode === "--in-place");

  async function setUp(...flags) {
    const box = scratch({ agents: false });
    const repo = await repository(box);
    if (flags.length > 0)
      expect(
        await repo.loop("init", "Count.", mode, ...flags.map((flag) => flag.replaceAll("../", `${box.root}/`))),
      ).toMatchObject({ code: 0, stderr: "" });
    const start = (...args) => box.start(process.execPath, [EVS, "loop", ...args]);
    const has = (path) => existsSync(join(box.project, path));
    return { box, start, has, ...repo };
  }

  test("three ticks take the counter to 3, each with a line and a commit, and a clone carries on", async () => {
    const { box, loop, read, git, ticks } = await setUp("--step", COUNT);
    for (const tick of [1, 2, 3])
      expect(await loop("tick")).toMatchObject({ code: 0, stdout: expect.stringContaining(`Tick ${tick} @`) });
    expect(read("count")).toBe("3\n");
    expect(ticks().at(-1).line).toMatch(
      /^- evs tick 3 @ \d{4}-\S+Z: ok \| [\d.]+s \| 1 file changed \| The count is 3\.$/,
    );
    expect([await git("log", "--format=%s", "-2"), await git("status", "--short")]).toEqual([
      "Tick 3: The count is 3.\nTick 2: The count is 2.",
      "",
    ]);
    expect((await loop("status")).stdout).toMatch(/^Ready for its next tick\.\n3 ticks of at most 100000, 3 commits\./);

    const other = scratch({ agents: false });
    await other.run("git", ["clone", "--quiet", box.project, "."]);
    expect((await other.evs(["loop", "tick"])).stdout).toMatch(/^Tick 4 .* The count is 4\./);
    expect((await other.run("git", ["status", "--short"])).stdout).toBe("");
  });

  test("twenty ticks started at once never overlap", async () => {
    const { loop, read, ticks } = await setUp(
      "--step",
      `mkdir ../inside || touch overlapped; sleep 0.2; ${COUNT}; rmdir ../inside`,
    );
    const results = await Promise.all(Array.from({ length: 20 }, () => loop("tick")));
    const ran = results.filter(({ stdout }) => !stdout.includes("skipped")).length;
    expect(results.map(({ code }) => code)).toEqual(results.map(() => 0));
    expect(ran).toBeGreaterThan(0);
    expect([read("count"), ticks().map(({ tick }) => tick)]).toEqual([
      `${ran}\n`,
      Array.from({ length: ran }, (_, at) => at + 1),
    ]);
    expect(ticks().filter(({ line }) => !line.includes("1 file changed"))).toEqual([]);
  });

  test("an everloop folder runs as it is, with or without git", async () => {
    for (const hasGit of [true, false]) {
      const { box, loop, read, ticks } = await setUp();
      if (!hasGit) rmSync(join(box.project, ".git/HEAD"));
      box.write(".gitignore", "state/counter.txt\n");
      box.write("state/ledger.md", "# Ledger — append-only\n");
      box.write(
        "my step.sh",
        'n=$(( $(cat state/counter.txt 2>/dev/null || echo 0) + 1 )); [[ $n ]] && echo $n > state/counter.txt\necho "- tick $n: by hand" >> state/ledger.md\necho "# RESUME $n" > state/RESUME.md',
      );
      box.env.EVERLOOP_STEP = "my step.sh";
      expect(await loop("run", "--max-ticks", "7")).toMatchObject({ code: 0 });
      expect(ticks().map(({ outcome }) => outcome)).toEqual(Array(7).fill("ok"));
      expect(read("state/ledger.md")).toMatch(/\n- tick 7: by hand\n- evs tick 7 .*\n$/);
      expect(read("state/RESUME.md")).toMatch(/^<!-- evs:begin.*evs tick 7 .*<!-- evs:end -->\n\n# RESUME 7\n$/s);
    }
  });

  test("everloop's lock counts only while its tick runs, and a missing step is a failed tick", async () => {
    const { box, loop, ticks } = await setUp();
    box.write("state/ledger.md", "# Ledger — append-only\n");
    box.env.EVERLOOP_STEP = "gone.sh";
    const theirs = box.start("sleep", ["600"]);
    box.write(".everloop-lock", `${theirs.child.pid}\n`);
    expect(await loop("tick")).toMatchObject({ code: 0, stdout: expect.stringContaining("skipped") });
    theirs.kill();
    await theirs.done;
    expect((await loop("tick")).code).toBe(1);
    expect(ticks()).toMatchObject([{ outcome: "failed", line: expect.stringContaining("gone.sh") }]);
  });

  test("after SIGTERM no other tick starts until the step has ended", async () => {
    const step =
      "[ -e ../pid ] && { kill -0 $(cat ../pid) && touch ../overlapped; exit 0; }; trap '' TERM; echo $$ > ../pid; exec sleep 600";
    const { loop, start, has, ticks } = await setUp("--step", step);
    const driver = start("tick");
    await until(() => has("../pid"));
    driver.child.kill("SIGTERM");
    await until(async () => !(await loop("tick")).stdout.includes("skipped"));
    expect([has("../overlapped"), ticks().map(({ outcome }) => outcome)]).toEqual([
      false,
      ["interrupted", "no-change"],
    ]);
  });

  test("an agent's loop that is given no limits has them all, and its goal holds no flag", async () => {
    const { loop, read } = await setUp();
    const { stdout } = await loop("init", "Count.", "--stall-after", "3", "--json");
    expect(JSON.parse(stdout)).toMatchObject({
      maxTicks: 1000,
      maxCost: 50,
      tickCost: 5,
      tickTime: "30m",
      stallAfter: 3,
      deadline: expect.stringMatching(/^2/),
    });
    expect(read("state/GOAL.md")).toBe("Count.\n");
  });

  test("a failed check is the first thing that the next tick reads, and only --done ends the loop", async () => {
    const step = `cp state/RESUME.md ../read; ${COUNT}; echo STATUS: done`;
    const { loop, read, ticks } = await setUp(
      "--step",
      step,
      "--check",
      'test $(cat count) != 2 || { echo "two <!-- evs:end --> is wrong"; exit 1; }',
      "--done",
      "test $(cat count) -ge 2",
    );
    expect([(await loop("tick")).code, (await loop("tick")).code]).toEqual([0, 1]);
    expect(await loop("run")).toMatchObject({ code: 0, stdout: expect.stringContaining("Done. This passed") });
    expect(read("../read").split("\n").slice(1, 4)).toEqual([
      expect.stringMatching(/^The check failed/),
      "```",
      "two <!-- evs end --> is wrong",
    ]);
    await loop("tick");
    expect(ticks().map(({ outcome }) => outcome)).toEqual(["ok", "check-failed", "done"]);
    expect(ticks()[0].line).toContain("done-command failed");
  });

  test.each([
    ["claimed", 3, 1, [`${COUNT}; echo STATUS: done`]],
    ["needs-you", 4, 1, ["echo 'Which $(touch pwned) port?'; echo STATUS: question"]],
    ["stalled", 5, 5, ["date >> state/RESUME.md"]],
    ["failing", 6, 5, [`${COUNT} >/dev/null; echo "no route after 0.$$s"; exit 3`]],
    ["failing", 6, 2, ["sleep 60", "--tick-time", "100ms", "--stall-after", "2"]],
    ["tick-limit", 7, 2, [COUNT, "--max-ticks", "2"]],
    ["deadline", 9, 0, [COUNT, "--deadline", "2020-01-01"]],
  ])(
    "a loop that ends as %s exits with %i after %i ticks, and notifies once",
    async (ending, code, count, [step, ...flags]) => {
      const { loop, read, ticks, status, has } = await setUp(
        "--step",
        step,
        ...flags,
        "--notify",
        'echo "$EVS_ENDING: $EVS_WHY" >> ../told',
      );
      expect([(await loop("run")).code, (await loop("tick")).code]).toEqual([code, code]);
      const { state, why } = await status();
      expect([state, ticks().length, read("../told"), has("pwned")]).toEqual([
        ending,
        count,
        `${ending}: ${why}\n`,
        false,
      ]);
      expect((await loop("status")).stdout.split("\n")[0]).toContain(why.split("\n")[0]);
    },
  );

  test("say answers a question, a new goal resumes, and init raises a limit without losing count", async () => {
    const { box, loop, read, ticks } = await setUp(
      "--step",
      `${COUNT}; grep -q "port 81" state/RESUME.md || echo STATUS: question`,
      "--max-ticks",
      "3",
    );
    expect((await loop("run")).code).toBe(4);
    box.write("state/GOAL.md", "Count higher.\n");
    expect((await loop("run")).code).toBe(4);
    await loop("say", "Use", "port 81.");
    expect((await loop("run")).code).toBe(7);
    await loop("init", "--max-ticks", "4");
    expect((await loop("run")).code).toBe(7);
    expect(ticks().map(({ outcome }) => outcome)).toEqual(["needs-you", "needs-you", "ok", "ok"]);
    expect(read("state/GOAL.md")).toBe("Count higher.\n");
  });

  test("stop lets a tick finish, and stop --now cuts it short and keeps its work", async () => {
    const { box, loop, start, has, git, ticks } = await setUp(
      "--step",
      `${COUNT}; touch ../in; until [ -e ../go ]; do sleep 0.05; done; rm ../go ../in`,
    );
    const first = start("run");
    await until(() => has("../in"));
    expect((await loop("status")).stdout).toMatch(/^Tick 1 has been running/);
    await loop("stop");
    box.write("../go", "");
    expect([(await first.done).code, (await loop("tick")).code]).toEqual([10, 10]);
    const second = start("run", "--resume");
    await until(() => has("../in"));
    await loop("stop", "--now");
    expect((await second.done).code).toBe(10);
    expect([ticks().map(({ outcome }) => outcome), await git("show", "HEAD:count")]).toEqual([
      ["ok", "interrupted"],
      "2",
    ]);
  });

  test("run --every keeps its rhythm, and lets a tick outlast it", async () => {
    const { loop, ticks, read } = await setUp(
      "--step",
      `node -p 'Date.now()' >> starts; [ -e count ] || sleep 1; ${COUNT}`,
    );
    expect(await loop("run", "--every", "600ms", "--max-ticks", "3")).toMatchObject({ code: 0 });
    const [first, second, third] = read("starts").trim().split("\n").map(Number);
    expect([second - first >= 1000, third - first >= 1500, ticks().map(({ outcome }) => outcome)]).toEqual([
      true,
      true,
      ["ok", "ok", "ok"],
    ]);
    expect(await loop("run", "--cron", "* * * * * *", "--max-ticks", "1")).toMatchObject({ code: 0 });
    expect(await loop("run", "--cron", "often")).toMatchObject({ code: 2 });
  });

  describe("commits", () => {
    inPlace("leave out what the user had changed or staged, and take new, deleted and oddly named files", async () => {
      const { box, loop, git, ticks } = await setUp(
        "--step",
        "echo step >> README.md; rm old; mkdir -p new; echo x > 'new/*é b'; echo x > ./-f",
      );
      box.write("old", "x");
      await git("add", "old");
      await git("commit", "-m", "Old");
      for (const name of ["README.md", "staged", "untracked"]) box.write(name, "The user's.\n");
      await git("add", "staged");
      await loop("tick");
      expect((await git("status", "--short")).split("\n")).toEqual(["M README.md", "A  staged", "?? untracked"]);
      expect(
        (await git("show", "--name-only", "--no-renames", "-z", "--format="))
          .split("\0")
          .filter((path) => path && !path.startsWith("state/")),
      ).toEqual(["-f", "new/*é b", "old"]);
      expect(ticks()[0].line).toContain("not committed, as you had changed it: README.md");
    });

    test.each(["config.env", "state/RESUME.md", "state/ledger.md"])(
      "never hold a secret that a step put in %s or printed",
      async (file) => {
        const { box, loop, git, read, status } = await setUp(
          "--step",
          `${COUNT}; [ -e ../key ] || exit 0; cat ../key >> ${file}; cat ../key; rm ../key`,
        );
        box.write("../key", `TOKEN=${KEY}\n`);
        expect(await loop("run")).toMatchObject({
          code: 4,
          stdout: expect.stringMatching(new RegExp(`may hold a secret: ${file}:\\d+`)),
        });
        const held = relative(box.project, join((await status()).worktree ?? box.project, file));
        expect(read(held)).toContain(KEY);
        expect((await loop("tick", "--resume")).code).toBe(4);
        box.write(held, read(held).replace(KEY, ""));
        expect((await loop("tick", "--resume")).code).toBe(0);
        expect([await git("status", "--short"), (await git("log", "-p", "--all")).includes(KEY)]).toEqual(["", false]);
      },
    );

    test("are pushed only on request, and not if the step committed a secret itself", async () => {
      const { box, loop, git } = await setUp(
        "--step",
        `${COUNT}; [ -e ../key ] && mv ../key key && git add key && git commit -qm key; true`,
      );
      await git("init", "--bare", "../remote");
      await git("remote", "add", "origin", "../remote");
      await git("push", "-u", "origin", "main");
      const pushed = () => git("-C", "../remote", "log", "-1", "--format=%s", "main");
      await loop("tick");
      expect(await pushed()).toBe("Start");
      await loop("init", "--push");
      await loop("tick");
      box.write("../key", KEY);
      expect([(await loop("tick")).code, await pushed()]).toEqual([4, "Tick 2: The count is 2."]);
    });

    test("that a hook refuses are tried again with the next tick's", async () => {
      const { box, loop, git, read } = await setUp("--step", "touch file$EVS_TICK; cp state/RESUME.md ../read");
      chmodSync(
        box.write(".git/hooks/pre-commit", "#!/bin/sh\ntest -e file2 || { echo file2 is missing; exit 1; }"),
        0o755,
      );
      await loop("run", "--max-ticks", "2");
      expect(read("../read")).toContain("file2 is missing");
      expect([await git("status", "--short"), await git("ls-files", "file*")]).toEqual(["", "file1\nfile2"]);
    });

    inPlace("stay on the loop's branch", async () => {
      const { loop, git, has } = await setUp("--step", COUNT);
      await git("switch", "-c", "other");
      expect(await loop("tick")).toMatchObject({ code: 4, stdout: expect.stringContaining("other is checked out") });
      expect(has("count")).toBe(false);
    });
  });

  test("a step cannot raise its limits, reset its count or rewrite the ledger", async () => {
    const step = `${COUNT}; sed -i 's/"maxTicks": 2/"maxTicks": 9/' state/loop.json; rm state/progress.json; echo "- mine $EVS_TICK" > state/ledger.md`;
    const { loop, read } = await setUp("--step", step, "--max-ticks", "2");
    expect((await loop("run")).code).toBe(7);
    expect(read("state/ledger.md")).toMatch(
      /^# Ledger.*\n- mine 1\n- evs tick 1 [^\n]*undone[^\n]*\n- mine 2\n- evs tick 2 [^\n]*\n$/s,
    );
  });

  test("a step's processes die with its driver, also those in a group of their own, and its work is kept", async () => {
    needs("setsid");
    const step =
      "[ -e found ] && exit; echo half > found; echo I found it.; (trap '' TERM; exec sleep 600) & echo $! > ../pids; setsid sleep 600 & echo $! $$ >> ../pids; touch ../in; wait";
    const { loop, start, has, read, git, ticks } = await setUp("--step", step);
    const driver = start("tick");
    await until(() => has("../in") && driver.output.stderr.includes("I found it."));
    driver.child.kill("SIGKILL");
    const pids = read("../pids").trim().split(/\s+/).map(Number);
    await until(() => pids.every((pid) => !isRunning(pid)));
    expect((await loop("status")).stdout).toMatch(/^Tick 1 was killed/);
    await loop("tick");
    expect(ticks()).toMatchObject([
      { outcome: "killed", line: expect.stringContaining("I found it.") },
      { outcome: "no-change" },
    ]);
    expect([pids.length, await git("show", "HEAD~:found")]).toEqual([3, "half"]);
  });

  test("a long run does not keep the scanner's profile, which would slow every later tick", () => {
    expect(readFileSync(join(EVS, "../redact.body.cjs"), "utf8")).not.toContain("PerformanceObserver");
  });

  test.each([
    [["init"], "needs a goal"],
    [["init", "two", "words"], "one argument"],
    [["init", "Go.", "--max-cost", "lots"], "--max-cost must be dollars"],
    [["init", "Go.", "--max-tick", "3"], "unknown option"],
    [["init", "Go.", "--tick-time", "30"], "--tick-time must be a time"],
    [["init", "Go.", "--agent", "gemini"], "--agent must be claude or codex"],
    [["tick"], "There is no loop"],
  ])("evs loop %j is refused, and writes nothing", async (args, message) => {
    const { loop, has } = await setUp();
    expect(await loop(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(has("state")).toBe(false);
  });
});
