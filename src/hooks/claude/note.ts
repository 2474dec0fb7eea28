import { spawn } from "node:child_process";
import type { Where } from "../../agents/claude/mod/protocol.ts";
import type { Environment } from "../../system/environment.ts";
import { allProcesses } from "../../system/processes.ts";

/** An IDE, the desktop app and the SDK all feed Claude Code one prompt after another. A plain `-p` has only the one. */
const TAKES_MORE_PROMPTS = /--input-format[ =]stream-json/;

/** Has a note written by a process that Claude Code does not wait for, if the session may go on. */
export function writeNoteLater(where: Where, { variables }: Environment): void {
  if (!TAKES_MORE_PROMPTS.test(allProcesses().find(({ pid }) => pid === process.ppid)?.command ?? "")) return;
  // A host brings its own Claude Code, which need not be on PATH.
  const env = { ...variables, EVS_CLAUDE_BIN: variables.EVS_CLAUDE_BIN || variables.CLAUDE_CODE_EXECPATH };
  const writer = spawn(process.execPath, process.argv.slice(1), {
    env,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  writer.stdin.end(JSON.stringify({ ...where, ask: "note-write" }));
  writer.unref();
}
