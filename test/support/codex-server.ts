import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Server } from "../../src/agents/codex/server.ts";
import { fields, items, string } from "../../src/system/json.ts";
import type { Scratch } from "./open-scratch.ts";
import { until } from "./until.ts";

/** Runs `work` with a real app server of its own, as an IDE has one, and waits until that has let go of its threads. */
export async function withServer<T>(box: Scratch, work: (server: Server) => Promise<T>): Promise<T> {
  const { child, done } = box.start("codex", ["app-server"]);
  const server = new Server(
    (text) => child.stdin.write(`${text}\n`),
    async () => {
      child.stdin.end();
      await done;
    },
  );
  createInterface({ input: child.stdout }).on("line", (line) => server.receive(line));
  try {
    return await work(await server.greet());
  } finally {
    await server.close();
  }
}

/** Sends a prompt, waits until its turn has ended, well or badly, and gives the turn's id. */
export async function takeTurn(server: Server, threadId: string, text: string): Promise<string> {
  const { turn } = await server.call("turn/start", { threadId, input: [{ type: "text", text }] });
  const id = string(fields(turn).id);
  const ending = new RegExp(`"task_complete"[^\\n]*"turn_id":"${id}"`);
  await until(async () => {
    const { path, status } = fields(
      (await server.call("thread/read", { threadId }).catch(() => ({ thread: {} }))).thread,
    );
    return (
      fields(status).type !== "active" && existsSync(string(path)) && ending.test(readFileSync(string(path), "utf8"))
    );
  });
  return id;
}

export const startThread = async (server: Server, params: object = {}): Promise<string> =>
  string(fields((await server.call("thread/start", params)).thread).id);

/** Does what a user does in Codex's review of hooks, for all but those that are to stay `untrusted`. */
export function trustHooks(box: Scratch, untrusted?: RegExp): Promise<unknown> {
  return withServer(box, async (server) => {
    const { data } = await server.call("hooks/list", { cwds: [box.project] });
    const hooks = items(fields(items(data)[0]).hooks)
      .map(fields)
      .filter(({ command }) => !untrusted?.test(string(command)));
    const value = Object.fromEntries(hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
    return server.call("config/batchWrite", { edits: [{ keyPath: "hooks.state", mergeStrategy: "upsert", value }] });
  });
}
