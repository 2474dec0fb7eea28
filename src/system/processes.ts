import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { hasCode, UserError, unlessMissing } from "./errors.ts";

export interface Process {
  pid: number;
  parent: number;
  command: string;
}

const hasProc = (): boolean => existsSync("/proc/self/fd");

function outputOf(command: string, args: readonly string[]): string {
  const { error, stdout } = spawnSync(command, args, { encoding: "utf8", maxBuffer: Infinity });
  if (error) throw new UserError(`evs needs the program ${command} to look after a running agent.`, { cause: error });
  return stdout;
}

/** Nothing, if it has ended meanwhile or is hidden from this user. */
function processAt(pid: string): Process | [] {
  try {
    const [, name, state, parent] = /\((.*)\) (\S) (\d+)/s.exec(readFileSync(`/proc/${pid}/stat`, "utf8")) ?? [];
    const words = readFileSync(`/proc/${pid}/cmdline`, "utf8")
      .replace(/[\0\n]/g, " ")
      .trim();
    return {
      pid: Number(pid),
      parent: Number(parent),
      command: words || `[${name}]${state === "Z" ? " <defunct>" : ""}`,
    };
  } catch (error) {
    if (hasCode(error, "ENOENT", "EACCES", "EPERM", "ESRCH")) return [];
    throw error;
  }
}

export function allProcesses(): Process[] {
  // A small container has no `ps`.
  if (hasProc()) return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? processAt(name) : []));
  return [...outputOf("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="]).matchAll(/^ *(\d+) +(\d+) (.*)$/gm)].map(
    ([, id, parent, command = ""]) => ({ pid: Number(id), parent: Number(parent), command }),
  );
}

/** A process and all that it started, the nearest first. What `isApart`, and all under that, is left out. */
export function familyOf(pid: number, isApart: (process: Process) => boolean = () => false): Process[] {
  const all = allProcesses();
  const family = all.filter((one) => one.pid === pid);
  for (const member of family) family.push(...all.filter((one) => one.parent === member.pid && !isApart(one)));
  return family;
}

/**
 * Whether a process has started one that has this variable, or may have it. `ps` shows no environment for macOS's own
 * programs, such as `/bin/zsh` and `/bin/sleep`. Such a process is cleared only by a parent that is seen to lack it.
 */
export function mayHaveStartedWith(family: readonly Process[], name: string): boolean {
  const [root, ...started] = family.filter(({ command }) => !command.endsWith("<defunct>"));
  if (started.length === 0) return false;
  const listing = outputOf("ps", ["eww", "-o", "pid=,args=", "-p", started.map(({ pid }) => pid).join()]);
  const shown = new Map([...listing.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, text = ""]) => [Number(pid), text]));
  const isHidden = ({ pid, command }: Process): boolean => shown.get(pid)?.trim() === command.trim();
  return listing.includes(` ${name}=`) || started.some((one) => one.parent === root?.pid && isHidden(one));
}

export function openFilesOf(pid: number): string[] {
  if (!hasProc()) return outputOf("lsof", ["-Fn", "-p", String(pid)]).match(/(?<=^n)\/.*/gm) ?? [];
  try {
    return readdirSync(`/proc/${pid}/fd`).flatMap(
      (name) => unlessMissing(() => readlinkSync(`/proc/${pid}/fd/${name}`)) ?? [],
    );
  } catch (error) {
    if (hasCode(error, "ENOENT", "EACCES", "ESRCH")) return [];
    throw error;
  }
}

/** A process's working directory. Nothing, if it has ended or is another user's. */
export function directoryOf(pid: number): string | undefined {
  if (!hasProc()) return /(?<=^n)\/.*/m.exec(outputOf("lsof", ["-a", "-d", "cwd", "-Fn", "-p", String(pid)]))?.[0];
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch (error) {
    if (hasCode(error, "ENOENT", "EACCES", "ESRCH")) return undefined;
    throw error;
  }
}

/** Marks a start time that we had from `ps`. */
const FROM_PS = "ps ";
/** Where there is no /proc, Claude Code notes its start as `ps -o lstart=` prints it, in UTC and the C locale. */
const BARE_PS_TIME = /^[A-Z][a-z]{2} [A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d \d{4}$/;

function askPs(pid: number): { state?: string; startedAt?: string } {
  // The status line comes here, and must not load that module where it is not needed.
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const env = { ...process.env, TZ: "UTC", LC_ALL: "C" };
  const { stdout } = spawnSync("ps", ["-o", "stat=", "-o", "lstart=", "-p", String(pid)], { encoding: "utf8", env });
  const [, state, time] = /(\S)\S*\s+(.*\S)/.exec(stdout ?? "") ?? [];
  return { state, startedAt: time && FROM_PS + time };
}

function statOf(pid: number): { state?: string; startedAt?: string } {
  let stat: string | undefined;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ESRCH")) throw error;
  }
  const [state, ...rest] = stat?.slice(stat.lastIndexOf(")") + 2).split(" ") ?? [];
  return { state, startedAt: rest[18] };
}

/** What tells a process from a later one with its id. */
export const startOf = (pid: number): string => (hasProc() ? statOf(pid) : askPs(pid)).startedAt ?? "";

/** Sends a signal, and says whether there was anyone to take it. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
    return hasCode(error, "EPERM");
  }
}

/** `ps` pads a day of one digit. */
const spaced = (time = ""): string => time.replace(/ +/g, " ");

export function isRunning(pid: number, startedAt = ""): boolean {
  if (!signal(pid, 0)) return false;
  // Not on Linux: there `ps` works a start time out from the clock, so it moves when the clock is set.
  if (BARE_PS_TIME.test(startedAt.trim()) && !hasProc()) return isRunning(pid, FROM_PS + startedAt.trim());
  const isFromPs = startedAt.startsWith(FROM_PS);
  const now = isFromPs ? askPs(pid) : statOf(pid);
  const isComparable = isFromPs || /^\d+$/.test(startedAt);
  return !now.state || (now.state !== "Z" && (!isComparable || spaced(now.startedAt) === spaced(startedAt)));
}
