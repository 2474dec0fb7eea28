// EVS_FUZZ=5000 tries that many seeds in each test, from EVS_FUZZ_FROM on. A failure names its seed.
import { appendFileSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { addAnalyze } from "../src/cli/analyze.ts";
import { addCleanup } from "../src/cli/cleanup.ts";
import { addCompact } from "../src/cli/compact.ts";
import { addContext } from "../src/cli/context.ts";
import { addFork } from "../src/cli/fork.ts";
import { addKeep } from "../src/cli/keep.ts";
import { addLint } from "../src/cli/lint.ts";
import { addLog } from "../src/cli/log.ts";
import { addPin } from "../src/cli/pin.ts";
import { newProgram } from "../src/cli/program.ts";
import { addRemove } from "../src/cli/remove.ts";
import { addSearch } from "../src/cli/search.ts";
import { addSessions } from "../src/cli/sessions.ts";
import { addShow } from "../src/cli/show.ts";
import { addStatus } from "../src/cli/status.ts";
import { addUndo } from "../src/cli/undo.ts";
import { statusLine } from "../src/hooks/claude/statusline.ts";
import { planUninstall } from "../src/install/uninstall.ts";
import { markLive, setMode, setQueuedOrder } from "../src/state/control.ts";
import { saveRun } from "../src/state/runs.ts";
import { setGauge } from "../src/state/signs.ts";
import { Store } from "../src/state/store.ts";
import { UserError } from "../src/system/errors.ts";
import { LONGEST_LINE_BYTES } from "../src/system/lines.ts";
import { withLibrary } from "../src/transcript/archived/library.ts";
import { openSession } from "../src/transcript/open.ts";
import { setOrigin } from "../src/transcript/origin.ts";
import { readTranscript } from "../src/transcript/read.ts";
import { filesUnder } from "./support/census.ts";
import { DIALECTS, type Dialect, moduleOf } from "./support/dialects.ts";
import { playClaude, playCodex } from "./support/generate.ts";
import { compacting, environmentOf, snapshot, workedSession } from "./support/mishaps.ts";
import { mutated } from "./support/mutate.ts";
import { seeded } from "./support/random.ts";
import { scratch } from "./support/scratch.ts";
import { ClaudeTranscript } from "./support/transcripts-claude.ts";

const SEEDS = Number(process.env.EVS_FUZZ || 15);
const FROM = Number(process.env.EVS_FUZZ_FROM || 0);
const timeout = 180_000 + SEEDS * 2000;
const seeds = (count: number) => Array.from({ length: count }, (_, at) => FROM + at);
/** Neighbouring seeds would begin alike. */
const randomFor = (seed: number) => seeded((seed * 2654435761) % 2147483646);

const printed = vi.hoisted(() => [] as Buffer[][]);
vi.mock("../src/system/write.ts", async (original) => {
  const { writeAll } = await original<typeof import("../src/system/write.ts")>();
  return { writeAll: (to, content) => (to > 2 ? writeAll(to, content) : printed[to].push(Buffer.from(content))) };
});

const COMMANDS = [
  addAnalyze,
  addCleanup,
  addCompact,
  addContext,
  addFork,
  addKeep,
  addLint,
  addLog,
  addPin,
  addRemove,
  addSearch,
  addSessions,
  addShow,
  addStatus,
  addUndo,
];

/** Runs a command in this process, which is many times quicker. Any failure but a worded one is thrown. */
async function evs(env, ...args: string[]) {
  printed.splice(0, 3, [], [], []);
  const program = newProgram("evs");
  for (const add of COMMANDS) add(program, env);
  let refusal: UserError | undefined;
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    refusal = error;
  }
  process.exitCode = undefined;
  const [, stdout, stderr] = printed.map((pieces) => Buffer.concat(pieces).toString());
  return { stdout, stderr, refusal };
}

/** Tries every seed, so that one run shows every kind of failure. */
async function forEachSeed(
  count: number,
  attempt: (random: () => number, note: (how: string) => void) => Promise<void>,
) {
  const failures = new Map<string, string>();
  for (const seed of seeds(count)) {
    let how = "";
    await attempt(randomFor(seed), (text) => {
      how += ` ${text}`;
    }).catch((error) => {
      const kind = String(error.stack).split("\n").slice(0, 4).join("\n").slice(0, 700);
      if (!failures.has(kind)) failures.set(kind, `Seed ${seed} (${how.trim()}): ${kind}`);
    });
  }
  expect([...failures.values()].join("\n\n")).toBe("");
}

/** A little of everything that a reader knows. */
function work(agent: Dialect, part: string): void {
  const { t } = agent;
  const play = (step) => (t instanceof ClaudeTranscript ? playClaude(t, step) : playCodex(t, step));
  t.prompt(`Port the ${part}. Never touch legacy/.`);
  agent.plan("1. Read.\n2. Port.");
  agent.todos({ Read: "completed", Port: "in_progress" });
  agent.read(`src/${part}.ts`, moduleOf(part, 80));
  agent.edit(`src/${part}.ts`, "const limit = 1;", "1", "2");
  play({ kind: "mid-turn", text: ["Mind the tests.", 1], hasImage: true });
  agent.run("npm test", "error TS2304: Cannot find name 'limit'.", 1);
  play({ kind: "rewound turn" });
  agent.startJob("npm run watch", 7);
  agent.refused("git push");
  agent.endJob(7, "Stopped.");
  agent.report("1. The lexer leaks.");
  const call = { kind: "write", argument: ["line\n", 3], result: ["Done.", 1], quirk: "image" };
  play({ kind: "response", thinks: true, text: ["Both.", 1], calls: [call, { ...call, kind: "run" }] });
  if (part === "lexer") play({ kind: "native compaction" });
  t.reply(`The ${part} is ported.`);
}

test.each(DIALECTS)(
  "a damaged transcript of %s crashes no command, and loses no byte",
  { timeout },
  async (_name, begin) => {
    const box = scratch({ agents: false });
    const env = environmentOf(box);
    const agent = begin(box.project);
    for (const part of ["lexer", "parser"]) work(agent, part);
    const path = box.write("session.jsonl", String(agent.t));
    const compact = ["compact", path, "--to", "2k", "--model", "none"];
    for (const args of [compact, ["undo", path], compact]) expect((await evs(env, ...args)).refusal).toBeUndefined();
    agent.t.resume(readFileSync(path, "utf8"));
    work(agent, "printer");
    let compacted = 0;

    await forEachSeed(SEEDS, async (random, note) => {
      const { bytes, how } = mutated(Buffer.from(String(agent.t)), random, 40);
      note(how);
      for (const name of [".evs", ".claude", ".codex"]) rmSync(join(box.home, name), { recursive: true, force: true });
      writeFileSync(path, bytes);
      const line = String(1 + Math.floor(random() * 60));
      for (const args of [["context"], ["context", "--dropped"], ["analyze"], ["show", line]])
        await evs(env, args[0], path, ...args.slice(1));

      const fork = await evs(env, "fork", path, "--json");
      if (!fork.refusal) {
        const rowsOf = (file) =>
          readTranscript(openSession(file), env).context.filter(({ role }) => role === "user").length;
        expect(rowsOf(JSON.parse(fork.stdout).path), "prompts in the fork").toBe(rowsOf(path));
      }

      const before = (await evs(env, "context", path, "--json")).stdout;
      const { stdout, refusal } = await evs(env, ...compact, "--json");
      if (refusal) expect(readFileSync(path).equals(bytes), "a refusal writes nothing").toBe(true);
      else if (JSON.parse(stdout).result === "written") {
        compacted += 1;
        const stored = withLibrary(env, ({ archive }) => {
          const file = archive.transcripts().find((one) => one.path === path);
          return Buffer.concat(archive.chunksOf(file).map((chunk) => archive.bytesOf(file, chunk)));
        });
        expect(stored.equals(bytes), "the archive has every byte").toBe(true);
        const now = JSON.parse((await evs(env, "context", path, "--json")).stdout).messages;
        expect(
          now.some(({ text }) => text === JSON.parse(stdout).brief),
          "the context has the brief",
        ).toBe(true);
        expect((await evs(env, "undo", path)).refusal, "undo").toBeUndefined();
        const promptsIn = (json) =>
          JSON.parse(json).messages.flatMap(({ role, text }) => (role === "user" ? text.toWellFormed() : []));
        const missing = new Set(promptsIn(before));
        for (const text of promptsIn((await evs(env, "context", path, "--json")).stdout)) missing.delete(text);
        expect([...missing].filter((text) => text.trim()).length, "prompts that undo did not bring back").toBe(0);
      }
      await evs(env, "search", "limit", "--all");
      await evs(env, "remove", path, line);
      await evs(env, "lint", path, "--fix");
      expect(readFileSync(path).subarray(0, bytes.length).equals(bytes), "it only grows").toBe(true);
    });
    expect(compacted).toBeGreaterThan(SEEDS / 2);
  },
);

// A pattern that starts again at each character of such a run would take many minutes.
test.each(DIALECTS)("long runs of one thing in any text of %s hang no command", async (_name, begin) => {
  const box = scratch({ agents: false });
  const agent = begin(box.project);
  for (const piece of [
    " ",
    "\n",
    "x",
    "1",
    "a/",
    "a.",
    "`",
    "<",
    "(",
    "| ",
    "2>&1",
    "'",
    "<a-b>\n",
    "```a\n",
    "<a>\n",
  ]) {
    const run = piece.repeat(300_000 / piece.length);
    const text = `go ${run}z`;
    // Fences, tags and headings count only at the start of a line.
    agent.t.prompt(`${run}\nz`);
    agent.t.prompt(text);
    agent.run(text, text, 1);
    agent.t.reply(text);
  }
  const path = box.write("session.jsonl", String(agent.t));
  for (const args of [["analyze", path], compacting(path), ["search", "go", "--all"]])
    expect(await box.evs(args), args[0]).toMatchObject({ code: 0 });
});

describe("a damaged file of evs's own", () => {
  const CACHES = /^(checkpoint|labels|statusline)\.json$|^index\.db$|lock$/;
  const RECORDS = /^(removed|origin|installed|pins|config)\.json$/;

  async function setUp() {
    const box = scratch({ agents: false });
    const env = environmentOf(box);
    const { id, path, wrong } = workedSession(box, "claude");
    const old = workedSession(box, "codex");
    const store = new Store(env, id);
    box.writeConfig({ claude: { autoCompact: { target: "5k" } } });
    await box.evs(["install", "-g", "--agent", "claude"]);
    setOrigin(store, { id: old.id, path: old.path, lines: 9 });
    const making = [
      ["keep", "--session", id, "Use tabs."],
      ["keep", "--project", "Never push."],
      ["pin", "mine", id],
      ["remove", id, wrong],
      [...compacting(id), "--summary", "So far, so good."],
      ["search", "legacy"],
      ["sessions"],
    ];
    for (const args of making) expect((await evs(env, ...args)).refusal).toBeUndefined();
    readTranscript(openSession(path), env, { store, worthSavingBytes: 0 });
    const usage = { input_tokens: 50_000 };
    const showStatus = () =>
      statusLine({ session_id: id, transcript_path: path, context_window: { current_usage: usage } }, env);
    await showStatus();
    setGauge(store, { state: "waiting", threshold: 100_000, tokens: 5000 });
    setMode(store, "paused");
    markLive(store, { pid: 2 ** 30, path });
    setQueuedOrder(store, { kind: "compact", request: { to: { count: 4000 } } });
    saveRun({ pid: 2 ** 30, startedAt: "1", agent: "codex", cwd: box.project, reload: "auto", sessionId: id }, env);

    /** What each command says. */
    async function useAll() {
      const said = [await showStatus()];
      const commands = [
        ["sessions"],
        ["status", id],
        ["cleanup"],
        ["log", id],
        ["keep", "--list", "--session", id],
        ["pin", "other", "mine"],
        ["search", "legacy"],
        ["compact", id, "--to", "3k", "-m", "none"],
        ["context", id],
        ["undo", id],
      ];
      for (const args of commands) {
        const { stdout, stderr, refusal } = await evs(env, ...args);
        said.push(refusal ? `Refused: ${refusal.message} ${refusal.hint}` : stdout + stderr);
      }
      const request = { scope: "user", components: [], force: false } as const;
      await planUninstall(request, false, env).catch((error) => {
        if (!(error instanceof UserError)) throw error;
        said.push(`Refused: ${error.message}`);
      });
      // How long ago and how long it took are all that may differ from run to run.
      return said
        .slice(2)
        .join("\n")
        .replace(/ms=\d+|\d{4}-\S+Z|just now|\d+\w* ago/g, "");
    }
    const files = filesUnder(join(box.home, ".evs")).filter((name) => !name.startsWith("bin"));
    return { box, useAll, restore: snapshot(box), files: files.map((name) => join(box.home, ".evs", name)) };
  }

  test("is ignored if a cache, and is otherwise named and never written over", { timeout }, async () => {
    const { useAll, restore, files } = await setUp();
    const sound = await useAll();
    expect(sound).not.toContain("Refused");
    expect(files.filter((path) => CACHES.test(basename(path)))).toHaveLength(6);
    let turn = FROM;
    await forEachSeed(SEEDS * 2, async (random, note) => {
      const path = files[turn++ % files.length];
      const name = basename(path);
      restore();
      const original = readFileSync(path);
      const { bytes, how } = mutated(original.length > 0 ? original : Buffer.from("junk ".repeat(200)), random, 2);
      note(`${name}: ${how}`);
      writeFileSync(path, bytes);
      const said = await useAll();
      if (CACHES.test(name) && name !== "index.db") expect(said).toBe(sound);
      if (said.includes("Refused")) expect(said).toContain(name);
      if (RECORDS.test(name) && said.includes("Refused")) expect(readFileSync(path).equals(bytes)).toBe(true);
      if (name.endsWith(".jsonl")) expect(readFileSync(path).subarray(0, bytes.length).equals(bytes)).toBe(true);
    });
  });

  test("that holds the user's choices and is cut short is never passed over in silence", async () => {
    const { useAll, restore, files } = await setUp();
    const chosen = files.filter((path) => RECORDS.test(basename(path)) || /(keeps|notes)\.jsonl$/.test(path));
    expect(chosen).toHaveLength(8);
    for (const path of chosen) {
      restore();
      const bytes = readFileSync(path).subarray(0, -5);
      writeFileSync(path, bytes);
      expect(await useAll()).toContain(path);
      expect(readFileSync(path).equals(bytes), path).toBe(true);
    }
  });
});

test.each(["claude", "codex"] as const)(
  "each command refuses a line of a %s session that is over the limit",
  async (agent) => {
    const box = scratch({ agents: false });
    const { id, path } = workedSession(box, agent);
    const { length } = readFileSync(path);
    // A hole, which takes no room on the disk.
    truncateSync(path, length + LONGEST_LINE_BYTES + 1);
    appendFileSync(path, "\n");
    const commands = [
      ["context"],
      ["compact"],
      ["undo"],
      ["remove", "3"],
      ["lint"],
      ["analyze"],
      ["fork"],
      ["handoff", "--to", "claude"],
      ["eval"],
    ];
    for (const [command, ...rest] of commands)
      expect(await box.evs([command, id, ...rest]), command).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/^evs: (Left out: )?Line \d+ of \S+ is longer than 128 MiB/),
      });
    expect((await box.evs(["search", "legacy"])).stderr).toContain("longer than 128 MiB");
    expect((await box.evs(["sessions"])).stdout).toContain(id.slice(0, 8));
    expect(filesUnder(box.home).filter((name) => !name.startsWith(".evs"))).toHaveLength(1);
  },
);
