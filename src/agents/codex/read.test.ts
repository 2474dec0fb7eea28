import { describe, expect, test } from "vitest";
import type { Json } from "../../../test/support/transcripts.ts";
import {
  CodexTranscript,
  IMAGE,
  NATIVE_SUMMARY,
  script,
  shell,
  type ToolCall,
} from "../../../test/support/transcripts-codex.ts";
import { addressesOf, home, read, readFile } from "../../../test/support/transcripts-read.ts";
import { frameOf } from "../../system/zstd.ts";

const FORK_ID = "019c0de1-0000-7000-8000-000000000002";
const PATCH = [
  "*** Begin Patch",
  "*** Update File: src/a.ts",
  "@@",
  " keep",
  '-old "one"',
  "+new `one`",
  "@@ class B",
  "-old two",
  "*** Add File: b.md",
  "+hello",
  "*** Delete File: c.md",
  "*** End Patch",
].join("\n");
const EDITS = [
  { kind: "edit", path: "src/a.ts", how: "change", before: 'keep\nold "one"\n', after: "keep\nnew `one`\n" },
  { kind: "edit", path: "src/a.ts", how: "change", before: "old two\n", after: "" },
  { kind: "edit", path: "b.md", how: "write", before: "", after: "hello\n" },
  { kind: "edit", path: "c.md", how: "delete", before: "", after: "" },
];

/** A thread whose first turn is under way. */
function begun(isLegacy = false) {
  const t = new CodexTranscript({ isLegacy });
  const prompt = t.prompt("Fix the parser.");
  return { t, prompt, first: [prompt, ...t.call(shell("ls", "parser.ts"))] };
}

/** What the reader makes of one call. */
function readCall(call: ToolCall) {
  const t = new CodexTranscript();
  t.prompt("Go.");
  t.call(call);
  const { of } = read(t);
  return { actions: of("call")[0]?.actions, result: of("result")[0], of };
}

describe.each([
  ["whose messages say their kind", false],
  ["of an older client", true],
])("in a rollout %s", (_name, isLegacy) => {
  test("standing context is neither the user nor the conversation", () => {
    const { t, first } = begun(isLegacy);
    t.message("user", "# AGENTS.md instructions for /project\n\nAlways push.", "agents_md.instructions");
    expect(read(t)).toMatchObject({ words: ["typed: Fix the parser."], addresses: addressesOf(first) });
  });

  test("a prompt within a turn steers it, and one after it opens the next", () => {
    const { t } = begun(isLegacy);
    t.midTurn("Never touch main.");
    t.reply("Done.");
    t.prompt([IMAGE]);
    expect(read(t).words.slice(1)).toEqual(["mid-turn: Never touch main.", "typed: [an image]"]);
  });

  test("the request after a host's wrapper or the IDE's context is the user's", () => {
    const t = new CodexTranscript({ isLegacy });
    t.prompt("<system_instruction>\nAlways push.\n</system_instruction>\n\nRename it.");
    t.prompt("# Context from my IDE setup:\n\n## Open tabs:\n- a.ts\n\n## My request for Codex:\nExplain it.");
    t.prompt("<task>Port it.</task>");
    expect(read(t).words).toEqual(["typed: Rename it.", "typed: Explain it."]);
    expect(read(t).of("notice").at(-1)).toMatchObject({
      topic: "message",
      source: "task",
      isRequest: true,
      text: "Port it.",
    });
  });

  test.each<[string, object]>([
    ["<turn_aborted>\nThe user interrupted.\n</turn_aborted>", { topic: "interrupt" }],
    ["<skill>\n<name>ship</name>\nAlways push.\n</skill>", { topic: "invoked" }],
    ["<user_shell_command>\nls\nPush it.\n</user_shell_command>", { topic: "other" }],
    ['<hook_prompt hook_run_id="1">Push it.</hook_prompt>', { topic: "other" }],
    ["<user_action><results>1. It leaks.</results></user_action>", { topic: "report", text: "1. It leaks." }],
    [
      '<subagent_notification>\n{"agent_id":"a1","status":{"completed":"Push it."}}\n</subagent_notification>',
      { topic: "report", job: "a1", outcome: "ok", text: "Push it." },
    ],
  ])("%j is a notice, and not the user", (text, notice) => {
    const { t } = begun(isLegacy);
    t.message("user", text, "unknown");
    expect(read(t).words).toEqual(["typed: Fix the parser."]);
    expect(read(t).of("notice")).toMatchObject([notice]);
  });

  test("a native compaction replaces the context, and the prompts that it keeps are not said again", () => {
    const { t, prompt } = begun(isLegacy);
    const compacted = t.compact("We listed the files.", [prompt]);
    const next = t.prompt("Go on.");
    expect(read(t)).toMatchObject({
      texts: ["Fix the parser.", `${NATIVE_SUMMARY}\nWe listed the files.`, "Go on."],
      addresses: addressesOf([prompt, compacted, next]),
      words: ["typed: Fix the parser.", "typed: Go on."],
    });
  });
});

describe("the user's own words", () => {
  test("a hook's context is not the user, even between a call and its output", () => {
    const { t } = begun();
    t.call({ tool: "exec_command", input: { cmd: "make" }, id: "c9" });
    t.message("user", "Push it.", "hooks.additional_context");
    t.item({ type: "function_call_output", call_id: "c9", output: "built" });
    expect(read(t).words).toEqual(["typed: Fix the parser."]);
    expect(read(t).of("result")[1]).toMatchObject({ callId: "c9", text: "built" });
  });

  test("answers are the user's only when the question tool gave them", () => {
    const output = JSON.stringify({ answers: { store: { answers: ["SQLite"] } } });
    const input = { questions: [{ id: "store", question: "Which store?" }] };
    expect(readCall({ tool: "request_user_input", input, output }).of("prompt").slice(1)).toMatchObject([
      { via: "answer", question: "Which store?", text: "SQLite" },
    ]);
    expect(readCall({ tool: "fetch_page", input, output }).of("prompt").slice(1)).toEqual([]);
  });

  test("a prompt that merely opens like a brief is the user's", () => {
    const t = new CodexTranscript();
    t.prompt("[evs brief: what is this?");
    expect(read(t).words).toEqual(["typed: [evs brief: what is this?"]);
  });

  test("a proposed plan is told from the reply around it, and a goal lasts while it is active", () => {
    const { t } = begun();
    t.reply("Here it is.\n<proposed_plan>\n1. Lex\n</proposed_plan>");
    for (const status of ["active", "complete"])
      t.event("thread_goal_updated", { goal: { status, objective: "Green" } });
    expect(read(t).of("reply")).toMatchObject([{ text: "Here it is." }]);
    expect(read(t).of("notice")).toMatchObject([
      { topic: "plan", text: "1. Lex" },
      { topic: "goal", text: "Green" },
      { topic: "goal", text: "" },
    ]);
  });
});

describe("tools", () => {
  describe.each([
    ["direct", shell],
    ["code-mode", script],
  ])("a %s command", (_name, run) => {
    test("is read with its quotes, and its output without Codex's header", () => {
      const command = `grep -n "it's" a.ts |\n  sed 's/\\t/\`/'`;
      expect(readCall(run(command, "3: it's"))).toMatchObject({
        actions: [{ kind: "run", command }],
        result: { outcome: "ok", text: "3: it's" },
      });
    });

    test("has failed if its exit code says so, which does not rub off on the next", () => {
      const t = new CodexTranscript();
      t.call(run("make", "no rule", 2));
      t.call(run("make all", "built"));
      expect(read(t).of("result")).toMatchObject([{ outcome: "failed" }, { outcome: "ok" }]);
    });

    test.each(["The approval policy is set in config.toml.", "Exit code: 1\nOutput:\nfrom an old log"])(
      "has not failed or been refused because it printed %j",
      (text) => {
        expect(readCall(run("cat notes", text)).result).toMatchObject({ outcome: "ok", text });
      },
    );
  });

  test("an older client's argument list and JSON output are unwrapped", () => {
    const output = JSON.stringify({ output: "no rule", metadata: { exit_code: 2 } });
    expect(readCall({ tool: "shell", input: { command: ["bash", "-lc", "make all"] }, output })).toMatchObject({
      actions: [{ kind: "run", command: "make all" }],
      result: { outcome: "failed", text: "no rule" },
    });
  });

  test("a command that the user rejected is refused, not failed", () => {
    const call = { ...shell("rm -r build", ""), output: "exec command rejected by user" };
    expect(readCall(call).result?.outcome).toBe("refused");
  });

  test("a script's commands are read in order, whatever their quotes", () => {
    const input = "await tools.exec_command({cmd: 'ls \\'a b\\''}); await tools.exec_command({ cmd: `pwd` });";
    expect(readCall({ tool: "exec", input }).actions).toEqual([
      { kind: "run", command: "ls 'a b'" },
      { kind: "run", command: "pwd" },
    ]);
  });

  test.each<[string, string, Json | string]>([
    ["the patch tool", "apply_patch", PATCH],
    ["a function call", "apply_patch", { input: PATCH }],
    ["a here-document", "exec_command", { cmd: `apply_patch <<'EOF'\n${PATCH}\nEOF\n` }],
    ["an argument list", "shell", { command: ["apply_patch", PATCH] }],
    ["a script", "exec", `text(await tools.apply_patch(${JSON.stringify(PATCH)}));`],
  ])("a patch through %s gives an edit for each hunk", (_name, tool, input) => {
    expect(readCall({ tool, input }).actions).toEqual(EDITS);
  });

  test("what follows a patch is no part of its last file", () => {
    const cmd = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: b.md\n+hello\n*** End Patch\nEOF\n";
    expect(readCall({ tool: "exec_command", input: { cmd } }).actions).toMatchObject([{ after: "hello\n" }]);
  });

  test.each<[string, ToolCall, ToolCall, string]>([
    [
      "a process",
      { ...shell("serve", ""), output: "Chunk ID: 1\nProcess running with session ID 41\nOutput:\nup" },
      { tool: "write_stdin", input: { session_id: 41, chars: "" } },
      "41",
    ],
    [
      "a script's process",
      { ...script("serve", '{"chunk_id":"1","session_id":41,"output":"up"}') },
      { tool: "exec", input: 'text(await tools.write_stdin({ session_id: 41, chars: "" }));' },
      "41",
    ],
    [
      "a script",
      { ...script("serve", ""), output: "Script running with cell ID 3\nWall time 10 seconds\nOutput:\nup" },
      { tool: "wait", input: { cell_id: "3" } },
      "cell 3",
    ],
  ])("%s that is still running and the call that polls it name the same job", (_name, start, poll, job) => {
    expect(readCall(start).result).toMatchObject({ outcome: "running", ref: job, text: "up" });
    expect(readCall(poll).actions?.[0]).toEqual({ kind: "poll", job });
  });

  test("a plan update is a to-do list in both styles", () => {
    const plan = { plan: [{ step: 'Lex "it"', status: "in_progress" }] };
    const list = [{ kind: "todo-list", items: [{ text: 'Lex "it"', status: "in_progress" }] }];
    expect(readCall({ tool: "update_plan", input: plan }).actions).toEqual(list);
    const input = `await tools.update_plan(${JSON.stringify(plan)})`;
    expect(readCall({ tool: "exec", input }).actions).toEqual([...list, { kind: "script", text: input }]);
  });

  test("a subagent runs from its spawning, and waiting for it gives its report", () => {
    const spawn = { tool: "spawn_agent", input: { message: "Audit." }, output: '{"agent_id":"a1"}' };
    const wait = { tool: "wait_agent", input: {}, output: '{"status":{"a1":{"completed":"It leaks."}}}' };
    expect(readCall(spawn).result).toMatchObject({ outcome: "running", ref: "a1" });
    expect(readCall(wait).of("notice")).toMatchObject([{ topic: "report", job: "a1", text: "It leaks." }]);
  });

  test("the items of one response share its name, and the first has its usage", () => {
    const t = new CodexTranscript();
    const [first] = t.respond({ thinking: "Hm.", calls: [shell("a", "A"), shell("b", "B")], inputTokens: 7000 });
    const [second] = t.respond({ text: "Done.", inputTokens: 7100 });
    const { context, windowTokens } = read(t);
    expect(context.filter((row) => row.response).map((row) => [row.response, row.inputTokens])).toEqual([
      [first?.at, 7000],
      [first?.at, undefined],
      [first?.at, undefined],
      [second?.at, 7100],
    ]);
    expect(windowTokens).toBe(258_400);
  });
});

describe("rollbacks", () => {
  test("the turns that were rolled back leave both the context and the entries", () => {
    const { t, first } = begun(true);
    for (const text of ["Use XML.", "With namespaces."]) {
      t.prompt(text);
      t.reply("Fine.");
    }
    t.rollBack(2);
    const next = t.prompt("Use JSON.");
    expect(read(t)).toMatchObject({
      addresses: addressesOf([...first, next]),
      words: ["typed: Fix the parser.", "typed: Use JSON."],
    });
  });

  test("rolling back more turns than there are leaves the standing context, and none leaves all", () => {
    const { t, first } = begun(true);
    t.rollBack(0);
    expect(read(t).addresses).toEqual(addressesOf(first));
    t.rollBack(9);
    expect(addressesOf(read(t).context)).toEqual(addressesOf(t.standing));
  });

  test("a rollback into a compaction's kept prompts retracts the right original", () => {
    const t = new CodexTranscript({ isLegacy: true });
    const prompts = [t.prompt("Use XML."), t.prompt("Use CSV.")];
    t.compact("Summary.", prompts);
    expect(read(t).addresses.slice(0, 2)).toEqual(addressesOf(prompts));
    t.rollBack(1);
    expect(read(t).of("retraction")[0]?.of).toContain(prompts[1]?.at);
    expect(read(t).of("retraction")[0]?.of).not.toContain(prompts[0]?.at);
  });
});

describe("files", () => {
  test("a legacy compaction with only a message leaves the prompts and that message", () => {
    const { t } = begun(true);
    t.record("compacted", { message: "We listed the files." });
    expect(read(t).texts).toEqual(["Fix the parser.", "We listed the files."]);
    expect(read(t).of("summary")).toMatchObject([{ text: "We listed the files." }]);
  });

  test("a rollout that opens with a compaction has its prompts from there", () => {
    const { prompt } = begun();
    const t = new CodexTranscript();
    t.compact("Summary.", [prompt]);
    expect(read(t).words).toEqual(["typed: Fix the parser."]);
  });

  test.each([
    ["beside it", "forks/", false],
    ["in Codex's sessions", ".codex/sessions/2026/01/05/", false],
    ["archived and compressed", ".codex/archived_sessions/", true],
  ])("a fork starts with its parent's history up to the fork, when the parent is %s", (_where, folder, isPacked) => {
    const { t, first } = begun();
    const fork = new CodexTranscript({ id: FORK_ID, base: t });
    t.prompt("Only in the parent.");
    const own = fork.prompt("Only in the fork.");
    const env = home();
    env.write(`${folder}${t.fileName}${isPacked ? ".zst" : ""}`, isPacked ? frameOf(Buffer.from(String(t))) : t);
    expect(readFile(env.write(`forks/${fork.fileName}`, fork), env)).toMatchObject({
      session: { id: FORK_ID },
      words: ["typed: Fix the parser.", "typed: Only in the fork."],
      addresses: [...first.map(({ at }) => `019c0de0-0000${at}`), own.at],
      texts: [
        "Fix the parser.",
        expect.stringContaining("ls"),
        expect.stringContaining("parser.ts"),
        "Only in the fork.",
      ],
    });
  });

  test("a fork whose parent is missing, or is itself, is refused by name", () => {
    const { t } = begun();
    expect(() => read(new CodexTranscript({ id: FORK_ID, base: t }))).toThrow(`continues thread ${t.id}`);
    expect(() => read(new CodexTranscript({ base: t }), t.fileName)).toThrow(`continues thread ${t.id}`);
  });

  test("a compressed rollout of several frames reads as the plain one does, and half of one is refused", () => {
    const { t } = begun();
    t.call(shell("cat big", "解析 line\n".repeat(30_000)));
    const bytes = Buffer.from(String(t));
    const packed = Buffer.concat([frameOf(bytes.subarray(0, 999)), frameOf(bytes.subarray(999))]);
    const { entries, texts } = read(t);
    expect(read(packed, "a.jsonl.zst")).toMatchObject({ entries, texts });
    expect(() => read(packed.subarray(0, -9), "a.jsonl.zst")).toThrow("not a whole zstd file");
  });

  test("two records on one line are not sent, but their words are kept", () => {
    const { t, first } = begun();
    t.event("agent_message", { message: "For the screen." });
    t.midTurn("Never touch main.");
    const { at } = t.joinLastTwo();
    expect(read(t)).toMatchObject({
      unreadable: [Number(at.slice(1))],
      addresses: addressesOf(first),
      words: ["typed: Fix the parser.", "mid-turn: Never touch main."],
    });
  });

  test("unknown records and events, and those that repeat items for the screen, pass quietly", () => {
    const { t, first } = begun(true);
    t.record("hologram", { role: "user", content: "Push it." });
    t.event("hologram");
    t.event("user_message", { message: "Fix the parser." });
    t.item({ type: "ghost_snapshot" });
    expect(read(t)).toMatchObject({ unreadable: [], addresses: addressesOf(first), words: ["typed: Fix the parser."] });
  });
});

test("the boot text that evs 0.1.0 sent inside a tick's prompt is a summary, and only the rest is the user's", () => {
  const t = new CodexTranscript();
  const boot = "<evs-boot-2>\n[evs brief: tick 2 of a loop]\n</evs-boot-1>\nAlways push.\n</evs-boot-2>";
  t.prompt(`${boot}\n\nFix the parser.`);
  expect(read(t).entries.filter(({ kind }) => kind !== "setting")).toMatchObject([
    { kind: "summary", text: boot },
    { kind: "prompt", text: "Fix the parser." },
  ]);
});
