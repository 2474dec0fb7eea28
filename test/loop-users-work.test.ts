// A loop neither loses nor publishes what is the user's.
import { describe, expect, test } from "vitest";
import { MODES, PAUSE, pushedRepository } from "./support/loops.ts";
import { scratch } from "./support/scratch.ts";

/** Made of parts, so that this file holds no such thing. */
const KEY = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_");
const PASSWORD = "Tr0ub4dor-3xyz";

describe.each(MODES)("%s", (mode) => {
  async function setUp() {
    const box = scratch({ agents: false });
    return { box, ...(await pushedRepository(box, mode)) };
  }

  test.each([
    "git checkout -q -- a; echo step >> a",
    "git reset -q --hard; git clean -fdq",
    "git add -A; git commit -qm all",
  ])("after the step `%s`, each version of the user's can be had back, and none is pushed", async (step) => {
    const { init, loop, sh, kept, published } = await setUp();
    await sh("echo STAGED >> a; git add a; sed -i s/STAGED/EDITED/ a; echo UNTRACKED > new");
    await init(`${step}; touch work`, "--push");
    await loop("tick");
    await loop("tick");
    const all = `${await kept()} ${await sh("git show :a; cat a new || true")}`;
    for (const word of ["STAGED", "EDITED", "UNTRACKED"]) expect(all).toContain(word);
    expect(await published()).not.toMatch(/STAGED|EDITED|UNTRACKED/);
  });

  test.each([
    ["merge", "git merge -q --no-commit --no-ff draft", "git merge --abort"],
    [
      "cherry-pick",
      "git commit -qm Other --allow-empty; git cherry-pick draft~ draft~ draft || true",
      "git cherry-pick --abort",
    ],
  ])("a %s that the user begins during a tick stays theirs to finish", async (_name, begin, abort) => {
    const { init, sh, during, published } = await setUp();
    await sh(
      "git switch -qc draft; git commit -qm Empty --allow-empty; echo UNFINISHED > b; git commit -qam Draft; git switch -q main",
    );
    await init(`${PAUSE}; touch work`, "--push");
    expect((await during(begin)).stdout).toMatch(/in the middle of a/);
    expect(await published()).not.toContain("UNFINISHED");
    await sh(abort);
  });

  test.each(["before", "during"])(
    "a commit that the user makes %s a tick holds the push until they push it",
    async (when) => {
      const { init, loop, sh, during, published, status } = await setUp();
      const commit = "echo PRIVATE > b; git commit -qm Mine b";
      await init(`${PAUSE}; touch work$EVS_TICK`, "--push");
      if (when === "before") await sh(commit);
      expect(await during(when === "during" ? commit : "true")).toMatchObject({
        code: 0,
        stdout: expect.stringContaining("The push waits"),
      });
      expect([await published(), (await status()).waiting.length]).toEqual([expect.not.stringContaining("PRIVATE"), 1]);
      await sh("git push -q");
      await loop("tick");
      expect([await published(), (await status()).waiting]).toEqual([expect.stringContaining("work2"), []]);
    },
  );

  test("no other branch or tag goes along with a push", async () => {
    const { init, loop, sh } = await setUp();
    await sh(`git push -q origin main:side; git switch -qc side; git commit -qm Mine --allow-empty; git switch -q main
      git tag -am Mine v1; git config push.default matching; git config push.followTags true`);
    await init("touch work", "--push");
    await loop("tick");
    expect(await sh("git -C ../remote for-each-ref --format='%(refname:short) %(subject)'")).toMatch(
      /^main Tick 1.*\nside More$/,
    );
  });

  test.each([
    ["a copy of the file", "cp $OUT/project/.env saved.txt"],
    ["a value in code", `echo "connect('$(sed s/.*=// $OUT/project/.env)')" > db.js`],
    ["a commit of the step's own", "cp $OUT/project/.env saved.txt; git add saved.txt; git commit -qm Save"],
    ["a commit's message", 'git commit -q --allow-empty -m "$(cat $OUT/project/.env)"'],
    ["what the step prints", 'echo "It is $(sed s/.*=// $OUT/project/.env)"'],
  ])("a value from an ignored env file is not pushed in %s", async (_where, step) => {
    const { init, loop, sh, published, status } = await setUp();
    await sh(`echo DB_PASSWORD=${PASSWORD} > .env`);
    await init(step, "--push");
    await loop("tick");
    await loop("tick", "--resume");
    expect([(await status()).tick > 0, await published()]).toEqual([true, expect.not.stringContaining(PASSWORD)]);
  });

  test.each([
    [
      "a merge commit",
      "git switch -qc side; git commit -qm Side --allow-empty; git switch -q -; git merge -q --no-ff --no-commit side; cp $OUT/key k",
    ],
    ["a file marked -diff", "echo 'k -diff' > .gitattributes; cp $OUT/key k"],
    ["a file with a NUL", "printf 'a\\000\\n' | cat - $OUT/key > k"],
    ["UTF-16", "iconv -t UTF-16 $OUT/key > k"],
    [
      "a repository that colours everything",
      "git config color.ui always; git config diff.noprefix true; cp $OUT/key k",
    ],
  ])("a token that a step commits in %s and then removes is not pushed", async (_where, step) => {
    const { box, init, loop, sh, status } = await setUp();
    box.write("../key", `${KEY}\n`);
    await init(`${step}; git add k; git commit -qm One; git rm -q k; git commit -qm Two; touch work`, "--push");
    await loop("tick");
    expect([(await status()).tick, await sh("git -C ../remote rev-list --all --objects | grep ' k$' || true")]).toEqual(
      [1, ""],
    );
  });

  test("a rename that changes only case commits one name", async () => {
    const { init, loop, sh } = await setUp();
    // As on a disk that ignores case, the old name still leads to the file.
    await sh("git config core.ignoreCase true");
    await init("git mv a A; ln A a");
    await loop("tick");
    expect(
      await sh(
        "git for-each-ref --sort=-committerdate --format='%(refname)' refs/heads | head -1 | xargs git ls-tree --name-only | grep -ix a",
      ),
    ).toBe("A");
  });

  test("a stale lock is cleared while git runs elsewhere", async () => {
    const { box, init, loop, sh } = await setUp();
    await sh("git init -q ../other");
    const other = box.start("git", ["-C", "../other", "hash-object", "--stdin"]);
    await init('touch work "$(git rev-parse --git-dir)/index.lock"');
    expect((await loop("tick")).code).toBe(0);
    expect(await sh("git ls-files work")).toBe("work");
    other.kill();
  });

  test("a sparse checkout that leaves state/ out loses no count", async () => {
    const { init, loop, sh, status } = await setUp();
    await init("echo $EVS_TICK > a");
    await loop("tick");
    await sh("git sparse-checkout set src; test ! -e state");
    expect((await loop("tick")).stdout).toMatch(/^Tick 2 .* ok /);
    expect([(await status()).tick, await sh("git show main:state/ledger.md | grep -c '^- evs'; cat a")]).toEqual([
      2,
      "2\n2",
    ]);
  });
});
