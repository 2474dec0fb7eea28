import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "./support/briefs.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { corpus } from "./support/corpus.ts";
import { textOf } from "./support/openai-items.ts";
import { scratch } from "./support/scratch.ts";
import { conversationOf } from "./support/work.ts";

/** Each agent as: take a recorded session in, and resume it, giving the conversation that it sends. */
const AGENTS = {
  async claude(box, jsonl) {
    // Whatever the old context's size, Claude Code must send it rather than summarise it.
    const agent = await claude(box, { settings: { autoCompactEnabled: false } });
    const { id, path } = agent.adopt(jsonl);
    const resume = async () => {
      expect(
        await agent.print(["--resume", id, "--allow-account-switch", "--model", "opus", "--", "Go on."]),
      ).toMatchObject({
        is_error: false,
      });
      return conversationOf(agent.mock.requests.at(-1));
    };
    return { id, path, resume, mock: agent.mock };
  },
  async codex(box, jsonl) {
    const agent = await codex(box, { config: { model_context_window: 5_000_000 } });
    const { id, path } = agent.adopt(jsonl);
    const resume = async () => {
      // The first request holds the history even when a change of model makes it a request for a summary.
      const first = agent.mock.requests.length;
      expect(await agent.exec(["resume", id, "Go on."])).toMatchObject({ code: 0 });
      const { input } = agent.mock.requests[first].body;
      return input
        .filter((item) => item.role !== "developer" && !/<environment_context>|^# AGENTS.md/.test(textOf(item)))
        .map((item) => `${item.role ?? item.type} ${item.call_id ?? ""}${textOf(item)}`.trim());
    };
    return { id, path, resume, mock: agent.mock };
  },
};

describe.runIf(process.env.EVS_CORPUS).each(["claude", "codex"])("real %s sessions", (name) => {
  test.each(corpus("long", name))("$name resumes from its brief, and as before after an undo", async ({ read }) => {
    const box = scratch();
    const { id, path, resume, mock } = await AGENTS[name](box, read());
    const original = readFileSync(path);
    const before = await resume();
    writeFileSync(path, original);
    mock.requests.length = 0;

    const { result, brief, tail, restored, tokensAfter } = JSON.parse(
      (await box.evs(["compact", id, "--to", "30k", "--model", "none", "--json"])).stdout,
    );
    expect(result).toBe("written");
    // The target gives way to the skills that the request is following, and to those that are restored, of 6k at most.
    const followed = parse(brief).blocks.filter(({ label }) => /^A command, skill.*\):$/.test(label));
    const most = 30_000 + restored.length * 6000 + followed.reduce((sum, { text }) => sum + text.length / 2.5, 0);
    expect(tokensAfter).toBeLessThanOrEqual(most);
    const compacted = readFileSync(path);
    expect(compacted.subarray(0, original.length).equals(original)).toBe(true);
    const after = await resume();
    expect(mock.requests).toHaveLength(1);
    // Codex keeps old prompts ahead of a summary.
    const opening = name === "codex" ? after.find((line) => line.startsWith("user [evs brief")) : after[0];
    expect(opening.slice(0, 200)).toBe(`user ${brief}`.slice(0, 200));
    expect(JSON.stringify(mock.requests.at(-1).body)).toContain(JSON.stringify(brief).slice(1, -1));
    expect(after.length > 3 || tail.length < 4).toBe(true);
    expect(Buffer.byteLength(after.join(""))).toBeLessThan(most * { claude: 2.8, codex: 3.6 }[name]);

    writeFileSync(path, compacted);
    expect(await box.evs(["undo", id])).toMatchObject({ code: 0 });
    const undone = await resume();
    expect(undone.slice(0, -1).map((line) => line.slice(0, 300))).toEqual(
      before.slice(0, -1).map((line) => line.slice(0, 300)),
    );
    expect(undone.slice(0, -1).join() === before.slice(0, -1).join()).toBe(true);
    expect(mock.problems()).toEqual([]);
  });

  test.each(corpus("formats", name))("$name reads, and compacts", async ({ read }) => {
    const box = scratch({ agents: false });
    const path = box.write("session.jsonl", read());
    const context = await box.evs(["context", path, "--all", "--json"]);
    expect(context.code).toBe(0);
    const { agent, messages } = JSON.parse(context.stdout);
    expect(agent).toBe(name);
    // One file's publishers gave its boundary and all later records the same id, which leaves no context.
    if (!/"uuid": ?"\[trimmed/.test(read()) && /"type": ?"(user|response_item)"/.test(read()))
      expect(messages).not.toEqual([]);
    expect(await box.evs(["compact", path, "--to", "2k", "--model", "none"])).toMatchObject({ code: 0 });
  });
});
