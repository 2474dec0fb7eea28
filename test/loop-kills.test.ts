import { readdirSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { signal } from "../src/system/processes.ts";
import { repository } from "./support/loops.ts";
import { EVS } from "./support/paths.ts";
import { seeded } from "./support/random.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";

const [TICKS, KILLS] = [1000, 200];

function workingIn(folder) {
  return readdirSync("/proc").filter((name) => {
    try {
      return readlinkSync(`/proc/${name}/cwd`).startsWith(`${folder}/`);
    } catch {
      return false;
    }
  });
}

test.runIf(process.platform === "linux")(
  "1,000 ticks with 200 random kill -9s leave a whole ledger, and no orphan",
  { timeout: 1_800_000 },
  async () => {
    const box = scratch({ agents: false });
    const { loop, read, git, ticks, status } = await repository(box);
    // Each step leaves a process behind, and says who it is so that it can be killed.
    const step =
      'echo "$EVS_TICK" >> started; sleep 600 >/dev/null 2>&1 & echo "step $$"; sleep 0.01; echo "- mine $EVS_TICK" >> state/ledger.md';
    // Five steps in a row may be killed by chance, and that would rightly end the loop as failing.
    const limits = ["--max-ticks", String(TICKS), "--stall-after", String(TICKS)];
    await loop("init", "Count.", "--step", step, "--check", "true", ...limits);
    const random = seeded(3);
    const kills = { driver: 0, step: 0 };

    for (let code = 0; code !== 7;) {
      const { child, output, done } = box.start(process.execPath, [EVS, "loop", "run"]);
      while (child.exitCode === null && child.signalCode === null && kills.driver + kills.step < KILLS) {
        await sleep(random() * 180);
        if (random() < 0.6) {
          // Its whole group, as a terminal or a service manager would.
          kills.driver += Number(signal(random() < 0.5 ? child.pid : -child.pid, "SIGKILL"));
          break;
        }
        const seen = output.stderr.length;
        while (child.exitCode === null && !/step \d+\n/.test(output.stderr.slice(seen))) await sleep(1);
        const pid = /step (\d+)\n/.exec(output.stderr.slice(seen))?.[1];
        if (pid) kills.step += Number(signal(Number(pid), "SIGKILL"));
      }
      const ended = await done;
      code = ended.code;
      if (child.signalCode === null) expect(ended, ended.stderr.slice(-500)).toMatchObject({ code: 7 });
    }

    expect(kills.driver + kills.step).toBe(KILLS);
    expect(ticks().map(({ tick }) => tick)).toEqual(Array.from({ length: TICKS }, (_, at) => at + 1));
    expect(new Set(ticks().map(({ outcome }) => outcome))).toEqual(new Set(["ok", "failed", "killed"]));
    expect(
      read("state/ledger.md")
        .split("\n")
        .slice(4, -1)
        .filter((line) => !/^- (mine \d+$|evs tick )/.test(line)),
    ).toEqual([]);
    // No step ran twice under one number, and each that is called ok did run.
    const started = read("started").trim().split("\n").map(Number);
    expect(started).toEqual([...new Set(started)].sort((a, b) => a - b));
    expect(ticks().filter(({ tick, outcome }) => outcome === "ok" && !started.includes(tick))).toEqual([]);
    expect([
      await git("status", "--short"),
      await git("fsck", "--no-dangling"),
      (await status()).commits.count,
    ]).toEqual(["", "", TICKS]);
    await until(() => workingIn(box.root).length === 0, { timeoutMs: 10_000 });
  },
);
