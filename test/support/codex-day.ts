import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Scratch } from "./open-scratch.ts";
import { png } from "./png.ts";
import { until } from "./until.ts";

/** A document too long for a brief to quote, each line of it different. */
export const pasted = (name: string, lines: number): string =>
  Array.from({ length: lines }, (_, line) => `${name} clause ${line}: the field is ${line * 7} bytes wide.`).join("\n");

export function writeImage(box: Scratch, name: string, side: number): void {
  writeFileSync(join(box.project, name), Buffer.from(png(side, side).source.data, "base64"));
}

/** Gives the user command hooks: `[event, matcher, command]`. */
export function writeHooks(box: Scratch, hooks: readonly (readonly [string, string, string])[]): void {
  const events: Record<string, object[]> = {};
  for (const [event, matcher, command] of hooks)
    events[event] = [...(events[event] ?? []), { matcher, hooks: [{ type: "command", command }] }];
  box.write(join(box.home, ".codex/hooks.json"), JSON.stringify({ hooks: events }));
}

/** Starts the server that terminals share, which makes the supervisor swap and not restart. Gives a way to end it. */
export async function startSharedServer(box: Scratch): Promise<() => Promise<unknown>> {
  const server = box.start("codex", ["app-server", "--listen", "unix://"]);
  await until(() => existsSync(join(box.home, ".codex/app-server-control/app-server-control.sock")));
  return () => {
    server.kill();
    return server.done;
  };
}

const MCP_SERVER = `
const tool = { name: "weigh", description: "Weighs a parcel.", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } };
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "scales", version: "1" }, instructions: "Scales for parcels." },
    "tools/list": { tools: [tool] },
    "tools/call": { content: [{ type: "text", text: "3 kg" }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "No such method." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
`;

/** The table in `config.toml` for an MCP server with one tool, `mcp__scales` `weigh`. */
export const mcpServerTable = (box: Scratch): string =>
  `[mcp_servers.scales]\ncommand = "node"\nargs = [${JSON.stringify(box.write(join(box.root, "scales.cjs"), MCP_SERVER))}]`;
