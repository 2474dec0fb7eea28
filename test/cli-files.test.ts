import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { frameOf } from "../src/system/zstd.ts";
import { BOTH, CLAUDE, CODEX, FIRST, log, long, setUp } from "./support/cli.ts";
import { EVS } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { recordsIn } from "./support/transcripts.ts";
import { ClaudeTranscript } from "./support/transcripts-claude.ts";
import { CodexTranscript } from "./support/transcripts-codex.ts";

describe("files", () => {
  test.each([
    ["an empty file", "", "is empty"],
    ["a file of blank lines", "\n \r\n", "is empty"],
    ["prose", "Dear diary,\n", "is not a transcript"],
    ["another program's records", '{"type":"user","level":"info"}\n', "is not a transcript"],
    ["a gzip file", gzipSync(CLAUDE), "gunzip"],
    ["UTF-16", Buffer.from(`\ufeff${CLAUDE}`, "utf16le"), "Save it as UTF-8"],
    ["UTF-16 with no mark", Buffer.from(CODEX, "utf16le").swap16(), "Save it as UTF-8"],
  ])("%s is refused by name, and left as it is", async (_name, content, words) => {
    const { box, path, isUntouched } = setUp(content);
    const { code, stdout, stderr } = await box.evs(["compact", path]);
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    expect(stderr).toContain(`evs: ${path} `);
    expect(stderr).toContain(words);
    expect(isUntouched()).toBe(true);
  });

  test.each([
    ["gone.jsonl", "does not exist"],
    ["session.jsonl/gone.jsonl", "does not exist"],
    [".", "is not a file"],
  ])("the path %s is bad usage", async (ref, words) => {
    expect(await setUp().box.evs(["compact", ref])).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  });

  describe.each(BOTH)("of %s", (_agent, jsonl) => {
    test.each([
      ["a byte-order mark", `\ufeff${jsonl}`],
      ["CRLF line ends", jsonl.replaceAll("\n", "\r\n")],
      ["no final newline", jsonl.trimEnd()],
    ])("%s changes nothing that the model sees", async (_name, content) => {
      const { path, compact, texts } = setUp(jsonl);
      const { brief, tail } = await compact("--dry-run");
      writeFileSync(path, content);
      expect(await compact()).toMatchObject({ result: "written", brief, tail, unreadableLines: [] });
      expect((await texts())[0]).toBe(brief);
      expect(readFileSync(path, "utf8").startsWith(content)).toBe(true);
    });

    test("a torn last line is named, and stays on a line of its own", async () => {
      const { box, path, texts, keepsItsBytes } = setUp(`${jsonl}{"type":"us`);
      const line = jsonl.split("\n").length;
      expect(await box.evs(["compact", path, "--model", "none"])).toMatchObject({
        code: 0,
        stderr: `evs: Line ${line} is not a whole record. It stays as it is.\n`,
      });
      expect(keepsItsBytes()).toBe(true);
      expect(readFileSync(path, "utf8").split("\n")[line - 1]).toBe('{"type":"us');
      expect((await texts())[0]).toContain("[evs brief");
    });
  });

  test("a compressed rollout is compacted and restored by adding to it", async () => {
    const { path, json, compact, texts, keepsItsBytes } = setUp(frameOf(Buffer.from(CODEX)), "a.jsonl.zst");
    const before = await texts();
    const { brief } = await compact();
    expect((await texts())[0]).toBe(brief);
    await json(["undo", path]);
    expect(await texts()).toEqual(before);
    expect(keepsItsBytes()).toBe(true);
  });

  test("a rollout that repeats its images in every compaction is read in a heap far smaller than itself", async () => {
    const t = new CodexTranscript();
    t.prompt(FIRST);
    const image = { type: "input_image", image_url: `data:image/png;base64,${"QUJD".repeat(250_000)}` };
    const kept = [{ item: { type: "message", role: "user", content: [image] } }];
    for (let round = 0; round < 150; round += 1) t.compact(`Round ${round}.`, kept);
    const { path, json } = setUp(String(long(t)));
    const env = { NODE_OPTIONS: "--max-old-space-size=48" };
    expect(await json(["compact", path, "--model", "none"], { env })).toMatchObject({ result: "written" });
  });

  test("a file's text that Claude Code records twice counts once", async () => {
    const sizes = [];
    for (const extra of [{}, { toolUseResult: { file: { content: log(1) } } }]) {
      const t = new ClaudeTranscript();
      t.prompt(FIRST);
      t.call({ tool: "Read", input: { file_path: "/project/log" }, result: log(1), extra });
      const { path, json } = setUp(String(t));
      sizes.push((await json(["context", path])).tokens);
    }
    expect(sizes[0]).toBeGreaterThan(2000);
    expect(sizes[1]).toBe(sizes[0]);
  });

  test("a file keeps its mode and its inode, and a link to it stays a link", async () => {
    const { box, path, json, isUntouched } = setUp();
    chmodSync(path, 0o640);
    const { ino, mode } = statSync(path);
    symlinkSync(path, join(box.project, "link.jsonl"));
    await json(["compact", "link.jsonl"]);
    expect(isUntouched()).toBe(false);
    expect(statSync(path)).toMatchObject({ ino, mode });
    expect(lstatSync(join(box.project, "link.jsonl")).isSymbolicLink()).toBe(true);
  });

  test("evs's own files are private to the user", async () => {
    const { box, compact } = setUp();
    await compact("--summary", "A secret.");
    expect(statSync(join(box.home, ".evs")).mode & 0o777).toBe(0o700);
  });

  test("a read-only file can be looked at, and writing to it is refused with a mend", async () => {
    const { box, path, isUntouched } = setUp();
    chmodSync(path, 0o444);
    // Root writes to anything, unless it gives that power up.
    const asUser = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
    const evs = (...args: string[]) => box.run("env", [...asUser, "node", EVS, ...args]);
    expect(await evs("compact", path, "--dry-run")).toMatchObject({ code: 0 });
    expect(await evs("compact", path)).toMatchObject({
      code: 1,
      stderr: `evs: ${path} is read-only, so nothing was written.\nMake it writable, or work on a copy.\n`,
    });
    expect(isUntouched()).toBe(true);
  });

  test.each([
    ["part of the new records", 1],
    ["not a byte more", -1],
  ])("a disk with room for %s leaves the file as it was", async (_name, spare) => {
    const { box, path, isUntouched } = setUp();
    const limit = Math.floor(statSync(path).size / 1024) + spare;
    expect(
      await box.run(needs("bash"), ["-c", `ulimit -f ${limit}; exec node "$@"`, "-", EVS, "compact", path]),
    ).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`There is no room to add to ${path}`),
    });
    expect(isUntouched()).toBe(true);
  });

  test.each(BOTH)("of several compactions of one %s session at once, one writes", async (_agent, jsonl) => {
    const { path, compact, keepsItsBytes } = setUp(jsonl);
    const results = await Promise.all([1, 2, 3, 4].map(async () => (await compact()).result));
    expect(results.sort()).toEqual(["nothing-to-do", "nothing-to-do", "nothing-to-do", "written"]);
    const text = readFileSync(path, "utf8");
    expect(text.match(/\[evs brief/g)).toHaveLength(1);
    expect(recordsIn(text)).toHaveLength(text.split("\n").length - 1);
    expect(keepsItsBytes()).toBe(true);
  });
});
