import { describe, expect, test } from "vitest";
import { briefOf, listIn, parse } from "../../../test/support/briefs.ts";
import { browse, DIALECTS } from "../../../test/support/dialects.ts";
import { fold, newDigest } from "../digest/digest.ts";
import { writeBrief } from "./brief.ts";

describe.each(DIALECTS)("%s", (_name, begin) => {
  function begun() {
    const agent = begin();
    agent.t.prompt("Fix the flaky test.");
    return agent;
  }

  test("it tells what was said and done in order, without narration or calls that only look", () => {
    const { t, run, write } = begun();
    t.respond({ text: "Let me look at the test.", calls: [] });
    run("ls", "src");
    run("cargo test", "FAILED retry::twice", 1);
    t.respond({ text: "Now I'll fix it. The counter is never reset, so caching is a dead end.", calls: [] });
    write("src/retry.rs", ["fn reset() {}"]);
    run("cargo test", "3 passed");
    const story = briefOf(t).split("## The conversation so far")[1].split("\n## ")[0];
    expect(story.replace(/#\d+/g, "#").split("\n").slice(2).join("\n").trim()).toBe(
      [
        "Ran `cargo test` (#), which failed then and passed later: `FAILED retry::twice`",
        "Agent #, in part:\n```\nThe counter is never reset, so caching is a dead end.\n```",
        "Edited `src/retry.rs` (#)",
        "Ran `cargo test` (#): `3 passed`",
      ].join("\n"),
    );
  });

  test("short of room it keeps whole sentences, a reason before a plain one, and an item with its list's opening", () => {
    const agent = begun();
    const plain = Array.from(
      { length: 80 },
      (_, at) => `Module ${"abcdefghij"[at % 10].repeat(at + 1)} has a handler.`,
    );
    const list = "Two ways were tried:\n- Caching fails because the key is not stable, so it was reverted.";
    agent.t.reply(`${plain.slice(0, 40).join(" ")}\n\n${list}\n\n${plain.slice(40).join(" ")}`);
    agent.t.prompt("Please carry on with the second part of the work, as we discussed it earlier today.");
    browse(agent, 3);
    const { text } = parse(briefOf(agent.t, 2200)).blocks.find(({ label }) => label.startsWith("Agent"));
    expect(text).toContain(list);
    const sentences = text
      .replace(list, "")
      .split(/\[…\]|(?<=\.)\s/)
      .map((one) => one.trim())
      .filter(Boolean);
    expect(sentences.length).toBeLessThan(plain.length);
    expect(plain).toEqual(expect.arrayContaining(sentences));
  });

  test.each([
    ["npm test 2>&1 | tail -5", " FAIL share.spec.ts\n Tests 1 failed | 9 passed", 0, undefined],
    ["env CI=1 npm test", "1 failed", 1, undefined],
    ["pytest", "FAILED tests/test_refund.py", 1, "pytest tests/test_login.py"],
    ["pytest", "FAILED tests/test_refund.py", 1, "ruff check && pytest tests/test_login.py"],
    ["gh search issues 'one query'", "HTTP 422", 1, "gh search issues 'another query'"],
    ["cd api && make", "make: *** Error 1", 1, "cd web && make"],
    ["go test ./...", "FAIL pkg/a", 1, "go test ./... -run TestOther"],
  ])("the failure of `%s` is open", (command, output, code, later) => {
    const { t, run } = begun();
    run(command, output, code);
    if (later) run(later, "ok");
    expect(listIn(briefOf(t), "Errors that")).toEqual([expect.stringContaining(command)]);
  });

  test.each([
    ["pytest tests/test_a.py::one", "FAILED one", "pytest tests/test_a.py"],
    ["go test ./pkg/a -run TestOne", "FAIL", "go test ./..."],
    ["gofmt -l .; go test ./pkg/a", "FAIL", "go test ./pkg/a"],
    ["git merge topic", "CONFLICT (content): Merge conflict in a.ts", "git commit --no-edit"],
  ])("the failure of `%s` is not, after a wider run", (command, output, later) => {
    const { t, run } = begun();
    run(command, output, 1);
    run(later, "ok");
    expect(briefOf(t)).not.toContain("Errors that");
  });

  test("the branch follows git's output, and an edit that git took back is no change", () => {
    const { t, run, edit } = begun();
    edit("src/a.ts", "old line", "old line", "new line");
    edit("src/b.ts", "old line", "old line", "new line");
    run("git checkout -- src/a.ts && git switch -c topic", "Switched to a new branch 'topic'");
    expect(briefOf(t)).toContain("Branch as last recorded: `topic`");
    expect(listIn(briefOf(t), "Files changed")).toEqual([expect.stringContaining("src/b.ts")]);
  });

  test("a to-do list that was left long ago is not given", () => {
    const agent = begun();
    agent.todos({ "Write the docs": "pending" });
    expect(briefOf(agent.t)).toContain("To-do list");
    for (let count = 0; count < 200; count += 1) agent.run("ls", "src");
    expect(briefOf(agent.t)).not.toContain("To-do list");
  });
});

test("a session of weeks still has its start, in a story of bounded size", () => {
  const digest = newDigest();
  for (let turn = 1; turn <= 3000; turn += 1) {
    fold(digest, { kind: "prompt", via: "typed", text: "Please go on with the next part of it.", at: `#${2 * turn}` });
    const text = `Part ${turn} failed because its key was wrong. ${`Detail of ${turn}. `.repeat(60)}`;
    fold(digest, { kind: "reply", text, at: `#${2 * turn + 1}` });
  }
  expect(JSON.stringify(digest.story).length).toBeLessThan(450_000);
  const { text } = writeBrief(digest, [], 100_000, { transcriptPath: "t.jsonl" });
  for (const turn of [1, 3000]) expect(text).toContain(`Part ${turn} failed because`);
});

test("commands that share a result are one line, which says where they ran and what a script hid", () => {
  const digest = newDigest();
  const actions = [
    { kind: "run", command: "npm test", directory: "/other(2)" },
    { kind: "run", command: "npm run lint", directory: "/project" },
    { kind: "script", text: "text(a.output + b.output)" },
  ];
  fold(digest, { kind: "setting", directory: "/project", at: "#1" });
  fold(digest, { kind: "call", id: "1", tool: "exec", actions, at: "#2" });
  fold(digest, { kind: "result", callId: "1", outcome: "ok", text: "Tests 1 failed", at: "#3" });
  expect(writeBrief(digest, [], 5000, { transcriptPath: "t.jsonl" }).text.match(/^Ran .*/gm)).toEqual([
    "Ran `(cd '/other(2)' && npm test); npm run lint` (#3), which failed: `Tests 1 failed`",
  ]);
});
