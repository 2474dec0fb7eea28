import { statSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import { AGENTS } from "../agents/registry.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { hasCode, UserError, unlessMissing } from "../system/errors.ts";
import { forgottenIfKnown } from "./archived/forgotten.ts";
import { type Label, labelFor } from "./label.ts";
import { pinsOf } from "./pins.ts";
import { Projects } from "./project.ts";

const CACHE = "labels.json";

/** By path. A label stands while its file's size and time do. */
interface Cache {
  labels: Record<string, Label & { stamp: string }>;
}

export interface Listing {
  id: string;
  agent: string;
  title: string;
  path: string;
  directory: string | undefined;
  modifiedMs: number;
  bytes: number;
  isLive: boolean;
  pins: string[];
}

export const forgetLabels = (env: Environment): void => new Store(env).remove(CACHE);

/** One damaged file must not hide the others. */
function labelOrNone(session: Session, env: Environment): Label | undefined {
  try {
    return labelFor(session, env);
  } catch (error) {
    if (error instanceof UserError || hasCode(error, "EACCES", "ENOENT")) return undefined;
    throw error;
  }
}

/** The sessions of this project or of all, the most recently written first. Subagents count as part of theirs. */
export async function listSessions(
  env: Environment,
  wanted: { all?: boolean; agent?: string } = {},
): Promise<Listing[]> {
  const store = new Store(env);
  const known = store.readCache<Cache>(CACHE)?.labels ?? {};
  const labels: Cache["labels"] = {};
  const projects = new Projects(env);
  const here = projects.at(env.cwd);
  let asked: { forgotten?: Set<string> } | undefined;
  const pins = pinsOf(env);
  const listings: Listing[] = [];
  let hasNews = false;
  for (const agent of AGENTS) {
    const names = agent.names?.(env);
    const perhapsLive = agent.perhapsLive?.(env);
    for (const { id, path } of agent.list(env)) {
      const stats = unlessMissing(() => statSync(path));
      if (!stats?.isFile()) continue;
      const stamp = `${stats.size} ${stats.mtimeMs}`;
      let label = known[path];
      if (label?.stamp !== stamp) {
        const fresh = labelOrNone({ id, path, agent }, env);
        // A title is often a first prompt, so a forgotten session has none. Only a new one is worth opening the archive.
        const isRetitled = fresh !== undefined && fresh.title !== (label?.title ?? "");
        if (isRetitled) asked ??= { forgotten: forgottenIfKnown(env) };
        label = fresh && { ...fresh, stamp, ...(asked?.forgotten?.has(id) && { title: "" }) };
        hasNews ||= fresh !== undefined;
      }
      if (label) labels[path] = label;
      if (label?.isSubagent || agent.name !== (wanted.agent ?? agent.name)) continue;
      if (!wanted.all && !(label?.directory && projects.ofTranscript(label.directory, path) === here)) continue;
      listings.push({
        id,
        agent: agent.name,
        title: names?.get(id) || (label?.title ?? ""),
        path,
        directory: label?.directory,
        modifiedMs: Math.floor(stats.mtimeMs),
        bytes: stats.size,
        isLive: perhapsLive?.has(id) === true && (await agent.holderOf({ id, path, agent }, env)) !== undefined,
        pins: pins.filter((pin) => pin.sessionId === id).map(({ name }) => name),
      });
    }
  }
  const isChanged = hasNews || Object.keys(known).length !== Object.keys(labels).length;
  if (isChanged && (!asked || asked.forgotten)) store.writeCache<Cache>(CACHE, { labels });
  return listings.sort((a, b) => b.modifiedMs - a.modifiedMs);
}
