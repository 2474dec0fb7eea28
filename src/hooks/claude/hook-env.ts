import { appendFileSync } from "node:fs";
import { basename } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { type Fields, string } from "../../system/json.ts";

/** Gives a session's shell the variables that EverSession did. evs needs none of them, but a user's script may. */
export function exportSession(input: Fields, { variables }: Environment): void {
  if (!variables.CLAUDE_ENV_FILE) return;
  const values = {
    TRANSCRIPT_PATH: string(input.transcript_path),
    TRANSCRIPT_UUID: basename(string(input.transcript_path), ".jsonl"),
    SESSION_ID: string(input.session_id),
    HOOK_CWD: string(input.cwd),
    PROJECT_DIR: variables.CLAUDE_PROJECT_DIR ?? "",
  };
  const lines = Object.entries(values)
    .filter(([, value]) => value)
    .map(([name, value]) => `export EVS_CLAUDE_${name}='${value.replaceAll("'", "'\\''")}'\n`);
  appendFileSync(variables.CLAUDE_ENV_FILE, `\n${lines.join("")}`);
}
