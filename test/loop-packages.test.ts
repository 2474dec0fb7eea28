// A worktree gets its own copy of the user's packages, which leads to its own code.
import { expect, test } from "vitest";
import { pushedRepository } from "./support/loops.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";

async function setUp(script) {
  if (script.startsWith("python3")) needs("python3");
  const box = scratch({ agents: false });
  const repo = await pushedRepository(box, "--worktree");
  await repo.sh(
    `printf 'node_modules\\n.venv\\n.husky/_\\n' > .gitignore; ${script}; git add .; git commit -qm Project`,
  );
  const run = async (step) => {
    await repo.init(`{ ${step}; } > $OUT/said 2>&1`);
    await repo.loop("tick");
    return (await repo.sh("cat ../said")).replaceAll((await repo.status()).worktree, "WORKTREE");
  };
  return { box, ...repo, run };
}

test("an active virtual environment becomes the worktree's, with its launchers and editable installs", async () => {
  const { box, run } =
    await setUp(`python3 -m venv --without-pip .venv; ln -s project ../alias; mkdir src; touch src/shop.py
    echo "$OUT/alias/src" > "$(echo .venv/lib/*/site-packages)/shop.pth"
    printf '#!%s\\nimport shop, sys\\nprint(shop.__file__, sys.prefix)' "$PWD/.venv/bin/python" > .venv/bin/tool; chmod +x .venv/bin/tool`);
  Object.assign(box.env, { VIRTUAL_ENV: `${box.project}/.venv`, PATH: `${box.project}/.venv/bin:${box.env.PATH}` });
  expect(await run("tool; echo $VIRTUAL_ENV; . .venv/bin/activate; echo $VIRTUAL_ENV")).toBe(
    "WORKTREE/src/shop.py WORKTREE/.venv\nWORKTREE/.venv\nWORKTREE/.venv",
  );
});

test("links among packages lead to the worktree's code, or to where they led outside", async () => {
  const { run, sh } =
    await setUp(`mkdir -p ../store/dep pkg/a pkg/b/node_modules/own ../shared; touch pkg/a/index.js pkg/b/index.js ../store/dep/x
    ln -s ../store node_modules; ln -s "$PWD/pkg/a" ../store/absolute; ln -s ../../a pkg/b/node_modules/relative; ln -s ../shared ../store/outside`);
  expect(
    await run(
      "realpath node_modules/absolute pkg/b/node_modules/relative pkg/b/node_modules/own; test -d node_modules/outside; rm node_modules/dep/x",
    ),
  ).toBe("WORKTREE/pkg/a\nWORKTREE/pkg/a\nWORKTREE/pkg/b/node_modules/own");
  expect(await sh("ls node_modules/dep")).toBe("x");
});

test("hooks in an ignored folder still run", async () => {
  const { run, sh } = await setUp("mkdir -p .husky/_; git config core.hooksPath .husky/_");
  await sh("printf '#!/bin/sh\\necho ran > $OUT/hook' > .husky/_/pre-commit; chmod +x .husky/_/pre-commit");
  await run("true");
  expect(await sh("cat ../hook")).toBe("ran");
});

test.each([
  ["a conda environment", "mkdir -p .venv/conda-meta; touch .venv/conda-meta/history"],
  ["is compiled", `python3 -m venv --without-pip .venv; printf '\\000%s/.venv/bin/python' "$PWD" > .venv/bin/tool`],
  ["as editable", `mkdir -p ../env/lib/python3/site-packages; echo "$PWD" > ../env/lib/python3/site-packages/shop.pth`],
  ["submodules", "git -c protocol.file.allow=always submodule add -q ../remote sub"],
])("init stops at what cannot be copied (%s), and names the ways out", async (cause, script) => {
  const { box, loop, sh } = await setUp(script);
  box.env.VIRTUAL_ENV = `${box.root}/env`;
  const stderr = expect.stringMatching(new RegExp(`${cause}.*--setup.*--in-place`, "s"));
  expect(await loop("init", "Work.", "--step", "true")).toMatchObject({ code: 2, stderr });
  expect(await sh("git status --short; git worktree list | wc -l; git branch --list 'evs*'")).toBe("1");
  expect(await loop("init", "Work.", "--step", "true", "--setup", "true")).toMatchObject({ code: 0 });
});
