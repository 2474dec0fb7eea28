import { spawnSync } from "node:child_process";
import { driverNamed } from "../agents/registry.ts";
import { allRuns, isAlive, pathOfRun, type Run, removeRun, saveRun } from "../state/runs.ts";
import type { Environment } from "../system/environment.ts";
import { watchdog } from "../system/watchdog.ts";

/** The agent may still be busy with our last request. */
const RESTORE = `
record=$1; shift
for try in 1 2 3 4 5; do "$@" && break; sleep 1; done
kill -0 "$PPID" || rm -f "$record"`;
const DEADLINE_MS = 30_000;

function restoringCommand({ agent, sessionId = "" }: Run, env: Environment): [string, ...string[]] | undefined {
  const driver = driverNamed(agent);
  const args = driver?.restoring?.(sessionId);
  return args && driver && [driver.launch(args, "", env).command, ...args];
}

/** Runs work during which a session is set aside. If that fails, or evs is killed, the session is put back all the same. */
export async function withWatchdog<T>(run: Run, env: Environment, work: () => Promise<T>): Promise<T> {
  saveRun({ ...run, isSetAside: true }, env);
  const watcher = watchdog(RESTORE, [pathOfRun(run, env), ...(restoringCommand(run, env) ?? ["true"])], env.variables);
  try {
    const result = await work();
    watcher.dismiss();
    return result;
  } catch (error) {
    watcher.release();
    throw error;
  } finally {
    saveRun(run, env);
  }
}

export const deadRuns = (env: Environment): Run[] => allRuns(env).filter((run) => !isAlive(run));

/** Clears up after a supervisor that died, as in a power cut, and puts back any session that it had set aside. */
export function bury(run: Run, env: Environment): void {
  const [command, ...args] = (run.isSetAside && restoringCommand(run, env)) || [];
  if (command) spawnSync(command, args, { env: env.variables, stdio: "ignore", timeout: DEADLINE_MS });
  removeRun(run, env);
}
