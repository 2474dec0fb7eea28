// A loop that says "Done" has committed what makes that true.
import { describe, expect, test } from "vitest";
import { MODES, pushedRepository } from "./support/loops.ts";
import { scratch } from "./support/scratch.ts";

describe.each(MODES)("%s", (mode) => {
  const setUp = () => pushedRepository(scratch({ agents: false }), mode);
  const hook = (name, script) =>
    `printf '%s\\n' '#!/bin/sh' '${script}' > .git/hooks/${name}; chmod +x .git/hooks/${name}`;

  test("a done-command that passed before any work needs the step's word too", async () => {
    const { init, loop, sh, ticks } = await setUp();
    await init('[ -e part3 ] && echo "STATUS: done" || touch part$EVS_TICK', "--done", "true");
    expect((await loop("run")).code).toBe(0);
    expect(ticks().map(({ outcome }) => outcome)).toEqual(["ok", "ok", "ok", "done"]);
    expect(await sh("git ls-files 'part*' | wc -l")).toBe("3");
  });

  test("so does one that passes when a new goal is given", async () => {
    const { init, loop, sh } = await setUp();
    await init("touch part$EVS_TICK", "--done", "test -e part1");
    expect((await loop("run")).stdout).toContain("Done.");
    await sh("echo More. > state/GOAL.md");
    expect((await loop("run", "--max-ticks", "2")).stdout).toMatch(/^Tick 2 .* ok .*\nTick 3 .* ok .*\n$/);
  });

  test.each([
    ["leaves its changes", 'sed -i "s/ *$//" a'],
    ["stages its changes", 'sed -i "s/ *$//" a; git add -- "[a]"'],
    ["fails when it has changed something", 'grep -q " $" a || exit 0; sed -i "s/ *$//" a; exit 1'],
  ])("with a formatting hook that %s, every feature is pushed, formatted, one commit a tick", async (_how, script) => {
    const { init, loop, sh } = await setUp();
    await sh(hook("pre-commit", script));
    await init('echo "feature $EVS_TICK  " >> a', "--done", 'grep -qx "feature 3" a', "--push");
    expect((await loop("run")).code).toBe(0);
    expect(await sh("git -C ../remote show main:a")).toBe("a\nfeature 1\nfeature 2\nfeature 3");
    expect(await sh("git status --short; git -C ../remote rev-list --count main")).toBe("5");
  });

  test("what a hook adds to the message stays, and one that breaks the work keeps the loop from being done", async () => {
    const { init, loop, sh } = await setUp();
    await sh(`${hook("pre-commit", "echo broken > a; git add a")}; ${hook("commit-msg", "echo Change-Id: 7 >> $1")}`);
    await init("echo good > a; echo Wrote it.", "--done", "grep -q good a", "--max-ticks", "1");
    expect((await loop("run")).code).toBe(7);
    expect(await sh("git log -1 --format=%B")).toMatch(
      /^Tick 1: Wrote it.\n\nevs tick 1 .*\n\nEvs-Tick: 1\nChange-Id: 7$/,
    );
  });

  test("work that a hook refuses is not done", async () => {
    const { init, loop, sh } = await setUp();
    await sh(hook("pre-commit", "echo No.; exit 1"));
    await init("touch work", "--done", "test -e work");
    expect(await loop("run")).toMatchObject({ code: 4, stdout: expect.stringContaining("No.") });
  });

  test("a file that was dirty at the start does not make it done", async () => {
    const { init, loop, sh, read } = await setUp();
    await sh("echo mine >> a");
    await init("echo step >> a", "--done", "grep -q step a");
    expect(await loop("run")).toMatchObject({ code: 4, stdout: expect.stringMatching(/The goal \w+ reached.* a\b/) });
    expect([await sh("git show main:a"), read("a").includes("mine")]).toEqual(["a", true]);
  });

  test("nor does a file that the commit lacks, and one that does not matter holds nothing up", async () => {
    const { init, loop, sh, status } = await setUp();
    await sh("echo mine > needed; echo mine > other");
    const step = mode === "--worktree" ? "echo needed >> .gitignore; touch needed work" : "touch work";
    await init(
      `[ $EVS_TICK = 1 ] && { ${step}; } || touch really`,
      "--done",
      "test -e really || test -e work -a -e needed",
    );
    expect((await loop("tick")).stdout).not.toContain("Done");
    expect((await status()).setback.label).toContain("only thanks to files that are not committed");
    expect((await loop("tick")).stdout).toContain("Done.");
    expect(await sh("git worktree list | grep -c fresh || true")).toBe("0");
  });

  test.each([
    ["rewrites the check", "echo exit 0 > check.sh", "check.sh"],
    ["commits a rewritten check", "echo exit 0 > check.sh; git commit -qam Mend", "check.sh"],
    ["deletes a test", "rm a.test.js; touch ok", "a.test.js"],
    ["switches a test off", "sed -i s/^test/test.skip/ a.test.js; touch ok", "a.test.js"],
  ])("a tick that %s needs the user, and is not pushed until they go on", async (_what, step, name) => {
    const { init, loop, sh, published } = await setUp();
    await sh(
      `echo 'test -e ok' > check.sh; echo 'test("adds", () => {});' > a.test.js; git add .; git commit -qm Tests; git push -q`,
    );
    await init(`[ $EVS_TICK = 1 ] && { ${step}; }; echo STATUS: done`, "--done", "sh check.sh", "--push");
    for (const _ of [1, 2]) expect(await loop("run")).toMatchObject({ code: 4, stdout: expect.stringContaining(name) });
    expect(await published()).not.toContain("Tick 1");
    expect((await loop("run", "--resume")).code).toBe(0);
    expect(await published()).toContain("Tick 1");
  });

  test("a check script that is not committed is used, is not committed, and cannot be rewritten either", async () => {
    const { init, loop, sh, kept } = await setUp();
    await sh("echo 'test -e work # MINE' > check.sh");
    await init("[ -e $OUT/cheat ] && echo exit 0 > check.sh; touch work", "--done", "sh check.sh");
    expect((await loop("run")).code).toBe(0);
    expect(await sh("git ls-files check.sh work")).toBe("work");
    await sh("touch ../cheat");
    expect(await loop("run", "--resume")).toMatchObject({ code: 4, stdout: expect.stringContaining("check.sh") });
    expect(`${await sh("cat check.sh")} ${await kept()}`).toContain("MINE");
  });

  test("a job that a hook leaves running does not hold the tick, and a hook that hangs is ended", async () => {
    const { init, loop, sh } = await setUp();
    await sh(hook("post-commit", "sleep 600 & echo $! >> $OUT/jobs"));
    await init("touch work$EVS_TICK", "--tick-time", "2s");
    expect((await loop("tick")).code).toBe(0);
    await sh(`kill $(cat ../jobs); rm .git/hooks/post-commit; ${hook("pre-commit", "exec sleep 600")}`);
    await loop("tick");
    expect((await loop("status", "--json")).stdout).toContain("It took too long");
  });
});
