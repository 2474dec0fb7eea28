import { spawn } from "node:child_process";

export interface Watchdog {
  /** It ends, and does nothing. */
  dismiss(): void;
  /** It acts now. */
  release(): void;
}

/** Has a shell script run when this process ends, also by `kill -9`: the script waits on a pipe that only we hold open. */
export function watchdog(script: string, args: readonly string[], variables?: NodeJS.ProcessEnv): Watchdog {
  const waiting = `read -r word; [ "$word" = done ] && exit\n${script}`;
  const child = spawn("/bin/sh", ["-c", waiting, "evs-watchdog", ...args], {
    env: variables,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  child.on("error", () => undefined).unref();
  child.stdin.on("error", () => undefined);
  return { dismiss: () => child.stdin.end("done\n"), release: () => child.stdin.end() };
}
