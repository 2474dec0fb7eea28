import { basename } from "node:path";
import { type Command, InvalidArgumentError, Option, type OptionValues } from "@commander-js/extra-typings";
import type { Agent, Session } from "../agents/agent.ts";
import { ADAPTERS, AGENTS } from "../agents/registry.ts";
import type { Environment } from "../system/environment.ts";
import { discoverSession, type Search } from "../transcript/discover.ts";
import { pathOf, resolveSession } from "../transcript/resolve.ts";

/** EverSession's flags for saying where to look for a session. */
export interface Where {
  agent: string;
  cwd?: string;
  lookbackDays: number;
}

export function count(text: string, most = Infinity): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 1${most === Infinity ? " up" : ` to ${most}`}.`);
}

/** Such as `--codex-sessions-dir`, for an agent whose transcripts are in a folder called `sessions`. */
const folderOption = ({ name, sessionsFolder }: Agent) =>
  new Option(`--${name}-${basename(sessionsFolder)}-dir <dir>`, `look here in place of ${sessionsFolder}`);

export function withWhere<Args extends unknown[], Flags extends OptionValues>(command: Command<Args, Flags>) {
  const withFlags = command
    .addOption(
      new Option("--agent <name>", "look only among this agent's sessions")
        .choices(["auto", ...AGENTS.map(({ name }) => name)])
        .default("auto"),
    )
    .option("--cwd <path>", "act as if run in this directory")
    .option("--lookback-days <n>", "how far back to look for a session", (text) => count(text), 14);
  for (const { agent } of ADAPTERS) withFlags.addOption(folderOption(agent));
  return withFlags;
}

export function placeOf(
  flags: Where,
  outer: Environment,
): { env: Environment; search: Pick<Search, "agentName" | "lookbackDays" | "folders"> } {
  const folderOf = (agent: Agent): string | undefined => {
    const path: string | undefined = Reflect.get(flags, folderOption(agent).attributeName());
    return path && pathOf(path, outer);
  };
  return {
    env: { ...outer, cwd: pathOf(flags.cwd ?? ".", outer) },
    search: {
      agentName: flags.agent === "auto" ? undefined : flags.agent,
      lookbackDays: flags.lookbackDays,
      folders: Object.fromEntries(AGENTS.map((agent) => [agent.name, folderOf(agent)])),
    },
  };
}

/** The session that a ref names, and the folder given in place of its agent's own. */
export async function sessionWhere(
  ref: string | undefined,
  flags: Where,
  outer: Environment,
): Promise<{ session: Session; folder?: string }> {
  const { env, search } = placeOf(flags, outer);
  if (!Object.values(search.folders).some(Boolean))
    return { session: await resolveSession(ref, env, search.agentName) };
  const session = await discoverSession({ ...search, ref, tailLines: 0, fallsBack: false, mostCandidates: 0 }, env);
  return { session, folder: search.folders[session.agent.name] };
}
