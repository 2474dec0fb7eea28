import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zstdCompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { CODEX_MODELS, codex } from "./support/codex.ts";
import { parseLines } from "./support/json-lines.ts";
import { codeShell, say, shell, textOf, think } from "./support/openai-items.ts";
import { needs, onPath } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { noisy } from "./support/work.ts";

const FIRST = "Audit the parser, and never write to disk.";

async function setUp(model = "gpt-6.2-sol", options = {}) {
  const box = scratch();
  const agent = await codex(box, { model, config: { sandbox_mode: "workspace-write" }, ...options });
  const run = model === "gpt-5.5" ? shell : codeShell;
  let step = 0;
  /** One turn of a few tool rounds. Gives the input of its first request. */
  async function turn(args, count = 4) {
    const first = agent.mock.requests.length;
    agent.mock.enqueue(...Array.from({ length: count }, () => [think("hm"), run(noisy(++step, 3000))]), [
      say(`Done at ${step}.`),
    ]);
    const { code, threadId, stderr } = await agent.exec(args);
    expect(code, stderr).toBe(0);
    return { id: threadId, body: agent.mock.requests[first].body };
  }
  const compact = async (ref) =>
    JSON.parse((await box.evs(["compact", ref, "--to", "4k", "--model", "none", "--json"])).stdout);
  return { box, agent, turn, compact };
}

const textsOf = ({ input }) => input.map(textOf);
const briefsIn = (body) => textsOf(body).filter((text) => text.startsWith("[evs brief"));

test.each(CODEX_MODELS)(
  "a read-only %s thread is still read-only after two compactions, with one copy of its tools",
  async (model) => {
    const { agent, turn, compact } = await setUp(model);
    const { id, body: first } = await turn(["-s", "read-only", FIRST]);
    const standing = first.input.slice(0, -1);
    for (const prompt of ["Second request.", "Third request."]) {
      expect(await compact(id)).toMatchObject({ result: "written" });
      const { body } = await turn(["resume", id, prompt]);
      expect(body.input.slice(0, standing.length)).toEqual(standing);
      expect(body.input.slice(standing.length).filter((item) => item.role === "developer")).toEqual([]);
      expect([body.model, body.tools, body.instructions]).toEqual([first.model, first.tools, first.instructions]);
      expect(briefsIn(body)).toEqual([expect.stringContaining(FIRST)]);
    }
    const records = parseLines(readFileSync(agent.rollouts()[0], "utf8"));
    expect(records.findLast(({ type }) => type === "turn_context").payload.sandbox_policy.type).toBe("read-only");
    expect(records.map(({ ordinal }) => ordinal)).toEqual(records.map((_, index) => index));
    expect(agent.mock.requests.filter(({ kind }) => kind !== "turn")).toEqual([]);
    expect(agent.mock.problems()).toEqual([]);
  },
);

test("undo brings back the old history with the turns made since, one compaction at a time", async () => {
  const { box, agent, turn, compact } = await setUp();
  const { id } = await turn([FIRST]);
  const original = agent.mock.requests.at(-1).body.input;
  await compact(id);
  await turn(["resume", id, "Second request."]);
  await compact(id);
  await box.evs(["undo", id]);
  expect(briefsIn((await turn(["resume", id, "Third request."], 0)).body)).toHaveLength(1);
  await box.evs(["undo", id]);
  const { body } = await turn(["resume", id, "Fourth request."], 0);
  expect(body.input.slice(0, original.length)).toEqual(original);
  expect(textsOf(body).filter((text) => /^\w+ request\.$/.test(text))).toEqual([
    "Second request.",
    "Third request.",
    "Fourth request.",
  ]);
  expect(await box.evs(["undo", id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no compaction to undo"),
  });
  expect(agent.mock.problems()).toEqual([]);
});

test("a fork is compiled from its parent's file too, and the parent is untouched", async () => {
  const { agent, turn, compact } = await setUp();
  const parent = await turn([FIRST]);
  const [parentPath] = agent.rollouts();
  const fork = await turn(["fork", parent.id, "Try it another way."]);
  await turn(["resume", parent.id, "Only the parent hears this."], 0);
  const parentBytes = readFileSync(parentPath, "utf8");
  const { brief } = await compact(fork.id);
  expect(brief).toMatch(new RegExp(`User ${parent.id.slice(0, 13)}#\\d+:\n\`\`\`\n${FIRST}`));
  expect(brief).not.toContain("Only the parent");
  expect(briefsIn((await turn(["resume", fork.id, "Go on."], 0)).body)).toEqual([brief]);
  expect(readFileSync(parentPath, "utf8")).toBe(parentBytes);
});

test("a brief follows Codex's own compaction, compiled from the originals behind it", async () => {
  const { turn, agent, compact } = await setUp("gpt-6.2-sol", { providerName: "OpenAI" });
  const { id } = await turn([FIRST]);
  agent.mock.enqueue({ items: [codeShell("ls /missing_folder_7")], inputTokens: 490_000 }, [say("Stopped.")]);
  await agent.exec(["resume", id, "Second request."]);
  expect(agent.mock.requests.map(({ kind }) => kind)).toContain("remote-compaction");
  const { brief } = await compact(id);
  expect(brief.split(FIRST)).toHaveLength(2);
  expect(brief).toContain("missing_folder_7");
  const { body } = await turn(["resume", id, "Go on."], 0);
  expect(body.input.filter(({ type }) => type === "compaction")).toEqual([]);
  expect(agent.mock.problems()).toEqual([]);
});

test("archived and compressed rollouts are compacted where they lie", async () => {
  const { box, agent, turn, compact } = await setUp();
  const { id } = await turn([FIRST]);
  await box.run("codex", ["archive", id]);
  expect((await compact(id)).path).toContain("archived_sessions");
  await box.run("codex", ["unarchive", id]);
  await turn(["resume", id, "Second request."]);

  const [path] = agent.rollouts();
  const compressed = zstdCompressSync(readFileSync(path));
  writeFileSync(`${path}.zst`, compressed);
  rmSync(path);
  const { brief } = await compact(id);
  expect(readFileSync(`${path}.zst`).subarray(0, compressed.length).equals(compressed)).toBe(true);
  expect(briefsIn((await turn(["resume", id, "Go on."], 0)).body)).toEqual([brief]);
});

test("a thread that Codex holds open is left untouched, until Codex has been killed", async () => {
  if (!onPath("flock")) needs("perl");
  const { box, agent, turn } = await setUp();
  const { id } = await turn([FIRST]);
  const arrived = new Promise((resolve) => agent.mock.setReply(() => new Promise(() => resolve())));
  const running = box.start("codex", ["exec", "resume", id, "Wait."]);
  running.child.stdin.end();
  await arrived;
  expect(await box.evs(["compact", "--to", "4k"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is open in Codex"),
  });
  expect(readFileSync(agent.rollouts()[0], "utf8")).not.toContain('"compacted"');
  running.kill("SIGKILL");
  await running.done;
  expect(existsSync(join(box.home, ".codex/thread-writer-locks", `${id}.lock`))).toBe(true);
  expect(await box.evs(["compact", id, "--to", "4k", "--model", "none"])).toMatchObject({ code: 0 });
});
