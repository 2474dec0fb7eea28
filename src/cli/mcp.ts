import type { Command } from "@commander-js/extra-typings";
import { AGENTS } from "../agents/agents.ts";
import { subjectOf } from "../recall/subject.ts";
import { type Caller, callTool } from "../recall/tools.ts";
import type { Environment } from "../system/environment.ts";
import { type Fields, string } from "../system/json.ts";
import { directoryOf } from "../transcript/open.ts";
import { allSessions } from "../transcript/resolve.ts";

/** Codex names its thread with each call, and may start the server anywhere. Other clients start it in the project. */
function callerOf(meta: Fields, env: Environment): Caller {
  const thread = string(meta.threadId);
  const session = allSessions(env).find(({ agent, id }) => id === (thread || agent.enclosingSession(env)));
  const directory = (session && directoryOf(session)) ?? env.variables.CLAUDE_PROJECT_DIR ?? env.cwd;
  const name = thread ? "codex" : env.variables.CLAUDE_PROJECT_DIR && "claude";
  return { directory, session: session && subjectOf(session), agent: AGENTS.find((agent) => agent.name === name) };
}

export function addMcp(program: Command, env: Environment): void {
  program
    .command("mcp")
    .description("serve search and show to an agent, as an MCP server on stdio")
    .action(async () => {
      const { serve } = await import("../mcp/server.ts");
      serve((tool, input, meta) => callTool(tool, input, callerOf(meta, env), env));
    });
}
