import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { allProcesses, familyOf, isRunning } from "../src/system/processes.ts";
import { claude } from "./support/claude.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { EVS } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { until } from "./support/until.ts";
import { briefIn, round, rounds, say } from "./support/work.ts";

const archiveOf = (box) => join(box.home, ".evs/archive/archive.db");
const hooksOf = (pid) => familyOf(pid).filter(({ command }) => command.endsWith("hook claude-mod"));

describe("near the threshold in Claude Code", () => {
  /** A turn that comes near the threshold. `then` gets the waiting process's id and gives the next response. */
  async function near(then) {
    needs("ps");
    const box = scratch();
    box.writeConfig({ claude: { autoCompact: { threshold: "100k", target: "8k", model: "none" } } });
    const agent = await claude(box);
    const stream = agent.stream([], { via: "evs" });
    const seen = { overhead: 0, pid: 0 };
    const at = (tokens) => ({ ...round(1, 4000), usage: { input_tokens: seen.overhead + tokens } });
    const hooks = () => hooksOf(stream.child.pid);
    agent.mock.setReply(
      sequence([
        ({ inputTokens }) => {
          seen.overhead = inputTokens;
          return at(0);
        },
        () => at(85_000),
        async () => {
          await until(() => existsSync(archiveOf(box)) && hooks().length === 1);
          seen.pid = hooks()[0].pid;
          return then(seen.pid, at);
        },
        say("Done."),
      ]),
    );
    stream.send("Port the parser.");
    const log = async () => JSON.parse((await box.evs(["log", "last", "--json"])).stdout);
    return { box, agent, stream, seen, log };
  }

  test.each(["waits", "is killed"])("a process that %s leads to one compaction, and is gone", async (fate) => {
    const { box, agent, stream, seen, log } = await near((pid, at) => {
      if (fate === "is killed") process.kill(pid, "SIGKILL");
      return at(110_000);
    });
    const { session_id: id, result } = await stream.result();
    expect([result, isRunning(seen.pid), agent.mock.problems()]).toEqual(["Done.", false, []]);
    expect(briefIn(agent.mock.requests.at(-1))).toContain("Port the parser.");
    expect(await log()).toMatchObject([{ event: "compact", result: "success" }]);
    expect(readdirSync(join(box.home, ".evs/sessions", id)).filter((name) => name.startsWith("standby"))).toEqual([]);
  });

  test("it ends with a headless turn that needed no compaction", async () => {
    const { stream, seen, log } = await near(() => say("Enough."));
    await stream.result();
    expect([(await stream.end()).code, isRunning(seen.pid), await log()]).toEqual([0, false, []]);
  });

  test("it does not outlive a Claude Code that is killed", async () => {
    const { seen } = await near((pid) => {
      process.kill(allProcesses().find((one) => one.pid === pid).parent, "SIGKILL");
      return say("Never read.");
    });
    await until(() => seen.pid && !isRunning(seen.pid), { timeoutMs: 30_000 });
  });
});

describe("near the threshold in the terminal", () => {
  async function open() {
    const box = scratch();
    box.writeConfig({ claude: { autoCompact: { threshold: "100k", target: "8k", model: "none" } } });
    const agent = await claude(box);
    const tui = await agent.tui([], { via: "evs" });
    /** Has a turn that ends near the threshold, and gives the waiting process's id. */
    async function comeNear() {
      const overhead = () => agent.mock.requests.find(({ kind }) => kind === "main").inputTokens;
      const usage = () => ({ input_tokens: overhead() + 85_000 });
      agent.mock.setReply(sequence([round(1, 4000), () => ({ ...say("Nearly there."), usage: usage() })]));
      await tui.submit("Port the parser.");
      await tui.waitFor("Nearly there.");
      const { pid } = JSON.parse(readFileSync(join(box.home, ".evs/sessions", idOf(agent), "live.json"), "utf8"));
      return until(() => existsSync(archiveOf(box)) && hooksOf(pid).length === 1 && hooksOf(pid)[0].pid);
    }
    return { box, agent, tui, comeNear };
  }
  const idOf = (agent) => basename(agent.transcripts().at(-1), ".jsonl");

  test("it ends at /evs off", async () => {
    const { tui, comeNear } = await open();
    const pid = await comeNear();
    await tui.submit("/evs off");
    await tui.waitFor("leaves this session alone");
    expect(isRunning(pid)).toBe(false);
  });

  test.each(["/resume", "/branch"])("after %s the mod serves the session that is now open", async (command) => {
    const { box, agent, tui, comeNear } = await open();
    const other = sessionIn(box, "claude");
    other.t.prompt("Port the lexer.");
    other.t.reply("The lexer is ported.");
    other.save();
    const pid = await comeNear();
    await tui.submit(command === "/resume" ? `/resume ${other.id}` : command);
    await tui.waitFor(command === "/resume" ? "The lexer is ported." : "Branched");
    expect(isRunning(pid)).toBe(false);
    agent.mock.setReply(sequence([...rounds(3, 4000), say("Carried on.")]));
    await tui.submit("Carry on.");
    await tui.waitFor("Carried on.");
    expect(await box.evs(["compact", "--to", "4k"])).toMatchObject({ stdout: expect.stringContaining("Queued") });
    await tui.waitFor("evs brief:", { scrollback: true });
  });
});

test.each(["grows", "loses its last lines and grows"])(
  "a process that stood by while the transcript %s gives what a new one would",
  async (change) => {
    const box = scratch({ agents: false });
    const { id, t, path, fill, save } = sessionIn(box, "claude");
    t.prompt("Port the parser.");
    fill();
    const before = t.toString();
    box.write(
      path,
      change === "grows" ? before : `${before}${JSON.stringify({ type: "taken-back", pad: "x".repeat(900) })}\n`,
    );
    const where = { sessionId: id, transcriptPath: path, windowTokens: 200_000 };
    const ask = async (question) =>
      JSON.parse((await box.evs(["hook", "claude-mod"], { input: JSON.stringify(question) })).stdout);
    const word = (await ask({ ...where, ask: "status" })).status.standbyPath;
    // Under a parent of its own, as when a version manager's shim starts Node.
    const standby = box.start("sh", ["-c", '"$@"; exit', "-", process.execPath, EVS, "hook", "claude-mod"]);
    standby.child.stdin.end(JSON.stringify({ ...where, ask: "standby", token: "ours", path: word }));
    await until(() => existsSync(archiveOf(box)));

    t.prompt("And never touch legacy/.");
    fill();
    save();
    const rows = t
      .toString()
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).uuid);
    const question = { ...where, ask: "compact", trigger: "manual", rows, hidden: [] };
    const { compaction } = await ask(question);
    expect(compaction.brief).toContain("never touch legacy/");
    writeFileSync(word, JSON.stringify({ token: "ours", question }));
    expect(JSON.parse((await standby.done).stdout)).toMatchObject({
      wasHeard: true,
      compaction: { ...compaction, receipt: { ...compaction.receipt, ms: expect.any(Number) } },
    });
  },
);
