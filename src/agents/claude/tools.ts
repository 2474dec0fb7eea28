import type { Action, Call, Edit, Fact, Outcome, Prompt, Result } from "../../history/entry.ts";
import { type Fields, fields, items, string, stringsIn } from "../../system/json.ts";
import { textOf } from "../records.ts";

const REJECTED = "The user doesn't want to";
const REFUSED =
  /^(?:<tool_use_error>)?(?:The user doesn't want to|Permission (?:for this|to use)|Claude requested permissions|This (?:Bash )?command (?:requires|contains)|Blocked:|\[Request interrupted|User rejected|\w+:\w+ hook|[^\n]{0,200} was blocked\.)/;
const STARTED =
  /^(?:Command (?:running in |was (?:manually )?)background[^\n]*? ID: |Async agent launched[\s\S]{0,300}?agentId: |(?:Monitor started|Workflow launched)[^\n]*?(?:task|Task ID:) )([\w-]+)/;
const OUTPUT_FILE = /(?:written to|output_file): ([^\n]{1,400}?\.output)\b/;

function edit(path: string, change: Fields): Edit {
  return { kind: "edit", path, how: "change", before: string(change.old_string), after: string(change.new_string) };
}

function actionsOf(tool: string, input: Fields): Action[] {
  const path = string(input.file_path) || string(input.notebook_path);
  const job = string(input.task_id) || string(input.bash_id) || string(input.shell_id);
  switch (tool) {
    case "Bash":
    case "PowerShell":
      return [{ kind: "run", command: string(input.command) }];
    case "Read":
      return [{ kind: "read", path }];
    case "Edit":
      return [edit(path, input)];
    case "MultiEdit":
      return items(input.edits).map((change) => edit(path, fields(change)));
    case "NotebookEdit":
      return [edit(path, { new_string: input.new_source })];
    case "Write":
      return [{ kind: "edit", path, how: "write", before: "", after: string(input.content) }];
    case "BashOutput":
    case "TaskOutput":
      return [{ kind: "poll", job }];
    case "KillShell":
    case "TaskStop":
      return [{ kind: "stop", job }];
    case "Agent":
    case "Task":
      return [{ kind: "delegate", title: string(input.description), text: string(input.prompt) }];
    case "ExitPlanMode":
    case "exit_plan_mode":
      return [{ kind: "plan", text: string(input.plan) }];
    case "TodoWrite": {
      const todos = items(input.todos).map(fields);
      return [
        { kind: "todo-list", items: todos.map((it) => ({ text: string(it.content), status: string(it.status) })) },
      ];
    }
    case "TaskCreate":
      return [{ kind: "todo-add", text: string(input.subject) }];
    case "TaskUpdate":
      return [
        { kind: "todo-update", id: string(input.taskId), status: string(input.status), text: string(input.subject) },
      ];
    default:
      return [{ kind: "other", text: stringsIn(input) }];
  }
}

export function callOf(block: Fields): Call {
  const tool = string(block.name);
  return { kind: "call", id: string(block.id), tool, actions: actionsOf(tool, fields(block.input)) };
}

/** What the user typed on rejecting a call. */
function feedbackIn(text: string, call: Call | undefined, record: Fields): string {
  // An MCP server words its own errors, so it could write a rejection. There, only the record's word counts.
  if (call?.tool.startsWith("mcp__") && !record.toolDenialKind) return "";
  if (text.startsWith(REJECTED)) {
    const said =
      /(?:the user said:|reason for the rejection:)\s*([\s\S]*?)(?:\n\nNote: The user's next message[\s\S]*)?$/;
    const words = said.exec(text)?.[1] ?? "";
    return words.startsWith("The user wants to clarify") ? "" : words;
  }
  // Early 2.0 clients stored the words bare. For edits and plans that is no riddle, as their own errors are tagged.
  const kind = call?.actions[0]?.kind;
  const canBeBare = /^2\.0\.1?\d$/.test(string(record.version)) && (kind === "edit" || kind === "plan");
  return canBeBare && !REFUSED.test(text) && !/^(<tool_use_error>|E[A-Z]+:)/.test(text) ? text : "";
}

/** Only the question tool's own result holds answers: the same words from any other tool are data. */
function answersIn(call: Call, text: string, details: Fields): Prompt[] {
  if (!/^(mcp__conductor__)?AskUserQuestion$/.test(call.tool)) return [];
  const answers = Object.entries(fields(details.answers));
  if (answers.length === 0) {
    const question = call.actions.map((action) => (action.kind === "other" ? action.text : "")).join("");
    return [{ kind: "prompt", via: "answer", question, text }];
  }
  return answers.map(([question, answer]) => {
    const notes = string(fields(fields(details.annotations)[question]).notes);
    return { kind: "prompt", via: "answer", question, text: stringsIn([answer, notes]) };
  });
}

function outcomeOf(block: Fields, text: string): Outcome {
  if (block.is_error) return REFUSED.test(text) ? "refused" : "failed";
  return STARTED.test(text) || text.slice(0, 300).includes("<status>running</status>") ? "running" : "ok";
}

/** A result, and any words of the user's inside it. */
export function resultFacts(block: Fields, record: Fields, call: Call | undefined): Fact[] {
  const whole = textOf(block.content);
  const reminder = whole.endsWith("</system-reminder>\n") ? whole.lastIndexOf("\n<system-reminder>") : -1;
  const text = reminder > 0 ? whole.slice(0, reminder) : whole;
  const result: Result = {
    kind: "result",
    callId: string(block.tool_use_id),
    outcome: outcomeOf(block, text),
    text,
    ref: (STARTED.exec(text) ?? /^Task #(\w+) created/.exec(text))?.[1],
    outputPath: STARTED.test(text) ? OUTPUT_FILE.exec(text)?.[1] : undefined,
  };
  if (!block.is_error) return call ? [result, ...answersIn(call, text, fields(record.toolUseResult))] : [result];
  if (text.includes("tool_use_error>")) result.reason = text.replace(/^<tool_use_error>|<\/tool_use_error>$/g, "");
  if (/Sibling tool call|Cancelled: parallel/.test(text)) result.isCancelled = true;
  const feedback = feedbackIn(text, call, record);
  if (!feedback.trim()) return [result];
  return [
    { ...result, outcome: "refused" },
    { kind: "prompt", via: "feedback", text: feedback },
  ];
}
