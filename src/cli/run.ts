import { constants } from "node:os";
import type { Command } from "@commander-js/extra-typings";
import type { Driver, Reload } from "../agents/driver.ts";
import { DRIVERS } from "../agents/registry.ts";
import { loadConfig } from "../config/load.ts";
import { settingsFor } from "../config/settings.ts";
import { refreshInstalled } from "../install/own-files.ts";
import { rewriteFromShell } from "../rewrite/shell.ts";
import { leftQueued } from "../state/control.ts";
import { bury, deadRuns } from "../supervisor/heal.ts";
import { type Ended, supervise } from "../supervisor/supervisor.ts";
import type { Environment } from "../system/environment.ts";
import { messageOf, usageError } from "../system/errors.ts";
import { distFolder } from "../system/launcher.ts";
import { refuseOnWindows } from "../system/platform.ts";
import { isTerminal, print, warn } from "./output.ts";
import { handleFor } from "./session-argument.ts";

/** Takes out `--reload`, which is ours. */
function withoutReload(args: readonly string[], reload?: Reload): { args: string[]; reload?: Reload } {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const index = args.findIndex((arg, at) => at < end && /^--reload($|=)/.test(arg));
  if (index < 0) return { args: [...args], reload };
  const inWord = /=(.*)/s.exec(args[index] ?? "")?.[1];
  const mode = inWord ?? args[index + 1] ?? "";
  if (!/^(auto|manual|off)$/.test(mode)) throw usageError(`--reload is "${mode}", but must be auto, manual or off.`);
  return withoutReload(args.toSpliced(index, inWord === undefined ? 2 : 1), mode as Reload);
}

/** The end of a session is a safe point too. */
async function finishQueued({ pid, sessions }: Ended, env: Environment): Promise<void> {
  for (const { path, order } of leftQueued(pid, sessions, env))
    await rewriteFromShell(
      await handleFor(path, {}, env),
      order.kind === "compact" ? { ...order, request: { ...order.request, model: "none" } } : order,
    );
}

export async function runAgent(driver: Driver, words: readonly string[], env: Environment): Promise<void> {
  refuseOnWindows(driver.agent.name, "signals, ps and stty to look after the agent");
  const { args, reload } = withoutReload(words);
  const config = await loadConfig(env);
  for (const problem of config.problems) warn(`${problem} It is ignored for now.`);
  for (const run of deadRuns(env)) if (run.isSetAside) bury(run, env);
  const dist = distFolder();
  try {
    refreshInstalled(env, dist);
  } catch (error) {
    warn(`What evs installed is not up to date: ${messageOf(error)}`);
  }
  const mode = reload ?? settingsFor(config, driver.agent).reload;
  if (isTerminal()) for (const line of (await driver.remarks?.(args, mode, env)) ?? []) warn(line);
  const ended = await supervise({ driver, args, reload: mode, dist, say: print }, env);
  await finishQueued(ended, env).catch((error: unknown) => warn(`A queued command was not done: ${messageOf(error)}`));
  const { exit } = ended;
  // Node outlives some signals, such as SIGPIPE. The exit code then tells of it, as a shell's would.
  process.exitCode = "code" in exit ? exit.code : 128 + constants.signals[exit.signal];
  // SIGUSR1 would start Node's debugger.
  if ("signal" in exit && exit.signal !== "SIGUSR1") process.kill(process.pid, exit.signal);
}

/** For the help text only: `main` hands the words to `runAgent` unparsed. */
export function addRun(program: Command): void {
  for (const { agent } of DRIVERS) {
    program
      .command(agent.name)
      .description(`run ${agent.label}, compacting as it goes; all arguments but --reload auto|manual|off are its own`)
      .argument("[args...]");
  }
}
