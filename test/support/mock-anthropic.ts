// A scriptable stand-in for the Anthropic Messages API, enough to drive the real Claude Code.
import type { IncomingHttpHeaders } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { type Block, type MessagesBody, text, textOf } from "./anthropic-messages.ts";
import { problemsOf } from "./anthropic-problems.ts";
import { type Answer, countTokens, type Headers, type Loopback, newId, type ServerEvent, serve } from "./loopback.ts";
import { signThinking } from "./thinking-binding.ts";

export interface AnthropicRequest {
  /** Its index in `requests`. */
  n: number;
  at: number;
  path: string;
  /** `main` is an agent step, `compact` the native summary, `side` a call without tools, `count` a token count. */
  kind: "main" | "compact" | "side" | "count";
  headers: IncomingHttpHeaders;
  body: MessagesBody;
  inputTokens: number;
  problems: string[];
}

/** One that is `cut` gets no further than its content: the stream then hangs, or ends in an error. */
type Completion = {
  model?: string;
  content: Block[];
  stopReason?: string;
  usage?: Record<string, unknown>;
  cut?: "hang" | "error";
};
type Failure = { status: number; error: { type: string; message: string } };
export type Reply = (Completion | Failure) & { delayMs?: number; headers?: Headers };
/** Returning nothing falls back to `defaultReply`. */
export type Replier = (request: AnthropicRequest) => Reply | undefined | Promise<Reply | undefined>;

export interface MockAnthropicOptions {
  reply?: Replier;
  /** Larger requests get "prompt is too long". */
  maxInputTokens?: number;
  /** With `false`, problems are recorded and the request is answered all the same. */
  strict?: boolean;
}

export interface MockAnthropic extends Loopback {
  requests: AnthropicRequest[];
  /** The problems of every request so far. */
  problems(): string[];
  setReply(reply: Replier): void;
}

export function apiError(status: number, type: string, message: string, headers?: Headers): Reply {
  return { status, error: { type, message }, headers };
}

function defaultReply({ kind, n }: AnthropicRequest): Reply {
  if (kind === "compact") return { content: [text("<analysis>mock</analysis><summary>MOCK SUMMARY</summary>")] };
  return { content: [text(`mock reply ${n}`)] };
}

/** Plays the given replies to agent steps, in order. */
export function sequence(steps: readonly (Reply | Replier)[]): Replier {
  const queue = [...steps];
  return (request) => {
    if (request.kind !== "main") return undefined;
    const step = queue.shift();
    return typeof step === "function" ? step(request) : step;
  };
}

export async function startMockAnthropic(options: MockAnthropicOptions = {}): Promise<MockAnthropic> {
  const { maxInputTokens = Infinity, strict = true } = options;
  const requests: AnthropicRequest[] = [];
  const reasoned = new Set<string>();
  let { reply } = options;

  async function replyTo(request: AnthropicRequest): Promise<Reply> {
    const refuse = (message: string) => apiError(400, "invalid_request_error", message);
    const { problems, inputTokens } = request;
    if (strict && problems[0]) return refuse(problems[0]);
    if (inputTokens > maxInputTokens) {
      return refuse(`prompt is too long: ${inputTokens} tokens > ${maxInputTokens} maximum`);
    }
    return (await reply?.(request)) ?? defaultReply(request);
  }

  const server = await serve(async ({ method, path, headers, body: json }) => {
    if (method !== "POST" || !path.startsWith("/v1/messages")) {
      return { status: 404, json: { type: "error", error: { type: "not_found_error", message: path } } };
    }
    const body: MessagesBody = JSON.parse(json);
    const request: AnthropicRequest = {
      n: requests.length,
      at: Date.now(),
      path,
      kind: kindOf(path, body),
      headers,
      body,
      inputTokens: countTokens([body.system, body.tools, body.messages]),
      problems: problemsOf(body, reasoned),
    };
    requests.push(request);
    if (request.kind === "count") return { status: 200, json: { input_tokens: request.inputTokens } };
    const chosen = await replyTo(request);
    const content = "content" in chosen ? chosen.content : [];
    for (const block of content)
      if (block.type === "tool_use" && content[0]?.type === "thinking") reasoned.add(block.id);
    if (chosen.delayMs) await sleep(chosen.delayMs, undefined, { ref: false });
    return { ...answerWith(chosen, request), headers: chosen.headers };
  });

  return {
    ...server,
    requests,
    problems: () => requests.flatMap((request) => request.problems),
    setReply(next) {
      reply = next;
    },
  };
}

function kindOf(path: string, body: MessagesBody): AnthropicRequest["kind"] {
  if (path.endsWith("/count_tokens")) return "count";
  const lastUser = body.messages.findLast((message) => message.role === "user");
  if (lastUser && textOf(lastUser).includes("summary of the conversation so far")) return "compact";
  return body.tools?.length ? "main" : "side";
}

function answerWith(reply: Reply, { body, inputTokens }: AnthropicRequest): Answer {
  if ("error" in reply) return { status: reply.status, json: { type: "error", error: reply.error } };
  const content = signThinking(body.messages, reply.content);
  const stop_reason = reply.stopReason ?? (content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn");
  const usage = {
    input_tokens: inputTokens,
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: 0,
    output_tokens: countTokens(reply.content),
    ...reply.usage,
  };
  const head = {
    id: newId("msg"),
    type: "message",
    role: "assistant",
    model: reply.model ?? body.model,
    stop_sequence: null,
  };
  if (!body.stream) return { status: 200, json: { ...head, content, stop_reason, usage } };
  const opening = { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  const events = [{ type: "message_start", message: opening }, ...content.flatMap(blockEvents)];
  if (reply.cut === "hang") return { events, hangs: true };
  if (reply.cut) return { events: [...events, { type: "error", error: { type: "api_error", message: "Cut short." } }] };
  return {
    events: [
      ...events,
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage },
      { type: "message_stop" },
    ],
  };
}

function blockEvents(block: Block, index: number): ServerEvent[] {
  const events = (start: Block, ...deltas: object[]) => [
    { type: "content_block_start", index, content_block: start },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  if (block.type === "text") return events(text(""), { type: "text_delta", text: block.text });
  if (block.type === "tool_use") {
    return events({ ...block, input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) });
  }
  if (block.type === "thinking") {
    return events(
      { type: "thinking", thinking: "", signature: "" },
      { type: "thinking_delta", thinking: block.thinking },
      { type: "signature_delta", signature: block.signature },
    );
  }
  return events(block);
}
