import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";

export interface Outcome {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

export interface Started {
  child: ChildProcessWithoutNullStreams;
  /** What it has printed so far. */
  output: { stdout: string; stderr: string };
  /** Settles once the process has ended and its output is closed. */
  done: Promise<Outcome>;
  /** Sends SIGKILL to the process and all that it started. */
  kill(): void;
}

/** Starts a process as the leader of a new group, so that it can be ended together with its children. */
export function startGroup(
  command: string,
  args: readonly string[],
  options: { cwd: string; env: NodeJS.ProcessEnv },
): Started {
  const child = spawn(command, args, { ...options, detached: true });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk: string) => {
      output[name] += chunk;
    });
  }
  const done = new Promise<Outcome>((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => resolve({ code, signal, ...output }));
    // A process is free to exit without reading its input.
    child.stdin.on("error", (error: NodeJS.ErrnoException) => error.code === "EPIPE" || reject(error));
  });

  // The id of an empty group can go to a stranger, so forget it as soon as the last member is gone.
  let group = child.pid;
  function forgetWhenEmpty() {
    if (group !== undefined && signalGroup(group, 0)) setTimeout(forgetWhenEmpty, 100).unref();
    else group = undefined;
  }
  child.on("exit", forgetWhenEmpty);

  function kill() {
    if (group === undefined) return;
    for (const id of groupsUnder(group)) signalGroup(id, "SIGKILL");
  }
  return { child, output, done, kill };
}

/** A group and those that its descendants lead: agents and tmux give each command a group of its own. */
function groupsUnder(group: number): Set<number> {
  const table = existsSync("/proc/self/stat") ? tableFromProc() : tableFromPs();
  const groups = new Set([group]);
  for (const id of groups) {
    const members = new Set(table.filter((row) => row[2] === id).map(([pid]) => pid));
    for (const [, parent, childGroup] of table) if (members.has(parent)) groups.add(childGroup);
  }
  return groups;
}

type Row = [pid: number, parent: number, group: number];

/** A bare Linux has no `ps`. */
function tableFromProc(): Row[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid): Row[] => {
      try {
        const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
        const [_state, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
        return [[Number(pid), Number(parent), Number(group)]];
      } catch (error) {
        // It has ended meanwhile, or is another user's.
        if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) return [];
        throw error;
      }
    });
}

function tableFromPs(): Row[] {
  return execFileSync("ps", ["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/).map(Number) as Row);
}

/** Returns whether the group still exists. */
function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch (error) {
    // macOS answers EPERM for a group that holds only zombies.
    if (["ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}
