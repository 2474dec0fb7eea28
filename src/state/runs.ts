import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Reload } from "../agents/driver.ts";
import type { Environment } from "../system/environment.ts";
import { unlessMissing } from "../system/errors.ts";
import { isRunning } from "../system/processes.ts";
import { isCount, isText, optional, shaped } from "../system/shape.ts";
import { Store } from "./store.ts";

/** One `evs claude` or `evs codex`, as other evs processes see it. */
export interface Run {
  pid: number;
  startedAt: string;
  agent: string;
  cwd: string;
  reload: Reload;
  sessionId?: string;
  /** Its agent has been made to let go of the session, and has not yet been given it back. */
  isSetAside?: boolean;
}

const isRun = shaped({
  pid: (pid) => isCount(pid) && Number(pid) > 0 && Number(pid) < 2 ** 31,
  startedAt: isText,
  agent: isText,
  cwd: isText,
  sessionId: optional(isText),
});

const nameOf = ({ pid }: Run): string => `run-${pid}.json`;
const requestOf = ({ pid }: Run): string => `reload-${pid}.json`;

export const pathOfRun = (run: Run, env: Environment): string => join(new Store(env).folder, nameOf(run));

export const saveRun = (run: Run, env: Environment): void => new Store(env).write(nameOf(run), run);

export function removeRun(run: Run, env: Environment): void {
  for (const name of [nameOf(run), requestOf(run)]) new Store(env).remove(name);
}

export function allRuns(env: Environment): Run[] {
  const store = new Store(env);
  const names = (unlessMissing(() => readdirSync(store.folder)) ?? []).filter((name) => /^run-\d+\.json$/.test(name));
  return names.flatMap((name) => store.read<Run>(name, isRun) ?? []);
}

export const isAlive = ({ pid, startedAt }: Run): boolean => isRunning(pid, startedAt);

export const supervisorOf = (sessionId: string, env: Environment): Run | undefined =>
  allRuns(env).find((run) => run.sessionId === sessionId && isAlive(run));

export const isReloadAsked = (run: Run, env: Environment): boolean => new Store(env).read(requestOf(run)) !== undefined;

export function setReloadAsked(run: Run, env: Environment, isAsked: boolean): void {
  if (isAsked) new Store(env).write(requestOf(run), {});
  else new Store(env).remove(requestOf(run));
}
