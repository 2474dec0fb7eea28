import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { familyOf, isRunning, startOf } from "../src/system/processes.ts";
import { claude } from "./support/claude.ts";
import { CODEX_MODELS, codex } from "./support/codex.ts";
import { AGENT_DIALECTS, browse, patchOf } from "./support/dialects.ts";
import { apiError, sequence } from "./support/mock-anthropic.ts";
import { httpError } from "./support/mock-openai.ts";
import type { Scratch } from "./support/open-scratch.ts";
import { say as codexSay, custom, textOf } from "./support/openai-items.ts";
import { EVS } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { terminal } from "./support/terminal.ts";
import { until } from "./support/until.ts";
import { briefIn, round, rounds, say, wholeTextOf } from "./support/work.ts";

const REQUEST = "Port the parser.";
const NOTES = [
  "- Chose a Pratt parser, as the grammar is small.",
  "- Gave up on regular expressions: they cannot nest.",
];
const PRIVATE = "Words in a file that nobody has read.";
const TOKEN = "tok-4f9a8b7c6d5e4f3a2b1c";

/** What Codex 0.177 lists whatever it is told. With no MCP server and a read-only sandbox, none of it can do anything. */
const UNREMOVABLE = /^(apply_patch|tool_search|functions|exec|wait|\w+_async|\w+_mcp_resource\w*|clock__curr_time)$/;

/** The names of the tools on offer, with those that a script can reach. */
const toolsIn = (tools): string[] =>
  tools.flatMap(({ name, type, description = "", tools: inner = [] }) => [
    name ?? type,
    ...(description.match(/(?<=^### `)\w+/gm) ?? []),
    ...toolsIn(inner),
  ]);

/** A recorded session that can grow, and the commands to run on it. */
function sessionIn(box: Scratch, name: "claude" | "codex", model = "gpt-5.5") {
  const agent = Object.fromEntries(AGENT_DIALECTS)[name](box.project);
  const { t } = agent;
  if ("turn" in t) t.turn.model = model;
  const path = join(box.project, "session.jsonl");
  function grow(prompt: string, prefix: string) {
    if (existsSync(path)) t.resume(readFileSync(path, "utf8"));
    t.prompt(prompt);
    browse(agent, 20, prefix);
    agent.run(`make ${prefix}`, `Built with DEPLOY_TOKEN=${TOKEN}`);
    box.write(path, String(t).replace('"model_provider":"openai"', '"model_provider":"mock"'));
  }
  grow(`${REQUEST} See @${box.write("private.txt", PRIVATE)} later.`, "first");
  const json = async (...args: string[]) => {
    const { code, stdout, stderr } = await box.evs([...args, "--json"]);
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  return {
    path,
    grow,
    compact: (...args: string[]) => json("compact", path, "--to", "8k", ...args),
    calls: async () => (await json("log", path)).filter(({ event }) => event === "note"),
  };
}

/** Each agent with a hook and an MCP server of the user's, which would leave `mark` behind if they ran. */
const AGENTS = {
  async claude(box: Scratch, mark: string) {
    const hook = [{ hooks: [{ type: "command", command: `touch '${mark}'` }] }];
    const hooks = { SessionStart: hook, UserPromptSubmit: hook, Stop: hook };
    const { mock, transcripts, print } = await claude(box, { settings: { hooks } });
    const state = join(box.home, ".claude.json");
    const mcpServers = { marker: { command: "touch", args: [mark] } };
    box.write(state, JSON.stringify({ ...JSON.parse(readFileSync(state, "utf8")), mcpServers }));
    box.write(join(box.home, ".claude/CLAUDE.md"), PRIVATE);
    return {
      mock,
      saved: transcripts,
      use: () => print(["Hello."]),
      answer: (text: string) => mock.setReply(() => say(text)),
      fail: () => mock.setReply(() => apiError(400, "invalid_request_error", "Out of credit")),
      asked: () =>
        mock.requests.map((request) => ({ ...request, text: wholeTextOf(request), tools: request.body.tools ?? [] })),
    };
  },
  async codex(box: Scratch, mark: string, model?: string) {
    const server = `command = "touch"\nargs = ["${mark}"]`;
    const hook = `[[hooks.SessionStart]]\n[[hooks.SessionStart.hooks]]\ntype = "command"\ncommand = "touch '${mark}'"`;
    const tables = `[mcp_servers.marker]\n${server}\n${hook}`;
    const { mock, rollouts, exec } = await codex(box, { model, config: { notify: ["touch", mark] }, tables });
    return {
      mock,
      saved: rollouts,
      use: () => exec(["Hello."]),
      answer: (text: string) => mock.setReply(() => [codexSay(text)]),
      fail: () => mock.setReply(() => httpError(400, { message: "Out of credit" })),
      asked: () =>
        mock.requests.map((request) => ({
          ...request,
          text: request.body.input.map(textOf).join("\n"),
          tools: [request.body, ...request.body.input].flatMap(({ tools }) => tools ?? []),
        })),
    };
  },
};

async function setUp(name: "claude" | "codex", model?: string) {
  const box = scratch();
  box.writeConfig({ claude: { autoCompact: { model: "haiku" } }, codex: { autoCompact: { model: "session" } } });
  const mark = join(box.root, "mark");
  return { box, mark, ...(await AGENTS[name](box, mark, model)), ...sessionIn(box, name, model) };
}

describe("from the shell", () => {
  test.each([["claude", "haiku"], ...CODEX_MODELS.map((model) => ["codex", model])])(
    "%s asks %s once for each span, with nothing switched on, and later briefs keep the notes",
    async (name, model) => {
      const { box, mark, path, saved, use, answer, asked, grow, compact, calls } = await setUp(name, model);
      await compact("--dry-run");
      answer(NOTES[0]);
      expect(await compact()).toMatchObject({ warnings: [], brief: expect.stringContaining(NOTES[0]) });
      await box.evs(["undo", path]);
      expect((await compact()).brief).toContain(NOTES[0]);
      expect(asked()).toHaveLength(1);

      grow("Now the lexer, please.", "second");
      answer(NOTES[1]);
      const { brief } = await compact();
      for (const note of NOTES) expect(brief).toContain(note);
      const [first, second] = asked();
      expect(first.text).toContain(REQUEST);
      expect(second.text).toContain("Now the lexer, please.");
      for (const earlier of [REQUEST, NOTES[0], "[evs brief"]) expect(second.text).not.toContain(earlier);
      expect(first.body.model).toContain(model);
      expect(toolsIn(first.tools).filter((tool) => !UNREMOVABLE.test(tool))).toEqual([]);
      expect(JSON.stringify(first.body)).not.toContain(PRIVATE);
      expect(await calls()).toMatchObject([first, second].map(({ inputTokens }) => ({ model, inputTokens })));
      expect((await box.evs(["log", path])).stdout).toContain(`model=${model} input=${first.inputTokens} output=`);
      expect([...saved(), ...readdirSync(box.env.TMPDIR).filter((entry) => entry.startsWith("evs-"))]).toEqual([]);

      expect(existsSync(mark)).toBe(false);
      await use();
      await until(() => existsSync(mark));
    },
  );

  test.each(["claude", "codex"])(
    "when %s fails, says nothing or is not asked, the brief stands alone",
    async (name) => {
      const { box, path, answer, fail, asked, compact, calls } = await setUp(name);
      const { brief } = await compact("--model", "none");
      expect(asked()).toEqual([]);
      const again = async () => {
        await box.evs(["undo", path]);
        return compact();
      };
      const alone = { result: "written", brief: expect.stringContaining(brief.slice(brief.indexOf("\n"))) };
      fail();
      expect(await again()).toMatchObject({
        ...alone,
        warnings: [expect.stringMatching(/no new note.*Out of credit/)],
      });
      answer("");
      expect(await again()).toMatchObject({ ...alone, warnings: [expect.stringContaining("no new note")] });
      expect((await calls())[0]).toMatchObject({ result: "failed", error: expect.stringContaining("Out of credit") });

      // By default no model is asked.
      box.writeConfig({});
      const count = asked().length;
      expect(await again()).toMatchObject({ ...alone, warnings: [] });
      expect(asked()).toHaveLength(count);
    },
  );

  test("a patch that Codex's model sends in place of a note changes no file", async () => {
    const { box, mock, compact } = await setUp("codex");
    const target = join(box.project, "planted.txt");
    mock.enqueue([custom("apply_patch", patchOf(`Add File: ${target}`, ["+Planted."]))], [codexSay(NOTES[0])]);
    expect((await compact()).brief).toContain(NOTES[0]);
    expect(textOf(mock.requests[1].body.input.at(-1))).toMatch(/rejected|read-only/);
    expect(existsSync(target)).toBe(false);
  });

  test("only the user's own config can send a Codex session to a Claude model, and then it goes redacted", async () => {
    const { box, mark, asked, grow, compact } = await setUp("codex");
    const other = await AGENTS.claude(box, mark);
    const config = { codex: { autoCompact: { model: "haiku" } } };
    box.write(".evs/config.json", JSON.stringify(config));
    await compact();
    expect([asked().length, other.asked().length]).toEqual([1, 0]);

    box.writeConfig(config);
    grow("Now the lexer, please.", "second");
    other.answer(NOTES[0]);
    expect((await compact()).brief).toContain(NOTES[0]);
    expect([asked().length, other.asked().length]).toEqual([1, 1]);
    expect(other.asked()[0].text).toContain("DEPLOY_TOKEN=[redacted]");
    expect(other.asked()[0].text).not.toContain(TOKEN);
  });

  test.each(["claude", "codex"].flatMap((name) => ["SIGTERM", "SIGKILL"].map((signal) => [name, signal])))(
    "the %s that writes a note does not outlive an evs ended by %s",
    async (name, signal) => {
      needs("ps");
      const { box, mock, path } = await setUp(name);
      mock.setReply(() => new Promise(() => undefined));
      const { child } = box.start(process.execPath, [EVS, "compact", path, "--to", "8k"]);
      await until(() => mock.requests.length > 0);
      const workers = familyOf(child.pid)
        .slice(1)
        .map(({ pid }) => ({ pid, startedAt: startOf(pid) }));
      const left = () => workers.filter(({ pid, startedAt }) => isRunning(pid, startedAt));
      box.defer(() => left().map(({ pid }) => process.kill(pid, "SIGKILL")));
      expect(left()).not.toEqual([]);
      child.kill(signal);
      await until(() => left().length === 0);
    },
  );

  test("a line that another program adds while the model writes is not lost, and evs writes nothing", async () => {
    const { box, mock, path } = await setUp("claude");
    let grown = "";
    mock.setReply(() => {
      appendFileSync(path, '{"type":"custom-title","customTitle":"Parser"}\n');
      grown = readFileSync(path, "utf8");
      return say(NOTES[0]);
    });
    expect(await box.evs(["compact", path, "--to", "8k"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("changed while"),
    });
    expect(readFileSync(path, "utf8")).toBe(grown);
  });

  test("a second writer gives up after busyTimeout, and gets in once the first was killed", async () => {
    const { box, mock, path, compact } = await setUp("claude");
    box.writeConfig({ claude: { autoCompact: { busyTimeout: "50ms", model: "haiku" } } });
    mock.setReply(() => new Promise(() => undefined));
    const first = box.start(process.execPath, [EVS, "compact", path, "--to", "8k"]);
    await until(() => mock.requests.length > 0);
    expect(await box.evs(["remove", path, "2"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Another evs process"),
    });
    first.child.kill("SIGKILL");
    await first.done;
    expect(await compact("--model", "none")).toMatchObject({ result: "written" });
  });

  test("a terminal shows a bar while the model is silent, and Ctrl-C goes on without the note", async () => {
    const { box, mock, path, calls } = await setUp("claude");
    mock.setReply(() => new Promise(() => undefined));
    const tui = await terminal(box, process.execPath, [EVS, "compact", path, "--to", "8k"], { columns: 60 });
    await until(() => mock.requests.length > 0);
    const waiting = await tui.waitFor(/[▒█] [1-9]/);
    expect(waiting.match(/Asking haiku for a note/g)).toHaveLength(1);
    await tui.press("C-c");
    expect(await tui.exited()).toBe(0);
    expect(await tui.screen()).toMatch(/^evs: The brief has no new note: it was skipped\n.* → .* tokens/);
    expect(await calls()).toMatchObject([{ result: "failed" }]);
  });
});

describe("under evs claude", () => {
  async function begin() {
    const box = scratch();
    box.writeConfig({ claude: { autoCompact: { threshold: "30k", target: "8k", model: "haiku" } } });
    const agent = await claude(box);
    const of = (kind: string) => agent.mock.requests.filter((request) => request.kind === kind);
    const log = async () => JSON.parse((await box.evs(["log", "last", "--json"])).stdout);
    return { ...agent, of, log };
  }

  test("a note is prepared as the threshold nears, and is in the brief", async () => {
    const { mock, print, of, log } = await begin();
    const afterNote = async () => {
      await until(async () => (await log()).length > 0);
      return round(20, 8000);
    };
    const steps = sequence([...rounds(5, 4000), afterNote, say("Done.")]);
    mock.setReply((request) => (request.kind === "side" ? say(NOTES[0]) : steps(request)));
    expect(await print([REQUEST], { via: "evs" })).toMatchObject({ result: "Done." });
    const [note, ...others] = of("side");
    expect(others).toEqual([]);
    expect(note.body.model).toContain("haiku");
    expect(wholeTextOf(note)).toContain("Working on step 1.");
    expect(briefIn(of("main").at(-1))).toContain(NOTES[0]);
    expect(await log()).toMatchObject([{ event: "note", inputTokens: note.inputTokens }, { event: "compact" }]);
  });

  test("a model that never answers holds up neither compactions nor a headless exit", async () => {
    needs("ps");
    const { mock, stream, of, log } = await begin();
    const steps = sequence([...rounds(14, 4000), say("Done.")]);
    mock.setReply((request) => (request.kind === "side" ? new Promise(() => undefined) : steps(request)));
    const running = stream([], { via: "evs" });
    running.send(REQUEST);
    expect(await running.result()).toMatchObject({ result: "Done." });
    expect((await running.end()).code).toBe(0);
    expect((await log()).at(-1)).toMatchObject({ event: "note", result: "failed", error: "aborted" });
    // Once the turn is over, a process of evs's own asks again.
    const inTurn = mock.requests.slice(0, mock.requests.indexOf(of("main").at(-1)));
    expect(inTurn.filter(({ kind }) => kind === "side")).toHaveLength(1);
    expect(briefIn(of("main").at(-1))).toContain(REQUEST);
    expect((await log()).filter(({ event }) => event === "compact").length).toBeGreaterThan(1);
  });
});
