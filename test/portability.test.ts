// These run on Linux, and take away or change one thing at a time that is different on macOS or Windows.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filesUnder } from "./support/census.ts";
import { codex } from "./support/codex.ts";
import { compacting, RULE, workedSession } from "./support/mishaps.ts";
import type { Scratch } from "./support/open-scratch.ts";
import * as openai from "./support/openai-items.ts";
import { REPO } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { until } from "./support/until.ts";
import { noisy } from "./support/work.ts";

const pose = (box: Scratch, POSE: string) =>
  Object.assign(box.env, { POSE, NODE_OPTIONS: `--require ${join(REPO, "test/support/pose.cjs")}` });

describe.runIf(process.platform === "linux")("as on macOS,", () => {
  test("a schedule says what keeps cron and launchd from the keychain and from Documents", async () => {
    const box = scratch({ agents: false });
    const cwd = join(box.home, "Documents/shop");
    mkdirSync(cwd, { recursive: true });
    await box.evs(["loop", "init", "Work."], { cwd });
    pose(box, "darwin");
    const advice = async (scheduler) => (await box.evs(["loop", "schedule", "--with", scheduler], { cwd })).stderr;
    for (const scheduler of ["cron", "launchd"])
      expect(await advice(scheduler)).toMatch(/keychain.*setup-token.*Documents.*Full Disk Access/s);
    expect(await advice("pm2")).not.toContain("macOS");
  });

  test("without flock, a thread that Codex holds is told from one whose Codex was killed", async () => {
    const box = scratch({ agents: false });
    const { id } = workedSession(box, "codex");
    const lock = box.write(join(box.home, ".codex/thread-writer-locks", `${id}.lock`), "");
    const holder = box.start(needs("flock"), ["--no-fork", lock, "sh", "-c", "echo held; exec sleep 600"]);
    await until(() => holder.output.stdout);
    symlinkSync(needs("perl"), join(box.root, "bin/perl"));
    const compact = () => box.evs(compacting(id), { env: { PATH: join(box.root, "bin") } });
    expect(await compact()).toMatchObject({ code: 1, stderr: expect.stringContaining("open in Codex") });
    holder.kill();
    await holder.done;
    expect(await compact()).toMatchObject({ code: 0 });
  });

  test("without /proc, the supervisor finds and compacts a thread, and is told from a later process with its id", async () => {
    needs("lsof");
    const box = scratch();
    box.writeConfig({ codex: { autoCompact: { threshold: "8k", target: "3k", model: "none" } } });
    const agent = await codex(box);
    pose(box, "darwin");
    agent.mock.enqueue(
      [1, 2, 3].map((step) => openai.shell(noisy(step, 4000))),
      [openai.say("Done.")],
    );
    await agent.tui(["--reload", "auto", RULE], { via: "evs" });
    await until(async () => (await box.evs(["log", "last"])).stdout.includes("compact result=success"));
    const name = filesUnder(join(box.home, ".evs")).find((one) => /^run-\d+\.json$/.test(one));
    const run = JSON.parse(readFileSync(join(box.home, ".evs", name), "utf8"));
    // This stands for a process that got a dead supervisor's id. ps gives start times in whole seconds.
    const startOf = async (pid) => (await box.run("ps", ["-o", "lstart=", "-p", String(pid)])).stdout;
    const later = await until(async () => {
      const { pid } = box.start("sleep", ["600"]).child;
      return (await startOf(pid)) !== (await startOf(run.pid)) && pid;
    });
    writeFileSync(join(box.home, `.evs/run-${later}.json`), JSON.stringify({ ...run, pid: later }));
    const { runs } = JSON.parse((await box.evs(["cleanup", "--json"])).stdout);
    expect(runs.map(({ pid }) => pid)).toEqual([later]);
    expect(agent.mock.problems()).toEqual([]);
  });

  test("a project is the same under each of its names", async () => {
    const box = scratch({ agents: false });
    const link = join(box.root, "link");
    symlinkSync(box.project, link);
    const session = sessionIn(box, "codex", 1, link);
    session.t.prompt("Oil the gearbox.");
    session.save();
    await box.evs(["keep", "--project", "Never push."]);
    for (const args of [["sessions"], ["search", "gearbox"], ["context", "last", "--json"]])
      expect((await box.evs(args)).stdout, args[0]).toContain("gearbox");
    expect((await box.evs(["keep", "--session", session.id])).stdout).toContain("Never push.");
  });
});

test("the empty .git that Codex's sandbox puts in a temporary folder does not join the projects in it", async () => {
  const box = scratch({ agents: false });
  const [cwd, other, git] = ["ours", "other", ".git"].map((name) => join(box.root, "tmp", name));
  for (const folder of [cwd, other, git]) mkdirSync(folder);
  const session = sessionIn(box, "codex", 1, other);
  session.t.prompt("Oil the gearbox.");
  session.save();
  expect((await box.evs(["sessions"], { cwd })).stdout).not.toContain("gearbox");
  box.write(join(git, "HEAD"), "");
  expect((await box.evs(["sessions"], { cwd })).stdout).toContain("gearbox");
});

describe.runIf(process.platform === "linux")("as on Windows,", () => {
  test.each(["install", "claude", "codex", "loop init", "loop run"])(
    "evs %s says that it needs WSL, and writes nothing",
    async (command) => {
      const box = scratch({ agents: false });
      pose(box, "win32");
      expect(await box.evs(command.split(" "))).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/does not work on Windows.*\n.*WSL/),
      });
      expect([...filesUnder(box.home), ...filesUnder(box.project)]).toEqual([]);
    },
  );

  test("commands on a transcript wait for a reader that holds a file, and offer no command that is refused", async () => {
    const box = scratch({ agents: false });
    const { id, wrong } = workedSession(box, "claude");
    pose(box, "win32");
    for (const args of [["remove", id, wrong], ["undo", id], compacting(id), ["fork", id]])
      expect(await box.evs(args), args[0]).toMatchObject({ code: 0, stderr: "" });
    expect((await box.evs(["handoff", id, "--to", "claude"])).stdout).toMatch(/^claude --resume/m);
  });

  test("doctor finds an agent's .exe, and says what does not work", async () => {
    const box = scratch();
    pose(box, "win32");
    const program = box.write("tools/claude.exe", "#!/bin/sh\necho 2.1.999\n");
    await box.run("chmod", ["+x", program]);
    symlinkSync(program, join(box.project, "tools/claude"));
    box.write("tools/codex", "The script for sh that npm puts beside codex.cmd.");
    const { stdout } = await box.evs(["doctor"], { env: { PATH: join(box.project, "tools") } });
    for (const words of ["WSL", "2.1.999", '"codex" was not found']) expect(stdout).toContain(words);
  });
});
