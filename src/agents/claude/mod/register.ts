import { BRIEF_MARK } from "../../../history/context.ts";
import { arm, disarm, endedArmings, isArmed } from "./arming.ts";
import { apply, folded, type Next } from "./compact.ts";
import { allAsked, ask, status, tell } from "./evs.ts";
import type { Compacted, Compaction, Host, On } from "./host.ts";
import { handOverNote, prepareNote } from "./note.ts";
import {
  type Conversation,
  isResting,
  mayCompact,
  newConversation,
  noteCompaction,
  noteMiss,
  noteResponse,
} from "./pace.ts";
import type { Where } from "./protocol.ts";
import { offerTools, runTool, withRecall } from "./recall.ts";
import { isHeard, noteHook, noteRequest, route, settleRoute } from "./route.ts";
import { askToCompact, standBy, standDown } from "./standby.ts";
import { stockRowsIn } from "./stock.ts";
import { answerRequest, withBrief } from "./summary.ts";

// The mod decides only when to compact. All else is left to the evs process, which it starts for each question.

const MAIN = "";
const QUEUE_POLL_MS = 1000;
/** The share of the threshold from which the next compaction is prepared. */
const NEAR = 0.8;

const USAGE =
  "/evs shows the brief. /evs keep TEXT keeps that text in every brief; /evs keep lists, and /evs keep --drop N drops. " +
  "/evs off leaves this session alone, and /evs on takes it back.";

const conversations = new Map<string, Conversation>();
let isOff = false;
let isInteractive = false;
let isIdle = true;
let isOrderWaiting = false;
/** Why the trigger cannot be armed, once that is known. */
let refusal: string | undefined;

function conversationOf(agentId = MAIN): Conversation {
  const conversation = conversations.get(agentId) ?? newConversation();
  conversations.set(agentId, conversation);
  return conversation;
}

async function begin($: Host, about?: Partial<Where>, rows?: string[]): Promise<void> {
  conversations.clear();
  const { error } = await ask($, { ask: "status", isHeard: isHeard(), rows }, about);
  if (error) tell($, `evs could not start, so Claude Code's own compaction will run: ${error}`);
  conversationOf().tokens = status()?.tokens ?? 0;
}

/** For each classic hook. A mod that was loaded in the middle of a session has missed the first. */
async function hear($: Host, event: object): Promise<void> {
  const wasHeard = isHeard();
  noteHook("permission_mode" in event ? String(event.permission_mode) : undefined);
  if (!wasHeard && status()) await ask($, { ask: "status", isHeard: true });
}

/** Counts text that has joined the conversation and that no request has carried yet. */
function noteUnsent(conversation: Conversation, text: string): void {
  const tokens = text.length / (status()?.bytesPerToken ?? Infinity);
  conversation.tokens += tokens;
  conversation.unsent += tokens;
}

/** The conversation's size: from real usage where there is some, else by estimate. */
async function tokensOf($: Host, agentId: string): Promise<number> {
  const conversation = conversationOf(agentId);
  const sent = agentId === MAIN && conversation.requests > 0 ? (await $.session.usage()).context.tokens : undefined;
  if (sent === undefined) return conversation.tokens;
  const total = sent + conversation.unsent;
  // Until the overhead is known the total is an upper bound, so evs is not started before that reaches the threshold.
  if (status()?.overhead === undefined && total >= (status()?.threshold ?? Infinity)) await ask($, { ask: "status" });
  return total - (status()?.overhead ?? 0);
}

/** Whether Claude Code's own trigger is about due. To skip a compaction then can end the turn. */
async function isFull($: Host, agentId: string): Promise<boolean> {
  const [tokens, { context }] = await Promise.all([tokensOf($, agentId), $.session.usage({ breakdown: "summary" })]);
  // While the trigger is armed, that figure is of our making.
  const due = (!isArmed() && context.breakdown?.autoCompactThreshold) || context.window * NEAR;
  return tokens + (status()?.overhead ?? 0) >= due * 0.9;
}

async function reasonToCompact($: Host, agentId: string): Promise<Conversation["wanted"]> {
  const known = status();
  if (isOff || !known || known.mode === "off" || route() === "none") return undefined;
  const [tokens, isQueued] = await Promise.all([
    tokensOf($, agentId),
    agentId === MAIN && $.fs.exists(known.queuePath),
  ]);
  const share = known.mode === "on" && known.isAutomatic ? tokens / (status()?.threshold ?? Infinity) : 0;
  // With no transcript to compile from, arming would only bring on a summary by the model.
  if (share >= NEAR && !(await $.fs.exists((await $.session.info()).transcriptPath).catch(() => false)))
    return undefined;
  if (agentId === MAIN && share >= NEAR) prepareNote($, conversationOf());
  if (agentId === MAIN && share >= NEAR && share < 1) standBy($);
  if (!mayCompact(conversationOf(agentId))) return undefined;
  if (isQueued) return "queued";
  return share >= 1 && !isResting(conversationOf(agentId)) ? "threshold" : undefined;
}

const isWanted = (): boolean => [...conversations.values()].some((conversation) => conversation.wanted);

/** Keeps Claude Code's trigger set for just as long as some conversation is waiting for it. */
async function want($: Host, agentId: string, reason: Conversation["wanted"]): Promise<void> {
  conversationOf(agentId).wanted = refusal ? undefined : reason;
  if (!isWanted()) return disarm($);
  if (!reason) return;
  refusal = await arm($);
  if (!refusal) return;
  for (const conversation of conversations.values()) conversation.wanted = undefined;
  tell(
    $,
    `evs may not bring on a compaction within a turn here, so that waits for Claude Code's own trigger: ${refusal}`,
  );
}

async function beforeRequest($: Host, agentId: string): Promise<void> {
  conversationOf(agentId).armings = endedArmings();
  await want($, agentId, await reasonToCompact($, agentId));
}

/** Only the terminal lets a mod compact between turns. Headless, the next prompt arms the trigger instead. */
async function betweenTurns($: Host, start: () => Promise<unknown>): Promise<void> {
  const reason = isInteractive ? await reasonToCompact($, MAIN) : undefined;
  if (!reason) return;
  conversationOf().wanted = reason;
  // It is refused if a turn has begun meanwhile, and then that turn's hooks take over.
  await start().catch(() => undefined);
}

/** From a timer `$.session.compact` passes the mod's own hook by and summarises natively. `/compact` does not. */
async function watchQueue($: Host): Promise<void> {
  const known = status();
  if (!isIdle || !known) return;
  const wasWaiting = isOrderWaiting;
  isOrderWaiting = await $.fs.exists(known.queuePath);
  if (isOrderWaiting && !wasWaiting) await betweenTurns($, () => $.command.run({ command: "compact" }));
}

async function compact($: Host, event: Compaction, next: Next): Promise<Compacted> {
  const agentId = event.agentId ?? MAIN;
  const conversation = conversationOf(agentId);
  const { wanted } = conversation;
  // The trigger is one for the whole process, so it also fires in conversations that are not due.
  const wasArmed = isWanted() || isArmed() || (conversation.armings ?? 0) !== endedArmings();
  conversation.armings = endedArmings();
  if (event.trigger === "auto" && wasArmed && !wanted && !(await isFull($, agentId)))
    return { skip: "evs is compacting another conversation" };
  const known = status();
  const isAsked = wanted !== undefined || event.trigger !== "auto";
  const isOurs = !isOff && known?.mode !== "off" && (isAsked || (known?.mode === "on" && known.isAutomatic));
  if (event.trigger === "precompute")
    return isOurs && known?.isAutomatic ? { skip: "evs compacts without a model" } : next(event);
  conversation.wanted = undefined;
  // Also while another conversation waits, since the user's hooks are about to run. That one arms again after its request.
  await disarm($);
  conversation.armings = endedArmings();
  const native = (): Promise<Compacted> => {
    noteCompaction(conversation, 0);
    return next(event);
  };
  if (!isOurs) return native();

  const trigger = wanted ?? (isAsked ? "manual" : "claude");
  const { compaction, error } = await askToCompact($, {
    ask: "compact",
    trigger,
    agentId: event.agentId,
    focus: event.instructions,
    rows: event.messages.map(({ handle }) => handle ?? ""),
    hidden: conversation.hidden,
    stock: stockRowsIn(event.messages),
  });
  if (trigger === "queued") isOrderWaiting = false;
  if (error && trigger === "queued") tell($, `evs could not do what the shell asked: ${error}`);
  // Where it was only our wish, Claude Code would not have compacted yet.
  const isDue = !compaction && (!wanted || (await isFull($, agentId)));
  if (error && trigger !== "queued")
    tell(
      $,
      `evs could not compact, so Claude Code's own compaction ${isDue ? "runs" : "will run when it is due"}: ${error}`,
    );
  if (isDue) return native();
  const outcome = compaction
    ? await apply($, event, compaction, next, isInteractive)
    : { skip: "evs left the context as it is" };
  if ("skip" in outcome) noteMiss(conversation);
  else noteCompaction(conversation, compaction?.tokensAfter ?? 0);
  return outcome;
}

async function runCommand($: Host, words: string): Promise<string> {
  if (isOff) return "evs is off in this session, because EVS_OFF is set.";
  const keep = /^keep(?:\s+([\s\S]*))?$/.exec(words);
  if (!keep && words !== "" && words !== "on" && words !== "off") return USAGE;
  if (words === "off") await standDown($);
  const asked =
    words === "on" || words === "off" ? ({ ask: "switch", mode: words } as const) : ({ ask: "brief" } as const);
  const { text, error } = await ask($, keep ? { ask: "keep", words: keep[1] ?? "" } : asked);
  return text ?? `evs failed: ${error}`;
}

export function register(on: On): void {
  on("session.start", async ($, event, next) => {
    isInteractive = event.isInteractive;
    isOff = !["", "0", "false"].includes((await $.env.get("EVS_OFF")) ?? "");
    await $.command.register({
      name: "evs",
      description: "Show the brief, keep text in it, or switch evs off or on",
      argumentHint: "[keep TEXT|off|on]",
    });
    if (!isOff) await Promise.all([begin($), offerTools($)]);
    if (!isOff && isInteractive) $.clock.every(QUEUE_POLL_MS, () => void watchQueue($));
    return next(event);
  });

  // `/clear`, `/resume` and `/branch` swap the conversation without a `session.start`. For the last two, `$.session`
  // still tells of the old one here, and only the event has the new (2.1.358).
  on("classic.SessionStart", async ($, event, next) => {
    await hear($, event);
    const { session_id: sessionId, transcript_path: transcriptPath } = event;
    if (status() && !status()?.queuePath.includes(sessionId)) await begin($, { sessionId, transcriptPath });
    return next(event);
  });

  // After a rewind the transcript still ends with what was abandoned.
  on("session.load", async ($, event, next) => {
    const loaded = await next(event);
    const rows = event.messages?.flatMap(({ handle }) => handle ?? []);
    if (status() && loaded.id && loaded.id === event.id && rows) await begin($, undefined, rows);
    return loaded;
  });

  on("prompt.submit", async (_$, event, next) => {
    if (isIdle) noteUnsent(conversationOf(), event.text);
    return next(event);
  });

  // Here and after a round of calls, the user's own hooks run before the trigger is armed, and so do not inherit that.
  on("classic.UserPromptSubmit", async ($, event, next) => {
    await hear($, event);
    const result = await withRecall($, await next(event), { kind: "prompt", text: event.prompt });
    if (isIdle && !result.block && !result.preventContinuation) await beforeRequest($, MAIN);
    return result;
  });

  on("classic.PostToolUseFailure", async ($, event, next) => {
    const { command } = event.tool_input;
    const result = await next(event);
    return !command || event.agent_id || event.is_interrupt
      ? result
      : withRecall($, result, { kind: "failure", text: event.error });
  });

  // One conversation's command must not inherit the variables that another has just armed.
  on("tool.call", { tool: ["Bash", "PowerShell", "Monitor"] }, async ($, event, next) => {
    await disarm($);
    return next(event);
  });

  on("tool.call", { tool: "mcp__evs__search" }, async ($, event) => runTool($, "search", event, event.agentId));
  on("tool.call", { tool: "mcp__evs__show" }, async ($, event) => runTool($, "show", event, event.agentId));

  // Claude Code deletes old transcripts, also of sessions that never needed a compaction.
  on("session.end", async ($, event, next) => {
    await Promise.all([standDown($), allAsked()]);
    if (status() && status()?.mode !== "off") await ask($, { ask: "archive", indexes: false });
    return next(event);
  });

  on("turn.start", async (_$, event, next) => {
    if (!event.agentId) isIdle = false;
    return next(event);
  });

  on("classic.PostToolBatch", async ($, event, next) => {
    const conversation = conversationOf(event.agent_id);
    const result = await next(event);
    await hear($, event);
    settleRoute($);
    noteResponse(conversation);
    noteUnsent(conversation, JSON.stringify(event.tool_calls));
    await beforeRequest($, event.agent_id ?? MAIN);
    return result;
  });

  on("http.fetch", async (_$, event, next) => {
    if (next.origin.plugin !== "engine") return next(event);
    noteRequest(event.url);
    return answerRequest(event) ?? next(event);
  });

  on("session.append", { door: "compaction" }, async (_$, event, next) => next(withBrief(event)));

  // A response that comes while the trigger is armed shows that it did not fire, as with auto-compact switched off.
  on("session.append", { door: "response", origin: { model: /^[^<]/ } }, async ($, event, next) => {
    const conversation = conversationOf(event.agentId);
    if (conversation.wanted) {
      noteMiss(conversation);
      await want($, event.agentId ?? MAIN, undefined);
    }
    return next(event);
  });

  on("session.append", { door: "delivery" }, async (_$, event, next) => {
    const stored = await next(event);
    if (stored.uuid) conversationOf(event.agentId).hidden.push(stored.uuid);
    return stored;
  });

  on("turn.complete", async ($, event, next) => {
    const result = await next(event);
    await want($, event.agentId ?? MAIN, undefined);
    if (event.agentId) conversations.delete(event.agentId);
    else {
      noteResponse(conversationOf());
      noteUnsent(conversationOf(), event.answer);
      // The breaker counts within one turn.
      Object.assign(conversationOf(), { requests: Infinity, wasRapid: false, rest: undefined });
      isIdle = true;
      if (event.answer) settleRoute($);
      if (!isInteractive) await Promise.all([handOverNote($), standDown($), allAsked()]);
      await betweenTurns($, () => $.session.compact());
    }
    return result;
  });

  on("session.compact", async ($, event, next) => compact($, event, next));

  on("command.run", { command: "evs" }, async ($, event) => ({
    text: await runCommand($, event.args.trim()),
    isTextDisplayOnly: true,
  }));

  on("ui.render", { component: "UserMessage" }, async (_$, event, next) => {
    const { text, isExpanded } = event.props;
    if (isExpanded || !text.startsWith(BRIEF_MARK)) return next(event);
    return next({ ...event, props: { ...event.props, text: folded(text) } });
  });
}
