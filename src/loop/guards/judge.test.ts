import * as fc from "fast-check";
import { expect, test } from "vitest";
import { scratch } from "../../../test/support/scratch.ts";
import { sessionIn } from "../../../test/support/sessions.ts";
import { claude } from "../../agents/claude/agent.ts";
import { claudeDriver } from "../../agents/claude/driver.ts";
import { bootFor } from "../boot.ts";
import { learn } from "../memory.ts";
import { definitionFrom } from "../state/definition.ts";
import { Folder } from "../state/folder.ts";
import { progressOf } from "../state/progress.ts";
import { stepText, withSection } from "../state/resume.ts";
import { judge } from "./judge.ts";

const DEFINITION = definitionFrom({ format: 1, agent: "claude", check: "npm test" }, String);
const FACTS = {
  startedAt: new Date(0),
  ms: 1000,
  said: "Did it.",
  isAgent: true,
  tokens: 0,
  denied: [],
  changed: 1,
  remarks: [],
};

function setUp() {
  const box = scratch({ agents: false });
  const folder = new Folder(box.project, { home: box.home, cwd: box.project, variables: {}, now: () => new Date() });
  return { box, folder, fresh: progressOf(folder) };
}

test("a tick boots from as much at tick 10,000 as at tick 10, whatever the earlier ones left", () => {
  const { box, folder, fresh } = setUp();
  folder.write("goal", "A long goal. ".repeat(10_000));
  let progress = fresh;
  const sizes = [];
  for (let tick = 1; tick <= 10_000; tick += 1) {
    const output = `failure ${tick}\n`.repeat(500);
    progress = judge(progress, { ...FACTS, said: output, check: { hasPassed: false, output } }, DEFINITION).progress;
    if (tick <= 10 || tick % 100 === 0) {
      const session = sessionIn(box, "claude", tick);
      session.t.prompt("Go.");
      for (let part = 0; part < 5; part += 1)
        session.run(
          `make ${tick}`,
          Array.from({ length: 100 }, (_, n) => `built unit_${tick}_${part}_${n} well`).join("\n"),
        );
      session.t.reply(`Tick ${tick} found a thing.`);
      learn(folder, { agent: claude, id: session.id, path: session.save() });
    }
    if (tick !== 10 && tick !== 10_000) continue;
    folder.write("resume", withSection(Buffer.from("A note.\n".repeat(tick * 200)), progress));
    const { boot, prompt } = bootFor(folder, progress, DEFINITION);
    expect(boot).toContain(`Tick ${tick} found a thing.`);
    sizes.push(Buffer.byteLength(boot + prompt), JSON.stringify(progress).length * 10);
  }
  expect(Math.max(...sizes)).toBeLessThan(64_000);
  expect(sizes[2]).toBeLessThan(sizes[0] * 1.05);
});

test("whatever a tick prints, the ledger gets one line and the step's text in RESUME.md keeps its bytes", async () => {
  const { fresh } = setUp();
  const text = fc.string({
    unit: fc.constantFrom(
      "<!-- evs:end -->",
      "<!-- evs:begin",
      "\n",
      "\r",
      "```",
      "é",
      "a ",
      "\u2028",
      "- evs tick 9 ",
    ),
    maxLength: 12,
  });
  await fc.assert(
    fc.property(text, text, text, (said, output, notes) => {
      fc.pre(stepText(notes) === notes);
      const { line, progress } = judge(fresh, { ...FACTS, said, check: { hasPassed: false, output } }, DEFINITION);
      expect(line).toMatch(/^- evs tick 1 .*$/);
      const own = Buffer.concat([Buffer.from([0x78, 0xff]), Buffer.from(notes)]);
      const once = withSection(own, progress);
      expect(once.subarray(-own.length)).toEqual(own);
      expect(withSection(once, progress)).toEqual(once);
    }),
    { seed: 6, numRuns: 300 },
  );
});

test("a failure that keeps changing, or ticks that the API refused in between, are no reason to stop", () => {
  const { fresh } = setUp();
  const after = (ticks) =>
    ticks.reduce((progress, facts) => judge(progress, { ...FACTS, ...facts }, DEFINITION).progress, fresh);
  const failing = (output) => ({ check: { hasPassed: false, output } });
  const refused = { changed: 0, trouble: { kind: "api", text: "529" } };
  expect(after([9, 8, 7, 6, 5, 4].map((count) => failing(`${count} tests failed in 1.2s`))).ending).toBeUndefined();
  expect(after([9, 8, 7, 6, 5].map((time) => failing(`2 tests failed in 1.${time}s`))).ending.kind).toBe("failing");
  expect(after(Array(50).fill(refused))).toMatchObject({
    ending: undefined,
    worked: 0,
    waitUntil: "1970-01-01T01:00:01Z",
  });
  expect(after([failing("broken"), refused]).setback.text).toBe("broken");
});

test("a subscription's limit in Claude Code is waited out until the reset that it names", async () => {
  const { folder, fresh } = setUp();
  const { take, report } = await claudeDriver.headless(
    { boot: "b", prompt: "p", args: [], turns: 1, cost: 1 },
    "",
    folder.env,
  );
  take({
    type: "rate_limit_event",
    rate_limit_info: { status: "rejected", resetsAt: 18_000, rateLimitType: "five_hour" },
  });
  take({
    type: "result",
    subtype: "success",
    is_error: true,
    result: "You've hit your limit",
    terminal_reason: "api_error",
  });
  expect(judge(fresh, { ...FACTS, ...report }, DEFINITION).progress.waitUntil).toBe("1970-01-01T05:00:00Z");
});
