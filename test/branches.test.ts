// A brief is compiled from the originals of the branch that the agent is on, wherever they lie.
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Store } from "../src/state/store.ts";
import { openSession } from "../src/transcript/open.ts";
import { readTranscript } from "../src/transcript/read.ts";
import { toolUse } from "./support/anthropic-messages.ts";
import { rewind, setUp } from "./support/claude-live.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { EVS } from "./support/paths.ts";
import { ClaudeTranscript } from "./support/transcripts-claude.ts";
import { home } from "./support/transcripts-read.ts";
import { until } from "./support/until.ts";
import { briefIn, rounds, say, wholeTextOf } from "./support/work.ts";

const via = "evs";
const calling = (name, input) => ({ content: [toolUse(name, input)] });

test("whatever is rewound and compacted, the digest holds the work of the newest branch and no other", async () => {
  const env = home();
  const moves = fc.array(
    fc.tuple(fc.constantFrom("turn", "turn", "compact", "rewind", "rewind and compact"), fc.nat()),
    {
      minLength: 4,
      maxLength: 24,
    },
  );
  let crossed = 0;
  const property = fc.property(moves, (played) => {
    const t = new ClaudeTranscript();
    const store = new Store(env, t.id);
    store.clear([]);
    const branch = [];
    const turn = (name) => {
      const prompt = t.prompt(name);
      const work = t.call({ tool: "Write", input: { file_path: `/project/${name}`, content: "x" }, result: "Done." });
      branch.push({ name, prompt, kept: [prompt, ...work, t.reply(`Did ${name}.`)] });
    };
    turn("first");
    for (const [at, [move, pick]] of played.entries()) {
      if (move === "rewind and compact" && branch.length > 1) {
        t.rewindTo(branch.splice(1 + (pick % (branch.length - 1)))[0].prompt);
        t.compactByMod("[evs brief: x]", []);
        t.reply("Carrying on.");
      } else if (move === "compact") {
        const [, copy] = t.compactByMod(
          "[evs brief: x]",
          pick % 2 && !played[at - 1]?.[0].endsWith("compact") ? branch.at(-1).kept : [],
        );
        // The terminal offers the copy of a kept prompt as well as the original.
        if (copy && pick % 4 === 1) branch.at(-1).prompt = copy;
        t.reply("Carrying on.");
      } else {
        if (move === "rewind") t.rewindTo(branch.splice(pick % branch.length)[0].prompt);
        turn(`turn${at}`);
      }
      const session = openSession(env.write("session.jsonl", t));
      for (const options of [{}, { store, worthSavingBytes: 0 }]) {
        const { digest, abandoned } = readTranscript(session, env, options);
        const names = branch.map(({ name }) => name);
        expect(digest.dialogue.words.map(({ text }) => text)).toEqual(names);
        expect(digest.work.files.map(({ path }) => path.slice("/project/".length))).toEqual(names);
        crossed += abandoned.length;
      }
    }
  });
  await fc.assert(property, { seed: Number(process.env.EVS_SEED ?? 1), numRuns: 80 });
  expect(crossed).toBeGreaterThan(100);
});

describe("in the terminal", () => {
  async function begun(settings) {
    const run = await setUp({ settings });
    const tui = await run.agent.tui([], { via });
    async function turn(prompt, steps) {
      run.mock.setReply(sequence([...steps, say(`${prompt} is over.`)]));
      await tui.submit(prompt);
      await tui.waitFor(`${prompt} is over.`);
    }
    await turn("FIRST", rounds(2, 4000));
    await turn("SECOND", [
      calling("Write", { file_path: join(run.box.project, "regret.ts"), content: "x" }),
      ...rounds(8, 4000, 3),
    ]);
    expect(briefIn(run.main().at(-1))).toContain("regret.ts");
    return { ...run, tui, turn };
  }

  test.each(["fills", "compacts at once"])(
    "after a rewind to before a compaction, a session that %s forgets what was abandoned",
    async (how) => {
      const { agent, tui, turn, main, log, summaries, mock } = await begun();
      await rewind(tui, "SECOND");
      if (how !== "fills") {
        await tui.submit("/compact");
        await until(async () => (await log()).length === 2);
      }
      const from = main().length;
      await turn("THIRD", rounds(16, 4000, 20));
      await tui.submit("/exit");
      await tui.exited();
      await agent.print(["--continue", "/compact"], { via });
      await agent.print(["--continue", "FOURTH"]);
      const briefs = [
        ...new Set(
          main()
            .slice(from)
            .flatMap((request) => briefIn(request) ?? []),
        ),
      ];
      expect(briefs.length).toBeGreaterThan(2);
      expect(briefs.filter((brief) => !brief.includes("FIRST") || /SECOND|regret/.test(brief))).toEqual([]);
      expect((await log()).filter(({ result }) => result !== "success")).toEqual([]);
      expect([...summaries(), ...mock.problems()]).toEqual([]);
    },
  );

  test.each([
    ["SECOND", "fills"],
    ["SECOND", "compacts at once"],
    ["LATER", "fills"],
    ["LATER", "compacts at once"],
  ])("after a rewind to %s, which a shell compaction kept, a session that %s forgets it", async (prompt, how) => {
    const { box, agent, mock, main, log, summaries } = await setUp();
    const writing = (name) => [calling("Write", { file_path: join(box.project, name), content: "x" }), say("Over.")];
    mock.setReply(sequence([...rounds(5, 4000), say("Over."), ...writing("second.ts"), ...writing("later.ts")]));
    const { session_id } = await agent.print(["FIRST"]);
    for (const next of ["SECOND", "LATER"]) await agent.print(["--continue", next]);
    await box.evs(["compact", "last", "--to", "8k"]);
    const tui = await agent.tui(["--resume", session_id], { via });
    await rewind(tui, prompt);
    if (how !== "fills") {
      await tui.submit("/compact");
      await until(async () => (await log()).length === 2);
    }
    mock.setReply(sequence([...rounds(16, 4000, 10), say("THIRD is over.")]));
    await tui.submit("THIRD");
    await tui.waitFor("THIRD is over.");
    await tui.submit("/exit");
    await tui.exited();
    const seen = () =>
      ["FIRST", "SECOND", "second.ts", "LATER", "later.ts", "THIRD"].filter((word) =>
        wholeTextOf(main().at(-1)).includes(word),
      );
    const branch = ["FIRST", ...(prompt === "LATER" ? ["SECOND", "second.ts"] : []), "THIRD"];
    expect(seen()).toEqual(branch);
    await agent.print(["--continue", "/compact"], { via });
    await agent.print(["--continue", "FOURTH"]);
    expect(seen()).toEqual(branch);
    expect([...summaries(), ...mock.problems()]).toEqual([]);
  });

  test("after a live undo, /rewind offers no reminders, and the status line follows it", async () => {
    const remind = [
      {
        hooks: [
          {
            type: "command",
            command: `echo '{"hookSpecificOutput":{"hookEventName":"PostToolUse","additionalContext":"Mind the gap."}}'`,
          },
        ],
      },
    ];
    const statusLine = { type: "command", command: `node '${EVS}' statusline`, refreshInterval: 1 };
    const { box, tui, turn, main, log } = await begun({ statusLine, hooks: { PostToolUse: remind } });
    await box.evs(["undo"]);
    await until(async () => (await log()).at(-1).result === "success");
    await tui.waitFor(/EVS: Paused [34]\dk/);
    expect(await rewind(tui, "SECOND")).not.toMatch(/reminder|Mind the gap/);
    await tui.waitFor(/EVS: \w+ [89]\.\dk/);
    await turn("THIRD", []);
    expect(wholeTextOf(main().at(-1))).toContain("Mind the gap.");
  });

  test("/branch has its parent's originals and keeps, and not what was removed", async () => {
    const { box, tui, turn, main, log } = await begun();
    const [, regret] = /`regret.ts` \(written, 1 edit, #(\d+)/.exec(briefIn(main().at(-1)));
    await box.evs(["remove", "last", regret]);
    await until(async () => (await log()).at(-1).result === "success");
    await tui.submit("/evs keep Amounts are in cents.");
    await tui.waitFor("Kept in every brief");
    await tui.submit("/branch");
    await tui.waitFor(/Branched/i);
    await turn("THIRD", rounds(8, 4000, 20));
    expect(briefIn(main().at(-1))).toContain("THIRD");
    expect(briefIn(main().at(-1))).not.toContain("regret.ts");
    expect(briefIn(main().at(-1))).toMatch(/User \S+:\n```\nFIRST[\s\S]*Amounts are in cents/);
  });
});

describe("a session that carries on another", () => {
  const RULES = Array.from({ length: 12 }, (_, at) => `Never rename the table ledger_${at}_rows.`);

  async function parent(isCompacted = true) {
    const run = await setUp();
    const t = new ClaudeTranscript({ cwd: run.box.project });
    for (const rule of RULES) {
      t.prompt(rule);
      t.reply(`Understood. ${"The index was not used. ".repeat(100)}`);
    }
    const { id, path } = run.agent.adopt(String(t));
    if (isCompacted) await run.box.evs(["compact", id, "--to", "3k"]);
    await run.box.evs(["keep", "--session", id, "Amounts are in cents."]);
    return { ...run, id, path };
  }

  async function expectAllOfIt({ agent, mock, main }, args) {
    mock.setReply(sequence([...rounds(16, 4000), say("Done.")]));
    await agent.print(["Count.", ...args], { via });
    const brief = briefIn(main().at(-1));
    expect([...RULES, "in cents"].filter((rule) => brief.split(rule).length !== 2)).toEqual([]);
    expect(brief.split("[evs brief")).toHaveLength(2);
    return brief;
  }

  test.each([true, false])("by --fork-session has its rules and keeps (compacted: %s)", async (isCompacted) => {
    const run = await parent(isCompacted);
    const brief = await expectAllOfIt(run, ["--resume", run.id, "--fork-session"]);
    const [, address] = /User (\S+):\n```\nNever rename the table ledger_3_/.exec(brief);
    const fork = run.agent.transcripts().at(-1);
    expect((await run.box.evs(["show", fork, address])).stdout).toBe(RULES[3]);
    await run.box.evs(["keep", "--session", run.id, "Said to the parent later."]);
    expect((await run.box.evs(["keep", "--session", fork, "--list"])).stdout.trim()).toBe(
      "1. (session) Amounts are in cents.",
    );
  });

  test.each([true, false])(
    "by a fork of a fork has the keeps of both, and none of a sibling (compacted: %s)",
    async (isCompacted) => {
      const run = await parent(isCompacted);
      const fork = async (id) => (await run.agent.print(["Hello.", "--resume", id, "--fork-session"])).session_id;
      const keep = (id, text) => run.box.evs(["keep", "--session", id, text]);
      const keepsOf = async (id) =>
        (await run.box.evs(["keep", "--session", id, "--list"])).stdout.match(/(?<=\) ).*/g);
      await keep(await fork(run.id), "For the elder fork.");
      const middle = await fork(run.id);
      await keep(run.id, "For the grandparent.");
      expect(await keepsOf(await fork(middle))).toEqual(["Amounts are in cents."]);
      await keep(middle, "Dates are in UTC.");
      await keep(await fork(middle), "For the sibling.");
      const brief = await expectAllOfIt(run, ["--resume", middle, "--fork-session"]);
      expect(brief).toContain("Dates are in UTC.");
      expect(brief).not.toContain("For the ");
      expect(await keepsOf(await fork(run.id))).toEqual(["Amounts are in cents.", "For the grandparent."]);
    },
  );

  test("reads the addresses of the brief that it was forked with in its parent", async () => {
    const { agent, mock, main, id } = await parent();
    const show = (request) =>
      calling("mcp__evs__show", {
        address: /User (\S+):\n```\nNever rename the table ledger_9_/.exec(briefIn(request))[1],
      });
    // Claude Code writes a fork with a lag, which only a mock can outrun.
    const written = () =>
      agent.transcripts().length > 1 && readFileSync(agent.transcripts().at(-1), "utf8").includes('Look it up."}');
    mock.setReply(sequence([(request) => until(written).then(() => show(request)), say("Done.")]));
    await agent.print(["Look it up.", "--resume", id, "--fork-session"], { via });
    expect(wholeTextOf(main().at(-1)).split("[evs recall")[1]).toContain(RULES[9]);
  });

  test.each(["fork", "handoff"])(
    "by a %s has them from the archive once the old transcript is deleted",
    async (how) => {
      const run = await parent();
      if (how === "fork") await run.agent.print(["Hello.", "--resume", run.id, "--fork-session"]);
      else expect(await run.box.evs(["handoff", run.id, "--to", "claude", "--no-start"])).toMatchObject({ code: 0 });
      rmSync(run.path);
      const brief = await expectAllOfIt(run, ["--resume", run.agent.transcripts().at(-1).slice(-42, -6)]);
      expect(brief).not.toContain("A summary of what came before");
      expect(readFileSync(run.agent.transcripts().at(-1), "utf8")).toContain("compact_boundary");
    },
  );

  test("has the user's words from its brief, once the originals are nowhere", async () => {
    const run = await parent();
    await run.agent.print(["Hello.", "--resume", run.id, "--fork-session"]);
    rmSync(run.path);
    rmSync(join(run.box.home, ".evs/archive"), { recursive: true });
    const brief = await expectAllOfIt(run, ["--continue"]);
    expect(brief).toMatch(new RegExp(`User ${run.id.slice(0, 8)}#\\d+:\n\`\`\`\n${RULES[3]}`));
  });
});

test.each(["a call", "a request"])("/compact is the first input of a session killed during %s", async (during) => {
  const { box, agent, mock, main, summaries, log } = await setUp();
  const mark = join(box.home, "reached");
  const stalled = () => {
    box.write(mark, "");
    return new Promise(() => {});
  };
  const last =
    during === "a call"
      ? calling("Bash", { command: `touch '${mark}'; while [ -e '${mark}' ]; do sleep 0.1; done` })
      : stalled;
  mock.setReply(sequence([...rounds(9, 4000), last, say("Done.")]));
  const session = agent.stream([]);
  session.send("Never rename ledger.");
  await until(() => existsSync(mark));
  // Other records of a call reach the disk before its message does.
  const messagesWith = (text) =>
    readFileSync(agent.transcripts()[0], "utf8")
      .split("\n")
      .filter((line) => line.startsWith('{"parentUuid"') && line.includes(text)).length;
  await until(() => (during === "a call" ? messagesWith(mark) > 0 : messagesWith('"tool_result"') === 18));
  session.child.kill("SIGKILL");
  await once(session.child, "exit");
  await agent.print(["--continue", "/compact"], { via });
  expect((await log()).map(({ result }) => result)).toEqual(["success"]);
  await agent.print(["--continue", "Go on."]);
  expect(briefIn(main().at(-1))).toContain("Never rename ledger.");
  expect(briefIn(main().at(-1)).includes("no result for `Bash touch")).toBe(during === "a call");
  expect([...summaries(), ...mock.problems()]).toEqual([]);
});
