// Wherever in a session a compaction falls, the model still gets each prompt and result whole at least once.
import { readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { codex } from "./support/codex.ts";
import { pasted, startSharedServer } from "./support/codex-day.ts";
import { startThread, takeTurn, trustHooks, withServer } from "./support/codex-server.ts";
import { briefsIn, inputOf } from "./support/codex-work.ts";
import { parseLines } from "./support/json-lines.ts";
import { httpError } from "./support/mock-openai.ts";
import { call, codeShell, say, shell, textOf, think } from "./support/openai-items.ts";
import { seeded } from "./support/random.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";
import { noisy } from "./support/work.ts";

const SEED = Number(process.env.EVS_SEED ?? 13);

/** Three turns. Prompts, results and the skill are each of a size that no brief of these tests could quote. */
function dayFor(box, seed) {
  const random = seeded(seed);
  const text = (name) => pasted(name, 100 + Math.floor(random() * 300));
  const texts = [];
  const known = (name) => texts[texts.push(text(name)) - 1];
  box.write(".agents/skills/ship/SKILL.md", `---\nname: ship\ndescription: Ships it.\n---\n${known("Skill")}`);
  const read = (name) => shell(`cat ${box.write(`${name}.txt`, known(name))}`);
  const round = (name) => [think(name), read(`${name}a`), ...(random() < 0.5 ? [read(`${name}b`)] : [])];
  const turns = [
    { prompt: known("First"), replies: [round("One"), [say("Read.")]] },
    { prompt: `Use $ship\n${known("Second")}`, replies: [round("Two"), round("Three"), [say("Shipped.")]] },
    { prompt: known("Third"), replies: [round("Four"), [say("Done.")]] },
  ];
  return { turns, texts };
}

const nameOf = (text) => text.split(" ", 1)[0];
const wholeIn = (requests, texts) =>
  texts.filter((text) => requests.some((request) => inputOf(request).some((sent) => sent.includes(text)))).map(nameOf);

test(`after evs compact at any point of a session, what the model had not answered reaches it whole (seed ${SEED})`, async () => {
  const box = scratch();
  box.writeConfig({ codex: { autoCompact: { threshold: "4k", target: "2k", model: "none" } } });
  const agent = await codex(box);
  const { turns, texts } = dayFor(box, SEED);
  const id = await withServer(box, async (server) => {
    const threadId = await startThread(server);
    for (const { prompt, replies } of turns) {
      agent.mock.enqueue(...replies);
      await takeTurn(server, threadId, prompt);
    }
    return threadId;
  });
  const day = [...agent.mock.requests];
  expect(wholeIn(day, texts)).toEqual(texts.map(nameOf));
  const lines = readFileSync(agent.rollouts()[0], "utf8").trimEnd().split("\n");
  const records = parseLines(lines.join("\n"));
  rmSync(agent.rollouts()[0]);

  // A rollout that ends after any of its items is what an error of the API, Escape or a kill leaves.
  const first = records.findIndex(({ payload }) => textOf(payload).startsWith("First"));
  const ends = records.flatMap(({ type }, index) => (type === "response_item" && index >= first ? [index + 1] : []));
  let compactions = 0;
  await withServer(box, async (server) => {
    for (const end of ends) {
      const threadId = id.slice(0, -4) + String(end).padStart(4, "0");
      const start = lines.slice(0, end).join("\n");
      const { path } = agent.adopt(`${start.replaceAll(id, threadId)}\n`);
      const { code, stdout, stderr } = await box.evs(["compact", path, "--json"]);
      expect(code, stderr).toBe(0);
      compactions += Number(JSON.parse(stdout).result === "written");
      await server.call("thread/resume", { threadId });
      await takeTurn(server, threadId, "Go on.");

      const answered = day.slice(0, records.slice(0, end).filter(({ type }) => type === "token_usage_record").length);
      const items = records.slice(0, end).filter(({ type }) => type === "response_item");
      // A response that broke off was still made from its request.
      const isBegun =
        /^(reasoning|function_call)$/.test(items.at(-1).payload.type) || items.at(-1).payload.role === "assistant";
      const read = day.slice(0, answered.length + Number(isBegun));
      const given = wholeIn([{ body: { input: items.map(({ payload }) => payload) } }], texts);
      expect(wholeIn([...read, agent.mock.requests.at(-1)], texts), `after line ${end}`).toEqual(given);
    }
  });
  expect(compactions).toBeGreaterThan(ends.length / 2);
  expect(agent.mock.problems()).toEqual([]);
});

test(`wherever Codex's own compaction falls, the model gets no less with the packet than without (seed ${SEED})`, async () => {
  async function seenAtEachPoint(hasPlugin) {
    const box = scratch();
    const agent = await codex(box);
    if (hasPlugin) await box.evs(["install", "--agent", "codex"]).then(() => trustHooks(box));
    const { turns, texts } = dayFor(box, SEED);
    const seen = [];
    await withServer(box, async (server) => {
      for (const full of turns.flatMap(({ replies }) => replies).slice(0, -1)) {
        const from = agent.mock.requests.length;
        const threadId = await startThread(server);
        for (const { prompt, replies } of turns) {
          agent.mock.enqueue(...replies.map((items) => (items === full ? { items, inputTokens: 480_000 } : items)));
          await takeTurn(server, threadId, prompt);
        }
        const asked = agent.mock.requests.slice(from).filter(({ kind }) => kind === "turn");
        expect(briefsIn(asked.at(-1))).toHaveLength(Number(hasPlugin));
        seen.push(wholeIn(asked, texts));
      }
    });
    return seen;
  }
  const [plain, packet] = await Promise.all([false, true].map(seenAtEachPoint));
  expect(packet).toEqual(plain.map((names) => expect.arrayContaining(names)));
});

test.each(["swap", "restart"])(
  "a %s waits until a report that came between turns has been delivered",
  async (route) => {
    const box = scratch();
    box.writeConfig({ codex: { autoCompact: { threshold: "6k", target: "3k", model: "none" } } });
    const agent = await codex(box, { model: "gpt-6.2-sol" });
    if (route === "swap") await startSharedServer(box);
    const rollout = () =>
      agent
        .rollouts()
        .map((path) => readFileSync(path, "utf8"))
        .join();
    agent.mock.setReply(async ({ kind, meta }) => {
      if (kind !== "turn" || meta.thread_source === "user") return undefined;
      await until(() => rollout().includes('"last_agent_message":"Asked."'));
      return [say("The leak is in pool.rs.")];
    });
    const spawn = call("spawn_agent", { message: "Look.", task_name: "look", fork_turns: "none" }, "collaboration");
    agent.mock.enqueue([codeShell(noisy(1, 8000))], [spawn], [say("Asked.")]);
    const tui = await agent.tui(["--reload", "auto", "Find the leak."], { via: "evs" });
    const { thread_id: id } = (await until(() => agent.mock.requests.find(({ kind }) => kind === "turn"))).meta;
    const log = async () => (await box.evs(["log", id])).stdout;
    await until(async () => (await log()).includes("result="));
    expect(await log()).toMatch(/reload result=queued.*subagent/);

    agent.mock.enqueue([say("Heard.")]);
    await tui.submit("What did it find?");
    await until(async () => (await log()).includes("compact result=success"));

    await until(
      async () => agent.rollouts().some((path) => path.includes(id)) && !/archived/i.test(await tui.screen()),
    );
    agent.mock.enqueue([say("Mended.")]);
    await tui.submit("Mend it.");
    await tui.waitFor("Mended.");
    const reports = agent.mock.requests
      .flatMap(({ body }) => body.input)
      .filter(({ type }) => type === "agent_message");
    expect(reports.map(textOf)).toContainEqual(expect.stringContaining("The leak is in pool.rs."));
  },
);

test("a prompt that the API refused reaches the model whole after a swap", async () => {
  const box = scratch();
  box.writeConfig({ codex: { autoCompact: { threshold: "6k", target: "3k", model: "none" } } });
  const agent = await codex(box);
  await startSharedServer(box);
  const spec = pasted("Spec", 900);
  agent.mock.enqueue([shell(noisy(1, 8000))], [shell(noisy(2, 8000))], [say("Begun.")]);
  const { threadId } = await agent.exec(["Begin."]);
  agent.mock.enqueue(httpError(400, { type: "invalid_request_error", message: "Not today." }), [say("Read.")]);
  await agent.exec(["resume", threadId, spec]);
  const tui = await agent.tui(["--reload", "auto", "resume", threadId], { via: "evs" });
  await until(async () => (await box.evs(["log", threadId])).stdout.includes("compact result=success"));
  await until(async () => agent.rollouts().length > 0 && !/archived/i.test(await tui.screen()));
  await tui.submit("Try again.");
  await tui.waitFor("Read.");
  const last = agent.mock.requests.findLast(({ kind }) => kind === "turn");
  expect([briefsIn(last).length, inputOf(last).includes(spec)]).toEqual([1, true]);
});

test("the supervisor leaves a thread alone, without a complaint, while nearly all of it is unread", async () => {
  const box = scratch();
  box.writeConfig({ codex: { autoCompact: { threshold: "6k", target: "3k", model: "none" } } });
  const agent = await codex(box);
  const spec = pasted("Spec", 900);
  agent.mock.enqueue(httpError(400, { type: "invalid_request_error", message: "Not today." }));
  const tui = await agent.tui(["--reload", "auto", spec], { via: "evs" });
  await tui.waitFor("Not today.");
  const { thread_id: id } = agent.mock.requests.find(({ kind }) => kind === "turn").meta;
  const log = async () => JSON.parse((await box.evs(["log", id, "--json"])).stdout);
  await until(async () => (await log()).length > 0);
  agent.mock.enqueue([shell(noisy(1, 8000))], [shell(noisy(2, 8000))], [say("Read.")]);
  await tui.submit("Try again.");
  await until(async () => (await log()).length > 1);
  expect((await log()).map(({ result }) => result)).toEqual(["queued", "success"]);
  expect(inputOf(agent.mock.requests.findLast(({ kind }) => kind === "turn")).includes(spec)).toBe(true);
});
