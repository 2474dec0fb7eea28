import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Forked, Session } from "../agents/agent.ts";
import { type Address, addressOf, labelOf, partsOf } from "../history/address.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { forgottenSessions } from "./archived/forgotten.ts";
import { openingRecords, openSession } from "./open.ts";
import { labelled } from "./origin.ts";
import { removedFrom } from "./removed.ts";

export const KEEPS_FILE = "keeps.jsonl";

/** A session that the agent itself forked another from. */
export interface Parent extends Forked {
  /** What addresses call its transcript. After a revert a thread has several, and is its own parent. */
  name: string;
  /** What was asked of the parent after this does not hold for the fork. */
  forkedAtMs: number;
}

export function parentOf(session: Session, env: Environment): Parent | undefined {
  const { agent, id, path } = session;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const hasKeeps = (other: string): boolean => existsSync(join(new Store(env, other).folder, KEEPS_FILE));
  const base = agent.forkOf ? undefined : agent.kinOf(openingRecords(session), session, env).base;
  const forked = base
    ? { id: base.path ? openSession(base.path).id : base.name, path: base.path }
    : agent.forkOf?.(session, hasKeeps);
  if (!forked || (!base && forked.id === id)) return undefined;
  // A file system that keeps no birth time gives 0.
  return { ...forked, name: base?.name ?? forked.id, forkedAtMs: stats.birthtimeMs || Infinity };
}

/** A session's parent, that one's, and so on. */
export function ancestorsOf(session: Session, env: Environment): Parent[] {
  const ancestors: Parent[] = [];
  for (let parent = parentOf(session, env); parent;) {
    const { id, name, path }: Parent = parent;
    if (path === session.path || ancestors.some((one) => one.name === name)) break;
    ancestors.push(parent);
    parent = path ? parentOf({ agent: session.agent, id, path }, env) : undefined;
  }
  return ancestors;
}

/** What was removed from a session, and from those whose transcripts it copied or its reader goes through. */
export function removedAlong(session: Session, env: Environment): Address[] {
  const ancestors = ancestorsOf(session, env);
  // A record keeps its id from copy to copy, so this finds the records of any ancestor.
  const linesFrom = ancestors[0]?.linesFrom;
  const inherited = ancestors.flatMap(({ id, name, path = "" }) => {
    const removed = [...removedFrom({ id, path }, env)];
    if (!session.agent.forkOf) return removed.map((at) => labelled(at, labelOf(name)));
    if (!path || removed.length === 0) return [];
    return linesFrom?.(path, new Set(removed.map((at) => partsOf(at).line))).map((line) => addressOf(line)) ?? [];
  });
  return [...removedFrom(session, env), ...inherited];
}

/** What addresses call the transcripts of forgotten sessions that this one's reader goes through. */
export function forgottenAlong(session: Session, env: Environment): Set<string> {
  const others = session.agent.forkOf ? [] : ancestorsOf(session, env).filter(({ id }) => id !== session.id);
  const forgotten = others.length > 0 ? forgottenSessions(env) : undefined;
  return new Set(others.filter(({ id }) => forgotten?.has(id)).map(({ name }) => labelOf(name)));
}

/** What addresses call a session's transcript, if a revert has made that something other than the session's id. */
export function revisionOf(session: Session, env: Environment): string | undefined {
  if (session.agent.forkOf || !existsSync(session.path)) return undefined;
  const { name } = session.agent.kinOf(openingRecords(session), session, env);
  return name === session.id ? undefined : name;
}
