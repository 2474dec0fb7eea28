// EVS_SOAK=200 runs the whole soak, and prints what each process held along the way.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { filesUnder, processesIn, type Running } from "./support/census.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { briefsIn } from "./support/codex-work.ts";
import * as openai from "./support/openai-items.ts";
import { REPO } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { recordsIn } from "./support/transcripts.ts";
import { until } from "./support/until.ts";
import { briefIn, noisy, round, say } from "./support/work.ts";

const COMPACTIONS = Number(process.env.EVS_SOAK || 20);
const RULE = "Never touch `legacy/`, and keep 日本語 as it is.";
const AUTO_COMPACT = { threshold: "8k", target: "3k", model: "none" };
/** V8 lets a heap swing by about this much before it collects in earnest. */
const SLACK_MEGABYTES = 64;
const OWN_FILES =
  /^(archive\/(archive|index)\.db(-wal|-shm|-journal)?|bin\/evs|projects\.jsonl|(config|installed|route|swept|fired-[\w-]+)\.json|sessions\/[\w-]+\/(lock|[a-z-]+\.jsonl?))$/;

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
const quarters = <T>(values: T[]) =>
  [0, 1, 2, 3].map((at) => values.slice((at * values.length) >> 2, ((at + 1) * values.length) >> 2));

/** `watched` names the processes that last, by their commands. Those named evs are ours. */
function setUp(watched: Record<string, RegExp>) {
  const box = scratch();
  box.writeConfig({ claude: { autoCompact: AUTO_COMPACT }, codex: { autoCompact: AUTO_COMPACT } });
  const peaks = join(box.root, "peaks");
  Object.assign(box.env, {
    NODE_OPTIONS: `--require ${join(REPO, "test/support/peak-memory.cjs")}`,
    PEAKS_FILE: peaks,
  });
  const sessions = join(box.home, ".evs/sessions");
  const events = () =>
    filesUnder(sessions)
      .filter((name) => basename(name) === "log.jsonl")
      .flatMap((name) => recordsIn(readFileSync(join(sessions, name), "utf8")));
  const samples: Running[][] = [];

  function expectNoGrowth() {
    const figures: Record<string, number[]> = {};
    for (const [name, pattern] of Object.entries(watched)) {
      const seen = quarters(samples.map((all) => all.find(({ command }) => pattern.test(command))));
      figures[`${name}, MB`] = seen.map((some) => median(some.map((one) => one.megabytes)));
      // The least, since a process that is busy holds a few more for a moment.
      figures[`${name}, descriptors`] = seen.map((some) => Math.min(...some.map((one) => one.descriptors)));
    }
    figures.processes = quarters(samples).map((some) => Math.min(...some.map((all) => all.length)));
    const ended = readFileSync(peaks, "utf8").trim().split("\n").map(Number);
    if (ended.length >= COMPACTIONS) figures["evs hooks, peak MB"] = quarters(ended).map((some) => Math.max(...some));
    if (process.env.EVS_SOAK) {
      figures["evs, ms"] = quarters(events().flatMap(({ ms }) => ms ?? [])).map(median);
      const lines = Object.entries(figures).map(([name, values]) => `${name}: ${values.map(Math.round).join(" ")}`);
      console.log(`By quarter:\n${lines.join("\n")}`);
    }
    for (const [name, [, second, , last]] of Object.entries(figures)) {
      if (/^evs.*MB$/.test(name)) expect(last, name).toBeLessThan(second + SLACK_MEGABYTES);
      // One that leaked each time would add twice this much.
      if (/descriptors|processes/.test(name)) expect(last, name).toBeLessThanOrEqual(second + COMPACTIONS / 4);
    }
  }

  async function expectNothingLeft() {
    await until(() => processesIn(box).length === 0, { describe: () => JSON.stringify(processesIn(box)) });
    expect(filesUnder(join(box.home, ".evs")).filter((name) => !OWN_FILES.test(name))).toEqual([]);
    expect(readdirSync(sessions)).toHaveLength(1);
    expect(readdirSync(box.env.TMPDIR).filter((name) => name.startsWith("evs"))).toEqual([]);
    expect(events().filter(({ result }) => result !== "success")).toEqual([]);
  }

  return {
    box,
    done: () => events().filter(({ event, result }) => /compact|packet/.test(event) && result === "success").length,
    sample: () => samples.push(processesIn(box)),
    expectNoGrowth,
    expectNothingLeft,
  };
}

describe.runIf(existsSync("/proc/self/fd"))(`${COMPACTIONS} in one session`, { timeout: COMPACTIONS * 30_000 }, () => {
  test("compactions of Claude Code by the mod", async () => {
    const run = setUp({ "evs claude": /evs\.cjs claude/, "Claude Code": /--plugin-dir/ });
    const agent = await claude(run.box);
    const { mock } = agent;
    let step = 0;
    mock.setReply(({ kind }) => {
      if (kind !== "main") return undefined;
      run.sample();
      return ++step % 12 === 0 ? say(`Part ${step} is done.`) : round(step, 1800);
    });
    const stream = agent.stream([], { via: "evs" });
    for (let turn = 0; run.done() < COMPACTIONS; turn += 1) {
      expect(turn).toBeLessThan(COMPACTIONS);
      stream.send(turn === 0 ? `Port the parser. ${RULE}` : `Now port module_${turn}.`);
      expect(await stream.result({ timeoutMs: 150_000 })).toMatchObject({ is_error: false });
    }
    expect((await stream.end()).code).toBe(0);

    expect(mock.problems()).toEqual([]);
    expect(mock.requests.filter(({ kind }) => kind === "compact")).toEqual([]);
    expect(briefIn(mock.requests.findLast(({ kind }) => kind === "main"))).toContain(RULE);
    run.expectNoGrowth();
    await run.expectNothingLeft();
  });

  test("packets for Codex", async () => {
    const run = setUp({ "evs mcp": /evs\.cjs mcp/, Codex: /^\S+\/codex exec/ });
    const agent = await codex(run.box);
    const { mock } = agent;
    expect(await run.box.evs(["install", "--agent", "codex"])).toMatchObject({ code: 0 });
    let step = 0;
    mock.setReply(({ kind }) => {
      if (kind !== "turn") return undefined;
      run.sample();
      if (++step > 2 * COMPACTIONS) return [openai.say("Done.")];
      // Such a usage sets off Codex's own compaction.
      return { items: [openai.shell(noisy(step, 3000))], inputTokens: step % 2 ? undefined : 480_000 };
    });
    const args = ["--dangerously-bypass-hook-trust", `Port the parser. ${RULE}`];
    expect((await agent.exec(args, { timeoutMs: COMPACTIONS * 25_000 })).result).toBe("Done.");

    expect([run.done(), mock.problems()]).toEqual([COMPACTIONS, []]);
    expect(briefsIn(mock.requests.at(-1))).toEqual([expect.stringContaining(RULE)]);
    run.expectNoGrowth();
    await run.expectNothingLeft();
  });

  test("swaps of a Codex thread by the supervisor", async () => {
    const run = setUp({ "evs codex": /^\S*node \S+evs\.cjs codex/, "Codex's server": /^\S+\/codex app-server/ });
    const { box } = run;
    const agent = await codex(box);
    const { mock } = agent;
    const server = box.start("codex", ["app-server", "--listen", "unix://"]);
    await until(() => existsSync(join(box.home, ".codex/app-server-control/app-server-control.sock")));
    const tui = await agent.tui(["--reload", "auto"], { via: "evs" });
    for (let turn = 0; turn <= COMPACTIONS; turn += 1) {
      const work = turn < COMPACTIONS ? [[1, 2, 3].map((part) => openai.shell(noisy(turn * 10 + part, 3500)))] : [];
      mock.enqueue(...work, [openai.say(`Part ${turn} is done.`)]);
      const asked = mock.requests.length;
      await tui.submit(turn === 0 ? `Port the parser. ${RULE}` : `Now port module_${turn}.`);
      // A terminal that is still taking its thread up again can leave the prompt in its box.
      let polls = 0;
      await until(async () => mock.requests.length > asked || (++polls % 60 === 0 && void (await tui.press("Enter"))));
      await tui.waitFor(`Part ${turn} is done.`);
      run.sample();
      if (turn === COMPACTIONS) break;
      await until(() => run.done() > turn, { describe: () => tui.screen() });
      await until(() => !isSetAside(box));
    }
    await tui.submit("/quit");
    expect(await tui.exited()).toBe(0);

    expect([run.done(), mock.problems()]).toEqual([COMPACTIONS, []]);
    expect(briefsIn(mock.requests.findLast(({ kind }) => kind === "turn"))).toEqual([expect.stringContaining(RULE)]);
    run.expectNoGrowth();
    server.kill();
    tui.close();
    await run.expectNothingLeft();
  });
});

function isSetAside({ home }: { home: string }): boolean {
  const runs = readdirSync(join(home, ".evs")).filter((name) => /^run-\d+\.json$/.test(name));
  return runs.some((name) => JSON.parse(readFileSync(join(home, ".evs", name), "utf8")).isSetAside);
}
