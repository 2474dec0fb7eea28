// A loop works in a worktree of its own, and its work lands only where that harms nothing.
import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolUse } from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { PAUSE, pushedRepository } from "./support/loops.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { say } from "./support/work.ts";

const WORK = "echo $EVS_TICK > work";

async function setUp(agents = false) {
  const box = scratch({ agents });
  const repo = await pushedRepository(box, "--worktree");
  return { box, ...repo, has: (path) => existsSync(join(box.project, path)) };
}

test("a file that the user makes during a tick is neither committed nor pushed", async () => {
  const { init, sh, during, published } = await setUp();
  await init(`${PAUSE}; ${WORK}`, "--push");
  await during("echo PRIVATE > salary; echo PRIVATE >> a");
  expect([await sh("git status --short"), await sh("git -C ../remote show main:work")]).toEqual([
    "M a\n?? salary",
    "1",
  ]);
  expect(await published()).not.toContain("PRIVATE");
});

test.each([
  ["an edit", "echo mine >> a", "echo $EVS_TICK > a", "git checkout -q a"],
  ["a deletion", "rm a", "echo $EVS_TICK > a", "git checkout -q a"],
  ["a new file", "echo mine > new", "echo $EVS_TICK > new", "rm new"],
  [
    "an ignored file",
    "echo mine > .env",
    "echo $EVS_TICK > .gitignore; echo $EVS_TICK > .env; git add .env; git commit -qm x",
    "rm .env",
  ],
  [
    "an ignored folder",
    "echo lib > .git/info/exclude; mkdir lib; echo mine > lib/x",
    "mkdir -p lib; echo $EVS_TICK > lib/x; git add -f lib; git commit -qm x",
    "rm -r lib",
  ],
])("work waits for %s of the user's while the loop goes on, and then lands", async (_what, mine, step, clear) => {
  const { init, loop, sh, ticks } = await setUp();
  await init(step);
  await sh(mine);
  const look = () => sh("git rev-parse HEAD; git status --short; cat a new .env lib/x 2>&1 || true");
  const before = await look();
  expect(await loop("run", "--max-ticks", "2")).toMatchObject({ code: 0, stdout: expect.stringContaining("Tick 2") });
  expect((await loop("status")).stdout).toContain("Its work waits on the branch evs-loop/main, as ");
  expect(await look()).toBe(before);
  await sh(clear);
  await loop("tick");
  expect([ticks().length, await sh("git status --short"), (await loop("status")).stdout.includes("waits")]).toEqual([
    3,
    "",
    false,
  ]);
});

test("work whose check fails does not land, until a later tick has mended it", async () => {
  const { init, loop, has, ticks, status } = await setUp();
  await init(WORK, "--check", "! grep -qs 1 work");
  expect(await loop("tick")).toMatchObject({ code: 1, stdout: expect.stringContaining("its check fails") });
  expect([has("work"), (await status()).tick]).toEqual([false, 1]);
  await loop("tick");
  expect(ticks().map(({ outcome }) => outcome)).toEqual(["check-failed", "ok"]);
});

test("a commit that the user makes meanwhile is checked together with the work, and can undo a Done", async () => {
  const { init, loop, sh, has, during } = await setUp();
  await init(`${PAUSE}; cp b work`, "--check", "test ! -e work || cmp b work", "--done", "test -e work");
  expect((await during("echo other > b; git commit -qm Mine b")).stdout).not.toContain("Done.");
  expect(has("work")).toBe(false);
  expect((await loop("run")).stdout).toContain("Done.");
  expect(await sh("cat work; git log --format=%s -3 | cut -c1-6")).toBe("other\nTick 2\nTick 1\nMine");
});

test("a goal that is reached and cannot land needs the user, and is done once it has landed", async () => {
  const { init, loop, sh, during, ticks, status } = await setUp();
  await init(`${PAUSE}; echo step > a`, "--done", "grep -q step a");
  expect(await during("echo mine > a; git commit -qm Mine a")).toMatchObject({
    code: 4,
    stdout: expect.stringContaining("conflicts with main in a"),
  });
  await sh(`git -C ${(await status()).worktree} merge -q -X ours --no-edit main`);
  expect([(await loop("run")).code, ticks().length]).toEqual([0, 1]);
});

test("commits that the user takes off their branch do not come back", async () => {
  const { init, loop, sh, kept } = await setUp();
  await init("touch work$EVS_TICK", "--check", "test -e work2");
  await sh("echo REGRET > b; git commit -qm Mine b");
  await loop("tick");
  await sh("git reset -q --hard HEAD~");
  await loop("tick");
  expect([await sh("ls work*"), await kept()]).toEqual(["work1\nwork2", expect.not.stringContaining("REGRET")]);
});

test("with the user on another branch, work lands on the loop's, under the goal as it was", async () => {
  const { init, loop, sh, has, status } = await setUp();
  await sh("git branch other");
  await init("cp state/GOAL.md work; echo $EVS_TICK >> work");
  await loop("tick");
  await sh("git switch -q other");
  expect([(await loop("tick")).code, (await status()).tick, has("work")]).toEqual([0, 2, false]);
  expect(await sh("git status --short; git show main:work")).toBe("Work.\n2");
});

test("the goal is the one in the checkout, committed or not, and never the step's", async () => {
  const { init, loop, sh } = await setUp();
  await init("cp state/GOAL.md work; echo Less. > state/GOAL.md", "--check", "! grep -q Two work");
  for (const [goal, then] of [
    ["One", "true"],
    ["Two", "true"],
    ["Three", "git commit -qam Goal"],
  ]) {
    await loop("tick");
    await sh(`echo ${goal} > state/GOAL.md; ${then}`);
  }
  await loop("tick");
  expect(await sh("git status --short; cat work; git show main:state/GOAL.md")).toBe("Three\nThree");
});

test("a step that leaves the loop's branch, or commits on its own, has its work landed", async () => {
  const { init, loop, sh } = await setUp();
  await init(`git switch -qc topic$EVS_TICK; ${WORK}; git add work; git commit -qm "Its own"`);
  await loop("run", "--max-ticks", "2");
  expect(await sh("cat work; git log --format=%s | grep -c 'Its own'")).toBe("2\n2");
});

test("init says what would fail tonight, and leaves nothing of its trial", async () => {
  const { init, loop, sh } = await setUp();
  await sh("echo data > fixture");
  const said = await init(WORK, "--check", "test -e work || { touch trial.log; cat fixture; }", "--done", "true");
  expect(said).toMatch(
    /The check fails there.*fixture: No such file.*passes already.*\.worktreeinclude.*1 file: fixture/s,
  );
  await loop("tick");
  expect(await sh("git ls-files trial.log work")).toBe("work");
});

test("ignored files come by .worktreeinclude, --setup runs once, and neither is committed", async () => {
  const { init, loop, sh } = await setUp();
  await sh("echo MODE=test > .env; echo .env > .worktreeinclude");
  await init(
    "cat .env built > work; git add -A; git commit -qm All; echo $EVS_TICK >> work",
    "--setup",
    "echo once | tee -a $OUT/ran > built",
  );
  await loop("run", "--max-ticks", "2");
  expect(await sh("cat work ../ran; git log --all --format= --name-only | grep -cx built || true")).toBe(
    "MODE=test\nonce\n2\nonce\n0",
  );
  expect(await loop("init", "--setup", "echo No luck.; false")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/No luck.*--in-place/s),
  });
});

test("a Node project and a Python one need no flag, and a step harms neither's packages", async () => {
  needs("python3");
  const { box, init, loop, sh } = await setUp();
  box.write("package.json", JSON.stringify({ scripts: { test: "node t.js && .venv/bin/python t.py" } }));
  box.write("t.js", 'require("dep");');
  box.write("t.py", "import shop\nassert shop.PRICE == 2\n");
  box.write("src/shop.py", "PRICE = 1\n");
  box.write("node_modules/dep/index.js", "");
  await sh(`printf 'node_modules\\n.venv\\n__pycache__\\n' > .gitignore; python3 -m venv --without-pip .venv
    echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/__editable__.shop.pth"; git add .; git commit -qm Project`);
  await init("echo 'PRICE = 1 + 1' > src/shop.py; echo // >> node_modules/dep/index.js", "--done", "npm test");
  expect(await loop("run")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Tick 1 .*\nDone/) });
  expect(await sh("cat src/shop.py node_modules/dep/index.js")).toBe("PRICE = 1 + 1");
});

test("the user's local settings bind the agent, as they are at each tick, and are not committed", async () => {
  const { box, loop, sh } = await setUp(true);
  const { mock } = await claude(box);
  const deny = (...rules) => box.write(".claude/settings.local.json", JSON.stringify({ permissions: { deny: rules } }));
  const tick = async () => {
    const touching = (name) => ({ content: [toolUse("Bash", { command: `touch ${name}` })] });
    mock.setReply(sequence([touching("one"), touching("two"), say("Tried.")]));
    await loop("tick");
    return sh("git ls-files one two .claude");
  };
  deny("Bash(touch one)", "Bash(touch two)");
  await loop("init", "Work.");
  deny("Bash(touch one)");
  expect(await tick()).toBe("two");
  deny();
  expect(await tick()).toBe("one\ntwo");
});

test("in a repository with no commit, a loop has a worktree unless the project is all uncommitted files", async () => {
  const { box, sh } = await setUp();
  for (const [name, files, worktree] of [
    ["bare", "check.sh", true],
    ["full", "check.sh main.c", false],
  ]) {
    await sh(`git init -q ../${name}; cd ../${name}; for f in ${files}; do echo 'test -e work' > $f; done`);
    const cwd = join(box.root, name);
    const { stdout } = await box.evs(["loop", "init", "Work.", "--step", WORK, "--done", "sh check.sh", "--json"], {
      cwd,
    });
    expect([JSON.parse(stdout).worktree, (await box.evs(["loop", "run"], { cwd })).code]).toEqual([worktree, 0]);
    expect(await sh(`cd ../${name}; cat work; git ls-files work check.sh`)).toBe("1\nwork");
  }
});

test("work that waits outlives its worktree, and a move of the repository", async () => {
  const { box, init, loop, sh, status } = await setUp();
  await init("touch work$EVS_TICK", "--check", "test -e work3");
  await loop("tick");
  rmSync((await status()).worktree, { recursive: true });
  await loop("tick");
  expect((await box.evs(["loop", "status"], { cwd: (await status()).worktree })).stdout).toContain("2 ticks");
  renameSync(box.project, join(box.root, "moved"));
  expect((await box.evs(["loop", "tick"], { cwd: join(box.root, "moved") })).stdout).toMatch(/^Tick 3 .* ok /);
  renameSync(join(box.root, "moved"), box.project);
  expect(await sh("ls work*")).toBe("work1\nwork2\nwork3");
});

test("a loop of 0.1.0 carries on in place, and can move to a worktree and back with its totals", async () => {
  const { box, loop, sh, read, status } = await setUp();
  const progress = {
    format: 1,
    tick: 7,
    worked: 7,
    cost: 1.5,
    tokens: 0,
    idle: 0,
    alike: 0,
    refused: 0,
    said: [],
    recent: [],
  };
  const definition = {
    format: 1,
    args: [],
    step: "pwd > work; echo $EVS_TICK >> work",
    push: false,
    branch: "main",
    tickTime: "30m",
  };
  box.write("state/progress.json", JSON.stringify(progress));
  box.write("state/loop.json", JSON.stringify(definition));
  box.write("state/GOAL.md", "Work.\n");
  const places = [];
  for (const flags of [undefined, ["--max-ticks", "99"], ["--worktree"], ["--in-place"]]) {
    if (flags) expect(await loop("init", ...flags)).toMatchObject({ code: 0 });
    await loop("tick");
    places.push(read("work").startsWith(box.project));
  }
  expect([places, await status()]).toMatchObject([[true, true, false, true], { tick: 11, cost: 1.5 }]);
  expect(await sh("git status --short; git worktree list | wc -l; git branch --format='%(refname:short)'")).toBe(
    "1\nmain",
  );
});

test("a loop with work that has not landed is not moved", async () => {
  const { init, loop } = await setUp();
  await init(WORK, "--check", "false");
  await loop("tick");
  expect(await loop("init", "--in-place")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("git merge evs-loop/main"),
  });
});

test.each(["rm -r state", "git rm -rq state; git commit -qm Gone"])(
  "`%s` ends a loop, and the next starts afresh",
  async (script) => {
    const { init, loop, sh, ticks, status } = await setUp();
    await init(WORK, "--check", "true");
    await loop("run", "--max-ticks", "2");
    await sh(script);
    expect(await loop("tick")).toMatchObject({ code: 2, stderr: expect.stringContaining("There is no loop") });
    await init("touch other");
    await loop("tick");
    expect([ticks().length, (await status()).definition.check, await sh("git status --short; ls other")]).toEqual([
      1,
      undefined,
      "other",
    ]);
  },
);
