import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { unlessMissing } from "../../system/errors.ts";
import { type Fields, fields, string } from "../../system/json.ts";
import type { Holder, Kin, Listed, Session } from "../agent.ts";

/** `rollout-<time>-<thread id>.jsonl`. After a revert a new file carries the thread on, with `_<its own id>` added. */
const NAME = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst)?$/;

export const commandOf = (env: Environment): string => env.variables.EVS_CODEX_BIN || "codex";

export const codexHome = (env: Environment): string => env.variables.CODEX_HOME || join(env.home, ".codex");

/** The Codex home that a rollout lies in, if any. */
export const homeOf = (path: string): string | undefined =>
  /^(.*)[\\/](?:sessions[\\/]\d+[\\/]\d+[\\/]\d+|archived_sessions)$/.exec(dirname(path))?.[1];

/** Codex names its files and folders by local time. */
export function newRolloutPath(sessions: string, id: string, now: Date): string {
  const time = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
  return join(sessions, ...time.slice(0, 10).split("-"), `rollout-${time.replaceAll(":", "-")}-${id}.jsonl`);
}

/** Node's own recursive listing takes several times as long, and every search lists them all. */
function rolloutsUnder(folder: string): string[] {
  return (unlessMissing(() => readdirSync(folder)) ?? []).flatMap((name) =>
    NAME.test(name) ? folder + sep + name : /^\d+$/.test(name) ? rolloutsUnder(folder + sep + name) : [],
  );
}

function rolloutsIn(home: string): string[] {
  return ["sessions", "archived_sessions"].flatMap((name) => rolloutsUnder(join(home, name)));
}

/** One file for each thread: the newest, where a revert has left several. The id after the `_` begins with its time. */
export function list(env: Environment): Listed[] {
  const newest = new Map<string, Listed & { revision: string }>();
  for (const path of rolloutsIn(codexHome(env))) {
    const [, id = "", revision = ""] = NAME.exec(path) ?? [];
    if (revision >= (newest.get(id)?.revision ?? "")) newest.set(id, { id, path, revision });
  }
  return [...newest.values()].map(({ id, path }) => ({ id, path }));
}

/** In the folder of the latest day. */
export function findNew(id: string, env: Environment): string | undefined {
  const names = (folder: string): string[] => unlessMissing(() => readdirSync(folder)) ?? [];
  const latest = (folder: string): string =>
    join(
      folder,
      names(folder)
        .filter((name) => /^\d+$/.test(name))
        .sort()
        .at(-1) ?? "",
    );
  const day = latest(latest(latest(join(codexHome(env), "sessions"))));
  const name = names(day).find((one) => one.endsWith(`${id}.jsonl`));
  return name && join(day, name);
}

/** What a `history_base` would call this file. */
export function baseIdOf(path: string): string | undefined {
  const [, thread, revision] = NAME.exec(basename(path)) ?? [];
  return revision ?? thread;
}

/** The file that a `history_base` names: beside the given rollout, in its Codex home, or in the user's. */
export function findRollout(id: string, near: string, env: Environment): string | undefined {
  const isIt = (path: string): boolean => baseIdOf(path) === id;
  const beside = readdirSync(dirname(near)).find(isIt);
  if (beside) return join(dirname(near), beside);
  return [...new Set([homeOf(near), codexHome(env)])].flatMap((home) => (home ? rolloutsIn(home) : [])).find(isIt);
}

export function kinOf(meta: Fields, { id, path }: Session, env: Environment): Kin {
  const parent = string(meta.parent_thread_id);
  const base = string(fields(meta.history_base).thread_id);
  return {
    name: NAME.exec(path)?.[2] ?? id,
    session: parent ? string(meta.session_id) || parent : id,
    base: base ? { name: base, path: findRollout(base, path, env) } : undefined,
    companions: [],
  };
}

export function lockOf({ id, path }: Session): string | undefined {
  const home = homeOf(path) ?? homeOf(realpathSync(path));
  return home && join(home, "thread-writer-locks", `${id}.lock`);
}

/** 5 is LOCK_SH and LOCK_NB. */
const PERL_FLOCK = 'open(my $file, "<", $ARGV[0]) or exit 1; exit !flock($file, 5)';

/** A killed Codex leaves its lock file behind, unlocked. Node cannot test that. With no program that can, it counts as held. */
export async function holderOf(session: Session): Promise<Holder | undefined> {
  const lock = lockOf(session);
  if (!lock || !existsSync(lock)) return undefined;
  const tried = spawnSync("flock", ["--nonblock", "--shared", lock, "true"]);
  // macOS has no `flock`, but comes with Perl.
  const { status } = tried.error ? spawnSync("perl", ["-e", PERL_FLOCK, "--", lock]) : tried;
  return status === 0 ? undefined : {};
}
