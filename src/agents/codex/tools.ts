import type { Action, Call, Fact, Outcome, Prompt, Result } from "../../history/entry.ts";
import { type Fields, fields, isFields, items, parseJson, string, stringsIn } from "../../system/json.ts";
import { editsIn } from "./patch.ts";

const LITERAL = /"[^"\\]*(?:\\[\s\S][^"\\]*)*"|'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'|`[^`\\]*(?:\\[\s\S][^`\\]*)*`/g;
/** What follows a command within the same arguments. */
const WORKDIR = /^[^{}]*?\bworkdir"?\s*:\s*"([^"\\]+)"/;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r", "\n": "" };

function unquote(literal: string): string {
  const json = literal[0] === '"' ? parseJson(literal) : undefined;
  return string(json) || literal.slice(1, -1).replace(/\\([\s\S])/g, (_all, char: string) => ESCAPES[char] ?? char);
}

/** A command is a string, or an argument list that mostly wraps one in `bash -lc`. */
function commandOf(value: unknown): string {
  const words = items(value).map(string);
  return string(value) || (/^-l?c$/.test(words[1] ?? "") ? words.slice(2) : words).join(" ");
}

function runActions(command: string, directory?: string): Action[] {
  const edits = /^\s*apply_patch\b/.test(command) ? editsIn(command) : [];
  return edits.length > 0 ? edits : [{ kind: "run", command, ...(directory && { directory }) }];
}

/** Code mode: the call is JavaScript. Its commands and patches are read off its string literals, never run. */
function scriptActions(script: string): Action[] {
  const actions: Action[] = [];
  const runsCommands = script.includes("exec_command");
  /** The script's lines that hold no command or patch: how the tools are called. */
  let frame = "";
  let from = 0;
  for (const { 0: literal, index } of script.matchAll(LITERAL)) {
    const before = script.slice(Math.max(0, index - 12), index);
    if (literal.slice(0, 24).includes("*** Begin Patch")) {
      actions.push(...editsIn(before.endsWith("String.raw") ? literal.slice(1, -1) : unquote(literal)));
    } else if (runsCommands && /\bcmd["']?\s*:\s*$/.test(before))
      actions.push(
        ...runActions(
          unquote(literal),
          WORKDIR.exec(script.slice(index + literal.length, index + literal.length + 400))?.[1],
        ),
      );
    else continue;
    frame += script.slice(from, Math.max(from, script.lastIndexOf("\n", index) + 1));
    from = script.indexOf("\n", index + literal.length) + 1 || script.length;
  }
  const job = /write_stdin\(\s*\{\s*"?session_id"?\s*:\s*(\d+)/.exec(script)?.[1];
  if (job) actions.push({ kind: "poll", job });
  if (script.includes("update_plan(")) {
    const steps = [...script.matchAll(/"?step"?\s*:\s*("(?:[^"\\]|\\.)*")\s*,\s*"?status"?\s*:\s*"(\w+)"/g)];
    actions.push({
      kind: "todo-list",
      items: steps.map(([, text = "", status = ""]) => ({ text: unquote(text), status })),
    });
  }
  frame += script.slice(from);
  if (actions.length === 0) return [{ kind: "other", text: script }];
  return frame.trim() ? [...actions, { kind: "script", text: frame }] : actions;
}

function actionsOf(tool: string, raw: string, input: Fields): Action[] {
  switch (tool) {
    case "exec":
      return scriptActions(raw);
    case "exec_command":
    case "shell":
    case "shell_command":
    case "local_shell_call":
      return runActions(commandOf(input.cmd ?? input.command), string(input.workdir));
    case "apply_patch":
      return editsIn(string(input.input) || raw);
    case "write_stdin":
      return [{ kind: "poll", job: String(input.session_id) }];
    case "wait":
      return [{ kind: "poll", job: `cell ${String(input.cell_id)}` }];
    case "close_agent":
      return [{ kind: "stop", job: string(input.target) }];
    case "spawn_agent":
      return [
        { kind: "delegate", title: string(input.task_name) || string(input.message), text: string(input.message) },
      ];
    case "update_plan": {
      const steps = items(input.plan).map(fields);
      return [{ kind: "todo-list", items: steps.map((it) => ({ text: string(it.step), status: string(it.status) })) }];
    }
    case "request_user_input":
      return [
        {
          kind: "other",
          text: items(input.questions)
            .map((it) => string(fields(it).question))
            .join("\n"),
        },
      ];
    default:
      return [{ kind: "other", text: stringsIn(input) || raw }];
  }
}

export function callOf(item: Fields): Call {
  const tool = string(item.name) || string(item.type);
  const raw = string(item.arguments) || string(item.input);
  const input = fields(item.action ?? (raw.startsWith("{") ? parseJson(raw) : item.arguments));
  return { kind: "call", id: string(item.call_id), tool, actions: actionsOf(tool, raw, input) };
}

type Output = Pick<Result, "text" | "outcome" | "ref">;

/** One part of an output, without the header or JSON that Codex wraps a command's output in. */
function outputOf(part: string, index: number, parts: readonly string[]): Output {
  const json = /^\{\s*"(output|chunk_id)"/.test(part) ? parseJson(part) : undefined;
  if (isFields(json)) {
    const code = json.exit_code ?? fields(json.metadata).exit_code;
    const text = string(json.output);
    if (code === undefined && json.session_id) return { text, outcome: "running", ref: String(json.session_id) };
    return { text, outcome: code ? "failed" : "ok" };
  }
  // What a script printed is data, however much it looks like Codex's own words.
  if (index > 0 && parts[0]?.startsWith("Script completed")) return { text: part, outcome: "ok" };
  const header = /^(?:Command: [\s\S]*?\n)?(?:Chunk ID|Exit code|Wall time|Script )[\s\S]{0,300}?Output:\n?/.exec(
    part,
  )?.[0];
  if (!header) {
    if (/^[^\n]{0,300}(rejected by user|aborted by user|approval policy|Rejected\()/.test(part))
      return { text: part, outcome: "refused" };
    return { text: part, outcome: /^(\w+ (verification )?failed|failed to|Script error)/.test(part) ? "failed" : "ok" };
  }
  const text = part.slice(header.length);
  // Some versions repeat the command first.
  const report = header.replace(/^Command: [\s\S]*\n(?=Chunk ID)/, "");
  const running = /running with (session|cell) ID (\d+)/.exec(report);
  if (running) return { text, outcome: "running", ref: running[1] === "cell" ? `cell ${running[2]}` : running[2] };
  return { text, outcome: /(with code|Exit code:) -?[1-9]|Script failed/.test(report) ? "failed" : "ok" };
}

function answersIn(call: Call, text: string): Prompt[] {
  const questions = call.actions.flatMap((action) => (action.kind === "other" ? action.text.split("\n") : []));
  const answers = Object.values(fields(fields(parseJson(text)).answers)).map(stringsIn);
  // The answers come keyed by id and in no set order, so several stay together under all of their questions.
  const words = answers.filter(Boolean).join("\n");
  return words ? [{ kind: "prompt", via: "answer", question: questions.join("\n"), text: words }] : [];
}

/** A subagent's status, as `wait_agent` and notifications give it. */
export function reportOf(job: string, status: unknown): Fact {
  const outcome = fields(status).completed === undefined ? "failed" : "ok";
  return { kind: "notice", topic: "report", job, title: "", outcome, text: stringsIn(status) };
}

const WORST_FIRST: readonly Outcome[] = ["refused", "failed", "running", "ok"];

function failureIn(text: string): Pick<Result, "reason" | "hasEdited"> {
  const isRejected = /apply_patch.* failed|^Script error:\s*SyntaxError/m.test(text);
  return {
    reason: text.startsWith("Script error:\n") ? text.slice("Script error:\n".length) : undefined,
    hasEdited: isRejected ? false : /^Success\. Updated|^\{\}/m.test(text) || undefined,
  };
}

/** A result and what it carries. In code mode only events tell whether a command `hasFailed`. */
export function resultFacts(item: Fields, call: Call | undefined, hasFailed: boolean): Fact[] {
  const parts = (
    typeof item.output === "string" ? [item.output] : items(item.output).map((part) => string(fields(part).text))
  ).map(outputOf);
  const text = parts
    .map((part) => part.text)
    .filter(Boolean)
    .join("\n");
  const outcome = hasFailed
    ? "failed"
    : (WORST_FIRST.find((worst) => parts.some((part) => part.outcome === worst)) ?? "ok");
  const result: Result = {
    kind: "result",
    callId: string(item.call_id),
    outcome,
    text,
    ref: parts.findLast((part) => part.ref)?.ref,
    ...((outcome === "failed" || outcome === "refused") && failureIn(text)),
  };
  switch (call?.tool) {
    case "request_user_input":
      return [result, ...answersIn(call, text)];
    case "spawn_agent": {
      const { agent_id, task_name } = fields(parseJson(text));
      const ref = string(agent_id) || string(task_name);
      return [ref ? { ...result, outcome: "running", ref } : { ...result, outcome: "failed" }];
    }
    case "wait_agent": {
      const statuses = Object.entries(fields(fields(parseJson(text)).status));
      return [{ ...result, text: "" }, ...statuses.map(([job, status]) => reportOf(job, status))];
    }
    default:
      return [result];
  }
}
