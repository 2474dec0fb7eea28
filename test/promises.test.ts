import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";
import { settingsFor } from "../src/config/settings.ts";
import { prepare } from "../src/rewrite/compact.ts";
import { rewriteFromShell } from "../src/rewrite/shell.ts";
import { restore } from "../src/rewrite/undo.ts";
import type { CompactRequest, Order } from "../src/state/control.ts";
import { Store } from "../src/state/store.ts";
import { openSession } from "../src/transcript/open.ts";
import { readTranscript } from "../src/transcript/read.ts";
import { type Block, blocksOf, textOf as textOfBlocks } from "./support/anthropic-messages.ts";
import { problemsOf as anthropicProblems } from "./support/anthropic-problems.ts";
import {
  type Ending,
  ended,
  endings,
  histories,
  NATIVE,
  playClaude,
  playCodex,
  REWOUND,
  type Step,
} from "./support/generate.ts";
import { type Item, textOf } from "./support/openai-items.ts";
import { problemsOf as openaiProblems } from "./support/openai-problems.ts";
import { THINKERS } from "./support/thinking-rules.ts";
import { recordsIn, sizeOf } from "./support/transcripts.ts";
import { bash, ClaudeTranscript } from "./support/transcripts-claude.ts";
import { CodexTranscript, shell } from "./support/transcripts-codex.ts";
import { home } from "./support/transcripts-read.ts";
import { claudeMessages, codexItems } from "./support/transcripts-sent.ts";

const FIRST = "Port the `解析器` to Rust 🦀, and leave ```legacy/``` alone.";
const LOG = Array.from({ length: 1500 }, (_, index) => `compiled unit_${index}.o`).join("\n");

/** One thing that the model is sent. */
interface Part {
  kind: string;
  id?: string;
  text: string;
  bytes: number;
}

function partOfBlock(block: Block, role: string): Part {
  if (block.type === "tool_use")
    return { kind: "call", id: block.id, text: JSON.stringify(block.input), bytes: sizeOf(block.input) };
  const text = block.type === "tool_result" ? textOfBlocks(block) : textOfBlocks({ content: [block] });
  const bytes = sizeOf(text.replace(/^Queued: /, ""));
  if (block.type === "tool_result") return { kind: "result", id: block.tool_use_id, text, bytes };
  return { kind: block.type === "text" ? role : block.type, text, bytes };
}

function partOfItem(item: Item): Part {
  const kind = item.type === "reasoning" ? "thinking" : (item.role ?? ("output" in item ? "result" : "call"));
  const text = textOf(item);
  const isStanding = kind === "developer" || text.startsWith("<environment_context>");
  return { kind: isStanding ? "standing" : kind, id: item.call_id, text, bytes: isStanding ? 0 : sizeOf(text) };
}

/** Each agent as: a transcript that is too large for any budget here, and what the agent would send of a file. */
const AGENTS = {
  claude: {
    begin() {
      const t = new ClaudeTranscript();
      t.model = THINKERS.bound;
      t.prompt(FIRST);
      return { t, play: (step: Step) => playClaude(t, step), fill: () => t.call(bash("make", LOG)) };
    },
    parts: (jsonl: string) =>
      claudeMessages(jsonl).flatMap((message) => blocksOf(message).map((block) => partOfBlock(block, message.role))),
    problems: (jsonl: string) => anthropicProblems({ messages: claudeMessages(jsonl) }),
  },
  codex: {
    begin() {
      const t = new CodexTranscript();
      t.prompt(FIRST);
      return { t, play: (step: Step) => playCodex(t, step), fill: () => t.call(shell("make", LOG)) };
    },
    parts: (jsonl: string) => codexItems(jsonl).map(partOfItem),
    problems: (jsonl: string) => openaiProblems({ input: codexItems(jsonl) }),
  },
};

const budgets = fc.integer({ min: 1000, max: 8000 });
const wishes: fc.Arbitrary<CompactRequest> = fc.oneof(
  budgets.map((count) => ({ to: { count } })),
  fc.record({
    amount: fc.record({
      unit: fc.constantFrom("tokens", "messages", "keep-last"),
      size: fc.record({ percent: fc.integer({ min: 1, max: 100 }) }),
    }),
  }),
);

/** Every run tries the same histories. Set EVS_SEED to try others. */
const seeded = (numRuns: number) => ({ seed: Number(process.env.EVS_SEED ?? 1), numRuns });

describe.each(Object.entries(AGENTS))("%s", (_name, agent) => {
  /** A session on disk, which can grow and be given orders. */
  async function begin(env: ReturnType<typeof home>) {
    rmSync(join(env.home, ".evs"), { recursive: true, force: true });
    const { t, play, fill } = agent.begin();
    const path = env.write("session.jsonl", t);
    const session = openSession(path);
    const settings = { ...settingsFor(await loadConfig(env), session.agent), model: "none" };
    const handle = { session, env, settings, store: new Store(env, session.id) };
    const jsonl = () => readFileSync(path, "utf8");
    return {
      handle,
      jsonl,
      bytes: () => readFileSync(path),
      parts: () => agent.parts(jsonl()),
      /** Adds more than any budget holds, and then these steps. */
      grow(steps: readonly Step[], ending: Ending = "whole") {
        fill();
        for (const step of steps) play(step);
        env.write("session.jsonl", ended(String(t), ending));
      },
      async order(order: Order) {
        const written = await rewriteFromShell(handle, order);
        if (written.kind === "written") t.resume(jsonl());
        return written;
      },
    };
  }
  const compact = (count: number): Order => ({ kind: "compact", request: { to: { count } } });

  test("compacting and undoing only add whole records after the old bytes", async () => {
    const env = home();
    const property = fc.asyncProperty(histories(), endings, budgets, async (steps, ending, budget) => {
      const session = await begin(env);
      session.grow(steps, ending);
      for (const order of [compact(budget), { kind: "undo" } as const]) {
        const before = session.bytes();
        const records = recordsIn(session.jsonl()).length;
        expect((await session.order(order)).kind).toBe("written");
        expect(session.bytes().subarray(0, before.length).equals(before)).toBe(true);
        const added = session.bytes().subarray(before.length).toString().trim().split("\n");
        expect(recordsIn(session.jsonl())).toHaveLength(records + added.length);
      }
    });
    await fc.assert(property, seeded(30));
  });

  test("whatever the history, a compacted context is one that the API takes", async () => {
    const env = home();
    let tailsWithCalls = 0;
    const rounds = fc.array(fc.tuple(histories(), endings, wishes), { minLength: 1, maxLength: 2 });
    const property = fc.asyncProperty(rounds, async (generated) => {
      const session = await begin(env);
      for (const [steps, ending, request] of generated) {
        session.grow(steps, ending);
        const wellFormed = (text: string) => text.replace(/\\ud[89a-f]../g, "\ufffd").toWellFormed();
        const made = session.parts().filter(({ kind }) => kind === "call");
        if ((await session.order({ kind: "compact", request })).kind !== "written") continue;

        const parts = session.parts().filter(({ kind }) => kind !== "standing");
        const kept = parts.filter(({ kind }) => kind === "call");
        expect(agent.problems(session.jsonl())).toEqual([]);
        expect(parts[0]).toMatchObject({ kind: "user", text: expect.stringMatching(/^\[evs brief/) });
        expect(parts.filter(({ kind }) => kind === "thinking")).toEqual([]);
        expect(parts.filter(({ kind, text }) => kind === "assistant" && !text.trim())).toEqual([]);
        for (const call of kept) expect(made.map(({ text }) => wellFormed(text))).toContain(wellFormed(call.text));
        tailsWithCalls += Number(kept.length > 0);
      }
    });
    await fc.assert(property, seeded(80));
    expect(tailsWithCalls).toBeGreaterThan(10);
  });

  test("round after round the context fits its budget, and the brief is made of originals", async () => {
    const env = home();
    const rounds = fc.array(histories(5), { minLength: 12, maxLength: 12 });
    const property = fc.asyncProperty(rounds, budgets, async (generated, budget) => {
      const session = await begin(env);
      for (const steps of generated) {
        // What the model has not answered is outside the budget.
        session.grow([...steps, { kind: "response", thinks: false, text: ["Done.", 1], calls: [] }]);
        expect((await session.order(compact(budget))).kind).toBe("written");
        const parts = session.parts().filter(({ kind }) => kind !== "standing");
        const bytes = parts.reduce((sum, part) => sum + part.bytes, 0);
        expect(bytes).toBeLessThanOrEqual(budget * session.handle.session.agent.bytesPerToken);
        const brief = parts[0]?.text ?? "";
        expect(brief).toContain(FIRST);
        // The headline and the first sentence under it are in every brief, so a quoted one would repeat them.
        expect(brief.split("[evs brief")).toHaveLength(2);
        expect(brief.split(brief.split("\n")[1]?.slice(0, 60) ?? "")).toHaveLength(2);
        expect(brief).not.toContain(NATIVE);
        expect(brief).not.toContain(REWOUND);
        expect((await session.order(compact(budget))).kind).toBe("nothing-to-do");
      }
    });
    await fc.assert(property, seeded(6));
  });

  test("undo gives back the context from before, followed by the turns made since", async () => {
    const env = home();
    const noCompactions = histories(6).map((steps) => steps.filter(({ kind }) => kind !== "native compaction"));
    const property = fc.asyncProperty(histories(), noCompactions, budgets, async (steps, later, budget) => {
      const session = await begin(env);
      // Thinking and blank text are not valid behind a boundary, and half of a pair is valid nowhere.
      const said = () =>
        session
          .parts()
          .filter(({ kind, text }) => kind !== "thinking" && (text.trim() || !/user|assistant/.test(kind)))
          .map(({ kind, id, text }) => [kind, id, text.replace(/\\ud[89a-f]../g, "\ufffd").toWellFormed()]);
      session.grow(steps);
      const before = said();
      await session.order(compact(budget));
      const compacted = said();
      session.grow(later);
      const since = said().slice(compacted.length);
      await session.order({ kind: "undo" });
      expect(said()).toEqual([...before, ...since]);
    });
    await fc.assert(property, seeded(40));
  });

  test("carrying on from a checkpoint gives what reading from line 1 gives", async () => {
    const [env, bare] = [home(), home()];
    const rounds = fc.array(fc.tuple(histories(6), endings, fc.boolean()), { minLength: 2, maxLength: 4 });
    const property = fc.asyncProperty(rounds, budgets, async (generated, budget) => {
      const session = await begin(env);
      const { handle } = session;
      const view = async (options = {}) => {
        const transcript = readTranscript(handle.session, env, options);
        const { context, tokens, compactions, unreadable } = transcript;
        const compiled = (await prepare(handle, transcript, compact(budget), { kind: "dry-run" }))?.rewrite;
        return { context, tokens, compactions, unreadable, compiled };
      };
      const expectSame = async () =>
        expect(await view({ store: handle.store, worthSavingBytes: 0 })).toEqual(await view());
      const undoing = (from) => restore(handle.session, readTranscript(handle.session, env), from);
      const expectSameUndo = () => {
        if (readTranscript(handle.session, env).compactions.length > 0) expect(undoing(env)).toEqual(undoing(bare));
      };
      for (const [steps, ending, isUndone] of generated) {
        session.grow(steps, ending);
        await expectSame();
        await session.order(compact(budget));
        expectSameUndo();
        await expectSame();
        expectSameUndo();
        if (isUndone) await session.order({ kind: "undo" });
      }
      expect(existsSync(join(handle.store.folder, "checkpoint.json"))).toBe(true);
    });
    await fc.assert(property, seeded(12));
  });
});
