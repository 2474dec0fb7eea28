import type { Fact } from "../../history/entry.ts";
import { endOf } from "../../system/bytes.ts";
import { fields, parseJson, string } from "../../system/json.ts";

export const SUBAGENTS_TAG = "<subagents>";
const MOST_LISTED = 64;
/** An id, or a path such as `/root/review`. The list goes into a developer message, so nothing else may pass. */
const NAME = /^[\w/-]{1,200}$/;
/** Little is written after the end of a turn, our own compactions aside. */
const TAIL_BYTES = 4 << 20;

/** Codex has two sets of tools for subagents. With the older, one goes by an id and has a nickname. */
export interface Subagent {
  name: string;
  nickname?: string;
}

/** The subagents that are open after this fact. For a result, `tool` is what was called. */
export function subagentsAfter(open: readonly Subagent[], fact: Fact, tool: string | undefined): readonly Subagent[] {
  if (fact.kind === "call")
    return open.filter(({ name }) => !fact.actions.some((action) => action.kind === "stop" && action.job === name));
  if (fact.kind !== "result" || tool !== "spawn_agent" || !fact.ref || !NAME.test(fact.ref)) return open;
  const nickname = /^[\p{L}\d .'-]{1,60}$/u.exec(string(fields(parseJson(fact.text)).nickname))?.[0];
  return [...open.filter(({ name }) => name !== fact.ref), { name: fact.ref, nickname }].slice(-MOST_LISTED);
}

/**
 * After its own compaction Codex lists the open subagents, in this form. Ours also has it load the thread again, and
 * then it finds one that goes by an id only once that has been resumed (0.177.4).
 */
export function subagentList(open: readonly Subagent[]): string | undefined {
  if (open.length === 0) return undefined;
  const isPath = ({ name }: Subagent): boolean => name.startsWith("/");
  const lines = open.map((one) =>
    isPath(one) ? `  <agent name="${one.name}" />` : `  - ${[one.name, one.nickname].filter(Boolean).join(": ")}`,
  );
  const advice = open.every(isPath)
    ? []
    : ["These were unloaded with their context intact. Call resume_agent on one before you send it input."];
  return [SUBAGENTS_TAG, ...lines, "</subagents>", ...advice].join("\n");
}

/**
 * The report of a subagent that ends between turns waits in Codex's memory for the next turn, and is lost if the
 * thread is unloaded first. The rollout has only an event that says it ended.
 */
export function undeliveredIn(path: string): string | undefined {
  const tail = endOf(path, TAIL_BYTES).toString("latin1");
  const ended = [...tail.matchAll(/"type":"SubAgentActivity"[^\n]*?"kind":"completed"/g)].at(-1)?.index;
  if (ended === undefined) return undefined;
  const nextTurn = tail.indexOf('"payload":{"type":"task_started"', ended);
  const isAsked = nextTurn >= 0 && tail.includes('"type":"token_usage_record"', nextTurn);
  const isDelivered = isAsked || tail.includes('"type":"response_item","payload":{"type":"agent_message"', ended);
  return isDelivered ? undefined : "a subagent's report";
}
