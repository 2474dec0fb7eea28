import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { familyOf, isRunning, signal, startOf } from "./processes.ts";
import { watchdog } from "./watchdog.ts";

/** Leads a new process group, and starts the program only on our word, which comes once a watchdog stands by. */
const LEADER = 'read -r word <&3 || exit; exec "$@" 3<&-';
/** Ends the group that `$1` leads, and whatever has moved to a group of its own. */
const END_FAMILY = `
kin=$(ps -A -o pid=,ppid= | awk -v top=$1 '{ up[$1] = $2 } END { for (p in up) { for (q = p; q > 1 && q != top; q = up[q]); if (q == top) print p } }')
kill -s TERM -- -$1 $kin; sleep 0.3; kill -s KILL -- $kin -$1`;
const GRACE_MS = 3000;
const CENSUS_MS = 2000;

/** A process, told apart from a later one with its id. */
export interface Member {
  pid: number;
  startedAt: string;
}

export interface Command {
  command: string;
  args: readonly string[];
  cwd: string;
  variables: NodeJS.ProcessEnv;
  input?: string;
  /** Ends it early: politely, and then by force. */
  signal: AbortSignal;
  /** Comes before the program runs. */
  onStart?(leader: Member): void;
  onOutput(text: string, stream: "stdout" | "stderr"): void;
}

export interface Outcome {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** Ends a group, and any processes that have left it. */
export async function endGroup(leader: Member, strays: readonly Member[] = []): Promise<void> {
  // The id of a group is not given out again while the group has a member, so only a new leader can make it another's.
  if (isRunning(leader.pid) && !isRunning(leader.pid, leader.startedAt)) return;
  const left = (): Member[] => [leader, ...strays].filter(({ pid, startedAt }) => isRunning(pid, startedAt));
  for (const name of ["SIGTERM", "SIGKILL"] as const) {
    for (const { pid } of left()) signal(pid, name);
    signal(-leader.pid, name);
    for (let waited = 0; waited < GRACE_MS && left().length > 0; waited += 10) await sleep(10);
  }
}

/** Runs a program that cannot outlive this process, and whose children do not outlive it. */
export async function runGroup(program: Command): Promise<Outcome> {
  const { command, args, cwd, variables } = program;
  const child = spawn("/bin/sh", ["-c", LEADER, "evs-tick", command, ...args], {
    cwd,
    env: variables,
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  await once(child, "spawn");
  const leader = { pid: child.pid as number, startedAt: startOf(child.pid as number) };
  const watcher = watchdog(END_FAMILY, [String(leader.pid)], variables);
  const gate = child.stdio[3] as Writable;
  const exited = once(child, "exit");
  const drained = (["stdout", "stderr"] as const).map((name) => {
    const stream = child[name] as Readable;
    return once(
      stream.setEncoding("utf8").on("data", (text: string) => program.onOutput(text, name)),
      "close",
    );
  });
  // Agents run commands in groups of their own. Once an agent is dead, nothing shows that those were its.
  const strays = new Map<number, Member>();
  const count = (): void => {
    for (const [pid, { startedAt }] of strays) if (!isRunning(pid, startedAt)) strays.delete(pid);
    for (const { pid } of familyOf(leader.pid).slice(1)) strays.set(pid, { pid, startedAt: startOf(pid) });
  };
  const census = setInterval(count, CENSUS_MS);
  const done = new AbortController();
  try {
    program.onStart?.(leader);
    for (const pipe of [gate, child.stdin]) pipe.on("error", () => undefined);
    gate.write("go\n");
    child.stdin.end(program.input);
    if (!program.signal.aborted) await Promise.race([exited, once(program.signal, "abort", { signal: done.signal })]);
    if (program.signal.aborted) count();
  } finally {
    done.abort();
    clearInterval(census);
    await endGroup(leader, [...strays.values()]);
    watcher.dismiss();
    gate.destroy();
  }
  const [code, name] = await exited;
  // Something that got away may hold the output open for ever.
  await Promise.race([Promise.all(drained), sleep(500, undefined, { ref: false })]);
  for (const stream of [child.stdout, child.stderr]) stream.destroy();
  return { code, signal: name };
}
