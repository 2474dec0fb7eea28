import { newId } from "./loopback.ts";

type Part = { type: string; text?: string };

/** An input or output item of the Responses API. There are many types, and the mock passes on those it does not know. */
export interface Item {
  type?: string;
  role?: string;
  call_id?: string;
  name?: string;
  content?: string | Part[] | null;
  output?: string | Part[];
  /** An object in a search for tools. */
  arguments?: string | object;
  input?: string;
  summary?: Part[];
  [field: string]: unknown;
}

export interface ResponsesBody {
  model: string;
  input: Item[];
  instructions?: string;
  tools?: unknown[];
  text?: { format?: { schema?: { properties?: Record<string, unknown> } } };
  client_metadata?: Record<string, string>;
}

const opaque = (text: string) => Buffer.from(text).toString("base64");

export function say(text: string, phase = "final_answer"): Item {
  return { type: "message", id: newId("msg"), role: "assistant", phase, content: [{ type: "output_text", text }] };
}

export function think(text: string): Item {
  const summary = [{ type: "summary_text", text }];
  return { type: "reasoning", id: newId("rs"), summary, encrypted_content: opaque(`opaque:${text}`) };
}

export function call(name: string, args: unknown, namespace?: string): Item {
  const ids = { id: newId("fc"), call_id: newId("call") };
  return { type: "function_call", ...ids, name, namespace, arguments: JSON.stringify(args) };
}

export function custom(name: string, input: string): Item {
  return { type: "custom_tool_call", id: newId("ctc"), call_id: newId("call"), name, input };
}

/** A shell call for models with direct tools: gpt-5.5 and unknown names. */
export const shell = (cmd: string) => call("exec_command", { cmd });

/** A shell call for code-mode models, which reach every tool through JavaScript. */
export const codeShell = (cmd: string) =>
  custom("exec", `const r = await tools.exec_command(${JSON.stringify({ cmd })}); text(r.output);`);

export function compaction(text: string): Item {
  return { type: "compaction", id: newId("cmp"), encrypted_content: opaque(text) };
}

/** The plain text of a message, tool call or tool output. */
export function textOf(item: Item): string {
  const body = item.content ?? item.output ?? item.arguments ?? item.input ?? item.summary ?? "";
  if (typeof body === "string") return body;
  return Array.isArray(body) ? body.map((part) => part.text ?? "").join("\n") : JSON.stringify(body);
}
