import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { usageError } from "../../system/errors.ts";
import { printable, shellWord } from "../../system/terminal.ts";

/** A list, and not a filter, so that no key or token can get into a definition. */
const CARRIED = [
  "PATH",
  "CLAUDE_CONFIG_DIR",
  "CODEX_HOME",
  "EVS_CLAUDE_BIN",
  "EVS_CODEX_BIN",
  "EVS_CONFIG_PATH",
  "EVERLOOP_STEP",
];

/** How long a tick that is asked to end may take to end its step, record and commit. */
export const STOP_SECONDS = 60;

export type When = { kind: "every"; text: string; ms: number } | { kind: "cron"; text: string };

/** What a scheduler is to start, where and when. */
export interface Job {
  /** Unique to the folder, and safe in a file name, a unit name and a shell. */
  name: string;
  root: string;
  home: string;
  node: string;
  evs: string;
  variables: Record<string, string>;
  when: When;
}

export interface Schedule {
  /** Those of one schedule are printed one after the other. A crontab has no path. */
  files: { path?: string; text: string }[];
  /** Shell commands that save the definition and switch it on, show its output, and switch it off. */
  on: string[];
  log: string;
  off: string;
}

/** `again` is the command that prints the definition. */
export type Scheduler = (job: Job, again: string) => Schedule;

export const flagsOf = ({ kind, text }: When): string[] => [`--${kind}`, text];

export function inexact(scheduler: string, when: When, reason: string): Error {
  return usageError(
    `${flagsOf(when).map(shellWord).join(" ")} cannot be written exactly for ${scheduler}: ${reason}.`,
    "Choose another, or use --with pm2 or `evs loop run`, which take any.",
  );
}

export function jobNameOf(root: string): string {
  const words =
    basename(root)
      .normalize("NFD")
      .replace(/\p{M}/gu, "")
      .slice(0, 30)
      .match(/[a-z\d]+/gi) ?? [];
  return ["evs", ...words, crc32(root).toString(16)].join("-").toLowerCase();
}

export function jobOf(
  { root, home, node, dist }: { root: string; home: string; node: string; dist: string },
  all: Readonly<Record<string, string | undefined>>,
  when: When,
): Job {
  const variables = Object.fromEntries(CARRIED.flatMap((name) => (all[name] ? [[name, all[name]]] : [])));
  if (variables.PATH) variables.PATH = [...new Set(variables.PATH.split(":"))].join(":");
  for (const text of [root, home, node, dist, ...Object.values(variables)])
    if (/[\n\t]/.test(text) || printable(text) !== text)
      throw usageError(
        `${JSON.stringify(text)} holds a control character, which a definition cannot carry.`,
        "Rename it, or use `evs loop run`.",
      );
  return { name: jobNameOf(root), root, home, node, evs: join(dist, "evs.cjs"), variables, when };
}
