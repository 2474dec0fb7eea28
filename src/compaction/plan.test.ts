import { describe, expect, test } from "vitest";
import { browse, DIALECTS } from "../../test/support/dialects.ts";
import { home } from "../../test/support/transcripts-read.ts";
import { openSession } from "../transcript/open.ts";
import { readTranscript } from "../transcript/read.ts";
import { planCompaction } from "./plan.ts";

function planOf(transcript: unknown) {
  const env = home();
  const { digest, context } = readTranscript(openSession(env.write("session.jsonl", transcript)), env);
  const plan = planCompaction(digest, context, { tokens: 4000, bytesPerToken: 3 }, { transcriptPath: "session.jsonl" });
  if (plan.kind !== "compact") throw new Error("The transcript is too short.");
  return { brief: plan.brief, tail: plan.tail.map(({ row }) => row.at) };
}

describe.each(DIALECTS)("in %s, a claim whose calls do not fit in the tail", (_name, begin) => {
  function begun() {
    const agent = begin();
    agent.t.prompt("Review the modules.");
    browse(agent, 12);
    return { ...agent, claim: agent.t.reply("I reviewed them all.") };
  }

  test("moves into the brief with them", () => {
    const { t, run, claim } = begun();
    const next = t.prompt("Now build the project for release.");
    run("make", "Built.");
    const { brief, tail } = planOf(t);
    expect(tail[0]).toBe(next.at);
    expect(brief).toContain(`Agent ${claim.at}, after 12 tool calls:\n\`\`\`\nI reviewed them all.`);
  });

  test("stays if it is the agent's last word, and the brief tells of its calls", () => {
    const { t, claim } = begun();
    const { brief, tail } = planOf(t);
    expect(tail).toEqual([claim.at]);
    expect(brief).toContain(`Agent ${claim.at}, after 12 tool calls that only this record shows`);
  });
});
