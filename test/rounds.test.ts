import { appendFileSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { agentNamed } from "../src/agents/registry.ts";
import { loadConfig } from "../src/config/load.ts";
import { settingsFor } from "../src/config/settings.ts";
import { rewriteFromShell } from "../src/rewrite/shell.ts";
import { Store } from "../src/state/store.ts";
import { openSession } from "../src/transcript/open.ts";
import { AGENT_DIALECTS, browse } from "./support/dialects.ts";
import { scratch } from "./support/scratch.ts";
import { sizeOf } from "./support/transcripts.ts";
import { home } from "./support/transcripts-read.ts";
import { claudeMessages, codexItems } from "./support/transcripts-sent.ts";

const TARGET = 3000;
const FIRST_RULE = "Never edit anything under `vendor/`.";
const LATER_RULE = "Ab jetzt: jede Migration braucht einen Rollback.";

/** The text of each thing that the agent would send, without its standing context. */
const SENT = {
  claude: (jsonl: string) =>
    claudeMessages(jsonl)
      .flatMap(({ content }) => (typeof content === "string" ? [{ text: content }] : content))
      .map((block) => block.text ?? block.input ?? block.content),
  codex: (jsonl: string) =>
    codexItems(jsonl)
      .filter(({ role }) => role !== "developer")
      .map((item) => item.content?.[0].text ?? item.arguments ?? item.output)
      .filter((text) => !text.startsWith("<environment_context>")),
};

test.each(AGENT_DIALECTS)(
  "100 compactions of one %s session stay in budget and keep its rules",
  async (name, begin) => {
    const env = home();
    const agent = begin();
    const { t } = agent;
    t.prompt(`Move the shop to the new database. ${FIRST_RULE}`);
    const path = env.write("session.jsonl", t);
    const session = openSession(path);
    const settings = { ...settingsFor(await loadConfig(env), agentNamed(name)), model: "none" };
    const handle = { session, env, settings, store: new Store(env, session.id) };

    let jsonl = String(t);
    let brief = "";
    for (let round = 1; round <= 100; round += 1) {
      const request = `Move table ${round} next, with its indexes, and don't rename column_${round}.`;
      browse(agent, 5, `table${round}x`);
      t.reply(`Table ${round - 1} is moved.`);
      t.prompt(round === 37 ? `${request} ${LATER_RULE}` : request);
      agent.run(`make table${round}`, "Built.");
      appendFileSync(path, String(t).slice(jsonl.length));

      expect((await rewriteFromShell(handle, { kind: "compact", request: { to: { count: TARGET } } })).kind).toBe(
        "written",
      );
      jsonl = readFileSync(path, "utf8");
      t.resume(jsonl);
      const sent = SENT[name](jsonl);
      expect(sizeOf(sent), `round ${round}`).toBeLessThanOrEqual(TARGET * session.agent.bytesPerToken);
      brief = sent[0];
      expect(brief).toContain(FIRST_RULE);
      if (round > 37) expect(brief).toContain(LATER_RULE);
    }
    expect(brief).toMatch(/no room here for \d+ more messages/);
  },
);

test.each(AGENT_DIALECTS)(
  "a %s agent that only reads the same files between compactions is told so, until it changes one",
  async (_name, begin) => {
    const box = scratch({ agents: false });
    const agent = begin();
    agent.t.prompt("Find the leak.");
    const told: boolean[] = [];
    for (const round of [1, 2, 3, 4]) {
      if (round === 4) agent.write("src/fix.ts", ["free();"]);
      browse(agent, 10);
      const path = box.write("session.jsonl", String(agent.t));
      const { brief } = JSON.parse(
        (await box.evs(["compact", path, "--to", "4k", "--model", "none", "--json"])).stdout,
      );
      agent.t.resume(readFileSync(path, "utf8"));
      told.push(/Read again and again.*\n- `src\/part9.ts` \(in \d contexts/.test(brief));
    }
    expect(told).toEqual([false, false, true, false]);
  },
);
