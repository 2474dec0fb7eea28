import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BOTH, CLAUDE, FIRST, long, setUp } from "./support/cli.ts";
import { bash, ClaudeTranscript } from "./support/transcripts-claude.ts";

describe("compact", () => {
  test("says what changed and how to take it back, and undo does", async () => {
    const { box, texts } = setUp(CLAUDE, "my session.jsonl");
    const before = await texts();
    const { stdout, ...rest } = await box.evs(["compact", "my session.jsonl", "--model", "none"]);
    expect(rest).toMatchObject({ code: 0, stderr: "" });
    expect(stdout).toMatch(/^\d+k → [\d.]+k tokens: a brief, and the last 2 messages\.\n/);
    expect(stdout).toContain("`evs undo 'my session.jsonl'`");
    expect(await box.evs(["undo", "my session.jsonl"])).toMatchObject({ code: 0 });
    expect(await texts()).toEqual(before);
    expect(await box.evs(["undo", "my session.jsonl"])).toMatchObject({
      code: 1,
      stderr: "evs: This session has no compaction to undo.\n",
    });
  });

  test.each(BOTH)("--json reports what context and log then show of a %s session", async (_agent, jsonl) => {
    const { path, json, compact } = setUp(jsonl);
    const { tokens } = await json(["context", path]);
    const report = await compact("--to", "9k", "--model", "none");
    expect(report).toMatchObject({ result: "written", path, tokensBefore: tokens, warnings: [] });
    expect(report.brief).toContain(FIRST);
    const after = await json(["context", path]);
    const [brief, ...tail] = after.messages;
    // A result is shortened to whole lines after its size was planned.
    expect(after.tokens / report.tokensAfter).toBeCloseTo(1, 2);
    expect(brief.text).toBe(report.brief);
    expect(tail.map(({ address }: { address: string }) => address)).toEqual(report.tail);
    expect(await json(["log", path])).toMatchObject([{ event: "compact", tokens, tokensAfter: report.tokensAfter }]);
  });

  test("--to bounds the result in any form, and beats the config's target", async () => {
    const t = long(new ClaudeTranscript());
    t.reply("Built.");
    const { box, compact } = setUp(String(t));
    box.writeConfig({ claude: { autoCompact: { target: "2k" } } });
    const sizeAfter = async (...args: string[]) => (await compact("--dry-run", ...args)).tokensAfter;
    expect(await sizeAfter()).toBeLessThanOrEqual(2000);
    const size = await sizeAfter("--to", "4k");
    expect(size).toBeGreaterThan(2000);
    expect(size).toBeLessThanOrEqual(4000);
    expect([await sizeAfter("--to", "4000"), await sizeAfter("--to", "2%")]).toEqual([size, size]);
  });

  test("a session within the target is left alone", async () => {
    const { box, path, isUntouched } = setUp();
    expect(await box.evs(["compact", path, "--to", "1m", "--backup"])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Nothing to compact/),
    });
    expect(isUntouched()).toBe(true);
    expect(readdirSync(box.project)).toEqual(["session.jsonl"]);
  });

  test.each<[string, object, number]>([
    ["11", {}, 30],
    ["10", {}, 30],
    ["50%", {}, 20],
    ["--amount-messages 31", {}, 10],
    ["11 --amount-messages 31", {}, 10],
    ["6 --keep-last", {}, 6],
    ["5 --keep-last", {}, 6],
    ["--amount-tokens 72%", {}, 10],
    ["--amount-tokens 15k", {}, 30],
    ["", { amountMessages: "31" }, 10],
    ["", { amountMessages: "11", amountTokens: "72%" }, 10],
    ["", { amountMessages: "11", amountTokens: "72%", keepLast: "4" }, 4],
    ["11", { amountTokens: "72%" }, 30],
    ["--to 30k", { amountMessages: "11" }, 2],
  ])("the amount %j over the config %j keeps %i of 41 messages", async (args, autoCompact, kept) => {
    const { box, compact } = setUp();
    box.writeConfig({ claude: { autoCompact } });
    expect((await compact(...args.split(" ").filter(Boolean))).tail).toHaveLength(kept);
  });

  test("a cut never parts a server tool's call from its result, though that came in a later response", async () => {
    const t = long(new ClaudeTranscript());
    const blocks = [
      { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "nom" } },
      { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [] },
    ];
    const pair = blocks.map(
      (block, at) =>
        t.link({ type: "assistant", message: { id: `msg_s${at}`, role: "assistant", content: [block] } }).at,
    );
    t.call(bash("make", "Built."));
    const { compact } = setUp(String(t));
    const kept = [];
    for (const amount of ["2", "3", "4"])
      kept.push((await compact(amount, "--keep-last", "--dry-run")).tail.filter((at) => pair.includes(at)).length);
    expect(kept).toEqual([0, 2, 2]);
  });

  test("--to bounds an amount too", async () => {
    expect((await setUp().compact("3", "--to", "10k")).tokensAfter).toBeLessThanOrEqual(10_000);
  });

  test("--focus brings in lines that would have been left out", async () => {
    const { compact } = setUp();
    const count = async (...args: string[]) =>
      (await compact("--dry-run", "--to", "3k", ...args)).brief.split("part12/unit_257.o").length - 1;
    expect([await count(), await count("--focus", "part12/unit_257.o")]).toEqual([0, 1]);
  });

  test("a summary is in this brief and in later ones, once", async () => {
    const { compact } = setUp();
    const summary = "We chose `nom` over a lexer of our own.";
    expect((await compact("--summary", summary)).brief).toContain(summary);
    expect((await compact("--to", "2k")).brief.split(summary)).toHaveLength(2);
  });

  test("the records that EverSession emptied are nobody's words", async () => {
    const t = new ClaudeTranscript();
    t.prompt("So far: the lexer is ported.");
    for (const content of ["[compacted]", [{ type: "text", text: "[compacted]" }]]) {
      t.reply("[compacted]");
      t.prompt(content);
    }
    const { brief } = await setUp(String(long(t))).compact("--model", "none");
    expect(brief).toContain("So far: the lexer is ported.");
    expect(brief).not.toContain("[compacted]");
  });

  test("--summary-file wins over --summary, and is read without its byte-order mark", async () => {
    const { box, compact } = setUp();
    box.write("notes.md", "\ufeffFrom the fïle.\n");
    const { brief } = await compact("--summary", "From the flag.", "--summary-file", "notes.md");
    expect(brief).toContain("\nFrom the fïle.\n");
    expect(brief).not.toContain("From the flag.");
  });

  test.each([
    ["UTF-16", Buffer.from("\ufeffCafé", "utf16le")],
    ["Latin-1", Buffer.from("Café", "latin1")],
  ])("a summary file in %s is refused, not garbled", async (_name, bytes) => {
    const { box, path } = setUp();
    writeFileSync(join(box.project, "notes.md"), bytes);
    expect(await box.evs(["compact", path, "--summary-file", "notes.md"])).toMatchObject({
      code: 2,
      stderr: "evs: notes.md is not UTF-8 text.\nSave it as UTF-8.\n",
    });
  });

  test("--dry-run writes nothing at all, and tells the brief that a real run writes", async () => {
    const { box, compact, isUntouched } = setUp();
    const files = () => readdirSync(box.root, { recursive: true }).sort();
    const before = files();
    const planned = await compact("--dry-run", "--backup", "--summary", "Mine.");
    expect(planned.result).toBe("planned");
    expect(files()).toEqual(before);
    expect(isUntouched()).toBe(true);
    expect(await compact("--summary", "Mine.")).toEqual({ ...planned, result: "written" });
  });

  test.each<[string, string[], object]>([
    ["--backup", ["--backup"], {}],
    ["backup in the config", [], { backup: true }],
  ])("%s copies the transcript as it was, with its mode", async (_name, args, config) => {
    const { box, path, compact } = setUp();
    box.writeConfig(config);
    chmodSync(path, 0o600);
    const { backup } = await compact(...args);
    expect(backup.startsWith(`${path}.backup-`)).toBe(true);
    expect(readFileSync(backup, "utf8")).toBe(CLAUDE);
    expect(statSync(backup).mode & 0o777).toBe(0o600);
  });

  test.each([
    ["--to lots", '--to is "lots", but must be a size'],
    ["--to 30", "For thousands, add a k"],
    ["30k", "Use --to 30k"],
    ["150%", 'The amount is "150%"'],
    ["--amount-tokens 1.5", '--amount-tokens is "1.5"'],
    ["--amount-tokens 5k --amount-messages 5", "cannot be used with"],
    ["--amount-tokens 5k --keep-last", "cannot be used with"],
    ["25% --keep-last", "--keep-last needs a number"],
    ["--summary=", "The summary is empty"],
    ["--summary-file gone.md", "gone.md does not exist"],
    ["--summary-file .", ". is a folder"],
    ["--agent gemini", "Allowed choices are"],
    ["--frobnicate", "unknown option"],
    ["5 6", "too many arguments"],
  ])("%s is bad usage, and writes nothing", async (args, words) => {
    const { box, path, isUntouched } = setUp();
    const outcome = await box.evs(["compact", path, ...args.split(" ")]);
    expect(outcome).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(words) });
    expect(isUntouched()).toBe(true);
  });

  test("a mistake in the config stops a command that writes, and only warns one that reads", async () => {
    const { box, path, isUntouched } = setUp();
    box.writeConfig({ backup: "yes" });
    const stderr = `evs: ${box.home}/.evs/config.json: backup is "yes", but must be true or false.\n`;
    expect(await box.evs(["compact", path])).toMatchObject({ code: 2, stderr });
    expect(await box.evs(["context", path])).toMatchObject({ code: 0, stderr });
    expect(await box.evs(["config", "show"])).toMatchObject({ code: 2, stderr });
    expect(isUntouched()).toBe(true);
  });
});
