import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { AGENTS_BIN, EVS } from "./paths.ts";
import { type Outcome, type Started, startGroup } from "./process-groups.ts";
import { SYSTEM_FOLDERS } from "./programs.ts";

export interface StartOptions {
  /** Laid over the scratch's environment. `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  /** Defaults to the project. */
  cwd?: string;
}

export interface RunOptions extends StartOptions {
  input?: string;
  timeoutMs?: number;
}

export interface ScratchOptions {
  /** Whether the pinned `claude` and `codex` are on PATH. */
  agents?: boolean;
}

export interface Scratch {
  root: string;
  home: string;
  project: string;
  /** Read at each start, so a change reaches every later process. */
  env: NodeJS.ProcessEnv;
  /** Starts a process and leaves its input open. */
  start(command: string, args?: readonly string[], options?: StartOptions): Started;
  /** Resolves whatever the exit code, and rejects on a timeout. */
  run(command: string, args?: readonly string[], options?: RunOptions): Promise<Outcome>;
  evs(args: readonly string[], options?: RunOptions): Promise<Outcome>;
  /** Writes a file, with its folders, and returns its path. A relative path is taken from the project. */
  write(path: string, content: string): string;
  writeConfig(config: object): void;
  /** Runs at closing, after the processes have ended. */
  defer(cleanup: () => unknown): void;
  close(): Promise<void>;
}

/** Only root can listen on port 1, so whatever is sent through this proxy is refused at once. */
const DEAD_PROXY = "http://127.0.0.1:1";

/** A temporary home and project that share nothing with the user's. The caller closes it; tests use `scratch`. */
export function openScratch({ agents = true }: ScratchOptions = {}): Scratch {
  if (agents && !existsSync(AGENTS_BIN)) throw new Error("The pinned agents are missing. Run `npm ci` in test/agents.");
  const root = realpathSync(mkdtempSync(join(tmpdir(), "evs-")));
  const home = join(root, "home");
  const project = join(root, "project");
  const tmp = join(root, "tmp");
  for (const folder of [home, project, tmp]) mkdirSync(folder);
  const env: NodeJS.ProcessEnv = {
    HOME: home,
    TMPDIR: tmp,
    TERM: "xterm-256color",
    LANG: "C.UTF-8",
    // The system folders may hold agents of the developer's own.
    ...(!agents && { EVS_CLAUDE_BIN: join(root, "no-claude"), EVS_CODEX_BIN: join(root, "no-codex") }),
    PATH: [...(agents ? [AGENTS_BIN] : []), linkNode(join(root, "bin")), ...SYSTEM_FOLDERS].join(":"),
    ...loopbackOnly(),
  };
  const started: Started[] = [];
  const cleanups: (() => unknown)[] = [];

  const start: Scratch["start"] = (command, args = [], options = {}) => {
    const running = startGroup(command, args, { cwd: options.cwd ?? project, env: { ...env, ...options.env } });
    started.push(running);
    return running;
  };

  const run: Scratch["run"] = (command, args = [], { input, timeoutMs = 120_000, ...options } = {}) => {
    const { child, output, done, kill } = start(command, args, options);
    child.stdin.end(input);
    return new Promise((finish, fail) => {
      const timer = setTimeout(() => {
        kill();
        fail(new Error(`${command} ${args.join(" ")} ran over ${timeoutMs} ms.\n${output.stdout}\n${output.stderr}`));
      }, timeoutMs);
      void done.then(finish, fail).finally(() => clearTimeout(timer));
    });
  };

  const write: Scratch["write"] = (path, content) => {
    const target = resolve(project, path);
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, content);
    return target;
  };

  return {
    root,
    home,
    project,
    env,
    start,
    run,
    write,
    evs: (args, options) => run(process.execPath, [EVS, ...args], options),
    writeConfig(config) {
      write(join(home, ".evs/config.json"), JSON.stringify({ schemaVersion: 1, ...config }, null, 2));
    },
    defer(cleanup) {
      cleanups.push(cleanup);
    },
    async close() {
      for (const running of started.splice(0)) running.kill();
      for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
      await rm(root, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}

/** Node's own folder stays off PATH, because `npm install -g` puts the user's `claude`, `codex` and `evs` there. */
function linkNode(folder: string): string {
  mkdirSync(folder);
  symlinkSync(process.execPath, join(folder, "node"));
  for (const name of ["npm", "npx"]) symlinkSync(join(dirname(process.execPath), name), join(folder, name));
  return folder;
}

function loopbackOnly(): NodeJS.ProcessEnv {
  const variables = {
    HTTP_PROXY: DEAD_PROXY,
    HTTPS_PROXY: DEAD_PROXY,
    ALL_PROXY: DEAD_PROXY,
    NO_PROXY: "127.0.0.1,localhost",
  };
  // curl and git read `http_proxy` in lower case only.
  const lowerCase = Object.entries(variables).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...variables, ...Object.fromEntries(lowerCase) };
}
