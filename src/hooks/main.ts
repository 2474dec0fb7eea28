import { fstatSync, readFileSync, writeSync } from "node:fs";
import { markFired } from "../state/signs.ts";
import { processEnvironment } from "../system/environment.ts";
import { reasonOf } from "../system/errors.ts";
import { type Fields, fields, parseJson } from "../system/json.ts";
import { printable } from "../system/terminal.ts";
import { writeAll } from "../system/write.ts";
import { exportSession } from "./claude/hook-env.ts";
import { statusLine } from "./claude/statusline.ts";
import { answerCodex } from "./codex/plugin.ts";

// The entry point for what agents start. An agent is waiting, so it has no command-line parser and no database.

/** Typed at a terminal, a hook has no input to wait for. */
const input = (): Fields => fields(fstatSync(0).isCharacterDevice() ? {} : parseJson(readFileSync(0, "utf8")));

/** Gives what to print. Flags are EverSession's, and change nothing. */
async function answer([command, name]: string[]): Promise<string | undefined> {
  const env = processEnvironment();
  switch (command === "hook" || command === "auto-compact" || command === "codex" ? `${command} ${name}` : command) {
    case "hook codex":
      return JSON.stringify(await answerCodex(input(), env));
    case "hook claude-mod":
      return JSON.stringify(await (await import("./work.ts")).answerMod(input() as never, env));
    case "statusline":
      return `${await statusLine(input(), env)}\n`;
    case "hook-env":
      exportSession(input(), env);
      return undefined;
    // The mod and the supervisor need nothing from these three.
    case "session-start":
    case "auto-compact start":
      // It is read all the same, so that Claude Code never writes to a closed pipe.
      input();
      markFired(env, `claude-${command}`);
      return undefined;
    case "codex notify":
      markFired(env, "codex-notify");
      return undefined;
    case "auto-compact run":
    case "codex auto-compact":
      // Not 2, with which a Stop hook would hand this text to the model.
      process.exitCode = 1;
      throw new Error("`auto-compact run` was EverSession's. Use `evs compact [ref]`.");
    default:
      throw new Error(`There is no hook "${[command, name].join(" ").trim()}".`);
  }
}

answer(process.argv.slice(2)).then(
  (output) => output && writeAll(1, output),
  // An agent takes some exit codes for orders, so a hook that fails says why and exits with 0.
  (error: unknown) => writeSync(2, `evs: ${printable(reasonOf(error))}\n`),
);
