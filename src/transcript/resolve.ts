import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Session } from "../agents/agent.ts";
import { AGENTS } from "../agents/registry.ts";
import { didYouMean } from "../history/nearest.ts";
import type { Environment } from "../system/environment.ts";
import { unlessMissing, usageError } from "../system/errors.ts";
import { openSession } from "./open.ts";
import { checkPins, pinsOf } from "./pins.ts";
import { startedHere } from "./project.ts";

const HINT = "Pass a session id or its first few characters, the path of a transcript, or `last`.";
export const SHORTEST_PREFIX = 4;

const isFile = (path: string): boolean => unlessMissing(() => statSync(path))?.isFile() === true;

export const isPath = (ref: string, env: Environment): boolean =>
  /[\\/]|^[~.]|\.jsonl(\.\w+)?$/.test(ref) || isFile(resolve(env.cwd, ref));

export const pathOf = (ref: string, env: Environment): string =>
  resolve(
    env.cwd,
    ref.replace(/^~(?=$|[\\/])/, () => env.home),
  );

export const allSessions = (env: Environment): Session[] =>
  AGENTS.flatMap((agent) => agent.list(env).map(({ id, path }) => ({ id, path, agent })));

export function theOnly(sessions: readonly Session[], none: string, many: string): Session {
  const [first] = sessions;
  if (!first) throw usageError(none, HINT);
  if (sessions.length === 1) return first;
  const list = sessions.slice(0, 8).map(({ agent, id, path }) => `\n  ${id}  ${agent.name}  ${path}`);
  throw usageError(many + list.join(""), "Pass more of the id, or the path.");
}

export const newestFirst = (sessions: readonly Session[], sinceMs = -Infinity): Session[] =>
  sessions
    .flatMap((session) => {
      const stats = unlessMissing(() => statSync(session.path));
      return stats?.isFile() && stats.mtimeMs >= sinceMs ? [{ session, time: stats.mtimeMs }] : [];
    })
    .sort((a, b) => b.time - a.time)
    .map(({ session }) => session);

/** The id or path that a pin's name stands for. Any other ref comes back as it is, and so does the name of a file. */
export function pinned(ref: string, env: Environment): string {
  const pin = ref === "last" ? undefined : pinsOf(env).find(({ name }) => name === ref);
  if (!pin || isFile(pathOf(ref, env))) return ref;
  // An id follows a transcript that has moved, and finds one that is only in the archive.
  return isFile(pin.sessionPath) && !allSessions(env).some(({ id }) => id === pin.sessionId)
    ? pin.sessionPath
    : pin.sessionId;
}

/** The session that a `<ref>` names: by its path, or else among these. */
export function sessionAmong(sessions: readonly Session[], given: string, env: Environment): Session {
  const ref = pinned(given, env);
  if (isPath(ref, env)) return openSession(pathOf(ref, env));
  if (ref === "last") {
    const last = newestFirst(sessions).find(startedHere(env));
    if (!last) throw usageError(`No session was started in ${env.cwd}.`, HINT);
    return last;
  }
  const prefix = ref.toLowerCase();
  const matches = prefix.length < SHORTEST_PREFIX ? [] : sessions.filter(({ id }) => id.startsWith(prefix));
  const none = ref === given ? `No session matches "${ref}".` : `The session pinned as "${given}", ${ref}, is gone.`;
  if (matches.length === 0) checkPins(env);
  const names = matches.length === 0 && ref === given ? [...pinsOf(env).map(({ name }) => name), "last"] : [];
  const guess = didYouMean(given, names);
  if (guess) throw usageError(none, guess);
  return theOnly(matches, none, `Several sessions match "${given}":`);
}

/** The session that this command runs in, or else all that are running in this project. */
export async function runningAmong(sessions: readonly Session[], env: Environment): Promise<Session[]> {
  // An agent started by another sees both variables. The inner one is the one that has just written.
  const [enclosing] = newestFirst(sessions.filter(({ agent, id }) => agent.enclosingSession(env) === id));
  if (enclosing) return [enclosing];
  const isHere = startedHere(env);
  const live = [];
  for (const session of newestFirst(sessions))
    if ((await session.agent.holderOf(session, env)) && isHere(session)) live.push(session);
  return live;
}

/** Finds the session that a `<ref>` names. `agentName` narrows the search to one agent. */
export async function resolveSession(ref: string | undefined, env: Environment, agentName?: string): Promise<Session> {
  // A path spares listing every session.
  if (ref !== undefined && isFile(pathOf(ref, env))) return openSession(pathOf(ref, env));
  const all = allSessions(env).filter(({ agent }) => agentName === undefined || agent.name === agentName);
  if (ref !== undefined) return sessionAmong(all, ref, env);
  return theOnly(
    await runningAmong(all, env),
    "No session is running in this project, so say which one you mean.",
    "Several sessions are running in this project:",
  );
}
