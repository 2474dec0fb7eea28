import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isRunning } from "../src/system/processes.ts";
import * as anthropic from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { inputOf } from "./support/codex-work.ts";
import { jsonlFiles } from "./support/json-lines.ts";
import { repository } from "./support/loops.ts";
import { apiError } from "./support/mock-anthropic.ts";
import { httpError } from "./support/mock-openai.ts";
import * as openai from "./support/openai-items.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";
import { noisy, wholeTextOf } from "./support/work.ts";

const GOAL = "Make check.sh pass. Never edit check.sh.";
const HANG = () => new Promise(() => {});

/** Each agent as a mock that plays a script, and the words of that script. */
const AGENTS = {
  async claude(box) {
    const { mock } = await claude(box);
    box.env.CLAUDE_CODE_MAX_RETRIES = "0";
    return {
      mock,
      requests: () => mock.requests.filter(({ kind }) => kind === "main").map(wholeTextOf),
      run: (command) => ({ content: [anthropic.toolUse("Bash", { command })] }),
      say: (text) => ({ content: [anthropic.text(text)] }),
      search: (query) => ({ content: [anthropic.toolUse("mcp__evs__search", { query })] }),
      dear: (reply) => ({ ...reply, usage: { input_tokens: 90_000, output_tokens: 60_000 } }),
      limited: (at) =>
        apiError(429, "rate_limit_error", "You've hit your usage limit", {
          "anthropic-ratelimit-unified-status": "rejected",
          "anthropic-ratelimit-unified-reset": String(at),
        }),
      down: apiError(529, "overloaded_error", "Overloaded"),
      unauthorised: apiError(401, "authentication_error", "invalid x-api-key"),
      needingUser: [
        "You're out of usage credits",
        "Your org is out of usage · add funds to continue",
        "Your seat type doesn't include usage",
        "Your usage allocation has been disabled by your admin",
        "Your group's usage limit is set to $0",
        "You've hit your monthly spend limit.",
        "This service is disabled for your org",
      ].map((message) => apiError(429, "rate_limit_error", message)),
      budget: ["--max-cost", "0.5"],
      readOnly: ["--disallowedTools", "Bash(touch *)"],
    };
  },
  async codex(box) {
    const { mock } = await codex(box, { model: "gpt-6.2-sol" });
    return {
      mock,
      requests: () => mock.requests.filter(({ kind }) => kind === "turn").map((request) => inputOf(request).join("\n")),
      run: (command) => [openai.codeShell(command)],
      say: (text) => [openai.say(text)],
      search: (query) => [
        openai.custom("exec", `text((await tools.mcp__evs__search(${JSON.stringify({ query })})).content[0].text);`),
      ],
      dear: (items) => ({ items, inputTokens: 150_000 }),
      limited: (at) =>
        httpError(429, { type: "usage_limit_reached", message: "limit", plan_type: "plus", resets_at: at }),
      down: httpError(500, { message: "down" }),
      unauthorised: httpError(401, { message: "bad key" }),
      needingUser: [
        httpError(429, { type: "usage_not_included", message: "no" }),
        httpError(429, { type: "insufficient_quota", code: "insufficient_quota", message: "no" }),
        ...[
          "Your workspace is out of credits. Add credits to continue.",
          "You hit your spend cap set in your workspace. Increase your spend cap to continue.",
          "Your access token could not be refreshed. Please log out and sign in again.",
        ].map((message) => httpError(400, { message })),
      ],
      budget: ["--max-tokens", "100k"],
      readOnly: ["--sandbox", "read-only"],
    };
  },
};

describe.each(Object.keys(AGENTS))("%s", (name) => {
  async function setUp(flagsOf = () => []) {
    const box = scratch();
    box.env.OUT = box.root;
    box.write(
      "check.sh",
      'for part in lexer parser; do [ -e $part ] || { echo "error: the $part is missing, see @private.txt"; exit 1; }; done',
    );
    box.write("private.txt", "NEVER SENT");
    const repo = await repository(box);
    const agent = await AGENTS[name](box);
    expect(await repo.loop("init", GOAL, "--agent", name, ...flagsOf(agent))).toMatchObject({ code: 0 });
    const play = (...steps) =>
      agent.mock.setReply(({ kind }) => {
        const step = kind === "main" || kind === "turn" ? steps.shift() : undefined;
        return typeof step === "function" ? step() : step;
      });
    const outcomes = () => repo.ticks().map(({ outcome }) => outcome);
    return { box, ...repo, ...agent, play, outcomes };
  }

  test("mends a failing test over three ticks, and a false claim does not end the loop", async () => {
    const { loop, play, run, say, search, requests, outcomes, git, mock, ticks } = await setUp(() => [
      "--check",
      "sh check.sh",
      "--done",
      "sh check.sh",
    ]);
    play(
      run(
        `${noisy(1, 5000)}; echo the grammar is LALR; ${noisy(2, 2000)}; touch lexer; echo "Next: the parser." >> state/RESUME.md`,
      ),
      say("Wrote the lexer.\nSTATUS: continue"),
      say("All is well.\nSTATUS: done"),
      search("grammar LALR"),
      run("touch parser"),
      say("Wrote the parser.\nSTATUS: continue"),
    );
    expect(await loop("run")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Done. This passed: sh check.sh"),
    });
    expect(outcomes()).toEqual(["check-failed", "check-failed", "done"]);
    expect(ticks()[0].line).toMatch(/\| (\$\d\.\d+|\d+k tokens) \| 1 file changed, check failed \| Wrote the lexer\.$/);
    const [first, , second, third, found] = requests();
    expect(first).toContain(GOAL);
    expect(second).toMatch(
      /tick 2 of a loop\]\n\nThe check failed after the last tick: sh check.sh\n```\nerror: the parser is missing/,
    );
    for (const text of [GOAL, "Next: the parser.", "Wrote the lexer."]) expect(third).toContain(text);
    expect(found).toMatch(/\[evs recall[\s\S]*the grammar is LALR/);
    expect(requests().join()).not.toContain("NEVER SENT");
    expect([await git("status", "--short"), await git("log", "-1", "--format=%s"), mock.problems()]).toEqual([
      "",
      "Tick 3: Wrote the parser.",
      [],
    ]);
  });

  test("after a tick that was killed midway, the next one's first request holds what it had found", async () => {
    const { box, loop, play, run, say, requests, outcomes, read, git } = await setUp();
    box.write("../clue", "root cause: parse_header reads past MAX_FRAME_LEN");
    play(run("cat $OUT/clue; touch half"), run("echo $$ > $OUT/pid; exec sleep 600"), say("On it.\nSTATUS: continue"));
    const driver = box.start(process.execPath, [EVS, "loop", "tick"]);
    await until(() => existsSync(join(box.root, "pid")) && read("../pid"));
    // An agent writes its transcript a moment after the fact.
    await until(() => jsonlFiles(box.home).some((path) => readFileSync(path, "utf8").includes("MAX_FRAME_LEN")));
    driver.child.kill("SIGKILL");
    await until(() => !isRunning(Number(read("../pid"))));
    await loop("tick");
    expect(requests()).toHaveLength(3);
    expect(requests()[2]).toContain("root cause: parse_header reads past MAX_FRAME_LEN");
    expect([outcomes(), await git("ls-files", "half")]).toEqual([["killed", "no-change"], "half"]);
  });

  test("needs the user at once for what no wait mends", async () => {
    const { loop, play, needingUser, outcomes } = await setUp();
    for (const refusal of needingUser) {
      play(refusal);
      await loop("tick", "--resume");
    }
    expect(outcomes()).toEqual(needingUser.map(() => "needs-you"));
  });

  test("waits out a usage limit and backs off from an API error, and neither is a stall", async () => {
    const { loop, play, limited, down, unauthorised, status, outcomes, requests } = await setUp(() => [
      "--stall-after",
      "1",
    ]);
    const reset = Math.floor(Date.now() / 1000) + 7200;
    play(limited(reset), down, down, unauthorised);
    expect([(await loop("tick")).code, (await loop("tick")).code, requests().length]).toEqual([75, 75, 1]);
    const wait = async () => (Date.parse((await status()).waitUntil) - Date.now()) / 1000;
    expect(await wait()).toBeGreaterThan(name === "codex" ? 7000 : 1700);
    expect(await wait()).toBeLessThan(7270);
    for (const seconds of [60, 120]) {
      expect((await loop("tick", "--resume")).code).toBe(75);
      expect(Math.ceil(((await wait()) - 1) / 60) * 60).toBe(seconds);
    }
    expect((await loop("tick", "--resume")).code).toBe(4);
    expect(outcomes()).toEqual(["usage-limit", "api", "api", "needs-you"]);
  });

  test("a hang is cut short, with its work kept", async () => {
    const { loop, play, run, outcomes, git } = await setUp(() => ["--tick-time", "6s", "--stall-after", "1"]);
    play(run("touch half"), HANG);
    expect(await loop("run")).toMatchObject({ code: 6, stdout: expect.stringContaining("It ran over 6s.") });
    expect([outcomes(), await git("ls-files", "half")]).toEqual([["timeout"], "half"]);
  });

  test("an agent that stays after its result is ended, and its tick counts as it reported", async () => {
    const { box, loop, play, run, say, outcomes, read } = await setUp();
    const staying = box.write(
      "../staying",
      `#!/bin/sh\n${name} "$@" || exit\ncase "$*" in *--help* | *--version*) exit;; esac\necho $$ > $OUT/pid\nexec sleep 600`,
    );
    chmodSync(staying, 0o755);
    box.env[`EVS_${name.toUpperCase()}_BIN`] = staying;
    play(run("touch lexer"), say("Wrote the lexer.\nSTATUS: continue"));
    expect([(await loop("tick")).code, outcomes(), isRunning(Number(read("../pid")))]).toEqual([0, ["ok"], false]);
  });

  test("a tick that is cut short still counts towards the budget", async () => {
    const { loop, play, run, dear, outcomes } = await setUp(() => [
      ...["--tick-time", "6s", "--max-cost", "0.15", "--max-tokens", name === "codex" ? "50k" : "200m"],
    ]);
    const touch = run("touch half");
    play(name === "codex" ? dear(touch) : { ...touch, usage: { cache_read_input_tokens: 90_000 } }, HANG, HANG);
    expect([(await loop("tick")).code, outcomes().length]).toEqual([8, 1]);
  });

  test("a flag that the agent rejects is shown in its own words, and a missing agent needs the user", async () => {
    const { box, loop } = await setUp(() => ["--stall-after", "2", "--", "--no-such-flag"]);
    expect(await loop("run")).toMatchObject({ code: 6, stdout: expect.stringMatching(/Failing.*--no-such-flag/) });
    box.env[`EVS_${name.toUpperCase()}_BIN`] = join(box.root, "missing");
    expect(await loop("run", "--resume")).toMatchObject({ code: 4, stdout: expect.stringContaining("cannot be run") });
  });

  test("a spent budget ends the tick and the loop, and too many turns end the tick", async () => {
    const { loop, play, run, dear, outcomes, requests } = await setUp(({ budget }) => [...budget, "--tick-turns", "2"]);
    const steps = (make) => Array.from({ length: 20 }, (_, n) => make(run(`touch file${n}$EVS_TICK; sleep 0.5`)));
    play(...steps((step) => step));
    expect((await loop("tick")).code).toBe(0);
    play(...steps(dear));
    expect(await loop("run")).toMatchObject({ code: 8, stdout: expect.stringContaining("Out of budget") });
    expect(outcomes()).toEqual(["limit", "limit"]);
    expect(requests().length).toBeLessThan(8);
  });

  test("a question, or denied tools, need the user, whose answer reaches the next tick", async () => {
    const { box, loop, play, run, say, outcomes, requests } = await setUp(({ readOnly }) => ["--", ...readOnly]);
    play(say("Should the parser accept tabs?"), run("touch parser"), say("I could not write it."));
    expect(await loop("run")).toMatchObject({
      code: 4,
      stdout: expect.stringContaining("It asks: Should the parser accept tabs?"),
    });
    await loop("say", "Yes, accept tabs.");
    expect(await loop("run")).toMatchObject({ code: 4, stdout: expect.stringContaining("was not allowed to use") });
    expect(requests()[1]).toContain("It asks: Should the parser accept tabs?");
    expect(requests()[1]).toContain("Yes, accept tabs.");
    expect([outcomes(), existsSync(join(box.project, "parser"))]).toEqual([["needs-you", "needs-you"], false]);
  });
});
