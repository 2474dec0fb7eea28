import type { Command } from "@commander-js/extra-typings";
import { AGENTS } from "../agents/registry.ts";
import { subjectOf } from "../recall/subject.ts";
import { type Caller, callTool } from "../recall/tools.ts";
import type { Environment } from "../system/environment.ts";
import type { Fields } from "../system/json.ts";
import { directoryOf } from "../transcript/open.ts";
import { allSessions } from "../transcript/resolve.ts";

/** A client that does not say where it works starts the server in its project. */
function callerOf(meta: Fields, env: Environment): Caller {
  const agent = AGENTS.find((one) => one.mcpCaller?.(meta, env));
  const said = agent?.mcpCaller?.(meta, env);
  const session = allSessions(env).find((one) => one.id === (said?.sessionId ?? one.agent.enclosingSession(env)));
  const directory = (session && directoryOf(session)) ?? said?.directory ?? env.cwd;
  return { directory, session: session && subjectOf(session), agent };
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
