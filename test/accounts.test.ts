import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolUse } from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { inputOf } from "./support/codex-work.ts";
import { sequence } from "./support/mock-anthropic.ts";
import * as openai from "./support/openai-items.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { say, wholeTextOf } from "./support/work.ts";

const PLACES = [
  ["claude", ".claude", "usual_claude"],
  ["codex", ".codex", "usual_codex"],
  ["claude", ".claude-work", "work_claude"],
  ["codex", ".codex-work", "work_codex"],
] as const;

/** An archived session of one project in each of four config folders. */
async function setUp(agents = false) {
  const box = scratch({ agents });
  const work = { CLAUDE_CONFIG_DIR: join(box.home, ".claude-work"), CODEX_HOME: join(box.home, ".codex-work") };
  const sessions = PLACES.map(([agent, folder, word], index) => {
    const session = sessionIn(box, agent, index + 1);
    const { at } = session.t.prompt(`The tariff is ${word}.`);
    const path = box.write(session.path.replace(`/.${agent}/`, `/${folder}/`), String(session.t));
    return { ...session, path, address: session.id + at };
  });
  for (const env of [{}, work]) await box.evs(["search", "tariff"], { env });
  const found = async (env, ...flags) => wordsIn((await box.evs(["search", "tariff", ...flags], { env })).stdout);
  return { box, work, sessions, found };
}

const wordsIn = (text: string) => PLACES.map(([, , word]) => word).filter((word) => text.includes(word));

test("Claude Code's tools and shell stay within its config folder, and the usual folders are one account", async () => {
  const { box, work, sessions } = await setUp(true);
  const agent = await claude(box);
  cpSync(join(box.home, ".claude/settings.json"), join(work.CLAUDE_CONFIG_DIR, "settings.json"));
  const sent = async (env) => {
    const command = `node ${EVS} search --all tariff; ${sessions.map(({ address }) => `node ${EVS} show ${address}`).join("; ")}`;
    const calls = [
      toolUse("mcp__evs__search", { query: "tariff" }),
      ...sessions.map(({ address }) => toolUse("mcp__evs__show", { address })),
    ];
    const requests = [];
    for (const content of [calls, [toolUse("Bash", { command })]]) {
      agent.mock.setReply(sequence([{ content }, say("Done.")]));
      await agent.print(["Look."], { via: "evs", env });
      requests.push(wordsIn(wholeTextOf(agent.mock.requests.findLast(({ kind }) => kind === "main"))));
    }
    return requests;
  };
  expect(await sent({ CLAUDE_CONFIG_DIR: work.CLAUDE_CONFIG_DIR })).toEqual([["work_claude"], ["work_claude"]]);
  const usual = ["usual_claude", "usual_codex"];
  expect(await sent({ CODEX_HOME: work.CODEX_HOME })).toEqual([usual, usual]);
});

test("Codex's tools and shell stay within its home", async () => {
  const { box, work, sessions } = await setUp(true);
  const tables = `[mcp_servers.evs]\ncommand = "node"\nargs = ["${EVS}", "mcp"]\nenv_vars = ["CODEX_HOME"]\nrequired = true`;
  const agent = await codex(box, { model: "gpt-6.2-sol", tables });
  cpSync(join(box.home, ".codex/config.toml"), join(work.CODEX_HOME, "config.toml"));
  const use = (tool, input) => `text((await tools.mcp__evs__${tool}(${JSON.stringify(input)})).content[0].text);`;
  const script = [use("search", { query: "tariff" }), ...sessions.map(({ address }) => use("show", { address }))];
  for (const call of [openai.custom("exec", script.join("\n")), openai.codeShell(`node ${EVS} search --all tariff`)]) {
    agent.mock.enqueue([call], [openai.say("Done.")]);
    await agent.exec(["Look."], { env: { CODEX_HOME: work.CODEX_HOME } });
    expect(wordsIn(inputOf(agent.mock.requests.at(-1)).join("\n"))).toEqual(["work_codex"]);
  }
});

test("a person sees the accounts of their shell, and can ask for more; an agent cannot", async () => {
  const { box, work, sessions, found } = await setUp();
  expect(await found({})).toEqual(["usual_claude", "usual_codex"]);
  expect(await found(work)).toEqual(["work_claude", "work_codex"]);
  for (const flag of ["--all", "--all-accounts"]) expect(await found({}, flag)).toHaveLength(4);
  expect((await box.evs(["show", sessions[2].address])).stdout).toContain("work_claude");

  const env = { CLAUDE_CODE_SESSION_ID: sessions[0].id };
  expect(await box.evs(["search", "tariff", "--all-accounts"], { env })).toMatchObject({ code: 2, stdout: "" });
  expect(await found(env, "--session", sessions[2].path)).toEqual([]);
  expect(await box.evs(["show", sessions[2].path, "--raw"], { env })).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("another account"),
  });
  // A shell from which the agent has hidden its folder.
  expect(await found({ CODEX_THREAD_ID: sessions[3].id })).toEqual(["work_codex"]);
});

test("a session that was copied to another account does not show what was said there since", async () => {
  const { box, work, sessions, found } = await setUp();
  const [{ t, id, path }] = sessions;
  t.prompt("The tariff is now work_codex.");
  box.write(path.replace("/.claude/", "/.claude-work/"), String(t));
  const inside = { CLAUDE_CODE_SESSION_ID: id };
  expect(await found({ ...inside, ...work }, "--session", id)).toEqual(["usual_claude", "work_codex"]);
  expect(await found(inside)).toEqual(["usual_claude", "usual_codex"]);
  expect(await found(inside, "--session", id)).toEqual(["usual_claude"]);
});

test("a note on one account's session is not written through the login of another", async () => {
  const { box, work, sessions } = await setUp(true);
  const { mock } = await claude(box);
  box.writeConfig({ claude: { autoCompact: { model: "haiku" } } });
  const [, , { t, fill, path }] = sessions;
  fill(60);
  box.write(path, String(t));
  expect((await box.evs(["compact", path])).stderr).toContain("another account");
  expect(mock.requests).toEqual([]);
  box.write(path, String(t));
  await box.evs(["compact", path], { env: work });
  expect(mock.requests).not.toEqual([]);
});
