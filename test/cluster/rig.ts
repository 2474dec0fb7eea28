import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import type { RunOptions, Scratch } from "../support/open-scratch.ts";
import { EVS } from "../support/paths.ts";
import type { Started } from "../support/process-groups.ts";
import { until } from "../support/until.ts";

/** Only a broken run waits this long. */
const PATIENCE = { timeoutMs: 150_000 };

function temporalPath(): string {
  const found = (process.env.PATH ?? "").split(":").map((folder) => join(folder, "temporal"));
  const path = found.find((one) => existsSync(one));
  if (!path) throw new Error("These tests need `temporal` on PATH: conda-forge has it as temporalio-cli.");
  return path;
}

async function must(box: Scratch, command: string, args: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await box.run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} exited with ${code}.\n${stdout}${stderr}`);
  return stdout.trim();
}

/** Below the range that the system hands out, so that no connection takes it while the server is starting or away. */
async function freePort(): Promise<string> {
  for (;;) {
    const port = randomInt(20_000, 30_000);
    const probe = createServer().listen(port, "127.0.0.1");
    const isFree = await once(probe, "listening").then(Boolean, () => false);
    await new Promise((closed) => probe.close(closed));
    if (isFree) return String(port);
  }
}

/** A real server on loopback, with a database that outlasts it. */
export async function startServer(box: Scratch) {
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const database = join(box.root, "temporal.db");
  const flags = ["--ip", "127.0.0.1", "--port", port, "--headless", "--db-filename", database, "--namespace", "other"];
  let running: Started;
  async function start(): Promise<void> {
    const launch = () => box.start(temporalPath(), ["server", "start-dev", ...flags]);
    running = launch();
    async function isUp(): Promise<boolean> {
      // It picks its inner ports by itself, and exits if one has been taken by the time that it listens.
      if (running.child.exitCode !== null) running = launch();
      return (await box.run(temporalPath(), ["workflow", "count", "--address", address])).code === 0;
    }
    await until(isUp, { ...PATIENCE, describe: () => `the server: ${running.output.stderr}` });
  }
  await start();
  return {
    address,
    pid: () => running.child.pid as number,
    /** Runs the `temporal` command, and parses what it prints. */
    ask: async (...args: string[]) =>
      JSON.parse((await must(box, temporalPath(), [...args, "--address", address, "--output", "json"])) || "{}"),
    async crashAndRestart(): Promise<void> {
      running.kill();
      await running.done;
      await start();
    },
  };
}

export interface LoopOptions {
  /** Flags of `loop init`. */
  init: string[];
  folder?: string;
  files?: Record<string, string>;
}

/** Loops and workers in one scratch, on a task queue of their own. */
export function rigOf(box: Scratch, address: string) {
  const queue = box.root.split("/").at(-1) as string;
  const remotes = join(box.root, "remotes");
  const logs: Started[] = [];
  box.write(join(box.home, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n[pull]\nrebase = true\n");

  function checkoutOf(top: string, folder = ".") {
    const cwd = join(top, folder);
    return {
      cwd,
      git: (...args: string[]) => must(box, "git", args, { cwd }),
      loop: (...args: string[]) => box.evs(["loop", ...args], { cwd }),
      json: async (...args: string[]) =>
        JSON.parse(await must(box, process.execPath, [EVS, "loop", ...args, "--json"], { cwd })),
    };
  }

  /** A loop that is committed, and pushed to a remote of its own. */
  async function newLoop(name: string, { init, folder = ".", files = {} }: LoopOptions) {
    const [top, remote] = [join(box.root, "users", name), join(remotes, `${name}.git`)];
    const user = checkoutOf(top, folder);
    for (const path of [user.cwd, remote]) mkdirSync(path, { recursive: true });
    for (const [path, text] of Object.entries(files)) box.write(join(top, path), text);
    const there = (...args: string[]) => must(box, "git", args, { cwd: remote });
    await there("init", "--quiet", "--bare", "--initial-branch=main");
    await user.git("init", "--quiet", "--initial-branch=main", top);
    await user.json("init", "Count the ticks.", ...init);
    const push = 'git add -A && git commit -qm Start && git remote add origin "$0" && git push -qu origin main';
    await must(box, "sh", ["-c", push, remote], { cwd: top });
    const read = (path: string, ref = "main") => there("show", `${ref}:${join(folder, path)}`);
    // There is none before the first tick.
    const ledger = async () =>
      (await there("ls-tree", "main", "--", join(folder, "state/ledger.md"))) && read("state/ledger.md");
    return {
      ...user,
      remote,
      there,
      read,
      deploy: (...flags: string[]) =>
        user.json("deploy", "--temporal", address, "--task-queue", queue, "--every", "1s", ...flags),
      /** The driver's lines in the remote's ledger. */
      ticks: async () =>
        [...(await ledger()).matchAll(/^- evs tick (\d+) @ \S+: ([\w-]+) \|.*/gm)].map(([line, tick, outcome]) => ({
          tick: Number(tick),
          outcome,
          line,
        })),
      kept: async () =>
        (await there("for-each-ref", "--format=%(refname)", "refs/evs/*/kept/*")).split("\n").filter(Boolean),
      async cloneAgain(as: string) {
        await must(box, "git", ["clone", "--quiet", remote, join(dirname(top), as)]);
        return checkoutOf(join(dirname(top), as), folder);
      },
    };
  }

  const homeOf = (name: string): string => join(box.root, "homes", name);

  /** A worker with a home of its own, which has no git identity. Its steps get its name as WORKER. */
  async function startWorker(name: string, flags: string[] = [], env: NodeJS.ProcessEnv = {}) {
    mkdirSync(homeOf(name), { recursive: true });
    const allow = flags.includes("--allow") ? [] : ["--allow", `${remotes}/*`];
    const args = [EVS, "loop", "worker", "--temporal", address, "--task-queue", queue, ...allow, ...flags];
    const worker = box.start(process.execPath, args, {
      cwd: homeOf(name),
      env: { HOME: homeOf(name), WORKER: name, ...env },
    });
    logs.push(worker);
    await eventually(() => worker.output.stderr.includes("Serving the queue"));
    return worker;
  }

  function eventually<T>(condition: Parameters<typeof until<T>>[0], patience = PATIENCE): Promise<T> {
    const said = () => logs.map(({ output }) => `${output.stdout.slice(-3000)}${output.stderr.slice(-3000)}`);
    return until(condition, { ...patience, describe: () => `${condition}\n${said().join("\n----\n")}` });
  }

  return { queue, remotes, homeOf, newLoop, startWorker, eventually };
}
