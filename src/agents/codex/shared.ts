import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { unlessMissing } from "../../system/errors.ts";
import { type Fields, fields, items, number, string } from "../../system/json.ts";
import { valueIn } from "../arguments.ts";
import type { Started, Watched } from "../driver.ts";
import { codex } from "./agent.ts";
import { codexHome } from "./find.ts";
import type { Server } from "./server.ts";
import { undeliveredIn } from "./subagents.ts";

/** How long after a key, as the terminal notes it, a thread can start because of that key. */
const KEY_MS = 10_000;

async function loadedOn(server: Server): Promise<Fields[]> {
  const { data } = await server.call("thread/loaded/list");
  // One can be unloaded between the two calls.
  const read = await Promise.allSettled(items(data).map((threadId) => server.call("thread/read", { threadId })));
  return read.flatMap((result) => (result.status === "fulfilled" ? [fields(result.value.thread)] : []));
}

async function isIdle(server: Server, id: string): Promise<boolean> {
  const loaded = await loadedOn(server);
  const family = loaded.filter((thread) => thread.id === id);
  for (const member of family) family.push(...loaded.filter((thread) => thread.parentThreadId === member.id));
  for (const { id: threadId, status, ephemeral } of family) {
    if (fields(status).type === "active") return false;
    if (items((await server.call("thread/backgroundTerminals/list", { threadId })).data).length > 0) return false;
    if (!ephemeral && items((await server.call("thread/queue/list", { threadId })).data).length > 0) return false;
  }
  return family.length > 0;
}

/** Archiving unloads a thread and frees its lock. The terminal takes it up again by itself once it is back. */
function watched(server: Server, id: string, path: string): Watched {
  return {
    session: { agent: codex, id, path },
    isIdle: () => isIdle(server, id),
    undelivered: () => undeliveredIn(path),
    async setAside(work) {
      await server.call("thread/archive", { threadId: id });
      try {
        const { thread } = await server.call("thread/read", { threadId: id });
        return await work({ agent: codex, id, path: string(fields(thread).path) });
      } finally {
        await server.call("thread/unarchive", { threadId: id });
      }
    },
  };
}

/**
 * The threads that one terminal has on the background server. The server does not say whose a thread is, so ours are
 * those of our directory that were started or prompted just as this terminal was started or typed on.
 */
export class SharedThreads {
  readonly #started: Started;
  readonly #env: Environment;
  readonly #sinceMs = Date.now();
  readonly #ids = new Set<string>();
  #server: Server | undefined;

  constructor(started: Started, env: Environment) {
    this.#started = started;
    this.#env = env;
  }

  get hasAny(): boolean {
    return this.#ids.size > 0;
  }

  async current(): Promise<Watched | undefined> {
    if (!this.#server?.isOpen) this.#server = await (await import("./server.ts")).sharedServer(codexHome(this.#env));
    const server = this.#server;
    if (!server) return undefined;
    const loaded = (await loadedOn(server)).filter((thread) => !thread.ephemeral && !thread.parentThreadId);
    for (const thread of loaded.sort((a, b) => number(a.createdAt) - number(b.createdAt)))
      if (this.#isOurs(thread)) this.#ids.add(string(thread.id));
    const [newest] = loaded
      .filter(({ id }) => this.#ids.has(string(id)))
      .sort((a, b) => number(b.recencyAt) - number(a.recencyAt) || number(b.createdAt) - number(a.createdAt));
    const path = string(newest?.path);
    return path && statSync(path, { throwIfNoEntry: false }) ? watched(server, string(newest?.id), path) : undefined;
  }

  async close(): Promise<void> {
    await this.#server?.close();
  }

  #isOurs(thread: Fields): boolean {
    const { args, isTaken, lastInputMs } = this.#started;
    const id = string(thread.id);
    if (this.#ids.has(id) || isTaken(id)) return false;
    if (args.includes("resume") && args.includes(id)) return true;
    if (!this.#isHere(string(thread.cwd))) return false;
    const since = Math.floor(this.#sinceMs / 1000) * 1000;
    if (!this.hasAny && number(thread.createdAt) * 1000 >= since) return true;
    const usedMs = number(thread.recencyAt) * 1000;
    const keyMs = this.hasAny ? lastInputMs() : Math.max(lastInputMs(), since);
    return usedMs >= since && Math.abs(usedMs - keyMs) < KEY_MS && Date.now() - usedMs < KEY_MS;
  }

  #isHere(directory: string): boolean {
    const { args } = this.#started;
    const given = valueIn(args, "-C", "--cd") ?? ".";
    const real = (path: string): string => unlessMissing(() => realpathSync(path)) ?? path;
    return args.includes("--worktree") || real(directory) === real(resolve(this.#env.cwd, given));
  }
}
