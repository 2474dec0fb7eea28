// All of a prompt is the user's word to Codex's approval reviewer. So a brief that a thread starts from is put into the
// thread beforehand, marked as a summary, and the thread is then resumed.
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { fields, string, wellFormedJson } from "../../system/json.ts";
import type { Listed } from "../agent.ts";
import { codexHome, commandOf, newRolloutPath } from "./find.ts";
import { briefMessage } from "./item.ts";
import { isBeyondServer, serverOptions, startParameters } from "./thread-settings.ts";

/**
 * Codex makes the thread itself, so that it has the user's provider, model and instructions. A change of model
 * would have it summarise the brief at once.
 */
export async function seedThread(brief: string, args: readonly string[], env: Environment): Promise<Listed> {
  // Nothing happens in this session that the user's hooks should hear of, such as its end.
  const options = [...serverOptions(args), "--disable", "hooks"];
  const server = await (await import("./server.ts")).ownServer(commandOf(env), env, options);
  try {
    const { id, path } = fields((await server.call("thread/start", await startParameters(args, server, env))).thread);
    await server.call("thread/inject_items", { threadId: id, items: [briefMessage(brief)] });
    return { id: string(id), path: string(path) };
  } finally {
    await server.close();
  }
}

/**
 * A rollout that names no provider or model resumes under any flags. It is second best: Codex puts its instructions
 * after the brief, and offers a code-mode model no subagents (0.177.4).
 */
function writeBareThread(brief: string, env: Environment): Listed {
  const [id, now] = [randomUUID(), env.now()];
  const timestamp = now.toISOString();
  const origin = { originator: "evs", cli_version: "", source: "exec" };
  const records = [
    {
      type: "session_meta",
      payload: { id, session_id: id, timestamp, cwd: env.cwd, ...origin, history_mode: "paginated" },
    },
    { type: "response_item", payload: briefMessage(brief) },
  ];
  const path = newRolloutPath(join(codexHome(env), "sessions"), id, now);
  const lines = records.map((record, ordinal) => `${wellFormedJson({ timestamp, ordinal, ...record })}\n`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, lines.join(""), { mode: 0o600, flag: "wx" });
  return { id, path };
}

/** A thread for `codex exec` to resume with these flags. */
export async function seedForExec(brief: string, args: readonly string[], env: Environment): Promise<Listed> {
  if (isBeyondServer(args)) return writeBareThread(brief, env);
  try {
    const thread = await seedThread(brief, args, env);
    // The server calls every thread an editor's, and `codex resume` would offer each tick, and take one for `--last`.
    // The line keeps its length, since Codex's index of the file holds offsets.
    writeFileSync(thread.path, readFileSync(thread.path, "utf8").replace('"source":"vscode"', '"source":"exec"  '));
    return thread;
  } catch {
    // A missing Codex or a bad setting fails `codex exec` too, which says why in its own words. After any other
    // failure of the server the work can still be done.
    return writeBareThread(brief, env);
  }
}
