import { writeSync } from "node:fs";
import type { Waiting } from "../recall/notes.ts";
import { printable } from "../system/terminal.ts";

const CELLS = 20;
const CLEAR_LINE = "\r\u001b[K";

export function bar(share: number): string {
  const filled = Math.min(CELLS, Math.floor(share * CELLS));
  return "█".repeat(filled) + "▒".repeat(CELLS - filled);
}

/** Draws one line of progress on a terminal, over the last. Elsewhere it draws nothing. */
export function draw(line: string): void {
  const { isTTY, columns } = process.stderr;
  // A line that wrapped, also by an echoed ^C, could not be drawn over. A terminal of unknown width gives 0.
  if (isTTY) writeSync(2, CLEAR_LINE + printable(line).slice(0, (columns || Infinity) - 3));
}

/** A bar that fills towards the deadline. Ctrl-C skips the wait; a request to end ends what is waited for first. */
export const showWait: Waiting = (what, deadlineMs, giveUp) => {
  const start = Date.now();
  const timer = setInterval(() => {
    const ms = Date.now() - start;
    draw(`${what} ${bar(ms / deadlineMs)} ${Math.floor(ms / 1000)}/${deadlineMs / 1000} s (Ctrl-C skips it)`);
  }, 200);
  let ending: NodeJS.Signals | undefined;
  const onSignal = (signal: NodeJS.Signals): void => {
    if (signal !== "SIGINT") ending = signal;
    giveUp();
  };
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  for (const signal of signals) process.on(signal, onSignal);
  return {
    [Symbol.dispose]() {
      clearInterval(timer);
      draw("");
      for (const signal of signals) process.off(signal, onSignal);
      if (ending) process.kill(process.pid, ending);
    },
  };
};
