import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { text, toolUse } from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { needsLoops } from "./support/loops.ts";
import { paste } from "./support/paste.ts";
import { REPO } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";

/** An example in a scratch project, with the blocks of commands in its README. */
function copyOf(name, { to = ".", agents = false } = {}) {
  needsLoops();
  const box = scratch({ agents });
  cpSync(join(REPO, "examples", name), join(box.project, to), { recursive: true });
  const read = (path) => readFileSync(join(box.project, path), "utf8");
  const blocks = [...read(join(to, "README.md")).matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block);
  return { box, read, blocks };
}

test("the counter's README takes it to 3", async () => {
  const { box, read, blocks } = copyOf("counter");
  expect(await paste(box, blocks.join(""))).toMatchObject({ code: 0, stdout: expect.stringContaining("Done. ") });
  expect(read("state/counter.txt")).toBe("3\n");
  expect((await paste(box, "git status --short; git log --format=%s")).stdout).toBe(
    "Tick 3: The count is 3.\nTick 2: The count is 2.\nTick 1: The count is 1.\nStart\n",
  );
});

test("the counter is an everloop folder's default step", async () => {
  const { box, read } = copyOf("counter", { to: "examples/counter" });
  expect(await paste(box, "evs loop tick; evs loop tick; evs loop tick")).toMatchObject({ code: 0 });
  expect(read("state/counter.txt")).toBe("3\n");
});

test("fix-tests ends as done with Claude Code, whose flags let it mend the source but not the tests", async () => {
  const { box, read, blocks } = copyOf("fix-tests", { agents: true });
  const { mock } = await claude(box, { settings: { permissions: { defaultMode: "default" } } });
  expect((await box.run("node", ["--test", "--test-reporter=tap"])).stdout).toContain("# pass 1\n# fail 2\n");
  const tests = read("test/duration.test.mjs");
  const look = (path) => toolUse("Read", { file_path: path });
  const edit = (path, old_string, new_string) => toolUse("Edit", { file_path: path, old_string, new_string });
  const script = [
    look("test/duration.test.mjs"),
    edit("test/duration.test.mjs", "7200", "720"),
    look("src/duration.mjs"),
    edit("src/duration.mjs", "360", "3600"),
    look("state/RESUME.md"),
    toolUse("Write", { file_path: "state/RESUME.md", content: "Next: several parts.\n" }),
    text("Mended the hours.\nSTATUS: continue"),
    look("src/duration.mjs"),
    edit(
      "src/duration.mjs",
      "[, count, unit] = /(\\d+)([smh])/.exec(text)",
      "parts = [...text.matchAll(/(\\d+)(.)/g)]",
    ),
    edit("src/duration.mjs", "count * SECONDS[unit]", "parts.reduce((sum, [, n, unit]) => sum + n * SECONDS[unit], 0)"),
    toolUse("Bash", { command: "node --test" }),
    text("Added up the parts.\nSTATUS: done"),
  ];
  mock.setReply(({ kind }) => (kind === "main" ? { content: [script.shift()] } : undefined));

  const result = await paste(box, blocks.filter((block) => !block.includes("--agent codex")).join(""));
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("Done. This passed: node --test") });
  expect(read("state/ledger.md").match(/(?<=Z: )[\w-]+/g)).toEqual(["check-failed", "done"]);
  expect(read("state/RESUME.md")).toContain("Next: several parts.");
  expect(read("test/duration.test.mjs")).toBe(tests);
  expect(JSON.stringify(mock.requests.findLast(({ kind }) => kind === "main"))).toContain("pass 3");
  expect([script, mock.problems()]).toEqual([[], []]);
});

test("fix-tests sets a loop up for Codex", async () => {
  const { box, read, blocks } = copyOf("fix-tests");
  const [start, , init] = blocks;
  expect(await paste(box, start + init)).toMatchObject({ code: 0 });
  expect(JSON.parse(read("state/loop.json"))).toMatchObject({
    agent: "codex",
    args: ["--sandbox", "workspace-write"],
    maxTokens: 2_000_000,
  });
});
