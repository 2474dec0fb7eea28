import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { DRIVERS } from "../../agents/registry.ts";
import { usageError } from "../../system/errors.ts";
import { printable, shellWord } from "../../system/terminal.ts";

const anyOf = (patterns: readonly string[]): RegExp => new RegExp(`^(?:${patterns.join("|")})$`);

/** A list, and not a filter, so that no key or token can get into a definition. A keychain entry goes by USER. */
const CARRIED = anyOf([
  "PATH|USER|LOGNAME|SHELL|LANG|VIRTUAL_ENV|EVS_CONFIG_PATH|EVERLOOP_STEP",
  "(?:HTTPS?|NO)_PROXY|(?:https?|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR)",
  ...DRIVERS.flatMap(({ variables }) => variables.settings),
]);
/** An agent may need these, and they are secrets. */
const KEYS = anyOf(DRIVERS.flatMap(({ variables }) => variables.keys));
/** An address can hold a login or a key. */
const holdsKey = (name: string, value: string): boolean =>
  /_(?:URL|PROXY)$/i.test(name) && /[@?]|[A-Za-z0-9]{32}/.test(value);

/** How long a tick that is asked to end may take to end its step, record and commit. */
export const STOP_SECONDS = 60;

export type When = { kind: "every"; text: string; ms: number } | { kind: "cron"; text: string };

/** What a scheduler is to start, where and when. */
export interface ScheduledJob {
  /** Unique to the folder, and safe in a file name, a unit name and a shell. */
  name: string;
  root: string;
  home: string;
  node: string;
  evs: string;
  variables: Record<string, string>;
  /** Those that are set and may be needed, and that a definition must not hold. */
  withheld: string[];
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
export type Scheduler = (job: ScheduledJob, again: string) => Schedule;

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
): ScheduledJob {
  const set = Object.entries(all).flatMap(([name, value]) => (value ? [[name, value] as const] : []));
  const withheld = set
    .filter(([name, value]) => KEYS.test(name) || (CARRIED.test(name) && holdsKey(name, value)))
    .map(([name]) => name);
  const variables = Object.fromEntries(set.filter(([name]) => CARRIED.test(name) && !withheld.includes(name)));
  if (variables.PATH) variables.PATH = [...new Set(variables.PATH.split(":"))].join(":");
  for (const text of [root, home, node, dist, ...Object.values(variables)])
    if (/[\n\t]/.test(text) || printable(text) !== text)
      throw usageError(
        `${JSON.stringify(text)} holds a control character, which a definition cannot carry.`,
        "Rename it, or use `evs loop run`.",
      );
  return { name: jobNameOf(root), root, home, node, evs: join(dist, "evs.cjs"), variables, withheld, when };
}

/** What is known to keep a scheduled tick from working here. */
export function caveatsOf({ root, home, node, withheld }: ScheduledJob, scheduler: string): string[] {
  const isOnMac = process.platform === "darwin" && /^(cron|launchd)$/.test(scheduler);
  const guarded = [
    ...["Documents", "Desktop", "Downloads", "Library/Mobile Documents"].map((name) => join(home, name)),
    "/Volumes",
  ];
  const folder = guarded.find((one) => `${root}/`.startsWith(`${one}/`));
  return [
    withheld.length > 0 &&
      `It lacks ${withheld.toSorted().join(", ")}, which you have set. Add what the agent needs yourself.`,
    ...DRIVERS.map(
      ({ agent, withoutKeychain }) =>
        isOnMac &&
        withoutKeychain &&
        `On macOS ${scheduler === "cron" ? "cron cannot" : "launchd may not"} reach ${agent.label}'s login in the keychain. ${withoutKeychain}, or use \`evs loop run\` in a terminal.`,
    ),
    isOnMac &&
      folder &&
      `macOS keeps ${scheduler} out of ${folder}. Move the project, or give Full Disk Access to ${scheduler === "cron" ? "/usr/sbin/cron" : node}.`,
  ].filter((line): line is string => Boolean(line));
}
