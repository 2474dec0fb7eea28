import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeSession } from "../examples/synthetic.mjs";
import { claude } from "../test/support/claude.ts";
import { sequence } from "../test/support/mock-anthropic.ts";
import { openScratch } from "../test/support/open-scratch.ts";
import { REPO } from "../test/support/paths.ts";
import { round, say } from "../test/support/work.ts";
import { median } from "./measure.mjs";
import { recordedSessions } from "./recorded.mjs";
import { line, table, timeOf } from "./report.mjs";

/** Above any recorded context, so that the usage that the mock reports decides when it is reached. */
const THRESHOLD = 600_000;
const CALM_ROUNDS = 12;
const step = (inputTokens, delayMs = 0) => ({ ...round(1, 1000), usage: { input_tokens: inputTokens }, delayMs });

/** Resumes a session in the real Claude Code for one turn, and gives what its hooks took. */
async function turnOn(jsonl, mods, steps) {
  const box = openScratch();
  try {
    const agent = await claude(box);
    const { id } = agent.adopt(jsonl);
    box.writeConfig({ claude: { autoCompact: { threshold: THRESHOLD, model: "none" } } });
    agent.mock.setReply(sequence([...steps, say("Done.")]));
    const plugins = ["bench/stopwatch", ...mods].map((folder) => `--plugin-dir=${join(REPO, folder)}`);
    const flags = [...plugins, "--resume", id, "--allow-account-switch", "--model", "opus[1m]"];
    // Or Claude Code's own trigger would come before the threshold.
    await agent.print([...flags, "--", "Go on."], { env: { CLAUDE_CODE_AUTO_COMPACT_WINDOW: "1000000" } });
    const { stdout: log } = await box.evs(["log", id]);
    if (mods.length > 0 && !/^\S+ compact result=success .*trigger=threshold.*\n$/.test(log))
      throw new Error(`There should be one compaction, at the threshold:\n${log}`);
    const times = JSON.parse(readFileSync(join(box.project, "times.json"), "utf8"));
    const { requests } = agent.mock;
    times.push(...requests.slice(1).map(({ at }, index) => ({ name: "round", ms: at - requests[index].at })));
    return (wanted) => times.flatMap(({ name, ms }) => (name === wanted ? ms : []));
  } finally {
    await box.close();
  }
}

/** The pause that a compaction adds to a turn of the real Claude Code, and what a tool call pays. */
export async function live(home) {
  const recorded = recordedSessions().flatMap(({ agent, jsonl }) => (agent === "claude" ? jsonl : []));
  const synthetic = (seed) => {
    writeSession(join(home, "session.jsonl"), { bytes: 800_000, seed });
    return readFileSync(join(home, "session.jsonl"), "utf8");
  };
  const sessions = recorded.length > 0 ? recorded : [1, 2, 3, 4, 5].map(synthetic);
  const calm = (count) => Array.from({ length: count }, () => step(100_000));
  const results = { near: [], leap: [], tools: [], bare: [] };
  for (const jsonl of sessions) {
    const near = await turnOn(
      jsonl,
      ["dist/mod"],
      [...calm(1), step(590_000), step(590_000, 1500), step(760_000, 300)],
    );
    const leap = await turnOn(jsonl, ["dist/mod"], [...calm(CALM_ROUNDS), step(760_000, 300)]);
    const bare = await turnOn(jsonl, [], calm(CALM_ROUNDS));
    results.near.push(near("compact")[0]);
    results.leap.push(leap("compact")[0]);
    results.tools.push(...leap("round").slice(0, CALM_ROUNDS));
    results.bare.push(...bare("round"));
  }
  table([
    `In ${sessions.length} ${recorded.length > 0 ? "recorded" : "synthetic"} sessions`,
    "Median",
    "9 in 10 within",
  ]);
  for (const [what, times] of [
    ["A compaction", results.near],
    ["A compaction with no process standing by", results.leap],
    ["A round of tool calls, from request to request", results.tools],
    ["The same without evs", results.bare],
  ]) {
    if (times.includes(undefined)) throw new Error(`"${what}" did not happen in every session.`);
    line(what, timeOf(median(times)), timeOf(times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.9)]));
  }
}
