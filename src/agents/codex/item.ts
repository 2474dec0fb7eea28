import { BRIEF_MARK, type Role, type Span } from "../../history/context.ts";
import type { Call, Fact } from "../../history/entry.ts";
import { bytesOf } from "../../history/text.ts";
import { FRAME_BYTES, IMAGE_BYTES } from "../../history/tokens.ts";
import { type Fields, fields, items, parseJson, string, stringsIn } from "../../system/json.ts";
import { promptIn } from "../envelopes.ts";
import { imagesIn, tagged, textOf } from "../records.ts";
import { callOf, reportOf, resultFacts } from "./tools.ts";

/** Messages that tell of one moment. Any other that the user did not write is standing context. */
const EVENT_TAGS =
  /^\s*<(turn_aborted|subagent_notification|user_action|user_shell_command|skill|hook_prompt|goal_context|codex_internal_context|heartbeat)[ >]/;
const STANDING_TAGS =
  /^\s*(<(environment_context|user_instructions|recommended_plugins|permissions)[ >]|# AGENTS\.md instructions)/;
const NATIVE_SUMMARY = "Another language model started to solve this problem";

export const kindsOf = (item: Fields): string[] =>
  items(fields(item.internal_chat_message_metadata_passthrough).content_item_kinds).map(string);

export const isCall = (item: Fields): boolean => string(item.call_id) !== "" && string(item.type).endsWith("_call");
export const isOutput = (item: Fields): boolean => string(item.call_id) !== "" && string(item.type).endsWith("_output");

/** Since 0.150 or so a message says what kind it is. Before that only its text tells. */
function roleOfMessage(item: Fields): Role {
  if (item.role === "assistant") return /\S/.test(textOf(item.content)) ? "assistant" : "thinking";
  const text = textOf(item.content);
  const kinds = kindsOf(item);
  const hasKind = (prefix: string): boolean => kinds.some((kind) => kind.startsWith(prefix));
  if (hasKind("compaction.")) return "summary";
  if (hasKind("hooks.") || EVENT_TAGS.test(text)) return "aside";
  if (hasKind("user.")) return "user";
  if (item.role !== "user" || kinds.some((kind) => kind !== "unknown") || STANDING_TAGS.test(text)) return "standing";
  return "user";
}

/** `isReplacement`: the item is in a `compacted` record, the only place where a message can be a summary by its text. */
export function roleOf(item: Fields, isReplacement: boolean): Role | undefined {
  switch (item.type) {
    case "message": {
      const text = isReplacement && item.role === "user" ? textOf(item.content) : "";
      return text.startsWith(BRIEF_MARK) || text.startsWith(NATIVE_SUMMARY) ? "summary" : roleOfMessage(item);
    }
    case "additional_tools":
    case "configuration_update":
      return "standing";
    case "reasoning":
      return "thinking";
    case "compaction":
    case "compaction_summary":
    case "context_compaction":
      return "summary";
    case "agent_message":
      return "aside";
    case "ghost_snapshot":
      return undefined;
    default:
      return isOutput(item) ? "result" : "assistant";
  }
}

/** What the model reads in an item. */
export function shownText(item: Fields): string {
  if (item.type === "additional_tools") return "[the tool list]";
  if (item.encrypted_content) return textOf(item.summary) || "[encrypted]";
  if (isCall(item)) return `${string(item.name)} ${stringsIn(item.arguments ?? item.input ?? item.action)}`;
  const content = item.content ?? item.output;
  return content === undefined
    ? stringsIn(item.action ?? item.tools)
    : textOf(content) + "[image]".repeat(imagesIn(content));
}

export function bytesOfItem(item: Fields): number {
  if (item.type === "reasoning") return 0;
  const images = imagesIn(item.content ?? item.output) + Number(item.type === "image_generation_call");
  const opaque = string(item.encrypted_content).length / 2;
  return FRAME_BYTES + bytesOf(shownText(item)) + images * IMAGE_BYTES + Math.round(opaque);
}

function asideFacts(item: Fields): Fact[] {
  const text = textOf(item.content).trim();
  if (item.type === "agent_message") {
    const outcome = text.startsWith("Message Type: FINAL_ANSWER") ? "ok" : "running";
    const report = text.replace(/^Message Type:[\s\S]*?Payload:\n?/, "");
    return [{ kind: "notice", topic: "report", job: string(item.author), title: "", outcome, text: report }];
  }
  switch (EVENT_TAGS.exec(text)?.[1]) {
    case "turn_aborted":
      return [{ kind: "notice", topic: "interrupt", text: "" }];
    case "skill":
      return [{ kind: "notice", topic: "invoked", text }];
    case "user_action":
      return [
        {
          kind: "notice",
          topic: "report",
          job: "",
          title: "review",
          outcome: "ok",
          text: tagged(text, "results") || text,
        },
      ];
    case "subagent_notification": {
      const { agent_path, agent_id, status } = fields(parseJson(text.replace(/^<\w+>|<\/\w+>$/g, "")));
      return [reportOf(string(agent_path) || string(agent_id), status)];
    }
    default:
      return [{ kind: "notice", topic: "other", text }];
  }
}

/** Sets a brief off from the prompt that it is sent with, by a tag that it does not hold. */
export function bootWrapper(brief: string): string {
  let number = 1;
  while (brief.includes(`evs-boot-${number}`)) number += 1;
  return `<evs-boot-${number}>\n${brief}\n</evs-boot-${number}>`;
}

export function promptFacts(item: Fields, isMidTurn: boolean): Fact[] {
  const [, boot = "", , rest = ""] = /^(\s*<(evs-boot-\d+)>[\s\S]*?<\/\2>)?([\s\S]*)/.exec(textOf(item.content)) ?? [];
  const via = isMidTurn ? "mid-turn" : "typed";
  const facts = promptIn(boot ? rest.trimStart() : rest, via);
  const isBare = imagesIn(item.content) > 0 && !facts.some(({ kind }) => kind === "prompt");
  return [
    ...(boot ? [{ kind: "summary", text: boot.trim() } as const] : []),
    ...(isBare ? [{ kind: "prompt", via, text: "[an image]" } as const] : []),
    ...facts,
  ];
}

/** What the reader knows of the turn that an item belongs to. */
export interface Turn {
  /** The calls that await their results. */
  calls: Map<string, Call>;
  /** The model has begun to answer, so a prompt now steers the turn. */
  isUnderWay: boolean;
  /** A command has failed since the last result. */
  hasFailure: boolean;
}

export function factsOf(item: Fields, role: Role, turn: Turn): Fact[] {
  switch (role) {
    case "standing":
    case "thinking":
      return [];
    case "summary":
      return [{ kind: "summary", text: textOf(item.content) }];
    case "aside":
      return asideFacts(item);
    case "user":
      return promptFacts(item, turn.isUnderWay);
    case "result": {
      const call = turn.calls.get(string(item.call_id));
      const isScript = call?.tool === "exec" || call?.tool === "wait";
      const facts = resultFacts(item, call, isScript && turn.hasFailure);
      turn.calls.delete(string(item.call_id));
      turn.hasFailure = false;
      return facts;
    }
    case "assistant": {
      if (isCall(item)) {
        const call = callOf(item);
        turn.calls.set(call.id, call);
        return [call];
      }
      const text = textOf(item.content);
      const plan = tagged(text, "proposed_plan");
      if (!plan) return text ? [{ kind: "reply", text }] : [];
      const around = text.replace(/<proposed_plan>[\s\S]*<\/proposed_plan>/, "").trim();
      return [
        { kind: "notice", topic: "plan", text: plan },
        { kind: "reply", text: around || (plan.split("\n", 1)[0] ?? "") },
      ];
    }
  }
}

/** Marked as Codex marks its own summary, so that it is not taken for a prompt. */
export function briefMessage(text: string): Fields {
  return {
    ...userMessage(text),
    internal_chat_message_metadata_passthrough: { content_item_kinds: ["compaction.summary"] },
  };
}

/** Marked as Codex marks what a hook adds, so that it lasts until the next compaction and no longer. */
export function hookMessage(text: string): Fields {
  return {
    ...userMessage(text),
    role: "developer",
    internal_chat_message_metadata_passthrough: { content_item_kinds: ["hooks.additional_context"] },
  };
}

export function userMessage(text: string): Fields {
  return { type: "message", role: "user", content: [{ type: "input_text", text }] };
}

/** Codex leaves empty parts out of an output as it loads it, but not out of one in a `replacement_history`. */
function withoutEmptyParts(item: Fields): Fields {
  const parts = items(item.output).filter((part) => fields(part).text !== "");
  return parts.length === items(item.output).length ? item : { ...item, output: parts.length > 0 ? parts : "" };
}

/** The item that a row stands for, given the record on its line. */
export function itemIn(record: Fields, span: Span): Fields {
  const payload = fields(record.payload);
  if (span.item !== undefined) return fields(items(payload.replacement_history)[span.item]);
  return record.type === "compacted" ? userMessage(string(payload.message)) : withoutEmptyParts(payload);
}
