// EVS_KILLS=all stops each command in every one of its writes. Otherwise it is those to the transcript, and a few more.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { describe, expect, test } from "vitest";
import { allSessions } from "../src/transcript/resolve.ts";
import { filesUnder } from "./support/census.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { inputOf } from "./support/codex-work.ts";
import {
  compacting,
  environmentOf,
  RULE,
  snapshot,
  stateOf,
  TRIPWIRE,
  tripped,
  WRITERS,
  workedSession,
  writesOf,
} from "./support/mishaps.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { seeded } from "./support/random.ts";
import { scratch } from "./support/scratch.ts";
import { briefIn, conversationOf, rounds, say } from "./support/work.ts";

const OTHER_KILLS = process.env.EVS_KILLS === "all" ? Infinity : 3;
/** These change several files, so a kill can leave them half done. Running them again finishes the job. */
const STEPWISE = /install|forget|handoff/;

test.each(WRITERS)("kill -9 inside the writes of $name loses nothing of a $agent session", async (writer) => {
  const box = scratch({ agents: false });
  const deed = await writer.stage(workedSession(box, writer.agent), box, writer.agent);
  const [{ path }] = allSessions(environmentOf(box));
  const original = readFileSync(path);
  const before = stateOf(box);
  const restore = snapshot(box);
  const writes = await writesOf(box, deed);
  const after = stateOf(box);
  if (writer.name === "checkpoint") expect(writes.join()).toContain("checkpoint.json");

  const random = seeded(WRITERS.indexOf(writer) * 7919);
  const shuffled = writes.map((write, at) => ({ write, at, share: random(), turn: random() }));
  const kills = shuffled
    .sort((a, b) => a.turn - b.turn)
    .filter(({ write }, index) => index < OTHER_KILLS || write.endsWith(path) || write.includes(".zst"));
  for (const { write, at, share } of kills) {
    const where = `write ${at}, ${write}, at ${share}`;
    restore();
    expect((await tripped(box, deed, { at, share })).signal, where).toBe("SIGKILL");
    expect(readFileSync(path).subarray(0, original.length).equals(original), where).toBe(true);
    const state = stateOf(box);
    const isDone = isDeepStrictEqual(state, after) && !isDeepStrictEqual(before, after);
    if (!isDone && !STEPWISE.test(writer.name)) expect(state, where).toEqual(before);
    if (isDone) continue;

    const again = await box.evs(deed.args, deed);
    expect(again, where).toMatchObject({ code: 0 });
    if (deed.input) expect(again.stdout, where).toContain(RULE);
    if (writer.name === "handoff") expect(stateOf(box).sessions, where).toEqual(expect.arrayContaining(after.sessions));
    else expect(stateOf(box), where).toEqual(after);
    // A draft goes with the next write to its folder, and a session that was never named gets none.
    const drafts = filesUnder(box.home).filter(
      (name) => name.endsWith(".partial") && !name.startsWith(".evs/sessions"),
    );
    if (writer.name !== "fork") expect(drafts, where).toEqual([]);
  }
  if (process.env.EVS_KILLS) console.log(`${kills.length} kills`);
});

const REAL = {
  async claude(box) {
    const agent = await claude(box);
    const resume = async (id, prompt) => {
      await agent.print(["--resume", id, "--allow-account-switch", "--", prompt]);
      return conversationOf(agent.mock.requests.at(-1)).join("\n");
    };
    return { ...agent, resume };
  },
  async codex(box) {
    const agent = await codex(box);
    const resume = async (id, prompt) => {
      expect(await agent.exec(["resume", id, prompt])).toMatchObject({ code: 0 });
      return inputOf(agent.mock.requests.at(-1)).join("\n");
    };
    return { ...agent, resume };
  },
};

test("when the mod's hook is killed as it writes, Claude Code carries on", async () => {
  const box = scratch();
  box.writeConfig({ claude: { autoCompact: { threshold: "8k", target: "3k", model: "none" } } });
  const agent = await claude(box, { reply: sequence([...rounds(4, 3000), say("All done.")]) });
  const env = {
    NODE_OPTIONS: `--require ${TRIPWIRE}`,
    TRIPWIRE: JSON.stringify({ only: "compacted.json", at: 0, share: 0.5 }),
  };
  const { result, session_id } = await agent.print([RULE], { via: "evs", env });
  expect([result, agent.mock.problems()]).toEqual(["All done.", []]);
  expect(filesUnder(join(box.home, ".evs")).filter((name) => name.endsWith("compacted.json"))).toEqual([]);

  expect(await box.evs(["compact", session_id, "--summary", "So far, so good."])).toMatchObject({ code: 0 });
  await agent.print(["--resume", session_id, "Go on."]);
  expect(briefIn(agent.mock.requests.at(-1))).toContain(RULE);
  expect(agent.mock.requests.at(-1).problems).toEqual([]);
  expect(filesUnder(join(box.home, ".evs")).filter((name) => name.endsWith(".partial"))).toEqual([]);
});

describe.each(["claude", "codex"] as const)("%s", (name) => {
  test("resumes whole from an append that was torn in any of its lines, and can then be compacted", async () => {
    const box = scratch();
    const agent = await REAL[name](box);
    const session = workedSession(box, name);
    const { id, path } = agent.adopt(String(session.t));
    const { length } = readFileSync(path);
    const deed = { args: compacting(id) };
    const restore = snapshot(box);
    await writesOf(box, deed, path);
    const added = readFileSync(path).subarray(length).toString("latin1");
    const ends = [...added.matchAll(/\n/g)].map(({ index }) => (index + 1.5) / added.length);
    expect(ends.length).toBeGreaterThanOrEqual(3);

    for (const share of [0.5, ...ends]) {
      restore();
      expect((await tripped(box, deed, { only: path, at: 0, share })).signal).toBe("SIGKILL");
      await agent.resume(id, "AFTER the crash.");
      const sent = await agent.resume(id, "Go on.");
      for (const text of [RULE, "unit_0_0 ", "unit_11_99 ", "LAST", "AFTER"])
        expect(sent.includes(text), `${text} at ${share}`).toBe(true);
      expect(sent).not.toContain("[evs brief");
      expect(await box.evs(["lint", id])).toMatchObject({ code: 0 });
      expect(await box.evs(deed.args)).toMatchObject({ code: 0 });
      expect(await agent.resume(id, "And on.")).toMatch(/\[evs brief.*FIRST.*LAST.*AFTER/s);
    }
    expect(agent.mock.problems()).toEqual([]);
  });

  test("loses no message that it appends during any write of a compaction", async () => {
    const box = scratch({ agents: false });
    const { id, path, t } = workedSession(box, name);
    const { length } = String(t);
    t.prompt("MEANWHILE");
    const intrude = { path, text: String(t).slice(length) };
    const deed = { args: compacting(id) };
    const restore = snapshot(box);
    const writes = await writesOf(box, deed);
    const first = writes.indexOf(`writeSync ${path}`);
    const codes = [];
    for (const at of [0, first - 1, first, first + 2, writes.length - 1]) {
      restore();
      const { code, stderr } = await tripped(box, deed, { at, intrude });
      codes.push(code);
      if (code) expect(stderr).toContain("changed while evs was reading it");
      expect(readFileSync(path, "utf8")).toContain(intrude.text);
      const { stdout } = await box.evs(["context", id, "--json"]);
      expect(stdout, writes[at]).toMatch(/FIRST.*LAST.*MEANWHILE/s);
    }
    expect(codes).toEqual([0, 1, 1, 0, 0]);
  });

  test("has one compaction or undo after another when many come at once", async () => {
    const box = scratch({ agents: false });
    const { id } = workedSession(box, name);
    const before = stateOf(box);
    const commands = [1, 2, 3].flatMap(() => [compacting(id), ["undo", id]]);
    const outcomes = await Promise.all(commands.map((args) => box.evs([...args, "--json"])));
    const standing = outcomes.reduce((sum, { stdout }, at) => sum + (stdout.includes('"written"') ? (-1) ** at : 0), 0);
    for (const { code, stderr } of outcomes) if (code) expect(stderr).toMatch(/no compaction to undo|Another evs/);
    expect([0, 1]).toContain(standing);
    expect((await box.evs(["undo", id])).code).toBe(1 - standing);
    expect(stateOf(box)).toEqual(before);
  });
});
