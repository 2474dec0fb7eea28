import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Scratch, StartOptions } from "./open-scratch.ts";
import { lacks, onPath } from "./programs.ts";
import { until } from "./until.ts";

export interface TerminalOptions extends StartOptions {
  columns?: number;
  rows?: number;
}

export interface ScreenOptions {
  scrollback?: boolean;
}

export interface Terminal {
  /** Types the text literally, without Enter. */
  type(text: string): Promise<void>;
  /** Presses a key by its tmux name: `Enter`, `Escape`, `C-c`, `Down`. */
  press(key: string): Promise<void>;
  /** Types the text, then presses Enter. */
  submit(text: string): Promise<void>;
  screen(options?: ScreenOptions): Promise<string>;
  /** Returns the first screen that matches. */
  waitFor(pattern: string | RegExp, options?: ScreenOptions & { timeoutMs?: number }): Promise<string>;
  /** Waits for the exit code, which is 128 plus the number of a fatal signal. The screen stays readable. */
  exited(options?: { timeoutMs?: number }): Promise<number>;
  /** Ends the terminal before the scratch does. */
  close(): void;
}

/** Both agents take an Enter that comes sooner than this for part of a paste. */
const PASTE_WINDOW_MS = 500;
const LONGEST_ECHO_MS = 5000;
const CONFIG = "set -g status off\nset -g history-limit 50000\nset -s escape-time 0\nset -s focus-events on\n";

/** Runs a command in a tmux server of its own, which ends with the scratch. */
export async function terminal(
  box: Scratch,
  command: string,
  args: readonly string[] = [],
  { columns = 130, rows = 45, ...options }: TerminalOptions = {},
): Promise<Terminal> {
  const binary = onPath("tmux") ?? lacks("tmux");
  const folder = mkdtempSync(join(box.root, "t"));
  const socket = join(folder, "s");
  const status = join(folder, "status");
  const script = box.write(join(folder, "run.sh"), paneScript([command, ...args], status));

  async function tmux(tmuxArgs: string[], input?: string): Promise<string> {
    const { code, stdout, stderr } = await box.run(binary, ["-N", "-u", "-S", socket, ...tmuxArgs], {
      ...options,
      input,
    });
    if (code !== 0) throw new Error(`tmux ${tmuxArgs.join(" ")} failed: ${stderr}`);
    return stdout;
  }

  // -D keeps the server in the foreground, as a child that the scratch can end.
  const server = box.start(
    binary,
    ["-D", "-u", "-S", socket, "-f", box.write(join(folder, "tmux.conf"), CONFIG)],
    options,
  );
  await until(async () => (await box.run(binary, ["-N", "-S", socket, "list-sessions"])).code === 0);
  await tmux(["new-session", "-d", "-x", String(columns), "-y", String(rows), "/bin/sh", script]);

  const self: Terminal = {
    async type(text) {
      // Through a buffer, because tmux reads an argument that ends in ";" as the end of a command.
      await tmux(["load-buffer", "-", ";", "paste-buffer", "-d", "-r"], text);
    },
    async press(key) {
      await tmux(["send-keys", key]);
    },
    async submit(text) {
      const echoes = async () => echoesOf(text, await self.screen());
      const before = await echoes();
      await self.type(text);
      // The pause counts from when a busy program has read the text. Not every program shows that it has.
      const deadline = Date.now() + LONGEST_ECHO_MS;
      await until(async () => (await echoes()) > before || Date.now() > deadline);
      await sleep(PASTE_WINDOW_MS);
      await self.press("Enter");
    },
    screen: ({ scrollback } = {}) => tmux(["capture-pane", "-p", "-J", ...(scrollback ? ["-S", "-"] : [])]),
    waitFor(pattern, { timeoutMs, ...view } = {}) {
      const matching = async () => {
        const screen = await self.screen(view);
        return (typeof pattern === "string" ? screen.includes(pattern) : screen.search(pattern) >= 0) && screen;
      };
      return until(matching, { timeoutMs, describe: () => describe(String(pattern)) });
    },
    async exited({ timeoutMs } = {}) {
      const written = () => existsSync(status) && readFileSync(status, "utf8");
      return Number(await until(written, { timeoutMs, describe: () => describe("the command to exit") }));
    },
    close: server.kill,
  };
  const describe = async (awaited: string) => `${awaited}. The screen shows:\n${(await self.screen()).trimEnd()}`;
  return self;
}

/** How often a screen shows the end of a text, however it is wrapped, or a paste that an agent has folded. */
function echoesOf(text: string, screen: string): number {
  const end = text.replace(/^!|\s/g, "").slice(-20);
  return screen.replace(/\s/g, "").split(new RegExp(`${RegExp.escape(end)}|\\[Pasted`)).length - 1;
}

/** The shell outlives Ctrl-C to record the status, then holds the pane open. */
function paneScript(argv: readonly string[], statusFile: string): string {
  const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;
  return `trap : INT\n${argv.map(quote).join(" ")}\necho $? > ${quote(statusFile)}\nexec sleep 3600\n`;
}
