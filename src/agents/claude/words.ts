import type { Fact, Notice, Prompt } from "../../history/entry.ts";
import { type Fields, fields, string } from "../../system/json.ts";
import { tagged, unwrap } from "../records.ts";

/** Markup that Claude Code or its hosts put in the user's role. */
const HOST_TAGS =
  /^(system[-_](instruction|reminder)|ide_\w+|local-command-\w+|bash-\w+|task-notification|teammate-message|user-prompt-submit-hook|channel|cross-session-message|tick)$/;

/** Commands that work the client, and ask nothing of the model. */
const CLIENT_COMMANDS = new Set(
  (
    "add-dir agents clear compact config context copy cost doctor effort evs exit export fast help hooks ide login logout " +
    "mcp memory model permissions plugin reload-plugins remote-control rename resume rewind settings skills status tasks theme usage"
  ).split(" "),
);

const other = (text: string): Notice => ({ kind: "notice", topic: "other", text });

function noticeOf(text: string): Notice {
  if (!text.startsWith("<task-notification>")) return other(text);
  const status = tagged(text, "status");
  const title = tagged(text, "summary");
  // A report may quote its own closing tag.
  const result = /<result>([\s\S]*)<\/result>/.exec(text)?.[1] ?? "";
  const outcome = status === "" ? "running" : status === "completed" ? "ok" : "failed";
  return { kind: "notice", topic: "report", job: tagged(text, "task-id"), title, outcome, text: result };
}

function commandFacts(text: string): Fact[] {
  const name = tagged(text, "command-name").replace(/^\//, "");
  const args = /<command-args>([\s\S]*)<\/command-args>/.exec(text)?.[1]?.trim() ?? "";
  if (CLIENT_COMMANDS.has(name)) return [other(text)];
  const prompt: Prompt = { kind: "prompt", via: "command", text: `/${name} ${args}`.trim() };
  if (name !== "goal" || !args) return [prompt];
  return [prompt, { kind: "notice", topic: "goal", text: /^(clear|off|stop)$/.test(args) ? "" : args }];
}

/** Whether a record or attachment says that something other than a person sent it. */
export function isMachineSent(source: Fields): boolean {
  const origin = string(fields(source.origin).kind);
  return origin !== "" && origin !== "human";
}

/** Tells the user's own words from what only sits in the user's role. */
export function userFacts(message: string, via: Prompt["via"], isFromUser: boolean): Fact[] {
  if (/^\[Request interrupted by user[^\]\n]*\]$/.test(message))
    return [{ kind: "notice", topic: "interrupt", text: "" }];
  // Taken whole, since what it quotes could close the tag and go on as if it were the user.
  if (/^\s*<(task-notification|teammate-message|bash-std|local-command-std)/.test(message))
    return [noticeOf(message.trim())];
  if (!isFromUser) return [other(message)];
  const { wrappers, rest } = unwrap(message, HOST_TAGS);
  const facts: Fact[] = wrappers.map((text) =>
    /^<system_instruction>\s*The user has attached/.test(text)
      ? { kind: "notice", topic: "attached", text }
      : other(text),
  );
  if (/^\s*<command-(name|message)>/.test(rest)) return [...commandFacts(rest), ...facts];
  return rest.trim() ? [{ kind: "prompt", via, text: rest }, ...facts] : facts;
}

/** A message hidden from the user. Most are the body of a command or skill. */
export function metaFact(text: string): Notice {
  const isRemark =
    /^\s*(<local-command-|<system-reminder>|Caveat: |Continue from where|\[Image|Stop hook|#+ Context Usage)/;
  return isRemark.test(text) ? other(text) : { kind: "notice", topic: "invoked", text };
}
