import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";
import { recallUnasked } from "../src/recall/unasked.ts";
import { backUpAutomatically } from "../src/state/backup.ts";
import { Store } from "../src/state/store.ts";
import { unpack } from "../src/transcript/archived/unpack.ts";
import { handleOf } from "../src/transcript/handle.ts";
import { openSession } from "../src/transcript/open.ts";
import { readTranscript } from "../src/transcript/read.ts";
import { toolUse } from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { repository } from "./support/loops.ts";
import { sequence } from "./support/mock-anthropic.ts";
import * as openai from "./support/openai-items.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { chunksIn, placesOf } from "./support/stored-text.ts";
import { until } from "./support/until.ts";
import { noisy, say } from "./support/work.ts";

const SECRET = "zqxjkvwyzzq";
/** The index stores a word without the start that it shares with the one before. */
const TRACE = SECRET.slice(1);

function helpersFor(box) {
  const env = { home: box.home, cwd: box.project, variables: {}, now: () => new Date() };
  const json = async (...args) => {
    const { code, stdout, stderr } = await box.evs([...args, "--json"]);
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  const compact = (ref, ...flags) => json("compact", ref, "--model", "none", "--to", "2k", ...flags);
  /** As a session of over a megabyte would. */
  const checkpoint = (path) => {
    const session = openSession(path);
    readTranscript(session, env, { store: new Store(env, session.id), worthSavingBytes: 0 });
  };
  return { env, json, compact, checkpoint, places: () => placesOf(TRACE, box.home) };
}

test("a secret that every feature has stored is nowhere under ~/.evs once it is forgotten", async () => {
  const box = scratch();
  const { loop } = await repository(box);
  const agent = await claude(box);
  const { env, json, compact, checkpoint, places } = helpersFor(box);
  const pathOf = (id) => agent.transcripts().find((path) => path.includes(id));
  const work = (...commands) =>
    agent.mock.setReply(
      sequence([...commands.map((command) => ({ content: [toolUse("Bash", { command })] })), say("Done.")]),
    );

  // A tick reads it, and its session then goes through everything else.
  box.write(join(box.home, "login"), `vault_shard_key = ${SECRET}\nvault_spare_key = ${SECRET}\n`);
  await loop("init", "Do things.");
  work(
    `${noisy(1, 3000)}; cat ~/login; ${noisy(2, 3000)}`,
    noisy(3, 9000),
    noisy(4, 9000),
    `echo x >> out.txt # ${SECRET}`,
  );
  const ticked = await loop("tick");
  // Where cron would have sent what the tick printed.
  const { name } = await json("loop", "schedule", "--with", "cron", "--every", "15m");
  box.write(join(box.home, `.evs/${name}.log`), ticked.stderr);
  const [path] = agent.transcripts();
  const { id } = openSession(path);
  await compact(id);
  const recall = async (transcript, key) =>
    recallUnasked(handleOf(openSession(transcript), await loadConfig(env), env), {
      kind: "prompt",
      text: `What is ${key}?`,
    });
  expect(await recall(path, "vault_shard_key")).toContain(SECRET);
  work(noisy(5, 9000), noisy(6, 9000));
  await agent.print(["--resume", id, `Log in with ${SECRET}.`]);
  await box.evs(["keep", "--session", id, `The login is ${SECRET}.`]);
  await compact(id, "--summary", `We logged in with ${SECRET}.`, "--backup");
  checkpoint(path);
  backUpAutomatically(path, new Store(env, id), env.now());
  appendFileSync(path, `${JSON.stringify({ type: "custom-title", customTitle: `Use ${SECRET}`, sessionId: id })}\n`);

  const before = agent.transcripts();
  await json("fork", id);
  const fork = openSession(agent.transcripts().find((one) => !before.includes(one))).id;
  checkpoint(pathOf(fork));
  await json("handoff", id, "--to", "claude");
  const handoff = openSession(agent.transcripts().at(-1)).id;
  work(noisy(7, 9000), noisy(8, 9000));
  await agent.print(["--resume", handoff, "Go on."]);
  await compact(handoff);
  checkpoint(pathOf(handoff));
  backUpAutomatically(pathOf(handoff), new Store(env, handoff), env.now());
  expect(await recall(pathOf(handoff), "vault_spare_key")).toContain(SECRET);
  await json("search", SECRET);
  await json("sessions");
  // As a process does that is killed while it reads from the archive.
  unpack(id, env);

  const held = places();
  const of = (session, ...names) => names.map((name) => expect.stringMatching(`^sessions/${session}/${name}`));
  const derived = ["checkpoint.json", "keeps.jsonl", "notes.jsonl"];
  expect(held).toEqual(
    expect.arrayContaining([
      "archive/index.db",
      "labels.json",
      `${name}.log`,
      expect.stringMatching("^archive/unpacked-"),
      ...[id, fork, handoff].flatMap((one) => [`archived ${one}`, ...of(one, ...derived)]),
      ...[id, handoff].flatMap((one) => of(one, "backups/", "recalled.jsonl")),
      ...of("loop-.*", "memory.json", "output.log"),
    ]),
  );
  const packed = chunksIn(box.home).filter(({ text }) => text.includes(SECRET));

  await json("forget", id, "--dry-run");
  expect(places()).toEqual(held);
  const { unreached } = await json("forget", id);
  expect({ ...unreached, sessions: unreached.sessions.sort() }).toEqual({
    sessions: [fork, handoff].sort(),
    loops: [join(box.project, "state"), expect.stringMatching(/worktrees.*state$/)],
    backups: [expect.stringContaining(`${path}.backup-`)],
  });
  // What is left is the archive's copies of the transcripts that it named, and their words.
  expect(places()).toEqual(["archive/index.db", `archived ${fork}`, `archived ${handoff}`].sort());

  work(noisy(9, 9000), noisy(10, 9000));
  await agent.print(["--resume", handoff, "And on."]);
  const { brief } = await compact(handoff);
  expect([brief.includes("Go on."), brief.includes(SECRET)]).toEqual([true, false]);

  for (const session of unreached.sessions) await json("forget", session);
  expect(places()).toEqual([]);
  const archive = readFileSync(join(box.home, ".evs/archive/archive.db"));
  expect(packed.filter((chunk) => archive.includes(chunk.packed.subarray(0, 100)))).toEqual([]);

  // The transcripts are still on disk, and nothing is made from them again.
  const asked = agent.mock.requests.length;
  work("echo y >> out.txt");
  await loop("tick");
  expect(agent.mock.requests.length).toBeGreaterThan(asked);
  expect(JSON.stringify(agent.mock.requests.slice(asked))).not.toContain(SECRET);
  await json("sessions");
  await json("search", "--all", "vault");
  for (const session of [id, fork, handoff]) checkpoint(pathOf(session));
  expect(places()).toEqual([]);
}, 180_000);

test("a Codex tick is forgotten alone: the loop remembers its other ticks, and unread messages stay", async () => {
  const box = scratch();
  const { loop } = await repository(box);
  const agent = await codex(box, { model: "gpt-6.2-sol" });
  const { json, places } = helpersFor(box);
  const tick = async (command) => {
    const asked = agent.mock.requests.length;
    agent.mock.enqueue([openai.codeShell(`${command}; date +%N >> out.txt`)], [openai.say("Did a step.")]);
    await loop("tick");
    return JSON.stringify(agent.mock.requests[asked]);
  };
  await loop("init", "Do things.", "--agent", "codex");
  await tick(`echo login=${SECRET}`);
  const [first] = agent.rollouts().map((path) => openSession(path).id);
  expect(await tick("echo flywheel=7")).toContain(SECRET);
  const second = openSession(agent.rollouts().at(-1)).id;
  await loop("say", "Mind the gearbox.");
  const { stdout } = await box.evs(["forget", first]);
  for (const named of [`evs forget ${second}`, join(box.project, "state")]) expect(stdout).toContain(named);
  const sent = await tick("true");
  expect([SECRET, "flywheel=7", "Mind the gearbox."].map((text) => sent.includes(text))).toEqual([false, true, true]);
  await json("forget", second);
  expect(places()).toEqual([]);
});

describe("a fork that the agent made is compacted without its forgotten parent", () => {
  test("in Claude Code", async () => {
    const box = scratch();
    const agent = await claude(box);
    const { json, compact } = helpersFor(box);
    const work = (...steps) =>
      agent.mock.setReply(
        sequence([
          ...steps.map((step) => ({ content: [toolUse("Bash", { command: noisy(step, 9000) })] })),
          say("Done."),
        ]),
      );
    work(1, 2, 3);
    const { session_id: parent } = await agent.print([`Log in with ${SECRET}.`]);
    await compact(parent);
    work(4, 5, 6);
    const { session_id: fork } = await agent.print(["--resume", parent, "--fork-session", "Go on."]);
    const briefOf = async () => (await compact(fork, "--dry-run")).brief;
    expect(await briefOf()).toContain(SECRET);
    expect((await json("forget", parent)).unreached.sessions).toEqual([fork]);
    expect(await briefOf()).toContain("Go on.");
    expect(await briefOf()).not.toContain(SECRET);
    await json("forget", "--undo", parent);
    expect(await briefOf()).toContain(SECRET);
  });

  test("in Codex", async () => {
    const box = scratch();
    const agent = await codex(box, { model: "gpt-6.2-sol" });
    const { json, compact, checkpoint, places } = helpersFor(box);
    const work = (...steps) =>
      agent.mock.enqueue(...steps.map((step) => [openai.codeShell(noisy(step, 9000))]), [openai.say("Done.")]);
    work(1);
    const { threadId: parent } = await agent.exec([`Log in with ${SECRET}.`]);
    work(2, 3, 4);
    const { threadId: fork } = await agent.exec(["fork", parent, "Go on."]);
    const path = agent.rollouts().at(-1);
    expect((await compact(fork)).brief).toContain(SECRET);
    checkpoint(path);
    expect(places()).toContain(`sessions/${fork}/checkpoint.json`);
    expect((await json("forget", parent)).unreached.sessions).toEqual([fork]);
    work(5, 6, 7);
    await agent.exec(["resume", fork, "And on."]);
    const { brief } = await compact(fork);
    expect([brief.includes("Go on."), brief.includes(SECRET)]).toEqual([true, false]);
    checkpoint(path);
    expect(places()).toEqual([`archived ${fork}`]);
  });
});

test("a handoff to Codex is compacted without its forgotten origin", async () => {
  const box = scratch();
  const agent = await codex(box, { model: "gpt-6.2-sol" });
  const { json, compact } = helpersFor(box);
  const origin = sessionIn(box, "claude");
  origin.t.prompt(`Log in with ${SECRET}.`);
  origin.t.reply("Done.");
  origin.save();
  agent.mock.enqueue(...[1, 2, 3].map((step) => [openai.codeShell(noisy(step, 9000))]), [openai.say("Done.")]);
  await box.evs(["handoff", origin.id, "--to", "codex", "--", "exec", "Go on."]);
  const briefOf = async () => (await compact(agent.rollouts()[0], "--dry-run")).brief;
  expect(await briefOf()).toContain(SECRET);
  await json("forget", origin.id);
  const brief = await briefOf();
  expect([brief.includes("Go on."), brief.includes(SECRET)]).toEqual([true, false]);
});

test("a killed tick is forgotten with the message that it was given, and the loop goes on", async () => {
  const box = scratch();
  const { loop, ticks } = await repository(box);
  const agent = await claude(box);
  const { json, places } = helpersFor(box);
  await loop("init", "Do things.");
  await loop("say", `Try ${SECRET}.`);
  agent.mock.setReply(() => new Promise(() => {}));
  const running = box.start(process.execPath, [EVS, "loop", "tick"]);
  await until(() => agent.transcripts().some((path) => readFileSync(path, "utf8").includes(SECRET)));
  running.kill();
  await running.done;
  expect(places()).toEqual([
    expect.stringMatching(/say-.*json$/),
    expect.stringMatching(/tick.json$/),
    ...["RESUME.md", "progress.json"].map((name) => expect.stringMatching(`^worktrees/.*/${name}`)),
  ]);
  await json("forget", "last");
  expect(places()).toEqual([]);
  agent.mock.setReply(() => say("Done."));
  const asked = agent.mock.requests.length;
  await loop("tick");
  expect(ticks().map(({ outcome }) => outcome)).toEqual(["killed", "no-change"]);
  expect(JSON.stringify(agent.mock.requests.slice(asked))).not.toContain(SECRET);
  expect(places()).toEqual([]);
});

test("a removal keeps no bytes of the transcript, and those that 0.1.0 kept go when the session is forgotten", async () => {
  const box = scratch({ agents: false });
  const { json, places } = helpersFor(box);
  const session = sessionIn(box, "claude");
  session.t.prompt("Build it.");
  const { at } = session.t.reply("The flywheel is wrong.");
  session.t.prompt("Again.");
  session.t.note("last-prompt", { lastPrompt: SECRET });
  session.save();
  const end = readFileSync(session.path).subarray(-256);
  await json("remove", session.id, at.slice(1));
  const file = `sessions/${session.id}/removed.json`;
  expect([existsSync(join(box.home, ".evs", file)), places().includes(file)]).toEqual([true, false]);

  const removal = { addresses: [at], depth: 0, size: String(session.t).length, proof: end.toString("base64") };
  box.write(join(box.home, ".evs", file), JSON.stringify({ format: 1, removals: [removal] }));
  expect(places()).toContain(file);
  await json("forget", session.id);
  expect(places()).toEqual([]);
  await json("forget", "--undo", session.id);
  expect((await json("search", "flywheel")).hits).toEqual([]);
  expect((await json("search", "Again")).hits).toHaveLength(1);
});
