import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../agents/agent.ts";
import type { Driver, Reload, Watch, Watched } from "../agents/driver.ts";
import { type Run, removeRun, saveRun, supervisorOf } from "../state/runs.ts";
import { tell } from "../state/signs.ts";
import { Store } from "../state/store.ts";
import { type Child, type Exit, Stage } from "../system/child.ts";
import { type Environment, isSwitchedOff } from "../system/environment.ts";
import { hasCode, messageOf, UserError } from "../system/errors.ts";
import { startOf } from "../system/processes.ts";
import { withWatchdog } from "./heal.ts";
import { type Due, SessionMonitor } from "./monitor.ts";
import { complain, prepareReload } from "./reload.ts";

const POLL_MS = 400;

export interface Supervision {
  driver: Driver;
  args: readonly string[];
  reload: Reload;
  /** The folder that evs runs from. */
  dist: string;
  /** Writes a line on the terminal, at a moment when the agent is not using it. */
  say(line: string): void;
}

export interface Ended {
  exit: Exit;
  pid: number;
  /** The paths of the sessions that it looked after, by id. */
  sessions: Map<string, string>;
}

/** Runs an agent on this terminal, and replaces its history between turns where it cannot do that itself. */
class Supervisor {
  readonly #plan: Supervision;
  readonly #env: Environment;
  readonly #stage: Stage;
  readonly #run: Run;
  readonly #minders = new Map<string, SessionMonitor>();
  readonly #sessions = new Map<string, string>();
  #lastError = "";

  constructor(plan: Supervision, stage: Stage, env: Environment) {
    this.#plan = plan;
    this.#env = env;
    this.#stage = stage;
    this.#run = {
      pid: process.pid,
      startedAt: startOf(process.pid),
      agent: plan.driver.agent.name,
      cwd: env.cwd,
      reload: plan.reload,
    };
  }

  async run(): Promise<Ended> {
    try {
      for (let next: Next = { args: this.#plan.args }; ;) {
        const child = await this.#start(next);
        const again: Next | undefined = await this.#follow(child, next.args);
        const { ending } = this.#stage;
        if (again && !ending) next = again;
        else {
          const exit = again && ending ? { signal: ending } : await child.exit;
          if (!again && ("signal" in exit || ending)) this.#stage.resetTerminal();
          return { exit, pid: child.pid, sessions: this.#sessions };
        }
      }
    } finally {
      for (const monitor of this.#minders.values()) monitor[Symbol.dispose]();
      if (this.#sessions.size > 0) removeRun(this.#run, this.#env);
    }
  }

  async #start({ args, directory }: Next): Promise<Child> {
    const launch = this.#plan.driver.launch(args, this.#plan.dist, this.#env);
    try {
      return await this.#stage.start(launch.command, launch.args, launch.variables, directory);
    } catch (cause) {
      if (!hasCode(cause, "ENOENT", "ENOTDIR", "EACCES")) throw cause;
      throw new UserError(`Cannot run "${launch.command}".`, { hint: launch.ifMissing, exitCode: 127, cause });
    }
  }

  /** Until the agent ends by itself, or has been stopped to be started again. */
  async #follow(child: Child, args: readonly string[]): Promise<Next | undefined> {
    const env = this.#env;
    const isTaken = (id: string): boolean => (supervisorOf(id, env)?.pid ?? process.pid) !== process.pid;
    const started = { pid: child.pid, args, lastInputMs: () => this.#stage.lastInputMs(), isTaken };
    const watch = this.#stage.hasTerminal && !isSwitchedOff(env) ? this.#plan.driver.watch(started, env) : undefined;
    if (!watch) return undefined;
    const ended = new AbortController();
    void child.exit.then(() => ended.abort());
    try {
      while (!ended.signal.aborted) {
        const next = await this.#look(watch, child, ended.signal).catch((error: unknown) => this.#complain(error));
        if (next) return next;
        await sleep(POLL_MS, undefined, { signal: ended.signal }).catch(() => undefined);
      }
      return undefined;
    } finally {
      await watch.close();
    }
  }

  async #look(watch: Watch, child: Child, ended: AbortSignal): Promise<Next | undefined> {
    const watched = await watch.current();
    if (!watched) return undefined;
    const { id, path } = watched.session;
    if (this.#run.sessionId !== id) {
      this.#run.sessionId = id;
      this.#sessions.set(id, path);
      saveRun(this.#run, this.#env);
    }
    const monitor = this.#minders.get(id) ?? new SessionMonitor(this.#env, () => this.#stage.lastInputMs());
    this.#minders.set(id, monitor);
    const due = await monitor.due(watched, this.#run);
    return due && this.#reload(watched, monitor, due, child, ended);
  }

  async #reload(
    watched: Watched,
    monitor: SessionMonitor,
    due: Due,
    child: Child,
    ended: AbortSignal,
  ): Promise<Next | undefined> {
    const { session, setAside, directory } = watched;
    const { driver, args, say } = this.#plan;
    const prepared = await prepareReload(due, driver, setAside ? undefined : args).catch((error: unknown) => {
      monitor.take(due, this.#run);
      throw error;
    });
    if (!prepared) monitor.take(due, this.#run);
    if (!prepared || !(await due.isStillSafe()) || ended.aborted || this.#stage.ending) return undefined;
    monitor.take(due, this.#run);
    const write = async (where: Session): Promise<string | undefined> => {
      const { line, tokens } = await prepared.write(where);
      monitor.settle(tokens);
      return line;
    };

    if (setAside) {
      const line = await withWatchdog(this.#run, this.#env, () => setAside(write));
      if (line) tell(due.handle.store, line);
      return undefined;
    }
    await child.stop();
    const next = { args: prepared.resuming(session), directory };
    say(`${(await write(session)) ?? "evs:"} Resuming the session.`);
    return next;
  }

  /** A failure must not end the supervisor, and with it the agent. One that lasts is logged once. */
  #complain(cause: unknown): undefined {
    const error = messageOf(cause);
    const { sessionId } = this.#run;
    if (error !== this.#lastError && sessionId)
      complain({ store: new Store(this.#env, sessionId), env: this.#env }, error);
    this.#lastError = error;
  }
}

interface Next {
  args: readonly string[];
  directory?: string;
}

export async function supervise(plan: Supervision, env: Environment): Promise<Ended> {
  using stage = new Stage();
  return await new Supervisor(plan, stage, env).run();
}
