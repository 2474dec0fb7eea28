import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { search } from "../src/recall/search.ts";
import { withLibrary } from "../src/transcript/archived/library.ts";
import { EVS } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { terminal } from "./support/terminal.ts";
import { bash, ClaudeTranscript } from "./support/transcripts-claude.ts";
import { CodexTranscript, shell } from "./support/transcripts-codex.ts";

function setUp() {
  const box = scratch({ agents: false });
  const env = { home: box.home, cwd: box.project, variables: {}, now: () => new Date() };
  const scope = { kind: "project", directory: box.project };
  const find = (words) =>
    withLibrary(env, (library) => search(library, { words, scope, limit: 10 }, { warn: expect.fail }));
  const hits = async (...args) => JSON.parse((await box.evs(["search", "--json", ...args])).stdout).hits;
  return { box, find, hits };
}

const LINES = {
  path: "see src/billing/tax-rates.v2.ts for the table",
  camel: "return parseHTTPResponseHeaders(reply);",
  snake: "MAX_RETRY_DELAY_MS = 250",
  error: "TypeError: Cannot read properties of undefined (reading 'cents') at <anonymous>",
  chinese: "错误：数据库连接超时，请重试",
  japanese: "設定ファイルが見つかりません",
  accents: "Zahlung über Café Müller",
  escaped: '{"log":"first\\nwidgetFactory failed"}',
};

describe.each(["claude", "codex"])("%s", (agent) => {
  test("names, their parts, paths, error text and unspaced scripts are found, in a session that was never compacted", () => {
    const { box, find } = setUp();
    const session = sessionIn(box, agent);
    session.t.prompt("Start.");
    const addresses = Object.fromEntries(
      Object.entries(LINES).map(([name, line]) => [name, session.run("cat log", `before\n${line}\nafter`)]),
    );
    session.run("cat near-misses", "billing src rates tax\nmax retry delay ms\n连接 数据");
    session.save();
    const cases = {
      path: ["src/billing/tax-rates.v2.ts", "billing/tax-rates", "tax-rates.v2.ts"],
      camel: [
        "parseHTTPResponseHeaders",
        "parsehttpresponseheaders",
        "ResponseHeaders",
        "http response",
        "headers",
        "parseHTTPResp",
      ],
      snake: ["MAX_RETRY_DELAY_MS", "RETRY_DELAY", "DELAY_MS = 250"],
      error: [LINES.error, "(reading 'cents')", '"cannot read" cents', "why cents undefined zzzz"],
      chinese: ["数据库连接", "超时", "库"],
      japanese: ["ファイル", "見つかりません"],
      accents: ["cafe muller", "ÜBER"],
      escaped: ["widgetFactory"],
    };
    for (const [name, queries] of Object.entries(cases)) {
      for (const query of queries) {
        const [hit] = find(query).hits;
        expect(hit, query).toMatchObject({ session: session.id, kind: "result", snippets: [{ text: LINES[name] }] });
        expect(hit.address.endsWith(addresses[name]), query).toBe(true);
        expect(hit.snippets[0].marks, query).not.toEqual([]);
      }
    }
    expect(find("why cents undefined zzzz").isPartial).toBe(true);
    expect(find("zzzz").hits).toEqual([]);
  });

  test("the copies that compactions append are not found, and show gives the original after the transcript is gone", async () => {
    const { box, hits } = setUp();
    const session = sessionIn(box, agent);
    const prompt = session.t.prompt("Never touch the walrusLedger table.");
    session.fill();
    const text = "  one\r\n\ttwo \u001b[31m\0 walrusReport 😀\nthree";
    const at = session.run("cat report", text);
    session.save();
    for (const command of [
      ["compact", "--to", "5k", "--model", "none"],
      ["undo"],
      ["compact", "--to", "2k", "--model", "none"],
    ])
      expect(await box.evs([...command, session.id])).toMatchObject({ code: 0 });
    expect((await hits("walrusLedger")).map(({ address }) => address.replace(/^[^#]*/, ""))).toEqual([prompt.at]);
    const [hit, ...others] = await hits("walrusReport");
    expect([hit.address.replace(/^[^#]*/, ""), others]).toEqual([at, []]);

    const bytes = readFileSync(session.path, "utf8");
    rmSync(session.path);
    const show = async (...args) => (await box.evs(["show", ...args])).stdout;
    const whole = await show(session.id, at);
    expect(agent === "claude" ? whole : whole.split("Output:\n")[1]).toBe(text);
    expect([await show(hit.address), await show("last", at.slice(1)), await show(session.path, at)]).toEqual([
      whole,
      whole,
      whole,
    ]);
    expect(await show(hit.address, "--lines", String(hit.snippets[0].line))).toBe(
      "\ttwo \u001b[31m\0 walrusReport 😀\n",
    );
    expect(await show(hit.address, "--raw")).toBe(`${bytes.split("\n")[Number(at.slice(1)) - 1]}\n`);
    expect(await show(session.id, "--raw")).toBe(bytes);
    expect(await box.evs(["show", session.id, "99999"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("run from #1 to"),
    });
  });
});

test("no query is an error", async () => {
  const { box, find } = setUp();
  const session = sessionIn(box, "claude");
  session.t.prompt("a AND b NOT c");
  session.save();
  const atoms = fc.constantFrom(
    ..."\"'()*^:+-{}[]\\/.,;$|?\0\n a日😀\u0301",
    "AND",
    "OR",
    "NOT",
    "NEAR(",
    "text:",
    "\ud800",
    "aB",
  );
  await fc.assert(
    fc.property(fc.string({ unit: atoms, maxLength: 8 }), (query) => find(query).hits.length <= 1),
    { seed: 2, numRuns: 300 },
  );
  expect(find("AND").hits).toHaveLength(1);
  expect(find("a ".repeat(100_000)).hits).toHaveLength(1);
});

test("a search covers this project unless told otherwise, and follows a transcript as it grows", async () => {
  const { box, hits } = setUp();
  box.write(".git/HEAD", "");
  const sessions = [
    sessionIn(box, "claude", 1),
    sessionIn(box, "codex", 2, join(box.project, "web")),
    sessionIn(box, "claude", 3, `${box.project}-2`),
  ];
  for (const [index, session] of sessions.entries()) {
    session.t.prompt(`Mend the gearbox, part ${index}.`);
    session.save();
  }
  const ids = sessions.map(({ id }) => id);
  const found = async (...args) => (await hits(...args)).map(({ session }) => session).sort();
  expect(await found("gearbox")).toEqual(ids.slice(0, 2));
  expect(await found("gearbox", "--all")).toEqual(ids);
  expect(await found("gearbox", "--session", "3333")).toEqual(ids.slice(2));

  const line = JSON.stringify(sessions[0].t.prompt("Now the flywheel.").record);
  appendFileSync(sessions[0].path, line.slice(0, -20));
  expect(await found("flywheel")).toEqual([]);
  appendFileSync(sessions[0].path, line.slice(-20));
  expect(await found("flywheel")).toEqual(ids.slice(0, 1));
});

test("long outputs, images and subagents outlive their files, and no path is taken from a transcript's text", async () => {
  const { box, hits } = setUp();
  const session = sessionIn(box, "claude");
  const folder = session.path.replace(".jsonl", "");
  const stub = (path) =>
    `<persisted-output>\nOutput too large (90KB). Full output saved to: ${path}\n\nPreview:\nrow\n</persisted-output>`;
  const output = `${"row\n".repeat(90_000)}the needleAtTheEnd`;
  session.t.prompt("Go.");
  const spilled = session.run("dump", stub(box.write(join(folder, "tool-results/b1.txt"), output)));
  session.run("curl page", stub(box.write("secret.txt", "privateWords")));
  const data = Buffer.from("PNG bytes ".repeat(300)).toString("base64");
  const [, image] = session.t.call(
    bash("screenshot", [{ type: "image", source: { type: "base64", media_type: "image/png", data } }]),
  );
  session.fill();
  session.save();
  const subagent = new ClaudeTranscript({ id: session.id, cwd: box.project, agentId: "a41b2c3d4e5f" });
  subagent.prompt("Look around.");
  subagent.reply("The culprit is leakySocket.");
  box.write(join(folder, "subagents/agent-a41b2c3d4e5f.jsonl"), subagent.toString());

  await box.evs(["compact", session.id, "--to", "5k", "--model", "none"]);
  rmSync(dirname(session.path), { recursive: true });
  expect(await hits("needleAtTheEnd")).toMatchObject([{ address: `11111111${spilled}`, snippets: [{ line: 90_001 }] }]);
  expect((await box.evs(["show", session.id, spilled])).stdout === output).toBe(true);
  expect((await box.evs(["show", session.id, image.at, "--image", "1"])).stdout).toBe("PNG bytes ".repeat(300));
  expect(await hits("leakySocket", "--session", session.id)).toMatchObject([
    { address: "agent-a41b2c3d#2", session: session.id },
  ]);
  expect((await box.evs(["show", "agent-a41b2c3d#2"])).stdout).toBe("The culprit is leakySocket.");
  expect(await hits("privateWords")).toEqual([]);
});

test("compacting a Codex fork stores the thread that it carries on", async () => {
  const { box, hits } = setUp();
  const parent = sessionIn(box, "codex");
  parent.t.prompt("Go.");
  const at = parent.run("cat notes", "the ancestralSecret is 7");
  parent.fill();
  parent.save();
  const fork = new CodexTranscript({ id: "22222222-0002-7000-8000-000000000000", cwd: box.project, base: parent.t });
  fork.prompt("Another way.");
  fork.call(shell("ls", "a"));
  box.write(join(dirname(parent.path), fork.fileName), fork.toString());
  expect(await box.evs(["compact", fork.id, "--to", "5k", "--model", "none"])).toMatchObject({ code: 0 });
  rmSync(dirname(parent.path), { recursive: true });
  expect(await hits("ancestralSecret", "--session", fork.id)).toMatchObject([{ address: `11111111-0001${at}` }]);
});

test("a terminal gets matches highlighted, and no control character from a transcript", async () => {
  const { box } = setUp();
  const session = sessionIn(box, "claude");
  session.t.prompt("before \u001b[2J\u001b]0;title\u0007 gearbox");
  session.save();
  const command = `node ${EVS} search gearbox && node ${EVS} show last 1`;
  const tui = await terminal(box, needs("script"), ["-qec", command, join(box.root, "typescript")]);
  expect(await tui.exited()).toBe(0);
  expect((await tui.screen()).match(/before \\u001b\[2J\\u001b\]0;title\\u0007 gearbox/g)).toHaveLength(2);
  expect(readFileSync(join(box.root, "typescript"), "utf8")).toContain("\u001b[1;33mgearbox\u001b[0m");
});
