import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MODES, repository } from "./support/loops.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { terminal } from "./support/terminal.ts";
import { until } from "./support/until.ts";

const WORK = "echo $EVS_TICK > work";
/** Made of parts, so that this file holds no such thing. */
const KEY = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_");

describe.each(MODES)("%s", (mode) => {
  const inPlace = test.runIf(mode === "--in-place");

  async function setUp(step, ...flags) {
    const box = scratch({ agents: false });
    const repo = await repository(box);
    expect(await repo.loop("init", "Work.", mode, "--step", step, ...flags)).toMatchObject({ code: 0 });
    const commit = async (files) => {
      for (const [path, text] of Object.entries(files)) box.write(path, text);
      await repo.git("add", ...Object.keys(files));
      await repo.git("commit", "-m", "More");
    };
    return { box, commit, ...repo };
  }

  test.each([
    ["a file by a folder", "rm README.md; mkdir README.md; touch README.md/in", "README.md/in\nlib/a"],
    ["a folder by a file", "rm -r lib; touch lib", "README.md\nlib"],
    ["a folder by a link", "mv lib real; ln -s real lib", "README.md\nlib\nreal/a"],
  ])("a step that replaces %s is committed", async (_name, step, files) => {
    const { loop, git, commit } = await setUp(step);
    await commit({ "lib/a": "a" });
    expect(await loop("tick")).toMatchObject({ code: 0 });
    expect([await git("status", "--short"), await git("ls-files", ":!state")]).toEqual(["", files]);
  });

  test.each(["rm -r state", "git clean -fdxq", "git stash -uq"])("the goal and ledger outlive `%s`", async (step) => {
    const { loop, read, ticks, git } = await setUp(`${step}; ${WORK}`);
    expect(await loop("run", "--max-ticks", "2")).toMatchObject({ code: 0 });
    expect([read("state/GOAL.md"), ticks().length, await git("status", "--short")]).toEqual(["Work.\n", 2, ""]);
  });

  test("a step that resets the tree does not undo the user's new goal", async () => {
    const { box, loop, git } = await setUp(`git reset -q --hard; ${WORK}`);
    await loop("tick");
    box.write("state/GOAL.md", "Work harder.\n");
    await loop("tick");
    expect(await git("show", "HEAD:state/GOAL.md")).toBe("Work harder.");
  });

  test("Ctrl-C on a terminal ends a run, and its work is committed", async () => {
    const { box, git, ticks } = await setUp(`${WORK}; echo Begun.; sleep 600`);
    const screen = await terminal(box, process.execPath, [EVS, "loop", "run"]);
    await screen.waitFor("Begun.");
    await screen.press("C-c");
    expect([await screen.exited(), ticks()[0].outcome, await git("show", "HEAD:work")]).toEqual([
      130,
      "interrupted",
      "1",
    ]);
  });

  inPlace.each(["git commit -qam all", "git stash -q", "git reset -q --hard"])(
    "after `%s` took the user's changes, the loop says so and pushes nothing",
    async (step) => {
      const { box, loop, git } = await setUp(`${step}; ${WORK}`, "--push");
      await git("init", "--bare", "../remote");
      await git("remote", "add", "origin", "../remote");
      await git("push", "-u", "origin", "main");
      box.write("README.md", "The user's.\n");
      expect(await loop("run", "--max-ticks", "2")).toMatchObject({
        code: 4,
        stdout: expect.stringMatching(/Your changes .*: README.md/),
      });
      expect(await git("log", "--format=%s", "origin/main")).toBe("Start");
    },
  );

  test.each([
    ["state/", ""],
    ["ledger.md", "state/GOAL.md\nstate/RESUME.md\nstate/loop.json\nstate/progress.json"],
  ])("with %s ignored, no commit takes it", async (pattern, files) => {
    const { loop, git, commit } = await setUp(WORK);
    await commit({ ".gitignore": pattern });
    expect(await loop("run", "--max-ticks", "2")).toMatchObject({ code: 0 });
    expect([await git("ls-files", "state"), await git("show", "HEAD:work")]).toEqual([files, "2"]);
    expect((await loop("status")).stdout).toContain("2 commits");
  });

  test("the user's ignored files stay out when a step rewrites .gitignore", async () => {
    const { box, loop, git, commit } = await setUp("echo dist > .gitignore");
    await commit({ ".gitignore": ".env\nprivate/\n" });
    for (const path of [".env", "private/diary"]) box.write(path, "hunter2");
    await loop("run", "--max-ticks", "2");
    expect(await git("status", "--short")).toBe("?? .env\n?? private/");
  });

  test("what the user does after a tick was killed is theirs", async () => {
    const { box, loop, git, read, status } = await setUp("[ -e half ] || { touch half; echo in; sleep 600; }");
    const driver = box.start(process.execPath, [EVS, "loop", "tick"]);
    await until(() => driver.output.stderr.includes("  in"));
    driver.child.kill("SIGKILL");
    const comeBackAt = Date.now() + 3100;
    await until(() => Date.now() > comeBackAt);
    box.write("mine", "The user's.\n");
    rmSync(join(box.project, "README.md"));
    box.write("state/loop.json", read("state/loop.json").replace('"stallAfter": 5', '"stallAfter": 9'));
    await loop("tick");
    expect([await git("status", "--short"), await git("ls-files", "half")]).toEqual(["D README.md\n?? mine", "half"]);
    expect((await status()).definition.stallAfter).toBe(9);
  });

  test.each([
    ["a check that writes a log", ["true", "--check", "echo $EVS_TICK > check.log"]],
    ["a step that adds to the goal", ["echo $EVS_TICK >> state/GOAL.md"]],
    ["empty commits", ["git commit -q --allow-empty -m nothing"]],
    ["commits of its notes", ["echo $EVS_TICK >> state/RESUME.md; git add state; git commit -qm notes"]],
  ])("%s cannot hide a stall", async (_name, [step, ...flags]) => {
    const { loop } = await setUp(step, ...flags, "--stall-after", "2", "--max-ticks", "5");
    expect((await loop("run")).code).toBe(5);
  });

  test.each([
    ["binary", "printf 'a\\000b\\377\\033[2J'"],
    ["one endless line", "head -c 300000000 /dev/zero | tr '\\0' x"],
    ["endless lines", "yes | head -c 300000000"],
    ["a login in a URL", "echo postgresql://app:app@db:5432/app"],
  ])("a step that prints %s is recorded and committed", async (_name, step) => {
    const { loop, git, read } = await setUp(`${WORK}; cat; ${step}; exit 1`);
    const { code, stderr } = await loop("tick");
    expect([code, await git("status", "--short"), await git("show", "HEAD:work")]).toEqual([1, "", "1"]);
    expect(stderr.length).toBeLessThan(2 << 20);
    expect(read("state/RESUME.md") + read("state/ledger.md")).not.toContain("\0");
  });

  test("say refuses a secret, and more than the next tick can read", async () => {
    const { loop, read } = await setUp(WORK);
    expect(await loop("say", `Use ${KEY}`)).toMatchObject({ code: 2, stderr: expect.stringContaining("secret") });
    const codes = [];
    for (const letter of "abc") codes.push((await loop("say", letter.repeat(3000))).code);
    expect([...codes, (await loop("tick")).code]).toEqual([0, 0, 2, 0]);
    expect(read("state/RESUME.md")).toMatch(/a{3000}.*b{3000}/s);
  });

  test.each([
    ["a subfolder", "mkdir 'é b'; echo 'é b'"],
    ["a linked worktree", "git worktree add -qb side '../é b'; echo '../é b'"],
    ["a repository with no commit", "git init -q '../é b'; echo '../é b'"],
  ])("a loop runs in %s, with a BOM and CRLF in its files", async (_name, make) => {
    const box = scratch({ agents: false });
    const { git, read } = await repository(box);
    const folder = (await box.run("sh", ["-c", make])).stdout.trim();
    const cwd = join(box.project, folder);
    await box.evs(["loop", "init", "Work.", "--step", WORK], { cwd });
    for (const name of ["GOAL.md", "loop.json"].map((one) => join(folder, "state", one)))
      box.write(name, `\ufeff${read(name).replaceAll("\n", "\r\n")}`);
    expect(await box.evs(["loop", "run", "--max-ticks", "2"], { cwd })).toMatchObject({ code: 0 });
    expect([await git("-C", cwd, "status", "--short"), await git("-C", cwd, "show", "HEAD:./work")]).toEqual(["", "2"]);
    expect(existsSync(join(box.project, "state"))).toBe(false);
  });
});
