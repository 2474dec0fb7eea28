import { spawn } from "node:child_process";
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createConnection } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import WebSocket from "ws";
import type { Environment } from "../../system/environment.ts";
import { hasCode, messageOf, UserError, unlessMissing } from "../../system/errors.ts";
import { type Fields, fields, parseJson, string } from "../../system/json.ts";
import { VERSION } from "../../system/version.ts";

const DEADLINE_MS = 30_000;

/** A client of Codex's app server, which speaks JSON-RPC. */
export class Server {
  readonly #send: (text: string) => void;
  readonly #close: () => Promise<void>;
  readonly #waiting = new Map<unknown, (reply: Fields) => void>();
  #calls = 0;
  #ending: string | undefined;

  constructor(send: (text: string) => void, close: () => Promise<void>) {
    this.#send = send;
    this.#close = close;
  }

  get isOpen(): boolean {
    return this.#ending === undefined;
  }

  receive(text: string): void {
    const message = fields(parseJson(text));
    if (message.method === undefined) this.#waiting.get(message.id)?.(message);
  }

  end(why: string): void {
    this.#ending ??= why;
    for (const settle of this.#waiting.values()) settle({ error: { message: this.#ending } });
  }

  async call(method: string, params: object = {}): Promise<Fields> {
    const id = ++this.#calls;
    const reply = new Promise<Fields>((settle) => this.#waiting.set(id, settle));
    const deadline = setTimeout(() => this.end(`no answer within ${DEADLINE_MS / 1000} s`), DEADLINE_MS);
    if (this.#ending === undefined) this.#send(JSON.stringify({ id, method, params }));
    else this.end(this.#ending);
    const { result, error } = await reply;
    clearTimeout(deadline);
    this.#waiting.delete(id);
    if (error) throw new UserError(`Codex failed at ${method}: ${string(fields(error).message)}`);
    return fields(result);
  }

  async greet(): Promise<this> {
    try {
      await this.call("initialize", {
        clientInfo: { name: "evs", version: VERSION },
        capabilities: { experimentalApi: true },
      });
    } catch (error) {
      await this.close();
      throw error;
    }
    this.#send(JSON.stringify({ method: "initialized" }));
    return this;
  }

  close(): Promise<void> {
    return this.#close();
  }
}

/** Starts a server of our own, which ends when it is closed. */
export function ownServer(command: string, env: Environment, options: readonly string[] = []): Promise<Server> {
  const child = spawn(command, ["app-server", ...options], {
    cwd: env.cwd,
    env: env.variables,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const ended = once(child, "close").then(
    () => server.end("it ended"),
    (error: unknown) => server.end(messageOf(error)),
  );
  const server: Server = new Server(
    (text) => child.stdin.write(`${text}\n`),
    async () => {
      child.stdin.end();
      const impatience = setTimeout(() => child.kill(), 5000);
      await ended;
      clearTimeout(impatience);
    },
  );
  child.stdin.on("error", () => undefined);
  createInterface({ input: child.stdout }).on("line", (line) => server.receive(line));
  return server.greet();
}

/** Joins the background server that the user's terminals share. Nothing, if none is running. */
export async function sharedServer(codexHome: string): Promise<Server | undefined> {
  const path = join(codexHome, "app-server-control", "app-server-control.sock");
  // A socket's path is limited to about 100 bytes, which is why Codex makes this one a link to a shorter.
  const target = unlessMissing(() => realpathSync(path));
  if (!target) return undefined;
  const socket = new WebSocket("ws://localhost/", {
    createConnection: () => createConnection(target),
    perMessageDeflate: false,
    handshakeTimeout: DEADLINE_MS,
  });
  const server = new Server(
    (text) => socket.send(text),
    async () => socket.terminate(),
  );
  socket.on("message", (data) => server.receive(String(data)));
  socket.on("error", (error) => server.end(error.message)).on("close", () => server.end("it hung up"));
  try {
    await once(socket, "open");
  } catch (error) {
    if (hasCode(error, "ECONNREFUSED", "ENOENT")) return undefined;
    throw error;
  }
  return server.greet();
}
