import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { familyOf, mayHaveStartedWith } from "../src/system/processes.ts";
import { claude } from "./support/claude.ts";
import { compacting, workedSession } from "./support/mishaps.ts";
import { REPO } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";

// `env -i` stands for macOS's own programs: `ps` shows the environment of neither.
test.each([
  ["one with the variable", "JOB=1 sleep 600 & wait", true],
  ["one whose environment cannot be seen", "env -i sleep 600 & wait", true],
  ["one without the variable", "sleep 600 & wait", false],
  ["an unseen one under one without the variable", "sh -c 'env -i sleep 600 & wait' & wait", false],
])("whether a process may have started a job: %s", async (_name, script, isJob) => {
  needs("ps");
  const { pid } = scratch({ agents: false }).start("sh", ["-c", script]).child;
  await until(() => familyOf(pid).some(({ command }) => command === "sleep 600"));
  expect(mayHaveStartedWith(familyOf(pid), "JOB")).toBe(isJob);
});

test("as on macOS, a dead Claude Code is told from a later process with its id, in any time zone", async () => {
  const box = scratch({ agents: false });
  const { id } = workedSession(box, "claude");
  const { pid } = box.start("sleep", ["600"]).child;
  const { stdout } = await box.run(needs("ps"), ["-o", "lstart=", "-p", String(pid)], {
    env: { TZ: "UTC", LC_ALL: "C" },
  });
  const env = { TZ: "Asia/Tokyo", NODE_OPTIONS: `--require ${join(REPO, "test/support/pose.cjs")}` };
  const compact = (procStart: string) => {
    box.write(join(box.home, `.claude/sessions/${pid}.json`), JSON.stringify({ pid, sessionId: id, procStart }));
    return box.evs(compacting(id), { env });
  };
  expect(await compact(stdout.trim())).toMatchObject({ code: 1, stderr: expect.stringContaining("is open in") });
  expect(await compact("Tue Mar  3 09:15:00 2026")).toMatchObject({ code: 0 });
});

test("a handoff in a project with a long path lands in the folder that Claude Code uses", async () => {
  const box = scratch();
  const agent = await claude(box);
  const cwd = join(box.project, "deep_".repeat(30), "解析器 🦀", "deeper.".repeat(15));
  mkdirSync(cwd, { recursive: true });
  await agent.print(["Oil the gearbox."], { cwd });
  expect(await box.evs(["handoff", "last", "--to", "claude", "--no-start"], { cwd })).toMatchObject({ code: 0 });
  const [own, handedOff] = agent.transcripts().map(dirname);
  expect(handedOff).toBe(own);
});
