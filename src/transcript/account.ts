import { resolve } from "node:path";
import type { Agent, Session } from "../agents/agent.ts";
import { AGENTS, agentNamed } from "../agents/registry.ts";
import type { Origin } from "../archive/archive.ts";
import type { Environment } from "../system/environment.ts";
import { realOf } from "../system/repository-identity.ts";

// An account is an agent's config folder, which holds a login and its sessions. The usual folders of all agents are one.

const USUAL = "default";

function accountIn(folder: string, agent: Agent, env: Environment): string {
  const usual = agent.configFolder({ ...env, variables: {} });
  if (folder === usual) return USUAL;
  const real = realOf(resolve(env.cwd, folder));
  return real === realOf(usual) ? USUAL : real;
}

/** The account that an agent started from here would run in. */
export const accountFor = (agent: Agent, env: Environment): string => accountIn(agent.configFolder(env), agent, env);

/** A transcript that lies in no config folder counts as of the account that works on it. */
export const accountOf = ({ agent, path }: Pick<Session, "agent" | "path">, env: Environment): string =>
  accountIn(agent.configFolderOf(path) ?? agent.configFolder(env), agent, env);

/** An archive that is not migrated yet has only the path. */
export function accountOfArchived(file: Pick<Origin, "account" | "agent" | "path">, env: Environment): string {
  if (file.account) return file.account;
  const agent = agentNamed(file.agent);
  return agent ? accountOf({ agent, path: file.path }, { ...env, variables: {} }) : USUAL;
}

/** Those that the agents would run in, if started from this shell. */
export const accountsOfShell = (env: Environment): string[] => AGENTS.map((agent) => accountFor(agent, env));

/** For a client that does not say who it is. A folder that was named for it rules out the usual ones. */
export function accountsOfClient(env: Environment): string[] {
  const named = accountsOfShell(env).filter((account) => account !== USUAL);
  return named.length > 0 ? named : [USUAL];
}
