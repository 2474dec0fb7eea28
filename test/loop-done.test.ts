// A loop that says "Done" has committed what makes that true.
import { describe, expect, test } from "vitest";
import { MODES, PAUSE, pushedRepository } from "./support/loops.ts";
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

  test.each([
    ["an ignored folder", "mkdir -p lib; touch lib/x", "test -f lib/x"],
    ["a nested repository", "[ -e vendor ] || git clone -q $OUT/remote vendor", "test -f vendor/a"],
  ])("work in %s, which no commit takes, does not make it done", async (_name, step, done) => {
    const { init, loop, sh, read } = await setUp();
    await sh("echo lib/ >> .gitignore; git commit -qam Ignore");
    await init(`${step}; touch w$EVS_TICK`, "--done", done);
    expect((await loop("run", "--max-ticks", "2")).stdout).not.toContain("Done.");
    expect(read("state/RESUME.md")).toContain("only thanks to files that are not committed");
  });

  test("it may need the user's own ignored files", async () => {
    const { init, loop, sh } = await setUp();
    await sh(
      "printf 'data/\\ncache\\n' >> .gitignore; echo data/ > .worktreeinclude; git add .; git commit -qm Ignore; mkdir data; touch data/set",
    );
    await init("touch w cache", "--done", "test -f w && test -f data/set");
    expect((await loop("tick")).stdout).toContain("Done.");
  });

  test("the ending names a script that judged it and that a clone lacks", async () => {
    const { init, loop, sh } = await setUp();
    await sh("echo 'exit 1' > app.sh; git add .; git commit -qm App; echo 'test -f w' > app.sh");
    await init("touch w", "--done", "sh app.sh");
    expect((await loop("tick")).stdout).toContain("This passed, with your uncommitted app.sh: sh app.sh");
  });

  test("a message does not accept a changed check, and the loop goes on once that is put back", async () => {
    const { init, loop, sh } = await setUp();
    await sh("echo 'test -f goal' > check.sh; git add .; git commit -qm Check; git push -q");
    const step =
      "case $EVS_TICK in 1) echo 'exit 0' > check.sh;; 3) echo 'test -f goal' > check.sh;; esac; touch w$EVS_TICK";
    await init(step, "--done", "sh check.sh", "--push");
    const codes = [];
    for (const _tick of [1, 2, 3]) {
      codes.push((await loop("tick")).code);
      expect(await sh("git -C ../remote show main:check.sh")).toBe("test -f goal");
      await loop("say", "No. Put check.sh back.");
    }
    expect(codes).toEqual([4, 4, 0]);
    expect(await sh("git -C ../remote ls-tree --name-only main")).toContain("w3");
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

describe("in a worktree, it is judged in a fresh one", () => {
  const setUp = () => pushedRepository(scratch({ agents: false }), "--worktree");

  test.each([
    ["mkdir -p logs", "ls logs", ":"],
    ["touch out/report", "test -f out/report", "mkdir -p out"],
    ["touch run; chmod +x run", "test -x run", "git config core.fileMode false"],
  ])("`%s` leaves nothing in git for `%s`", async (step, done, setup) => {
    const { init, loop } = await setUp();
    await init(`${step}; touch w`, "--done", done, "--setup", setup);
    expect((await loop("tick")).stdout).toContain(": ok |");
  });

  test("also on top of what the user has committed during the last tick", async () => {
    const { init, sh, during } = await setUp();
    await sh("echo built >> .gitignore; touch source; git add .; git commit -qm Source");
    await init(`${PAUSE}; touch w`, "--done", "test -f w && { test -f built || cp source built; }");
    expect((await during("git rm -q source; git commit -qm Gone")).stdout).not.toContain("Done.");
  });
});
