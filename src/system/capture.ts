import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hasCode, UserError } from "./errors.ts";
import { watchdog } from "./watchdog.ts";

export interface Capture {
  cwd: string;
  variables: NodeJS.ProcessEnv;
  input?: string;
  signal: AbortSignal;
}

/** Runs a program to its end and gives its output. Whatever it started ends with it, with `signal` or with us. */
export async function capture(
  command: string,
  args: readonly string[],
  options: Capture,
): Promise<{ stdout: string; stderr: string }> {
  const { cwd, variables, input, signal } = options;
  const child = spawn(command, args, { cwd, env: variables, detached: process.platform !== "win32" });
  // A model's client would otherwise go on spending after we were killed.
  const watcher =
    child.pid && process.platform !== "win32" ? watchdog('kill -s KILL -- "-$1"', [String(child.pid)]) : undefined;
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] += text;
    });
  }
  // A program that exits without reading is judged by what it printed.
  child.stdin.on("error", () => undefined).end(input);
  try {
    await once(child, "close", { signal });
    return output;
  } catch (cause) {
    if (hasCode(cause, "ENOENT", "EACCES")) throw new UserError(`"${command}" is not installed`, { cause });
    throw signal.aborted ? signal.reason : cause;
  } finally {
    endGroup(child.pid);
    watcher?.dismiss();
  }
}

function endGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(process.platform === "win32" ? pid : -pid, "SIGKILL");
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
  }
}

/** An empty folder to run in, so that no project's instructions or settings apply. */
export function emptyFolder(): { path: string } & Disposable {
  const path = mkdtempSync(join(tmpdir(), "evs-"));
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}
