import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { createZstdDecompress } from "node:zlib";

export type Headers = Record<string, string>;

export interface Incoming {
  method: string | undefined;
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A JSON document, or a stream of server-sent events, which is left open if it `hangs`. */
export type Answer = { headers?: Headers } & (
  | { status: number; json: unknown }
  | { events: ServerEvent[]; hangs?: boolean }
);
export type ServerEvent = { type: string; [field: string]: unknown };

export interface Loopback {
  url: string;
  close(): Promise<void>;
}

export const newId = (prefix: string) => `${prefix}_${randomBytes(9).toString("hex")}`;

/** Four characters of JSON count as one token. */
export const countTokens = (value: unknown) => Math.ceil(JSON.stringify(value ?? "").length / 4);

/** Serves on a free port of 127.0.0.1. */
export async function serve(handle: (incoming: Incoming) => Promise<Answer>): Promise<Loopback> {
  const server = createServer(async (request, response) => {
    try {
      const path = new URL(request.url ?? "/", "http://mock").pathname;
      send(
        response,
        await handle({
          method: request.method,
          path,
          headers: request.headers,
          body: await text(
            request.headers["content-encoding"] === "zstd" ? request.pipe(createZstdDecompress()) : request,
          ),
        }),
      );
    } catch (error) {
      // A 400, because agents retry a 500 and would hide the broken script behind a timeout.
      const failure = { type: "invalid_request_error", message: `The mock failed: ${error}` };
      send(response, { status: 400, json: { type: "error", error: failure } });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((closed) => {
        server.close(() => closed());
        server.closeAllConnections();
      }),
  };
}

function send(response: ServerResponse, answer: Answer): void {
  const [status, type, body] =
    "events" in answer
      ? [200, "text/event-stream", answer.events.map(formatEvent).join("")]
      : [answer.status, "application/json", JSON.stringify(answer.json)];
  response.writeHead(status, { "content-type": type, "request-id": newId("req"), ...answer.headers });
  if ("events" in answer && answer.hangs) response.write(body);
  else response.end(body);
}

const formatEvent = (event: ServerEvent) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
