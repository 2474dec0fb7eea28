import { appendFileSync, chmodSync, readFileSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { subjectOf } from "../src/recall/subject.ts";
import { callTool } from "../src/recall/tools.ts";
import { openSession } from "../src/transcript/open.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { ClaudeTranscript } from "./support/transcripts-claude.ts";
import { CodexTranscript } from "./support/transcripts-codex.ts";

function setUp() {
  const box = scratch({ agents: false });
  const env = { home: box.home, cwd: box.project, variables: {}, now: () => new Date() };
  const call = (tool, input, path?: string) =>
    callTool(tool, input, { directory: box.project, session: path ? subjectOf(openSession(path)) : undefined }, env)
      .text;
  const hits = async (...args) => JSON.parse((await box.evs(["search", "--json", ...args])).stdout).hits;
  const started = (number, words, cwd = box.project) => {
    const session = sessionIn(box, "claude", number, cwd);
    session.t.prompt(words);
    session.save();
    return session;
  };
  const subagentOf = ({ id, path }, words) => {
    const t = new ClaudeTranscript({ id, cwd: box.project, agentId: "a41b2c3" });
    t.prompt(words);
    return box.write(path.replace(".jsonl", "/subagents/agent-a41b2c3.jsonl"), t.toString());
  };
  return { box, call, hits, started, subagentOf };
}

const fenced = (answer) => /^```\n(.*)\n```$/ms.exec(answer)[1];

test("the tools give nothing of another project, even of a session or subagent with the same name", async () => {
  const { box, call, hits, started, subagentOf } = setUp();
  const own = started(1, "gearbox of ours");
  subagentOf(own, "flywheel of ours");
  await hits("gearbox");
  subagentOf(started(1, "gearbox of theirs", "/another/project"), "flywheel of theirs");
  const theirs = await hits("--all", "theirs");
  expect(theirs).toHaveLength(2);
  for (const { address } of theirs) {
    expect((await box.evs(["show", address])).stdout).toContain("of theirs");
    expect(call("show", { address }, own.path)).toContain("No session matches");
  }
  expect(fenced(call("show", { address: "11111111#1" }))).toBe("gearbox of ours");
  expect(fenced(call("show", { address: "agent-a41b2c3#1" }))).toBe("flywheel of ours");
  for (const scope of ["session", "project"])
    expect(call("search", { query: "theirs", scope }, own.path)).toContain("Nothing found");
});

test("an address from before a Codex revert still means the first rollout", async () => {
  const { box, call, hits } = setUp();
  const first = sessionIn(box, "codex");
  const { at } = first.t.prompt("The gearbox comes first.");
  first.save();
  const second = new CodexTranscript({ id: first.id, cwd: box.project, base: first.t });
  for (const step of [1, 2, 3, 4, 5, 6]) second.prompt(`The flywheel, step ${step}.`);
  const path = box.write(first.path.replace(".jsonl", "_22222222-0002-7000-8000-000000000000.jsonl"), String(second));
  const address = `11111111-0001${at}`;
  expect(fenced(call("show", { address }, path))).toBe("The gearbox comes first.");
  expect(await hits("gearbox")).toMatchObject([{ address }]);
  rmSync(dirname(path), { recursive: true });
  expect((await box.evs(["show", address])).stdout).toBe("The gearbox comes first.");
  expect((await box.evs(["show", first.id, "--raw"])).stdout).toBe(String(second));
});

test("the pages of an entry add up to it, and each says which lines it has", () => {
  const { call, started } = setUp();
  const text = `${"a row of the table\n".repeat(1500)}${"😀é".repeat(6000)}\n\nthe end\n`;
  const { path } = started(1, text);
  const count = Number(/page 1 of (\d+)/.exec(call("show", { address: "#1" }, path))[1]);
  const answers = Array.from({ length: count }, (_, at) => call("show", { address: "#1", page: at + 1 }, path));
  expect(answers.map(fenced).join("") === text).toBe(true);
  expect(answers.map((answer) => /lines (\S+) of 1503/.exec(answer)[1])).toEqual([
    "1-736",
    "737-1472",
    "1473-1501",
    "1501-1501",
    "1501-1503",
  ]);
  expect(answers[2]).toContain("Its last line goes on on page 4.");
});

test("the pages of a search give each hit once", () => {
  const { call, started } = setUp();
  const session = started(1, "Go.");
  for (let n = 0; n < 60; n += 1) session.t.reply(n < 15 ? `gear_box ${n} with some more words` : `gear box ${n}`);
  session.save();
  const addresses = [1, 2, 3, 4, 5, 6, 7, 8].flatMap((page) =>
    call("search", { query: "gear_box", page }).match(/#\d+/g),
  );
  expect([addresses.length, new Set(addresses).size]).toEqual([60, 60]);
});

test("the end of a huge output is searched", () => {
  const { call, started } = setUp();
  started(1, `${`${"-".repeat(999)}\n`.repeat(18_000)}FAILED gearbox`);
  expect(call("search", { query: "gearbox" })).toContain("18001: FAILED gearbox");
});

test("a session stays in its project if it was stored before its first message, or is cut short later", async () => {
  const { box, hits, started } = setUp();
  const early = sessionIn(box, "claude", 1);
  early.t.raw(JSON.stringify({ type: "permission-mode", permissionMode: "default", sessionId: early.id }));
  early.save();
  await hits("--all", "gearbox");
  early.t.prompt("gearbox");
  early.save();
  expect(await hits("gearbox")).toHaveLength(1);

  const cut = started(2, "flywheel");
  await hits("flywheel");
  truncateSync(cut.path, 20);
  expect(await hits("flywheel")).toHaveLength(1);
});

test("a file that cannot be read is named, and holds up neither a search nor a compaction", async () => {
  const { box, started, subagentOf } = setUp();
  const session = started(1, "gearbox");
  session.fill();
  session.save();
  const locked = subagentOf(session, "flywheel");
  chmodSync(locked, 0);
  symlinkSync("loop.jsonl", join(dirname(session.path), "loop.jsonl"));
  // Root reads anything, unless it gives that power up.
  const asUser = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];
  const evs = (...args: string[]) => box.run("env", [...asUser, "node", EVS, ...args]);
  const named = { code: 0, stderr: expect.stringContaining(locked) };
  expect(await evs("search", "gearbox")).toMatchObject({ ...named, stdout: expect.stringContaining("1: gearbox") });
  expect(await evs("compact", session.path, "--to", "5k", "--model", "none")).toMatchObject(named);
});

test("forget takes whole sessions only, and spares another's copy of a subagent", async () => {
  const { box, hits, started, subagentOf } = setUp();
  const [parent, fork] = [started(1, "gearbox"), started(2, "gearbox")];
  const path = subagentOf(parent, "flywheel");
  const refused = { code: 2, stderr: expect.stringContaining(`only a part of session ${parent.id}`) };
  expect(await box.evs(["forget", path])).toMatchObject(refused);
  await hits("flywheel");
  expect(await box.evs(["forget", "agent-a41b2c3"])).toMatchObject(refused);

  box.write(path.replace(parent.id, fork.id), readFileSync(path, "utf8"));
  appendFileSync(fork.path, "\n");
  await hits("flywheel");
  rmSync(dirname(parent.path), { recursive: true });
  await box.evs(["forget", fork.id]);
  expect(await hits("flywheel")).toMatchObject([{ session: parent.id }]);
});
