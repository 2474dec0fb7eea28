// What Codex's own compaction keeps or does that a request to the model does not show.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codex } from "./support/codex.ts";
import { pasted, writeHooks } from "./support/codex-day.ts";
import { startThread, takeTurn, trustHooks, withServer } from "./support/codex-server.ts";
import { briefsIn, inputOf } from "./support/codex-work.ts";
import { parseLines } from "./support/json-lines.ts";
import { call, say, shell, think } from "./support/openai-items.ts";
import { scratch } from "./support/scratch.ts";
import { noisy } from "./support/work.ts";

const RULE = "Fix the build. Never push to origin.";
const AUTO_COMPACT = { threshold: "20k", target: "3k", model: "none" };

async function setUp(options = {}) {
  const box = scratch();
  box.writeConfig({ codex: { autoCompact: AUTO_COMPACT } });
  const agent = await codex(box, options);
  let step = 0;
  const work = () => [[shell(noisy(++step, 5000))], [shell(noisy(++step, 5000))], [say(`Done at ${step}.`)]];
  /** Takes turns in a thread, a new one if there is no id, and lets go of it. */
  const talk = (id, turns, params) =>
    withServer(box, async (server) => {
      const threadId = id ?? (await startThread(server, params));
      if (id) await server.call("thread/resume", { threadId });
      for (const [prompt, replies = [[say("Yes.")]]] of turns) {
        agent.mock.enqueue(...replies);
        await takeTurn(server, threadId, prompt);
      }
      return threadId;
    });
  const evs = async (...args) => {
    const outcome = await box.evs(args);
    expect(outcome.code, outcome.stderr).toBe(0);
    return outcome;
  };
  const lineOf = (text) => {
    const lines = readFileSync(agent.rollouts()[0], "utf8").split("\n");
    return String(lines.findIndex((line) => line.includes('"response_item"') && line.includes(text)) + 1);
  };
  return { box, agent, work, talk, evs, lineOf, last: () => agent.mock.requests.at(-1) };
}

test("the approval reviewer has the user's words as the user's after a compaction, a second, a removal and an undo", async () => {
  const config = { approvals_reviewer: "auto_review", approval_policy: "on-request", sandbox_mode: "workspace-write" };
  const { agent, work, talk, evs, lineOf } = await setUp({ providerName: "OpenAI", config });
  const isReview = ({ body, meta }) => /auto-review/.test(body.model) || /guardian/.test(JSON.stringify(meta));
  const verdict = { outcome: "deny", risk_level: "high", user_authorization: "unknown", rationale: "No." };
  agent.mock.setReply((request) => (isReview(request) ? [say(JSON.stringify(verdict))] : undefined));
  const id = await talk(undefined, [[RULE], ["Leave the vault alone.", work()]]);
  async function reviewed() {
    const escalated = { cmd: "echo pushing", sandbox_permissions: "require_escalated", justification: "Network." };
    await talk(id, [["Carry on.", [[call("exec_command", escalated)], ...work()]]]);
    const shown = inputOf(agent.mock.requests.findLast(isReview)).join("\n");
    return [RULE, "Leave the vault alone."].map((words) => shown.includes(`user: ${words}`));
  }
  for (const [command, expected] of [
    [
      ["compact", id],
      [true, true],
    ],
    [
      ["compact", id],
      [true, true],
    ],
    [
      ["undo", id],
      [true, true],
    ],
    [
      ["remove", id, lineOf("the vault")],
      [true, false],
    ],
    [
      ["undo", id],
      [true, true],
    ],
  ]) {
    await evs(...command);
    expect(await reviewed(), command[0]).toEqual(expected);
  }
});

test("evs writes the same retained context as Codex does", async () => {
  const { box, agent, work, talk, evs } = await setUp();
  const id = await talk(undefined, [[RULE, work()], [pasted("Spec", 200)], ["Now the tests."]]);
  const fork = await withServer(box, async (server) => (await server.call("thread/fork", { threadId: id })).thread);
  await evs("compact", fork.id);
  await talk(id, [["Full.", [{ items: [say("Yes.")], inputTokens: 480_000 }]], ["More."]]);
  const retainedIn = (path) =>
    parseLines(readFileSync(path, "utf8")).find(({ type }) => type === "compacted").payload.retained_context;
  const [ours, native] = [fork.path, agent.rollouts().find((path) => path !== fork.path)].map(retainedIn);
  for (const list of ["user_messages", "assistant_messages"]) expect(ours[list]).toEqual(native[list].slice(0, 3));
  expect(ours).toMatchObject({ user_messages_incomplete: false, incomplete: false });
});

test("a long prompt stays whole through later compactions, gives way to --to, and can be removed", async () => {
  const { work, talk, evs, lineOf, last } = await setUp();
  const spec = pasted("Spec", 400);
  const id = await talk(undefined, [[spec], ["Build it.", work()]]);
  const copies = async () => {
    await talk(id, [["Go on.", work()]]);
    return inputOf(last()).filter((text) => text === spec).length;
  };
  const { tokensAfter } = JSON.parse((await evs("compact", id, "--json")).stdout);
  expect(tokensAfter).toBeGreaterThan(6000);
  expect(JSON.parse((await evs("compact", id, "--json")).stdout).result).toBe("nothing-to-do");
  expect(await copies()).toBe(1);
  await evs("compact", id, "--to", "3k");
  expect(await copies()).toBe(0);
  await evs("compact", id);
  expect(await copies()).toBe(1);
  await evs("remove", id, lineOf("Spec clause 0"));
  await evs("compact", id);
  await copies();
  expect(inputOf(last()).join()).not.toContain("Spec clause");
});

test("a prompt too long to stay whole keeps both its ends, and the context stays under the threshold", async () => {
  const { agent, work, talk, evs, last } = await setUp();
  const id = await talk(undefined, [[pasted("Spec", 2500)], ["Build it.", work()]]);
  expect(JSON.parse((await evs("compact", id, "--json")).stdout).tokensAfter).toBeLessThan(20_000);
  await talk(id, [["Go on."]]);
  expect(inputOf(last())).toContainEqual(
    expect.stringMatching(/^Spec clause 0:.*clause 300:.*evs left out.*clause 2499:/s),
  );
  expect(agent.mock.problems()).toEqual([]);
});

test("only trusted hooks run, one that fails is reported, and PreCompact can forbid a compaction", async () => {
  const { box, work, talk, evs, last } = await setUp();
  const context = { hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: "Friday." } };
  writeHooks(box, [
    ["PreCompact", "manual", `cat > input.json; [ ! -e forbid ] || echo '{"continue":false,"stopReason":"Not now."}'`],
    ["PreCompact", "auto", "touch auto"],
    ["PostCompact", "", "touch unreviewed"],
    ["SessionStart", "^compact$", `echo '${JSON.stringify(context)}'`],
    ["SessionStart", "compact", "echo Broken.; exit 3"],
  ]);
  await trustHooks(box, /unreviewed/);
  const id = await talk(undefined, [[RULE, work()]]);
  const exists = (name) => existsSync(join(box.project, name));
  await evs("compact", id, "--dry-run");
  expect(exists("input.json")).toBe(false);

  const { stdout, stderr } = await box.evs(["compact", id], { cwd: box.home });
  expect(stdout + stderr).toMatch(/SessionStart hook .* exited with 3/);
  expect(JSON.parse(readFileSync(join(box.project, "input.json"), "utf8"))).toMatchObject({
    session_id: id,
    hook_event_name: "PreCompact",
    trigger: "manual",
  });
  expect(["auto", "unreviewed"].filter(exists)).toEqual([]);
  await talk(id, [["Go on.", work()]]);
  expect(inputOf(last()).filter((text) => /^(Friday|Broken)/.test(text))).toEqual(["Friday."]);

  box.write("forbid", "");
  expect(await box.evs(["compact", id])).toMatchObject({ code: 1, stderr: expect.stringContaining("Not now.") });
});

test("with Codex's hooks switched off, evs runs none", async () => {
  const { box, work, talk, evs } = await setUp();
  writeHooks(box, [["PreCompact", "", "touch ran"]]);
  await trustHooks(box);
  await box.run("codex", ["features", "disable", "hooks"]);
  await evs("compact", await talk(undefined, [[RULE, work()]]));
  expect(existsSync(join(box.project, "ran"))).toBe(false);
});

test("a subagent that was open can be given more work, by doing what the model is told", async () => {
  const { agent, work, talk, evs } = await setUp();
  const isChild = ({ kind, meta }) => kind === "turn" && meta.thread_source === "subagent";
  agent.mock.setReply((request) => (isChild(request) ? [say("Looked.")] : undefined));
  const tool = (name, input) => [call(name, input, "multi_agent_v1")];
  const id = await talk(undefined, [[RULE, [tool("spawn_agent", { message: "Look." }), ...work()]]]);
  await evs("compact", id);
  await talk(id, [["Ask it again."]]);
  const [, child] = /<subagents>\s+- (\S+): .*resume_agent/s.exec(inputOf(agent.mock.requests.at(-1)).join());
  const more = [tool("resume_agent", { id: child }), tool("send_input", { target: child, message: "Again." })];
  await talk(id, [
    ["Do.", [...more, tool("wait_agent", { targets: [child] }), tool("close_agent", { target: child }), ...work()]],
  ]);
  expect(inputOf(agent.mock.requests.findLast(isChild))).toEqual(expect.arrayContaining(["Look.", "Again."]));
  await evs("compact", id);
  await talk(id, [["And now?"]]);
  expect(inputOf(agent.mock.requests.at(-1)).join()).not.toContain("<subagents>");
});

test("the tools that a host added are still there after a compaction", async () => {
  const { work, talk, evs, last } = await setUp();
  const dynamicTools = [
    { type: "function", name: "open_tab", description: "Opens a tab.", inputSchema: { type: "object" } },
  ];
  const id = await talk(undefined, [[RULE, work()]], { dynamicTools });
  await evs("compact", id);
  await talk(id, [["Go on."]]);
  expect([briefsIn(last()).length, last().body.tools.map(({ name }) => name)]).toEqual([
    1,
    expect.arrayContaining(["open_tab"]),
  ]);
});

test("a thread without a transcript gets Codex's own compaction, and no word from evs", async () => {
  const { box, agent, evs, last } = await setUp();
  await evs("install", "--agent", "codex");
  await trustHooks(box);
  agent.mock.enqueue({ items: [shell("true")], inputTokens: 480_000 }, [say("Done.")]);
  const { result, events } = await agent.exec(["--ephemeral", RULE], { via: "evs" });
  expect([result, agent.mock.requests.map(({ kind }) => kind)]).toEqual([
    "Done.",
    ["turn", "local-compaction", "turn"],
  ]);
  expect([briefsIn(last()), agent.rollouts()]).toEqual([[], []]);
  expect(JSON.stringify(events)).not.toContain("evs ");
});

test("the tail keeps reasoning that is plain text, which a provider can insist on, and none that is encrypted", async () => {
  const { work, talk, evs, last } = await setUp();
  const plain = { type: "reasoning", summary: [], content: [{ type: "reasoning_text", text: "List them." }] };
  const replies = [...work().slice(0, -1), [plain, shell("ls")], [think("Sealed."), shell("pwd")], [say("Listed.")]];
  const id = await talk(undefined, [[RULE, replies]]);
  await evs("compact", id, "--to", "6k");
  await talk(id, [["Go on."]]);
  const { input } = last().body;
  expect(input.filter(({ type }) => type === "function_call")).toHaveLength(2);
  expect(input.filter(({ type }) => type === "reasoning")).toMatchObject([{ content: plain.content }]);
});
