// A user works in their checkout while ticks run and are killed. EVS_SEED and EVS_RUNS try other and more days.
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MODES, pushedRepository } from "./support/loops.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";

const [seed, numRuns] = [Number(process.env.EVS_SEED ?? 1), Number(process.env.EVS_RUNS ?? 5)];

/** Each writes its mark, which is found nowhere else. Git may refuse the rest, as it would for a person. */
const DEEDS = {
  edit: (mark) => `echo ${mark} >> a`,
  editOther: (mark) => `echo ${mark} >> b`,
  create: (mark) => `echo ${mark} > ${mark}.txt`,
  stage: (mark) => `echo ${mark} >> ${mark}.txt; git add ${mark}.txt && echo > ${mark}.txt`,
  commit: (mark) => `echo ${mark} > ${mark}.txt; git add ${mark}.txt; git commit -qm Mine ${mark}.txt`,
  merge: (mark) =>
    `git update-ref refs/heads/${mark} $(git commit-tree -p HEAD -m Draft $( (git ls-tree HEAD; printf '100644 blob %s\\t${mark}.txt\\n' $(echo ${mark} | git hash-object -w --stdin)) | git mktree)); git merge --no-ff --no-commit ${mark}`,
  finishMerge: () => "git rev-parse -q --verify MERGE_HEAD && git commit -qm Merged",
  leave: () => "git switch -c side-$$",
  comeBack: () => "git switch main",
};
const STEPS = [
  "true",
  "git checkout -q -- .",
  "git reset -q --hard; git clean -fdq",
  "echo step >> a",
  "git add -A; git commit -qm All",
];
const DONE = "test $(ls part* | wc -l) -ge 3";

const deeds = fc.array(fc.constantFrom(...Object.keys(DEEDS)), { maxLength: 2 });
const rounds = fc.record({
  before: deeds,
  during: deeds,
  step: fc.constantFrom(...STEPS),
  afterMs: fc.integer({ min: 0, max: 500 }),
  isKilled: fc.boolean(),
});

test.each(MODES)(
  "%s: every byte of the user's can be had back, none is pushed, and done holds in a clone",
  { timeout: numRuns * 90_000 },
  async (mode) => {
    let done = 0;
    const property = fc.asyncProperty(fc.array(rounds, { minLength: 4, maxLength: 6 }), async (day) => {
      const box = scratch({ agents: false });
      const { init, loop, sh, kept, published } = await pushedRepository(box, mode);
      await init(
        ". $OUT/step; touch part$EVS_TICK; sleep 0.1",
        "--done",
        DONE,
        "--check",
        "test -e b",
        "--push",
        "--stall-after",
        "50",
      );
      const marks = [];
      const act = async (names) => {
        for (const name of names) {
          const script = DEEDS[name](`USERS${marks.length}X`);
          if (DEEDS[name].length > 0) marks.push(`USERS${marks.length}X`);
          await box.run("sh", ["-c", script]);
        }
      };
      const expectTrue = async (stdout) => {
        if (!/^Done\./m.test(stdout)) return;
        done += 1;
        await sh(`rm -rf ../clone; git clone -q -b main . ../clone; cd ../clone; ${DONE}`);
      };

      for (const { before, during, step, afterMs, isKilled } of day) {
        await act(before);
        // In place, the loop cannot tell edits during a tick from the step's. And what a step commits, the user must undo.
        const isShared = mode === "--in-place";
        box.write("../step", isShared && step.includes("commit") ? "true" : step);
        const driver = box.start(process.execPath, [EVS, "loop", "tick", "--resume"]);
        await sleep(afterMs);
        if (isKilled) driver.child.kill("SIGKILL");
        if (!isShared) await act(during);
        await expectTrue((await driver.done).stdout);
        if (isShared && isKilled) await loop("tick");
      }
      box.write("../step", "true");
      await expectTrue((await loop("run", "--resume", "--max-ticks", "3")).stdout);
      const all = `${await kept()} ${await sh("git diff --cached; cat a b *.txt 2>&1 || true")}`;
      expect(marks.filter((mark) => !all.includes(`${mark}\n`) && !all.endsWith(mark))).toEqual([]);
      expect(await published()).not.toContain("USERS");
      await sh("git fsck --no-dangling");
    });
    await fc.assert(property, { seed, numRuns, endOnFailure: true });
    expect(done).toBeGreaterThan(0);
  },
);
