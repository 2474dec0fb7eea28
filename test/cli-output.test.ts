import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { long, setUp } from "./support/cli.ts";
import { EVS, REPO } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { ClaudeTranscript } from "./support/transcripts-claude.ts";

describe("output", () => {
  const HOSTILE = "\u001b]0;title\u0007\u001b[2J\u009b31m\r\u202e";

  test("control sequences never reach the terminal, wherever they come from", async () => {
    const t = long(new ClaudeTranscript());
    t.prompt(`Look: ${HOSTILE}`);
    const { box, path } = setUp(String(t), `${HOSTILE}.jsonl`);
    box.write("bad/.evs/config.json", JSON.stringify({ [HOSTILE]: 1 }));
    for (const args of [
      ["context", path],
      ["context", path, "--json"],
      ["compact", path, "--backup"],
      ["undo", HOSTILE],
      ["compact", `--${HOSTILE}`],
      ["config", "show"],
    ]) {
      const { stdout, stderr } = await box.evs(args, { cwd: join(box.project, args[0] === "config" ? "bad" : "") });
      expect(stdout + stderr).toContain("\\u001b]0;title");
      expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    }
  });

  test("JSON still gives those characters back exactly", async () => {
    const t = new ClaudeTranscript();
    t.prompt(`${HOSTILE}\r\n`);
    expect(await setUp(String(t)).texts()).toEqual([`${HOSTILE}\r\n`]);
  });

  test("a reader that leaves early is no error", async () => {
    const { box, path } = setUp();
    const outcome = await box.run(needs("bash"), [
      "-c",
      'set -o pipefail; node "$@" | head -1',
      "-",
      EVS,
      "context",
      path,
    ]);
    expect(outcome).toMatchObject({ code: 0, stdout: "── #1 user ──\n", stderr: "" });
  });

  test("a failure keeps its exit code when nobody reads the reason", async () => {
    const { child, done } = setUp().box.start(process.execPath, [EVS, "context", "no-such-session"]);
    child.stderr.destroy();
    expect((await done).code).toBe(2);
  });

  test("help and the version are results, and an unknown command is bad usage", async () => {
    const { box } = setUp();
    const { version } = JSON.parse(readFileSync(join(REPO, "package.json"), "utf8"));
    expect(await box.evs([])).toMatchObject({ code: 0, stdout: expect.stringContaining("Usage: evs") });
    expect(await box.evs(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
    expect(await box.evs(["compcat"])).toMatchObject({ code: 2, stderr: expect.stringContaining("compact?") });
  });
});
