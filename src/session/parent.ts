import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Forked, Session } from "../agents/agent.ts";
import type { Environment } from "../system/environment.ts";
import { openingRecords } from "./open.ts";
import { Store } from "./store.ts";

export const KEEPS_FILE = "keeps.jsonl";

/** A session that the agent itself forked another from. */
export interface Parent extends Forked {
  /** What was asked of the parent after this does not hold for the fork. */
  forkedAtMs: number;
}

export function parentOf(session: Session, env: Environment): Parent | undefined {
  const { agent, id, path } = session;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const hasKeeps = (other: string): boolean => existsSync(join(new Store(env, other).folder, KEEPS_FILE));
  const base = agent.forkOf ? undefined : agent.kinOf(openingRecords(session), session, env).base;
  const forked = base ? { id: base.name, path: base.path } : agent.forkOf?.(session, hasKeeps);
  // A file system that keeps no birth time gives 0.
  return forked && forked.id !== id ? { ...forked, forkedAtMs: stats.birthtimeMs || Infinity } : undefined;
}

/** A session's parent, that one's, and so on. */
export function ancestorsOf(session: Session, env: Environment): Parent[] {
  const ancestors: Parent[] = [];
  for (let parent = parentOf(session, env); parent; ) {
    const { id, path }: Parent = parent;
    if (id === session.id || ancestors.some((one) => one.id === id)) break;
    ancestors.push(parent);
    parent = path ? parentOf({ agent: session.agent, id, path }, env) : undefined;
  }
  return ancestors;
}
