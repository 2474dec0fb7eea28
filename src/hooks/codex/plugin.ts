import { hasFailed } from "../../agents/codex/exit.ts";
import type { Trigger } from "../../agents/recall-tools.ts";
import { cuesOf } from "../../recall/cues.ts";
import { isCompacted, isPacketOwed, markCompacted, markFired, setPacketOwed, takeTold } from "../../state/signs.ts";
import { Store } from "../../state/store.ts";
import { type Environment, isSwitchedOff } from "../../system/environment.ts";
import { type Fields, string } from "../../system/json.ts";

/** A subagent's hooks carry its parent's id, so a thread is known by its file. */
const THREAD = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:_[0-9a-f-]{36})?\.jsonl$/;

export type HookTask = { kind: "packet" } | { kind: "recall"; trigger: Trigger };

export interface Done {
  /** For the model. */
  context?: string;
  /** For the user. */
  line?: string;
}

/** A fork or a revert can start between a compaction and its packet. A revert's file has a second id in its name. */
const isBranch = (input: Fields): boolean =>
  input.source === "fork" || /_[0-9a-f-]{36}\.jsonl$/.test(string(input.transcript_path));

function taskFor(input: Fields, store: Store): HookTask | undefined {
  const recall = (trigger: Trigger): HookTask | undefined =>
    isCompacted(store) && cuesOf(trigger).length > 0 ? { kind: "recall", trigger } : undefined;
  // A subagent gets no SessionStart, so its packet comes with its next command or message.
  if (input.agent_id && input.hook_event_name !== "PostCompact" && isPacketOwed(store)) {
    setPacketOwed(store, false);
    return { kind: "packet" };
  }
  switch (input.hook_event_name) {
    case "PostCompact":
      // If Codex ends before the next turn, it never fires the hook that follows a compaction.
      setPacketOwed(store, true);
      markCompacted(store);
      return undefined;
    case "SessionStart":
      return input.source === "compact" || isBranch(input) || isPacketOwed(store) ? { kind: "packet" } : undefined;
    case "UserPromptSubmit":
      return recall({ kind: "prompt", text: string(input.prompt) });
    case "PostToolUse": {
      const task = recall({ kind: "failure", text: string(input.tool_response) });
      return task && hasFailed(string(input.transcript_path), string(input.tool_use_id)) ? task : undefined;
    }
    default:
      return undefined;
  }
}

/** Answers any hook of the Codex plugin. Mostly there is nothing to do, and then the rest of evs is not even loaded. */
export async function answerCodex(input: Fields, env: Environment): Promise<object | undefined> {
  const path = string(input.transcript_path);
  const hookEventName = string(input.hook_event_name).replace(/\W/g, "");
  if (isSwitchedOff(env)) return undefined;
  markFired(env, `codex-${hookEventName}`);
  const id = THREAD.exec(path)?.[1] ?? string(input.session_id);
  if (!path || !id) return undefined;
  const store = new Store(env, id);
  const task = taskFor(input, store);
  const done: Done = task
    ? await (await import("../work.ts")).doForCodex(task, { id, path }, { ...env, cwd: string(input.cwd) || env.cwd })
    : {};
  const systemMessage = done.line ?? takeTold(store);
  if (done.context) return { systemMessage, hookSpecificOutput: { hookEventName, additionalContext: done.context } };
  return systemMessage ? { systemMessage } : undefined;
}
