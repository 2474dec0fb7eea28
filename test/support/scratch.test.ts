import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { needs } from "./programs.ts";
import { scratch } from "./scratch.ts";
import { terminal } from "./terminal.ts";
import { until } from "./until.ts";

test("without agents, neither is on PATH", async () => {
  const { stdout } = await scratch({ agents: false }).run("sh", ["-c", "command -v claude; command -v codex"]);
  expect(stdout).toBe("");
});

test("closing ends what runs in a terminal, even if it ignores a hangup", async () => {
  const box = scratch({ agents: false });
  const screen = await terminal(box, "sh", ["-c", 'trap "" HUP; echo "pid $$."; sleep 100']);
  const pid = (await screen.waitFor(/pid \d+\./)).match(/\d+/)?.[0] ?? "";
  await box.close();

  const observer = scratch({ agents: false });
  await until(async () => /^Z|^$/.test((await observer.run(needs("ps"), ["-o", "stat=", "-p", pid])).stdout.trim()));
  expect(existsSync(box.root)).toBe(false);
});

test("a terminal takes text literally and reports the exit code", async () => {
  const screen = await terminal(scratch({ agents: false }), "sh", ["-c", 'read line; echo "got $line"; exit 3']);
  await screen.submit("-é Enter;");
  expect(await screen.exited()).toBe(3);
  await screen.waitFor("got -é Enter;");
});

test("a command that overruns fails with its output", async () => {
  const run = scratch({ agents: false }).run("sh", ["-c", "expr 40 + 2; sleep 100"], { timeoutMs: 1000 });
  await expect(run).rejects.toThrow("42");
});
