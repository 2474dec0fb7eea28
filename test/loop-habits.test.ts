// Everyday habits of steps and hooks that would take in, or throw away, what is the user's.
import { describe, expect, test } from "vitest";
import { MODES, PAUSE, pushedRepository } from "./support/loops.ts";
import { scratch } from "./support/scratch.ts";

const PASSWORD = "correct-horse-battery";
const setUpIn = (mode) => pushedRepository(scratch({ agents: false }), mode);

describe.each(MODES)("%s", (mode) => {
  const setUp = () => setUpIn(mode);

  test.each([
    ["git add -u", "echo PRIVATE >> a", " M a"],
    ["git add -A", "echo PRIVATE > new", "?? new"],
    ["git add -u", "echo PRIVATE >> a; git add a; echo more >> a", "MM a"],
  ])("a hook's `%s` after the user's `%s` commits nothing of theirs", async (line, edit, state) => {
    const { sh, init, loop, published } = await setUp();
    await sh(`printf '#!/bin/sh\\n${line}\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; ${edit}`);
    await init("echo WORK > w", "--push", "--check", "true");
    expect((await loop("tick")).code).toBe(0);
    expect(await published()).toContain("WORK");
    expect(await published()).not.toContain("PRIVATE");
    expect(await sh("git status -sb")).toBe(`## main...origin/main\n${state}`);
  });

  test.each(["echo PRIVATE >> a; git stash -q", "echo PRIVATE > new; git stash -qu"])(
    "a step's stash and pop leaves the user's `%s` in the stash, and unpublished",
    async (stash) => {
      const { sh, init, loop, published } = await setUp();
      await sh(stash);
      const before = await sh("git stash list --format='%H %gs'");
      await init("[ $EVS_TICK != 1 ] || git stash pop -q; echo WORK$EVS_TICK > w", "--push");
      const held = await loop("tick");
      expect([held.code, held.stdout]).toEqual([4, expect.stringContaining("your stash")]);
      expect(await sh("git stash list --format='%H %gs'")).toBe(before);
      await loop("tick", "--resume");
      expect(await published()).toContain("WORK2");
      expect(await published()).not.toContain("PRIVATE");
    },
  );

  test("an entry that the user drops during a tick stays dropped", async () => {
    const { sh, init, during } = await setUp();
    await sh("echo PRIVATE >> a; git stash -q");
    await init(`${PAUSE}; echo step >> a`);
    expect((await during("git stash drop -q")).code).toBe(0);
    expect(await sh("git stash list")).toBe("");
  });

  test("an env file in an ignored folder has secrets too", async () => {
    const { sh, init, loop, published } = await setUp();
    await sh(`echo secrets/ | tee -a .gitignore > .worktreeinclude; git add .; git commit -qm Ignore; git push -q
      mkdir secrets; echo DB_PASSWORD=${PASSWORD} > secrets/prod.env`);
    await init("cut -d= -f2 secrets/prod.env > conf", "--push");
    expect((await loop("tick")).code).toBe(4);
    expect(await published()).not.toContain(PASSWORD);
  });

  test("a message with a value of an env file is refused", async () => {
    const { sh, init, loop } = await setUp();
    await sh(`echo DB_PASSWORD=${PASSWORD} > .env`);
    await init("touch w");
    const { code, stderr } = await loop("say", `Log in with ${PASSWORD}`);
    expect([code, stderr]).toEqual([2, expect.stringContaining("secret")]);
  });

  test("the push goes on after the user has pulled a teammate's commit, unless they have one of their own", async () => {
    const { sh, init, loop, published } = await setUp();
    const teammate = (name) =>
      sh(`cd ../mate; git pull -q; touch ${name}; git add .; git commit -qm Mate; git push -q`);
    await init("echo WORK$EVS_TICK > w$EVS_TICK", "--push");
    await sh("git clone -q ../remote ../mate");
    await teammate("one");
    expect((await loop("tick")).code).toBe(4);
    await sh("git pull -q --rebase");
    await loop("tick");
    expect(await published()).toContain("WORK2");

    await sh("echo PRIVATE >> a; git commit -qam Mine");
    await teammate("two");
    await loop("tick");
    await sh("git pull -q --rebase");
    expect((await loop("tick")).stdout).toContain("commits of yours");
    expect(await published()).not.toContain("PRIVATE");
  });

  test("with no reflog the push says why it waits", async () => {
    const { sh, init, loop } = await setUp();
    await sh("git config core.logAllRefUpdates false; git config i18n.logOutputEncoding UTF-16; rm -r .git/logs");
    await init("touch w", "--push");
    expect((await loop("tick")).stdout).toContain("keeps no reflog of main");
  });
});

describe("--in-place", () => {
  const setUp = () => setUpIn("--in-place");

  test.each([
    "echo s >> b; git commit -qam step; echo more >> a",
    "git checkout -q -- a; echo step >> a",
    "echo s >> b; git commit -qam step; kill -9 $(cat $OUT/driver); sleep 9",
  ])("after the step `%s` the loop needs the user, and says where their edit is", async (step) => {
    const { sh, init, loop, published } = await setUp();
    await init(
      `[ $EVS_TICK != 1 ] || { sed -E 's/.*"pid": ?([0-9]+),[^{]*"startedAt.*/\\1/' $(grep -rl startedAt ~/.evs) > $OUT/driver; ${step}; }`,
      "--push",
    );
    await sh("echo PRIVATE >> a");
    await loop("tick");
    const { code, stdout } = await loop("tick");
    expect(code).toBe(4);
    expect(await sh(`git show ${/--source=(\w+)/.exec(stdout)?.[1]}:a`)).toContain("PRIVATE");
    expect(await published()).not.toContain("PRIVATE");
  });

  test.each(["git clean -fdxq -e state", "echo MINE=example > .env"])("the user's .env outlives `%s`", async (step) => {
    const { sh, init, loop } = await setUp();
    await sh("echo MINE=precious > .env");
    await init(`${step}; touch w`);
    const { code, stdout } = await loop("tick");
    expect(code).toBe(4);
    expect(await sh(`cat ${/As it was before: (\S+)/.exec(stdout)?.[1]}`)).toBe("MINE=precious");
  });

  test("a step may add to it, and no copy is left", async () => {
    const { sh, init, loop } = await setUp();
    await sh("echo MINE=precious > .env");
    await init("echo PORT=80 >> .env; touch w");
    expect((await loop("tick")).code).toBe(0);
    expect(await sh("grep -rl precious ~/.evs || true")).toBe("");
  });
});

describe("--worktree", () => {
  const setUp = () => setUpIn("--worktree");

  test.each([
    ["git checkout -q wip", ":"],
    ["git checkout -q wip", "echo c > c; git add c; git commit -qm Later; git push -q"],
    ["git merge -q --no-edit wip", "echo c > c; git add c; git commit -qm Later; git push -q"],
  ])("a step's `%s` does not publish that branch of the user's, after `%s`", async (step, later) => {
    const { sh, init, loop, published, kept } = await setUp();
    await sh(`git checkout -qb wip; echo PRIVATE > p; git add p; git commit -qm Wip; git checkout -q main; ${later}`);
    await init(`[ $EVS_TICK != 1 ] || ${step}; echo WORK$EVS_TICK > w`, "--push");
    const held = await loop("tick");
    expect([held.code, held.stdout]).toEqual([4, expect.stringContaining("took in your commit")]);
    expect(await kept()).toContain("WORK1");
    await loop("tick", "--resume");
    expect(await published()).toContain("WORK2");
    expect(await published()).not.toContain("PRIVATE");
  });

  test("a step may work on a branch of its own making", async () => {
    const { init, loop, published } = await setUp();
    await init("git checkout -qb feature; echo WORK > w; git add w; git commit -qm Work", "--push");
    expect((await loop("tick")).code).toBe(0);
    expect(await published()).toContain("WORK");
  });

  test("an env file that --setup makes has secrets too", async () => {
    const { sh, init, loop, published } = await setUp();
    await sh(`echo DB_PASSWORD=${PASSWORD} > ../vault`);
    await init("cp .env conf", "--push", "--setup", "cp $OUT/vault .env");
    expect((await loop("tick")).code).toBe(4);
    expect(await published()).not.toContain(PASSWORD);
  });
});
