import { appendFileSync, chmodSync, existsSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import type { Scratch } from "./support/open-scratch.ts";
import { EVS } from "./support/paths.ts";
import { needs, onPath } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { terminal } from "./support/terminal.ts";

const ESCAPE = "\u001b";
const AGENTS = ["claude", "codex"] as const;

async function json(box: Scratch, ...args: string[]) {
  const { code, stdout, stderr } = await box.evs([...args, "--json"]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Sessions with higher numbers are newer. */
function saved(box: Scratch, agent: "claude" | "codex", number: number, prompt = `Job ${number}.`, cwd = box.project) {
  const session = sessionIn(box, agent, number, cwd);
  session.t.prompt(prompt);
  session.t.reply("Done.");
  utimesSync(session.save(), 1e9 + number, 1e9 + number);
  return session;
}

/** Puts `evs` on the scratch's PATH. */
function link(box: Scratch): void {
  chmodSync(box.write(join(box.root, "bin/evs"), `#!/bin/sh\nexec node "${EVS}" "$@"\n`), 0o755);
}

describe("evs sessions", () => {
  test("lists this project's or all, the newest first, past a damaged file", async () => {
    const box = scratch({ agents: false });
    const first = saved(box, "claude", 1, "Fix the\nparser.");
    saved(box, "codex", 2);
    saved(box, "claude", 3, "Ailleurs.", join(box.root, "mon café"));
    box.write(
      join(box.home, ".codex/sessions/2026/01/05", `rollout-x-${first.id.replaceAll("1", "9")}.jsonl.zst`),
      "not zstd at all",
    );
    expect(await json(box, "sessions")).toMatchObject([
      { agent: "codex", title: "Job 2.", isLive: false },
      { agent: "claude", title: "Fix the parser.", id: first.id, bytes: statSync(first.path).size },
    ]);
    expect(await json(box, "sessions", "--all", "--agent", "claude", "--limit", "1")).toMatchObject([
      { title: "Ailleurs." },
    ]);
    expect((await box.evs(["sessions", "--all"])).stdout).toMatch(
      /^33333333 +claude +\d+d +\d kB +mon café +Ailleurs/m,
    );
    expect((await box.evs(["session", "1111"])).stdout).toBe(`agent: claude\nid: ${first.id}\npath: ${first.path}\n`);
    expect((await box.evs(["session"])).code).toBe(2);
  });

  test("follows a renaming, and forgets the title of a deleted session", async () => {
    const box = scratch({ agents: false });
    const [one, two] = [saved(box, "claude", 1), saved(box, "codex", 2)];
    await json(box, "sessions");
    appendFileSync(one.path, '{"type":"custom-title","customTitle":"Mine"}\n{"type":"ai-title","aiTitle":"Its"}\n');
    box.write(join(box.home, ".codex/session_index.jsonl"), `{"id":"${two.id}","thread_name":"Named"}\n`);
    expect(await json(box, "sessions")).toMatchObject([{ title: "Mine" }, { title: "Named" }]);
    rmSync(one.path);
    await json(box, "sessions");
    expect(readFileSync(join(box.home, ".evs/labels.json"), "utf8")).not.toContain("Mine");
  });

  test.each(AGENTS)("marks a session that the real %s has open", async (name) => {
    if (name === "codex" && !onPath("flock")) needs("perl");
    const box = scratch();
    const { mock } = await { claude, codex }[name](box);
    const arrived = new Promise<void>((resolve) => mock.setReply(() => new Promise(() => resolve())));
    const running = box.start(name, [name === "claude" ? "-p" : "exec", "Wait here."]);
    running.child.stdin.end();
    await arrived;
    await expect
      .poll(() => json(box, "sessions"), { timeout: 20_000 })
      .toMatchObject([{ title: "Wait here.", isLive: true }]);
    running.kill("SIGKILL");
    await running.done;
    expect(await json(box, "sessions")).toMatchObject([{ isLive: false }]);
  });
});

describe.each(AGENTS)("evs analyze on %s", (agent) => {
  function setUp() {
    const box = scratch({ agents: false });
    const session = sessionIn(box, agent);
    session.t.prompt("Build it.");
    session.fill();
    const heavy = session.run("cat build.log", "one more line of the log\n".repeat(2000));
    const patch = "*** Begin Patch\n*** Update File: src/app.ts\n@@\n-old\n+new\n*** End Patch";
    session.t.call(
      agent === "claude"
        ? { tool: "Edit", input: { file_path: "src/app.ts", old_string: "old", new_string: "new" }, result: "ok" }
        : { tool: "apply_patch", input: patch, output: "ok" },
    );
    session.t.reply("Built.");
    session.save();
    return { box, heavy, ...session };
  }

  test("accounts for the tokens, names the heaviest, and foretells a compaction", async () => {
    const { box, id, heavy } = setUp();
    const analysis = await json(box, "analyze", id);
    expect(existsSync(join(box.home, ".evs"))).toBe(false);
    const planned = await json(box, "compact", id, "--dry-run");
    expect(analysis).toMatchObject({ tokens: planned.tokensBefore, tokensIfCompacted: planned.tokensAfter });
    const sum = analysis.kinds.reduce((all, { tokens }) => all + tokens, 0);
    expect(Math.abs(sum - analysis.tokens)).toBeLessThanOrEqual(analysis.kinds.length);
    expect(analysis.kinds[0]).toMatchObject({ name: "tool result", count: 32 });
    expect(analysis.tools.map(({ count }) => count)).toEqual([31, 1]);
    expect(analysis.files).toMatchObject([{ name: expect.stringContaining("src/app.ts"), count: 1 }]);
    expect(analysis.heaviest[0]).toMatchObject({ address: heavy, gist: expect.stringContaining("cat build.log") });
    expect(analysis.growth.at(-1).tokens).toBeGreaterThan(10 * analysis.growth[1].tokens);
  });

  test("lists the compactions that stand, and who made them", async () => {
    const { box, id, t, fill, save } = setUp();
    t.compact("Another language model started to solve this problem.");
    t.prompt("Again.");
    fill();
    save();
    const { tokensBefore } = await json(box, "compact", id, "--to", "8k", "--model", "none");
    const { compactions, tokens } = await json(box, "analyze", id);
    expect(compactions).toMatchObject([{ by: "agent" }, { by: "evs", tokensBefore, tokensAfter: tokens }]);
    await json(box, "undo", id);
    const { heaviest } = await json(box, "analyze", id);
    await json(box, "remove", id, heaviest[0].address.slice(1));
    expect((await json(box, "analyze", id)).compactions).toMatchObject([{ by: "agent" }]);
  });

  test("a BOM, CRLF, times with an offset and a torn line change nothing but a warning", async () => {
    const { box, id, t, path } = setUp();
    const { stdout } = await box.evs(["analyze", id]);
    const lines = t
      .toString()
      .replace(/T09(:[\d:.]+)Z/g, "T11$1+02:00")
      .split("\n");
    box.write(path, `\ufeff${lines.join("\r\n")}{"type":"us`);
    expect(await box.evs(["analyze", id])).toMatchObject({
      stdout,
      stderr: expect.stringContaining(`Line ${lines.length} `),
    });
  });
});

describe("evs pin", () => {
  test("names a session for every command, and moves only by force", async () => {
    const box = scratch({ agents: false });
    const [one, two] = [saved(box, "claude", 1), saved(box, "codex", 2)];
    await box.evs(["pin", "billing", "2222", "--dry-run"]);
    expect(existsSync(join(box.home, ".evs"))).toBe(false);
    expect((await box.evs(["pin", "billing", "1111"])).stdout).toBe(`Pinned billing: agent=claude id=${one.id}\n`);
    expect(statSync(join(box.home, ".evs/pins.json")).mode & 0o777).toBe(0o600);
    expect((await box.evs(["show", "billing", "1"])).stdout).toBe("Job 1.");
    expect((await box.evs(["pin", "billing", "2222"])).code).toBe(1);
    await json(box, "pin", "billing", "2222", "--force");
    expect(await json(box, "sessions")).toMatchObject([{ id: two.id, pins: ["billing"] }, { pins: [] }]);
    for (const args of [
      ["session", "biling"],
      ["show", "biling", "1"],
      ["pin", "--drop", "blilnig"],
    ])
      expect(await box.evs(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean billing?") });
    for (const name of ["last", "", `a${ESCAPE}b`]) expect((await box.evs(["pin", name, "1111"])).code).toBe(2);
  });

  test("finds and drops EverSession's pins without writing to its file", async () => {
    const box = scratch({ agents: false });
    const { id, path } = saved(box, "claude", 1);
    const content = `\ufeff${JSON.stringify({ pins: [{ name: "old", agent: "claude", sessionId: id, sessionPath: path }] })}`;
    const theirs = box.write(join(box.home, ".claude/.eversession/pins.json"), content);
    await json(box, "pin", "new", "old");
    expect(await json(box, "pin", "--list")).toMatchObject([{ name: "new" }, { name: "old" }]);
    await json(box, "pin", "--drop", "old");
    expect(await json(box, "pin", "--list")).toMatchObject([{ name: "new" }]);
    expect(readFileSync(theirs, "utf8")).toBe(content);
  });

  test("loses no pin to writers at once, and never replaces a file that it cannot read", async () => {
    const box = scratch({ agents: false });
    saved(box, "codex", 1);
    await Promise.all([..."abcdef"].map((name) => json(box, "pin", name, "last", "--pins-path", "pins.json")));
    expect(await json(box, "pin", "--pins-path", "pins.json")).toHaveLength(6);
    const broken = box.write("pins.json", "{ broken");
    expect((await box.evs(["pin", "g", "last", "--pins-path", "pins.json"])).code).toBe(1);
    expect(readFileSync(broken, "utf8")).toBe("{ broken");
  });
});

describe("in a shell", () => {
  test("Tab in bash completes commands, flags, choices, pins, ids and files", async () => {
    const box = scratch({ agents: false });
    const { id } = saved(box, "codex", 1);
    await json(box, "pin", "my work", id);
    link(box);
    box.write("saved.jsonl", "");
    const bash = await terminal(box, needs("bash"), [
      "--rcfile",
      box.write("rc", 'PS1="> "; eval "$(evs completion bash)"'),
    ]);
    await bash.waitFor(/^>/m);
    for (const [typed, completed] of [
      ["ana", "analyze"],
      ["loop sch", "loop schedule"],
      ["loop status --js", "loop status --json"],
      ["fork --agent cl", "fork --agent claude"],
      ["fork --agent=co", "fork --agent=codex"],
      ["config s", "config show"],
      ["fork --json 11", `fork --json ${id}`],
      ["pin --drop m", "pin --drop my\\ work"],
      ["analyze sav", "analyze saved.jsonl"],
    ]) {
      await bash.press("C-u");
      await bash.type(`evs ${typed}`);
      await bash.press("Tab");
      expect((await bash.waitFor(`evs ${completed}`)).trim()).toBe(`> evs ${completed}`);
    }
  });

  test("a mistyped command or flag gets a suggestion, and help has examples", async () => {
    const box = scratch({ agents: false });
    expect(await box.evs(["anlyze"])).toMatchObject({ code: 2, stderr: expect.stringContaining("mean analyze?") });
    expect((await box.evs(["fork", "--dryrun"])).stderr).toContain("mean --dry-run?");
    expect((await box.evs(["help", "pin"])).stdout).toMatch(/Examples:\n {2}evs pin billing last/);
  });

  test("a closed pipe ends a report or help quietly", async () => {
    const box = scratch({ agents: false });
    saved(box, "claude", 1);
    for (const args of [["sessions"], ["analyze", "last"], ["--help"]]) {
      const { child, done } = box.start(process.execPath, [EVS, ...args]);
      child.stdout.destroy();
      expect(await done).toMatchObject({ code: 0, stderr: "" });
    }
  });

  test("only a terminal without NO_COLOR gets styles, and no transcript's control sequence gets out", async () => {
    const box = scratch({ agents: false });
    const session = saved(box, "claude", 1, `walrus ${ESCAPE}]0;title\u0007`, join(box.project, `a${ESCAPE}[2Jb`));
    session.t.call({ tool: `Tool${ESCAPE}[2J`, input: {}, result: "ok" });
    session.t.call({ tool: "Read", input: { file_path: `x${ESCAPE}[2J\u009b` }, result: "ok" });
    session.save();
    link(box);
    const all = "evs sessions --all; evs analyze 1111; evs search --all walrus";
    const piped = (await box.run("sh", ["-c", all])).stdout;
    for (const spelt of ["walrus \\u001b]0;title", "Tool\\u001b[2J", "x\\u001b[2J\\u009b"])
      expect(piped).toContain(spelt);
    expect([...piped].filter((char) => char !== "\n" && /\p{Cc}/u.test(char))).toEqual([]);
    for (const [NO_COLOR, isStyled] of [
      ["", true],
      ["1", false],
    ]) {
      const file = join(box.root, `screen${NO_COLOR}`);
      const shell = await terminal(box, "sh", ["-c", `${all}; echo END; read go; tmux capture-pane -ep > ${file}`], {
        env: { NO_COLOR, PATH: `${box.env.PATH}:${process.env.PATH}` },
      });
      await shell.waitFor("END");
      await shell.press("Enter");
      expect(await shell.exited()).toBe(0);
      expect(readFileSync(file, "utf8").includes(ESCAPE)).toBe(isStyled);
    }
  });
});
