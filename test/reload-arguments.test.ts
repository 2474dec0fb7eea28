import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { parseArguments } from "../src/agents/arguments.ts";
import { driverNamed } from "../src/agents/registry.ts";
import { scratch } from "./support/scratch.ts";

const words = (line) => line.match(/"[^"]*"|\S+/g)?.map((word) => word.replaceAll('"', "")) ?? [];

test.each([
  [
    "claude",
    {},
    [
      ["fix --verbose", "--verbose"],
      ["--verbose fix --model opus", "--verbose --model opus"],
      ['--allowedTools Bash Read -- "--not a flag"', "--allowedTools Bash Read"],
      ['-c --append-system-prompt "-be terse" fix', '--append-system-prompt "-be terse"'],
      ["-r abc --fork-session --session-id def -w tree --add-dir a b", "--add-dir a b"],
      ["--resume=abc --settings={} fix", "--settings={}"],
      ["--max-turns 3 --unlisted fix", "--max-turns 3 --unlisted"],
    ],
  ],
  [
    "claude",
    { mode: "plan" },
    [
      [
        "--permission-mode acceptEdits --dangerously-skip-permissions",
        "--permission-mode=plan --allow-dangerously-skip-permissions",
      ],
    ],
  ],
  [
    "codex",
    { mode: "default, read-only", model: "a" },
    [
      ["-s read-only -a never --search fix", "-s read-only -a never --search"],
      ["-c x=1 resume --last -sread-only -m a --add-dir d fix", "-c x=1 -sread-only -m a --add-dir d"],
      ["fork abc fix -i one.png two.png --no-daemon", "--no-daemon"],
      ["--sandbox=workspace-write -m b --yolo fix", ""],
    ],
  ],
])(
  "a reload of %s in state %j keeps the flags, and drops the prompt and what is spent or outdated",
  (name, state, cases) => {
    const box = scratch();
    const driver = driverNamed(name);
    const help = execFileSync(name, driver.help, { env: box.env, cwd: box.project, encoding: "utf8", stdio: "pipe" });
    const session = { id: "ID", path: box.write("t.jsonl", "") };
    for (const [given, kept] of cases) {
      const resuming = driver.resuming(
        parseArguments(words(given), help, (word) => word === "fix"),
        session,
        state,
      );
      expect(resuming, given).toEqual([...(name === "claude" ? ["--resume=ID"] : ["resume", "ID"]), ...words(kept)]);
    }
  },
);
