import { Option } from "@commander-js/extra-typings";
import { AGENTS } from "../agents/registry.ts";
import { loadConfig } from "../config/load.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { handleOf, type SessionHandle } from "../transcript/handle.ts";
import type { Transcript } from "../transcript/read.ts";
import { resolveSession } from "../transcript/resolve.ts";
import { warn } from "./output.ts";

export const agentOption = () =>
  new Option("--agent <name>", "look only among this agent's sessions").choices(AGENTS.map(({ name }) => name));

/** The session that a command works on. A mistake in the config stops a command that writes, and warns any other. */
export async function handleFor(
  ref: string | undefined,
  options: { agent?: string },
  env: Environment,
  writes = false,
): Promise<SessionHandle> {
  const config = await loadConfig(env);
  if (writes && config.problems.length > 0) throw usageError(config.problems.join("\n"));
  for (const problem of config.problems) warn(problem);
  const session = await resolveSession(ref, env, options.agent);
  return handleOf(session, config, env);
}

export function warnOfDamage({ unreadable }: Pick<Transcript, "unreadable">): void {
  if (unreadable.length === 0) return;
  const lines = unreadable.slice(0, 10).join(", ") + (unreadable.length > 10 ? " and more" : "");
  warn(
    unreadable.length === 1
      ? `Line ${lines} is not a whole record. It stays as it is.`
      : `Lines ${lines} are not whole records. They stay as they are.`,
  );
}
