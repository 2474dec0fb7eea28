// Codex takes a compaction by evs for a resume, and fires none of the hooks that belong to a compaction. So evs runs them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bytesOf, clip } from "../../history/text.ts";
import type { Environment } from "../../system/environment.ts";
import { messageOf, UserError, unlessMissing } from "../../system/errors.ts";
import { type Fields, fields, isFields, items, number, parseJson, string } from "../../system/json.ts";
import type { HookCall, HookResults, Session } from "../agent.ts";
import { codexHome, commandOf, homeOf } from "./find.ts";
import { foldersDownTo, PLUGIN_ID } from "./settings.ts";

const EVENTS = ["PreCompact", "PostCompact", "SessionStart"] as const;
const DECLARING_FILES = ["hooks.json", "config.toml", "requirements.toml", "managed_config.toml"];
/** Codex's options that decide which hooks there are. */
const CONFIG_OPTION = /^(-c|--config|--enable|--disable)(=|$)/;
const USUAL_CONTEXT_TOKENS = 2500;

/** Only Codex knows which hooks are trusted, and asking it takes a process. Most users have none, and are spared that. */
function mayHaveHooks(args: readonly string[], env: Environment): boolean {
  const folders = ["/etc/codex", codexHome(env), ...foldersDownTo(env.cwd).map((folder) => join(folder, ".codex"))];
  const texts = folders.flatMap((folder) =>
    DECLARING_FILES.map((name) => unlessMissing(() => readFileSync(join(folder, name), "utf8")) ?? ""),
  );
  const marketplaces = unlessMissing(() => readdirSync(join(codexHome(env), "plugins", "cache"))) ?? [];
  return (
    marketplaces.some((name) => !PLUGIN_ID.endsWith(`@${name}`)) ||
    [...texts, ...args].some((text) => EVENTS.some((event) => text.includes(event)))
  );
}

/** Those that Codex itself would run. One that the user has not reviewed is never among them, unless Codex's flag says so. */
async function hooksOf(args: readonly string[], env: Environment): Promise<Fields[]> {
  const options = args.filter(
    (arg, at) => CONFIG_OPTION.test(arg) || CONFIG_OPTION.exec(args[at - 1] ?? "")?.[2] === "",
  );
  const server = await (await import("./server.ts")).ownServer(commandOf(env), env, options);
  try {
    const { data } = await server.call("hooks/list", { cwds: [env.cwd] });
    const isTrusted = ({ trustStatus }: Fields): boolean =>
      trustStatus === "trusted" || trustStatus === "managed" || args.includes("--dangerously-bypass-hook-trust");
    return items(fields(items(data)[0]).hooks)
      .map(fields)
      .filter((hook) => hook.enabled && isTrusted(hook) && hook.pluginId !== PLUGIN_ID && !hook.environmentId);
  } finally {
    await server.close();
  }
}

function matches({ eventName, matcher }: Fields, event: string, subject: string): boolean {
  const pattern = string(matcher);
  if (string(eventName).toLowerCase() !== event.toLowerCase()) return false;
  if (pattern === "" || pattern === "*") return true;
  return /^[\w|]+$/.test(pattern) ? pattern.split("|").includes(subject) : new RegExp(pattern).test(subject);
}

function pluginVariables({ pluginId, sourcePath }: Fields, env: Environment): Record<string, string> {
  const root = /^.*\/plugins\/cache(?:\/[^/]+){3}/.exec(string(sourcePath))?.[0];
  if (!pluginId || !root) return {};
  const data = join(codexHome(env), "plugins", "data", string(pluginId).replace("@", "-"));
  return { PLUGIN_ROOT: root, CLAUDE_PLUGIN_ROOT: root, PLUGIN_DATA: data, CLAUDE_PLUGIN_DATA: data };
}

/** What a hook printed. It throws if the hook failed. */
async function run(hook: Fields, input: object, env: Environment): Promise<string> {
  if (hook.handlerType !== "command") throw new UserError("evs can run only hooks that are commands");
  const child = spawn(env.variables.SHELL || "/bin/sh", ["-lc", string(hook.command)], {
    cwd: env.cwd,
    env: { ...env.variables, ...pluginVariables(hook, env) },
    stdio: ["pipe", "pipe", "ignore"],
  });
  const output: Buffer[] = [];
  child.stdout.on("data", (chunk: Buffer) => output.push(chunk));
  // A hook need not read its input.
  child.stdin.on("error", () => undefined).end(JSON.stringify(input));
  const signal = AbortSignal.timeout(number(hook.timeoutSec) * 1000);
  try {
    const [code] = await once(child, "close", { signal });
    if (code !== 0) throw new UserError(`it exited with ${String(code)}`);
    return Buffer.concat(output).toString().trim();
  } catch (error) {
    child.kill("SIGKILL");
    child.stdout.destroy();
    throw signal.aborted ? new UserError("it ran out of time") : error;
  }
}

/** Over the hook's limit, Codex gives the model both ends of the text and a file with all of it. */
function contextIn(output: string, { additionalContextLimit }: Fields): string {
  const json = parseJson(output);
  const text = isFields(json) ? string(fields(json.hookSpecificOutput).additionalContext) : output;
  const limit = 4 * number(additionalContextLimit ?? USUAL_CONTEXT_TOKENS);
  if (limit === 0 || bytesOf(text) <= limit) return text;
  const path = join(mkdtempSync(join(tmpdir(), "evs-hook-")), "output.txt");
  writeFileSync(path, text);
  return clip(text, limit, `[all of this hook's output is in ${path}]`);
}

export async function runHooks(session: Session, call: HookCall, env: Environment): Promise<HookResults> {
  const { args, isAutomatic, model } = call;
  const results: HookResults = { context: [], warnings: [] };
  const warn = (what: string) => (error: unknown) => {
    results.warnings.push(`${what}: ${messageOf(error)}.`);
    return undefined;
  };
  // A rollout that lies elsewhere is no thread of this Codex.
  if (!homeOf(session.path) || !mayHaveHooks(args, env)) return results;
  const hooks = (await hooksOf(args, env).catch(warn("Your hooks for a compaction did not run"))) ?? [];
  const trigger = isAutomatic ? "auto" : "manual";
  for (const event of EVENTS) {
    const isStart = event === "SessionStart";
    const input = {
      session_id: session.id,
      transcript_path: session.path,
      cwd: env.cwd,
      hook_event_name: event,
      model,
      ...(isStart ? { source: "compact", permission_mode: "default" } : { trigger, turn_id: "" }),
    };
    const outputOf = async (hook: Fields): Promise<string | undefined> =>
      matches(hook, event, isStart ? "compact" : trigger) ? run(hook, input, env) : undefined;
    const outputs = await Promise.all(
      hooks.map((hook) => outputOf(hook).catch(warn(`A ${event} hook in ${string(hook.sourcePath)} failed`))),
    );
    for (const [index, output = ""] of outputs.entries()) {
      const answer = fields(parseJson(output));
      if (event === "PreCompact" && answer.continue === false)
        throw new UserError(`A PreCompact hook of yours stopped the compaction. ${string(answer.stopReason)}`.trim());
      const context = isStart ? contextIn(output, fields(hooks[index])) : "";
      if (context) results.context.push(context);
    }
  }
  return results;
}
