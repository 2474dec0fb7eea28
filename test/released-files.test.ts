// What evs 0.1.0 stored must keep its effect. fixtures/0.1.0/README.md says how it wrote these files.
import { chmodSync, existsSync, globSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { crc32 } from "node:zlib";
import { describe, expect, test } from "vitest";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { inputOf } from "./support/codex-work.ts";
import type { RunOptions, Scratch } from "./support/open-scratch.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";
import { wholeTextOf } from "./support/work.ts";

const WRITTEN_UNDER = "/tmp/evs-fixture";
/** Higher than any real one, so that evs never signals a stranger. */
const DEAD_PID = 2 ** 22 + 1;
const REQUEST = "Port the parser. Never touch legacy/.";
const FACT = "header_limit = 4096 bytes";
const KEEP = "Amounts are in cents.";
const NOTE = "Chose a Pratt parser, as the grammar is small.";
const MESSAGE = "Count in words.";

function filesIn(fixture: string): Map<string, string> {
  const [, ...parts] = readFileSync(join(import.meta.dirname, `fixtures/0.1.0/${fixture}.txt`), "utf8").split(
    /^==> (.*) <==\n/m,
  );
  const files = new Map<string, string>();
  for (let at = 0; at < parts.length; at += 2)
    files.set(parts[at], parts[at + 1].slice(0, -1).replace("<1 MiB of spaces>", " ".repeat(1 << 20)));
  return files;
}

/** Ends a cache with the sum that 0.1.0 would give it. */
function summed(cache: string): string {
  const start = cache.slice(0, cache.lastIndexOf(',"sum":'));
  const bytes = Buffer.from(start);
  let sum = 0x811c9dc5;
  for (let at = 0, width = 0; at < bytes.length; at += width) {
    width = at + 4 <= bytes.length ? 4 : 1;
    sum = Math.imul(sum ^ bytes.readUIntLE(at, width), 0x01000193);
    sum ^= sum >>> 15;
  }
  return `${start},"sum":"${(sum >>> 0).toString(16).padStart(8, "0")}"}`;
}

/** A path or a text as 0.1.0 would have written it in this scratch. */
function moved(text: string, { root, project }: Scratch): string {
  const dashed = (path: string) => path.replace(/[^A-Za-z0-9]/g, "-");
  const result = text
    .replaceAll(WRITTEN_UNDER, root)
    .replaceAll(dashed(WRITTEN_UNDER), dashed(root))
    .replace(/(?<=sessions\/loop-)\w+/, crc32(project).toString(16))
    .replace(/(?<="pid":|\.evs\/run-)\d+/g, String(DEAD_PID));
  if (!/,"sum":"\w{8}"}$/.test(text)) return result;
  expect(summed(text)).toBe(text);
  return summed(result);
}

function lay(fixture: string, box = scratch({ agents: false })) {
  const files = filesIn(fixture);
  // A transcript keeps its bytes, since other files hold offsets into it.
  const isTranscript = (path: string) => /^home\/\.(claude|codex)\/.*\.jsonl$/.test(path);
  // The time of a loop's log says when its tick was killed, so that comes after the tick's work.
  const isLog = (path: string) => Number(path.endsWith("output.log"));
  for (const [path, text] of [...files].toSorted(([a], [b]) => isLog(a) - isLog(b)))
    box.write(join(box.root, moved(path, box)), isTranscript(path) ? text : moved(text, box));

  async function evs(args: string[], options?: RunOptions): Promise<string> {
    const { code, stdout, stderr } = await box.evs(args, options);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }
  const json = async (...args: string[]) => JSON.parse(await evs([...args, "--json"]));
  const find = (pattern: string): string => {
    const found = globSync(pattern, { cwd: box.home });
    expect(found, pattern).toHaveLength(1);
    return join(box.home, found[0]);
  };
  return {
    box,
    files,
    evs,
    json,
    find,
    /** The session that has this file in its store. */
    idWith: (name: string) => basename(dirname(find(`.evs/sessions/*/${name}`))),
    async nextBrief(ref: string): Promise<string> {
      const flags = ["--amount-messages", "100%", "--to", "8k", "--focus", "header_limit", "--model", "none"];
      const { result, warnings, brief } = await json("compact", ref, ...flags);
      expect({ result, warnings }).toEqual({ result: "written", warnings: [] });
      return brief;
    },
  };
}

const idOf = (agent: string, number: number) =>
  `${String(number).repeat(8)}-000${number}-${agent === "claude" ? 4 : 7}000-8000-000000000000`;

/** What `evs context` printed, less the total, which is an estimate. */
const messagesIn = (printed = "") => printed.replace(/\n\d+ messages?: .*\n$/, "");

/** Each gives what the real agent sends when it resumes a session under evs. */
const RESUME = {
  async claude(box: Scratch, id: string): Promise<string> {
    const { mock, print } = await claude(box);
    expect(await print(["--resume", id, "Go on."], { via: "evs" })).toMatchObject({ code: 0 });
    expect(mock.problems()).toEqual([]);
    return wholeTextOf(mock.requests.findLast(({ kind }) => kind === "main"));
  },
  async codex(box: Scratch, id: string): Promise<string> {
    const { mock, exec } = await codex(box);
    expect(await exec(["resume", id, "Go on."], { via: "evs" })).toMatchObject({ code: 0 });
    expect(mock.problems()).toEqual([]);
    return inputOf(mock.requests.findLast(({ kind }) => kind === "turn")).join("\n");
  },
};

describe.each([
  { agent: "claude", other: "codex" },
  { agent: "codex", other: "claude" },
])("in $agent's sessions", ({ agent, other }) => {
  const [compacted, undone, removed] = [1, 2, 3].map((number) => idOf(agent, number));

  test("the records of a compaction, an undo and a removal give the context that 0.1.0 printed", async () => {
    const { evs, files } = lay(agent);
    for (const [name, id] of Object.entries({ compacted, undone, removed }))
      expect(messagesIn(await evs(["context", id])), name).toBe(messagesIn(files.get(`printed/${name}`)));
  });

  test("the keep and the note are in the next brief, and the dropped keep is not", async () => {
    const { evs, nextBrief } = lay(agent);
    expect(await evs(["keep", "--session", compacted])).toBe(`1. (session) ${KEEP}\n`);
    const brief = await nextBrief(compacted);
    for (const text of [REQUEST, KEEP, NOTE, FACT, "[evs brief"]) expect(brief.split(text), text).toHaveLength(2);
    expect(brief).not.toContain("Use tabs.");
  });

  test("the compaction can be undone, and the agent resumes with all that it had before", async () => {
    const { box, evs, files } = lay(agent, scratch());
    await evs(["undo", compacted]);
    expect(messagesIn(await evs(["context", compacted]))).toBe(messagesIn(files.get("printed/before")));
    const sent = await RESUME[agent](box, compacted);
    for (const text of [REQUEST, FACT, "built unit_2_59 from"]) expect(sent).toContain(text);
    expect(sent).not.toContain("[evs brief");
  });

  test("an undone session has nothing left to undo, and is paused until its next compaction", async () => {
    const { box, evs, nextBrief } = lay(agent);
    expect(await box.evs(["undo", undone])).toMatchObject({ code: 1, stderr: expect.stringMatching(/no compaction/) });
    expect(await evs(["status", undone])).toContain("Paused");
    await nextBrief(undone);
    expect(await evs(["status", undone])).toContain("Waiting");
  });

  test("the removed line stays out of search and of the next brief, until the removal is undone", async () => {
    const { evs, json, nextBrief } = lay(agent);
    const hits = async () => (await json("search", "header_limit", "--session", removed)).hits;
    expect(await hits()).toEqual([]);
    const brief = await nextBrief(removed);
    expect(brief).toContain(REQUEST);
    expect(brief).not.toContain(FACT);
    await evs(["undo", removed]);
    expect(await evs(["context", removed])).not.toContain(FACT);
    await evs(["undo", removed]);
    expect(await evs(["context", removed])).toContain(FACT);
    expect(await hits()).toHaveLength(1);
    expect(await nextBrief(removed)).toContain(FACT);
  });

  test(`a handoff to ${other} resumes, and its next brief is made from the session behind it`, async () => {
    const { box, evs, idWith, nextBrief } = lay(agent, scratch());
    const id = idWith("origin.json");
    const sent = await RESUME[other](box, id);
    expect(sent).toContain("[evs brief: a handoff]");
    const [, address] = /^User (1{8}\S*#\d+):$/m.exec(sent);
    expect(await evs(["show", address])).toBe(REQUEST);
    const brief = await nextBrief(id);
    expect(brief).toContain(`User ${address}:\n\`\`\`\n${REQUEST}`);
    for (const text of [KEEP, NOTE, "[evs brief"]) expect(brief.split(text), text).toHaveLength(2);
  });

  test("the pin resolves, the sessions are listed, and the log prints as it did", async () => {
    const { evs, json, files } = lay(agent);
    expect(await json("session", "parser")).toMatchObject({ agent, id: compacted });
    const listed = await json("sessions", "--all", "--agent", agent);
    expect(Object.fromEntries(listed.map(({ id, title, pins }) => [id, [title, ...pins]]))).toEqual({
      [compacted]: [REQUEST, "parser"],
      [undone]: [REQUEST],
      [removed]: [REQUEST],
    });
    expect(await evs(["log", "parser"])).toBe(files.get("printed/log"));
  });
});

test("a compaction that the mod made reads as it did, gives way to the next, and can be undone", async () => {
  const { box, evs, files, nextBrief } = lay("live", scratch());
  const id = idOf("claude", 1);
  expect(files.get("printed/compacted")).toContain("[evs brief");
  expect(messagesIn(await evs(["context", id]))).toBe(messagesIn(files.get("printed/compacted")));
  const brief = await nextBrief(id);
  for (const text of [REQUEST, FACT, "[evs brief"]) expect(brief.split(text), text).toHaveLength(2);
  await evs(["undo", id]);
  await evs(["undo", id]);
  const sent = await RESUME.claude(box, id);
  for (const text of [REQUEST, FACT, "built unit_4_59 from"]) expect(sent.split(text), text).toHaveLength(2);
  expect(sent).not.toContain("[evs brief");
});

test("a checkpoint changes nothing in the next brief", async () => {
  const { json, find } = lay("checkpoint");
  const planned = () => json("compact", idOf("claude", 1), "--amount-messages", "100%", "--to", "8k", "--dry-run");
  const withIt = await planned();
  for (const text of [REQUEST, FACT]) expect(withIt.brief).toContain(text);
  rmSync(find(".evs/sessions/*/checkpoint.json"));
  expect(withIt).toEqual(await planned());
});

describe("of the config and the signs", () => {
  function layForHooks() {
    const laid = lay("signs");
    const hook = async (args: string[], session_id: string, input: object = {}) => {
      const [transcript_path = join(laid.box.root, `${session_id}.jsonl`)] = globSync(
        join(laid.box.home, `{.claude,.codex}/**/*${session_id}.jsonl`),
      );
      return laid.evs(args, {
        input: JSON.stringify({ session_id, transcript_path, cwd: laid.box.project, ...input }),
      });
    };
    return { ...laid, hook };
  }

  test("the user's and the project's config both count", async () => {
    const { json } = lay("signs");
    expect((await json("status", idOf("codex", 3))).tokens.threshold).toBe(2000);
    expect((await json("status", idOf("claude", 2))).tokens.threshold).toBe(90_000);
  });

  test("the status line shows a session's mode and its gauge's threshold, or else the config's", async () => {
    const { hook } = layForHooks();
    const line = async (number: number) => stripVTControlCharacters(await hook(["statusline"], idOf("claude", number)));
    expect(await line(1)).toMatch(/^EVS: Off \d+\/38k /);
    expect(await line(2)).toMatch(/^EVS: Waiting \d+\/90k /);
  });

  test("a packet that was owed comes when the thread resumes", async () => {
    const { hook } = layForHooks();
    const answer = await hook(["hook", "codex"], idOf("codex", 3), {
      hook_event_name: "SessionStart",
      source: "resume",
    });
    expect(JSON.parse(answer).hookSpecificOutput.additionalContext).toContain(REQUEST);
  });

  test("recall goes on in a compacted thread, and does not give a line twice", async () => {
    const { hook } = layForHooks();
    const input = { hook_event_name: "UserPromptSubmit", prompt: "Does unit_0_7 need header_limit?" };
    const answer = await hook(["hook", "codex"], idOf("codex", 3), input);
    expect(answer).toContain("built unit_0_7 from its sources");
    expect(answer).not.toContain(FACT);
  });

  test("a line that was left for the user is shown once", async () => {
    const { hook, idWith } = layForHooks();
    const id = idWith("told.json");
    const stop = () => hook(["hook", "codex"], id, { hook_event_name: "Stop" });
    expect(JSON.parse(await stop()).systemMessage).toMatch(/over the threshold\. To compact, type: !evs reload$/);
    expect(await stop()).toBe("");
  });

  test("the record of a killed supervisor is cleaned up", async () => {
    const { json, idWith } = lay("signs");
    expect((await json("cleanup", "--apply")).runs).toMatchObject([{ agent: "codex", sessionId: idWith("told.json") }]);
    expect((await json("cleanup")).runs).toEqual([]);
  });

  test("doctor knows when the hooks last fired", async () => {
    const { box, evs, find } = lay("signs", scratch());
    await evs(["install"]);
    const { sections } = JSON.parse((await box.evs(["doctor", "--json"])).stdout);
    const timeOf = (hook: string) => JSON.parse(readFileSync(find(`.evs/fired-${hook}.json`), "utf8")).ts;
    expect(Object.assign({}, ...sections.map(({ lastFired }) => lastFired))).toMatchObject({
      "status line": timeOf("claude-statusline"),
      PostCompact: timeOf("codex-PostCompact"),
    });
  });
});

test.each([
  { event: "compact", number: 1, has: ["[evs brief", NOTE], lacks: [] },
  { event: "undo", number: 2, has: [FACT], lacks: ["[evs brief"] },
  { event: "remove", number: 3, has: [REQUEST], lacks: [FACT] },
])("a queued $event is carried out when the session resumes", async ({ event, number, has, lacks }) => {
  const { box, json } = lay("queued", scratch());
  const id = idOf("claude", number);
  const sent = await RESUME.claude(box, id);
  expect([...has, ...lacks].filter((text) => sent.includes(text))).toEqual(has);
  expect((await json("log", id)).slice(-2)).toMatchObject([
    { event, result: "queued" },
    { event, result: "success", trigger: "queued" },
  ]);
});

describe("of an install", () => {
  function layInstall() {
    const laid = lay("installed", scratch());
    const launcher = laid.find(".evs/bin/evs");
    chmodSync(launcher, 0o700);
    // An upgrade puts the new evs where the launcher looks for the old.
    mkdirSync(join(laid.box.root, "evs"));
    symlinkSync(dirname(EVS), join(laid.box.root, "evs/dist"));
    return { ...laid, launcher, read: (path: string) => readFileSync(join(laid.box.root, path), "utf8") };
  }

  test.each([false, true])(
    "uninstall restores the settings' bytes and leaves nothing (refreshed: %s)",
    async (isRefreshed) => {
      const { box, evs, files, read } = layInstall();
      if (isRefreshed) await evs(["install", "--refresh"]);
      await evs(["uninstall"]);
      await evs(["uninstall", "--global"]);
      for (const path of ["project/.claude/settings.json", "home/.codex/config.toml"])
        expect(read(path)).toBe(files.get(`before/${path}`));
      const made = ["project/.codex", "home/.claude/skills", "home/.codex/plugins", "home/.evs/bin"];
      expect(made.filter((path) => existsSync(join(box.root, path)))).toEqual([]);
    },
  );

  test("the launcher starts this evs, whose refresh leaves the plugin that Codex has reviewed as it is", async () => {
    const { box, launcher, files, read } = layInstall();
    expect(await box.run(launcher, ["install", "--refresh"])).toMatchObject({ code: 0 });
    expect(read("home/.claude/skills/evs/hooks/register.js")).toBe(
      readFileSync(join(dirname(EVS), "mod/hooks/register.js"), "utf8"),
    );
    const plugin = [...files].filter(([path]) => path.startsWith("home/.codex/plugins/"));
    expect(plugin).toHaveLength(3);
    for (const [path, text] of plugin) expect(read(path)).toBe(text);
  });

  test("the installed mod replaces itself in the first session, and answers /evs in the next", async () => {
    const { box, json, read } = layInstall();
    const { stream, print } = await claude(box);
    const mod = readFileSync(join(dirname(EVS), "mod/hooks/register.js"), "utf8");
    const first = stream();
    first.send(REQUEST);
    const { session_id: id } = await first.result();
    await until(() => read("home/.claude/skills/evs/hooks/register.js") === mod);
    await first.end();
    expect(await print(["--resume", id, `/evs keep ${KEEP}`])).toMatchObject({ code: 0 });
    expect(await json("keep", "--session", id)).toMatchObject([{ text: KEEP }]);
  });
});

describe("a loop", () => {
  async function layLoop(fixture: string, box = scratch({ agents: false })) {
    const git = async (...args: string[]) => (await box.run("git", args)).stdout.trimEnd();
    box.write(join(box.home, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n");
    await git("init", "--quiet", "--initial-branch=main");
    const input = filesIn(fixture).get("history");
    expect(await box.run("git", ["fast-import", "--quiet"], { input })).toMatchObject({ code: 0 });
    await git("reset", "--quiet");
    return {
      ...lay(fixture, box),
      git,
      /** As committed on the user's branch. */
      outcomes: async () => (await git("show", "main:state/ledger.md")).match(/(?<=^- evs tick \d+ @ \S+ )[\w-]+/gm),
      progress: async () => JSON.parse(await git("show", "main:state/progress.json")),
    };
  }

  test("that was killed in its step records that tick, takes the message and carries on in place", async () => {
    const { box, evs, git, outcomes, progress } = await layLoop("loop-killed-in-step");
    expect(await evs(["loop", "status"])).toContain("Tick 2 was killed.");
    await evs(["loop", "tick"]);
    expect(await outcomes()).toEqual(["ok", "killed", "ok"]);
    expect(await progress()).toMatchObject({ tick: 3, worked: 3, said: [{ text: MESSAGE }] });
    expect([await git("show", "main~:count"), await git("show", "main:count")]).toEqual(["1\n2", "1\n2\n3"]);
    expect(await git("status", "--short")).toBe("?? draft.txt");
    expect(await git("branch", "--format=%(refname:short) %(worktreepath)")).toBe(`main ${box.project}`);
  });

  test("that was killed in its commit makes that commit, with the tick recorded once", async () => {
    const { evs, git, outcomes } = await layLoop("loop-killed-in-commit");
    await evs(["loop", "tick"]);
    expect(await outcomes()).toEqual(["ok", "ok", "ok"]);
    expect(await git("log", "-3", "--format=%s")).toBe("Tick 3: Counted 3.\nTick 2: Counted 2.\nTick 1: Counted 1.");
    expect([await git("show", "main~:count"), await git("status", "--short")]).toEqual(["1\n2", ""]);
  });

  test("that was stopped stays so, and on resuming commits the work that git had refused", async () => {
    const { box, evs, git, outcomes } = await layLoop("loop-stopped");
    expect(await box.evs(["loop", "tick"])).toMatchObject({ code: 10 });
    await evs(["loop", "tick", "--resume"]);
    expect(await outcomes()).toEqual(["ok", "ok", "ok"]);
    expect([await git("show", "main:count"), await git("status", "--short")]).toEqual(["1\n2\n3", ""]);
  });

  test("carries on in a clone, from state/ alone", async () => {
    const { box, evs, git } = await layLoop("loop-killed-in-step");
    const cwd = join(box.root, "clone");
    await git("clone", "--quiet", ".", cwd);
    rmSync(join(box.home, ".evs"), { recursive: true });
    expect(await evs(["loop", "tick"], { cwd })).toMatch(/^Tick 2 @ \S+: ok .* Counted 2\.$/m);
    expect(await git("-C", cwd, "show", "main:count")).toBe("1\n2");
  });

  test("of an agent tells the next tick what the earlier ones found, and adds to its cost", async () => {
    const { box, evs, git, outcomes, progress } = await layLoop("loop-killed-agent", scratch());
    const { mock } = await claude(box);
    const before = await progress();
    await evs(["loop", "tick"]);
    const boot = wholeTextOf(mock.requests.find(({ kind }) => kind === "main"));
    for (const text of ["Count to ten.", MESSAGE, "first_42_found", "second_56_found"]) expect(boot).toContain(text);
    expect(await outcomes()).toEqual(["ok", "killed", "no-change"]);
    const costs = (await git("show", "main:state/ledger.md")).match(/(?<=\| ~?\$)[\d.]+/g).map(Number);
    expect(costs).toHaveLength(3);
    // The ledger rounds them.
    expect((await progress()).cost).toBeCloseTo(before.cost + costs[1] + costs[2], 1);
  });
});
