// Where a loop's work cannot land, the command that it prints gets it going again.
import { expect, test } from "vitest";
import { PAUSE, pushedRepository } from "./support/loops.ts";
import { scratch } from "./support/scratch.ts";

const WORK = "echo WORK$EVS_TICK > w$EVS_TICK";
const THIRD = `[ $EVS_TICK != 3 ] || { ${PAUSE}; }`;

async function setUp() {
  const repo = await pushedRepository(scratch({ agents: false }), "--worktree");
  /** Runs the advised command, and settles its conflict in the file `a`. */
  const settle = ({ stdout }) => {
    const [, git, command] = /to settle that: (git -C (?:\S+)) (.*?)\)/.exec(stdout) ?? expect.fail(stdout);
    const there = git.replace("git -C", "cd");
    return repo.sh(
      `${there}; git ${command} || { echo both > a; git add .; GIT_EDITOR=true git ${command.split(" ")[0]} --continue; }`,
    );
  };
  const tickAndLand = async () => {
    const { code, stdout } = await repo.loop("tick");
    expect([code, stdout]).toEqual([0, expect.not.stringContaining("waits")]);
  };
  return { ...repo, settle, tickAndLand };
}

test("a tick that the user drops while the next one runs stays dropped, with no conflict", async () => {
  const { init, loop, during, sh, tickAndLand } = await setUp();
  await init(`${THIRD}; ${WORK}`);
  await loop("run", "--max-ticks", "2");
  expect((await during("git reset -q --hard HEAD~1")).stdout).not.toContain("waits");
  await tickAndLand();
  expect(await sh("echo w*")).toBe("w1 w3 w4");
});

test("after a conflict with a tick that the user has amended", async () => {
  const { init, loop, during, sh, settle, tickAndLand } = await setUp();
  await init(`${THIRD}; [ $EVS_TICK = 4 ] || echo $EVS_TICK > a; ${WORK}`);
  await loop("run", "--max-ticks", "2");
  await settle(await during("echo mine > a; git commit -qa --amend --no-edit"));
  await tickAndLand();
  expect(await sh("cat a; echo w*")).toBe("both\nw1 w2 w3 w4");
});

test("a merge that the user has settled outlasts their next commit", async () => {
  const { init, during, sh, settle, tickAndLand } = await setUp();
  await init(`${PAUSE}; [ $EVS_TICK != 1 ] || echo loop > a; ${WORK}`);
  await settle(await during("echo mine > a; git commit -qam Mine"));
  await sh("echo other > b; git commit -qam Other");
  await tickAndLand();
  expect(await sh("cat a b; echo w*")).toBe("both\nother\nw1 w2");
});

test("a commit that the user merged in and then withdrew does not come back", async () => {
  const { init, loop, during, sh, settle, tickAndLand, published } = await setUp();
  await init(`${PAUSE}; [ $EVS_TICK != 1 ] || echo loop > a; ${WORK}`, "--push");
  await settle(
    await during("echo mine > a; git commit -qam Mine; echo PRIVATE > p; git add p; git commit -qm Private"),
  );
  await sh("git reset -q --hard HEAD~1; git push -q");
  const waiting = await loop("tick");
  expect(waiting.stdout).toContain("a commit of yours that is not on main");
  await settle(waiting);
  await tickAndLand();
  expect(await published()).toContain("WORK3");
  expect(await published()).not.toContain("PRIVATE");
});

test("after the branch is renamed", async () => {
  const { init, loop, sh, tickAndLand } = await setUp();
  await init(WORK);
  await loop("tick");
  await sh("git branch -m main trunk");
  await loop("tick");
  await sh(/take it with (git merge \S+)\./.exec((await loop("init")).stderr)?.[1]);
  expect((await loop("init")).code).toBe(0);
  await tickAndLand();
  expect(await sh("echo w*")).toBe("w1 w2 w3");
});

test("the advice for dropping its work drops a held file too, and ignored output is set aside", async () => {
  const { init, loop, sh } = await setUp();
  await sh(
    "echo out/ >> .gitignore; git commit -qam Out; echo DB_PASSWORD=correct-horse-battery > .env; echo .env > .worktreeinclude",
  );
  await init("cp .env conf; mkdir out; echo RESULT > out/report");
  await loop("tick");
  await sh(/To drop it: (.*)/.exec((await loop("init", "--in-place")).stderr)?.[1]);
  expect((await loop("init", "--in-place")).code).toBe(0);
  expect(await sh("cat ~/.evs/worktrees/*/set-aside/*/out/report")).toBe("RESULT");
});

test("what --setup changes is no work, and gives way to the user's commit of it", async () => {
  const { init, sh, tickAndLand } = await setUp();
  await init(WORK, "--setup", "echo setup >> b; echo setup > lock.json");
  await tickAndLand();
  await sh("echo mine > lock.json; git add .; git commit -qm Lock");
  await tickAndLand();
  expect(await sh("cat b lock.json; echo w*")).toBe("b\nmine\nw1 w2");
});
