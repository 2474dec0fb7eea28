import { readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { toolUse } from "./support/anthropic-messages.ts";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { briefsIn } from "./support/codex-work.ts";
import { sequence } from "./support/mock-anthropic.ts";
import * as openai from "./support/openai-items.ts";
import { EVS } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { terminal } from "./support/terminal.ts";
import { until } from "./support/until.ts";
import { briefIn, conversationOf, noisy, say, wholeTextOf } from "./support/work.ts";

const FIRST = "Port the parser. Never touch legacy/, nor read @secret.txt.";
const FAILING = "echo 'error: parse_header is not defined' >&2; exit 2";

test("a session goes from Claude Code to Codex and back, with the user's words, the state of the work and recall", async () => {
  const box = scratch();
  const [first, second] = [await claude(box), await codex(box)];
  first.mock.setReply(
    sequence([
      { content: [toolUse("Write", { file_path: `${box.project}/lexer.ts`, content: "export const lexer = 1;\n" })] },
      { content: [toolUse("Bash", { command: FAILING })] },
      say("The lexer is there, and the parser fails."),
    ]),
  );
  const { session_id: id } = await first.print([FIRST]);
  box.write("secret.txt", "NEVER SENT");
  await box.evs(["keep", "--session", id, "Tabs, not spaces. See @secret.txt"]);
  const original = readFileSync(first.transcripts()[0], "utf8");
  expect((await box.evs(["handoff", id, "--to", "codex", "--dry-run"])).stdout).toContain("Port the parser.");
  expect(second.rollouts()).toEqual([]);

  second.mock.enqueue(
    [openai.codeShell(noisy(1, 3000))],
    [openai.codeShell(`echo ok; git commit --allow-empty -qm x`)],
    [openai.say("Halfway.")],
  );
  expect(
    await box.evs(["handoff", id, "--to", "codex", "--", "exec", "-m", "gpt-6.2-sol", "Use recursive descent."]),
  ).toMatchObject({
    code: 0,
    stdout: "Halfway.\n",
  });
  expect(second.mock.requests.map(({ kind }) => kind)).toEqual(["turn", "turn", "turn"]);
  const [brief] = briefsIn(second.mock.requests[0]);
  for (const text of [
    "Port the parser. Never touch legacy/",
    "Tabs, not spaces.",
    "`lexer.ts`",
    "parse_header is not defined",
  ])
    expect(brief).toContain(text);
  expect(readFileSync(first.transcripts()[0], "utf8")).toBe(original);

  const back = JSON.parse((await box.evs(["handoff", "last", "--to", "claude", "--json"])).stdout);
  // It is compiled from both sessions' originals, and not from the first brief.
  expect(back.brief.match(/\[evs brief/g)).toHaveLength(1);
  const address = new RegExp(`User (${id.slice(0, 8)}#\\d+)`).exec(back.brief)[1];
  rmSync(first.transcripts()[0]);
  const before = first.mock.requests.length;
  first.mock.setReply(sequence([{ content: [toolUse("mcp__evs__show", { address })] }, say("Done.")]));
  expect(await first.print(["--resume", back.id, "Go on."], { via: "evs" })).toMatchObject({ result: "Done." });
  const [opening, next] = first.mock.requests.slice(before);
  for (const text of ["Port the parser.", "Use recursive descent.", "Tabs, not spaces.", "`lexer.ts`", "Halfway."])
    expect(briefIn(opening)).toContain(text);
  expect(wholeTextOf(opening)).not.toContain("NEVER SENT");
  expect(conversationOf(next).at(-1)).toMatch(/^result .*\[evs recall[\s\S]*Port the parser/);
  expect([...first.mock.problems(), ...second.mock.problems()]).toEqual([]);
});

test.each(["claude", "codex"])("on a terminal, a handoff to %s opens it", async (to) => {
  const box = scratch();
  const agents = { claude: await claude(box), codex: await codex(box, { model: "gpt-6.2-sol" }) };
  const session = sessionIn(box, to === "claude" ? "codex" : "claude");
  session.t.prompt(FIRST);
  session.fill(3);
  session.save();
  const tui = await terminal(box, process.execPath, [EVS, "handoff", session.id, "--to", to]);
  await tui.waitFor(/─\s*\n❯|^\s*gpt-\S+ .*·/im);
  await tui.submit("Go on.");
  const request = await until(() => agents[to].mock.requests.find(({ kind }) => kind === "main" || kind === "turn"));
  expect(JSON.stringify(request.body)).toContain(FIRST);
  expect(agents[to].mock.problems()).toEqual([]);
});

test("a Codex that fails is named in a message, without a stack", async () => {
  const box = scratch({ agents: false });
  const session = sessionIn(box, "claude");
  session.t.prompt(FIRST);
  session.save();
  const { code, stderr } = await box.evs(["handoff", session.id, "--to", "codex"], { env: { EVS_CODEX_BIN: "false" } });
  expect([code, stderr]).toEqual([1, expect.stringContaining("Codex failed at initialize")]);
  expect(stderr).not.toMatch(/^\s+at /m);
});
