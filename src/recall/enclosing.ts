import { AGENTS } from "../agents/registry.ts";
import type { Environment } from "../system/environment.ts";
import { accountFor, accountOf, accountOfArchived } from "../transcript/account.ts";
import { withLibrary } from "../transcript/archived/library.ts";
import { allSessions, newestFirst } from "../transcript/resolve.ts";

/** The account of the agent whose shell this is, as a list of one. Nothing, for a person at their own shell. */
export function enclosingAccounts(env: Environment): string[] | undefined {
  const agent = AGENTS.find((one) => one.enclosingSession(env));
  if (!agent) return undefined;
  // An agent started by another sees both variables. The inner one is the one that has just written.
  const [session] = newestFirst(allSessions(env).filter((one) => one.agent.enclosingSession(env) === one.id));
  if (session) return [accountOf(session, env)];
  // An agent can be set to hide the variable that names its folder from the commands that it runs.
  const [file] = withLibrary(env, ({ archive }) => archive.named(agent.enclosingSession(env) ?? ""));
  return [file ? accountOfArchived(file, env) : accountFor(agent, env)];
}
