import { type Address, addressOf, labelOf } from "../../history/address.ts";
import { BRIEF_MARK, type Row, type Span } from "../../history/context.ts";
import type { Entry, Fact } from "../../history/entry.ts";
import { FRAME_BYTES } from "../../history/tokens.ts";
import { UserError } from "../../system/errors.ts";
import { type Fields, fields, items, number, string } from "../../system/json.ts";
import { type Line, linesOf } from "../../system/lines.ts";
import { LONGEST_HELD_WINDOW_BYTES, type Reader, type Reading, type Sink } from "../agent.ts";
import { isBlank, recordOf, salvage, spanOf, textOf } from "../records.ts";
import { linesFor, type Thread } from "./append.ts";
import { bytesOfItem, factsOf, isCall, isOutput, roleOf, type Turn, userMessage } from "./item.ts";
import { isMessage, newestOf, promptsBeside, relocated } from "./messages.ts";
import { subagentsAfter } from "./subagents.ts";

/** Events repeat the items for the screen and are half of a rollout's bytes, so all but these go unparsed. */
const USED_EVENTS =
  /^(token_count|task_started|task_complete|turn_aborted|thread_settings_applied|thread_rolled_back|thread_goal_updated)$/;
const EVENT_HEAD = /^\{"timestamp":"[^"]*",(?:"ordinal":(\d+),)?"type":"event_msg","payload":\{"type":"(\w+)"/;
const RECORD_START = Buffer.from('{"timestamp":"');

export interface Carry {
  thread: Thread;
  rows: Row[];
  hasOriginals: boolean;
  /** The rollout began with a `compacted` record, which is then all that is left of its start. */
  lacksStart?: boolean;
  setting: string;
  model?: string;
  provider?: string;
}

/** The file being read: the thread's own, or one that it was forked from. */
interface Source {
  path: string;
  label: string;
}

export class CodexReader implements Reader<Carry> {
  readonly #own: Source;
  readonly #sink: Sink;
  readonly #findRollout: (id: string) => string | undefined;
  readonly #state: Carry;
  readonly #turn: Turn = { calls: new Map(), isUnderWay: false, hasFailure: false };
  readonly #chain: Set<string>;
  #atBoundary: Carry | undefined;
  #held: Entry[] = [];
  #heldBytes = 0;
  /** The first row of the newest response, and whether that response may still grow. */
  #response: { row: Row; isOpen: boolean } | undefined;

  constructor(path: string, sink: Sink, findRollout: (id: string) => string | undefined, carry?: Carry) {
    this.#own = { path, label: "" };
    this.#chain = new Set([path]);
    this.#sink = sink;
    this.#findRollout = findRollout;
    this.#state = carry ?? {
      thread: { window: 0, worldState: [], messages: [], retained: { updates: [] }, subagents: [] },
      rows: [],
      hasOriginals: false,
      setting: "",
    };
    if (carry) carry.thread.messages = relocated(carry.thread.messages, findRollout);
    this.#atBoundary = carry && structuredClone(carry);
  }

  push(line: Line): void {
    this.#read(line, this.#own);
  }

  has(id: string): boolean {
    return this.#state.rows.some((row) => row.id === id);
  }

  carry(): Carry | undefined {
    return this.#atBoundary;
  }

  finish(): Reading {
    const { rows, thread } = this.#state;
    this.#handOver();
    return {
      context: rows,
      windowTokens: thread.windowTokens,
      model: this.#state.model,
      provider: this.#state.provider,
      linesFor: (rewrite, now, supplement) => linesFor(rewrite, rows, thread, now, supplement),
      promptsBeside: (brief, except, roomBytes) => promptsBeside(brief, thread.messages, except, roomBytes),
    };
  }

  #read(line: Line, source: Source): void {
    const { thread } = this.#state;
    const [, ordinal, event] = EVENT_HEAD.exec(line.bytes.toString("latin1", 0, 140)) ?? [];
    const tellsOfScript = event === "item_completed" && this.#turn.calls.size > 0;
    // Whether the last record has an ordinal matters to one who inspects the file.
    if (
      event &&
      (ordinal || !this.#sink.record || thread.ordinal === undefined) &&
      !USED_EVENTS.test(event) &&
      !tellsOfScript &&
      line.isEnded &&
      line.bytes.indexOf(RECORD_START, 1) < 0
    ) {
      if (ordinal) thread.ordinal = Math.max(thread.ordinal ?? 0, Number(ordinal));
      return;
    }
    const record = recordOf(line);
    if (record && source === this.#own) this.#sink.record?.(record, line);
    if (record) this.#take(record, line, source);
    else if (!isBlank(line)) {
      if (source === this.#own) this.#sink.unreadable(line.line);
      // Codex skips the whole line, so what it holds gets entries but no rows.
      for (const part of salvage(line).filter(({ type }) => type === "response_item")) {
        const role = roleOf(fields(part.payload), false);
        if (role) this.#hold(factsOf(fields(part.payload), role, this.#turn), addressOf(line.line, source.label));
      }
    }
  }

  #take(record: Fields, line: Line, source: Source): void {
    const { thread } = this.#state;
    const payload = fields(record.payload);
    const at = addressOf(line.line, source.label);
    const span = spanOf(source.path, line);
    if (typeof record.ordinal === "number") thread.ordinal = Math.max(thread.ordinal ?? 0, record.ordinal);
    switch (record.type) {
      case "session_meta":
        if (payload.history_base) this.#readBase(fields(payload.history_base));
        this.#state.provider = string(payload.model_provider) || undefined;
        this.#hold(
          [{ kind: "setting", directory: string(payload.cwd), branch: string(fields(payload.git).branch) }],
          at,
        );
        break;
      case "response_item":
        this.#takeItem(payload, at, span);
        break;
      case "compacted":
        this.#cross(payload, at, span, source === this.#own ? line.line : undefined);
        break;
      case "retained_context":
        thread.retained = { ...thread.retained, updates: [...thread.retained.updates, span] };
        break;
      case "dynamic_tools_updated":
        thread.hostTools = span;
        break;
      case "world_state":
        thread.worldState = payload.full ? [span] : [...thread.worldState, span];
        break;
      case "turn_context": {
        // Our own copy may lack its `comp_hash`, which an undo has to give back.
        if (!thread.isInOurCopies) thread.turnContext = span;
        this.#state.model = string(payload.model) || undefined;
        const mode = [string(fields(payload.collaboration_mode).mode), string(fields(payload.sandbox_policy).type)];
        const setting = {
          kind: "setting",
          directory: string(payload.cwd),
          mode: mode.filter(Boolean).join(", "),
        } as const;
        if (this.#state.setting !== setting.directory + setting.mode) this.#hold([{ ...setting }], at);
        this.#state.setting = setting.directory + setting.mode;
        break;
      }
      case "event_msg":
        this.#takeEvent(payload, at, span);
        break;
    }
  }

  /** A fork copies nothing: its history is the start of another file. */
  #readBase(base: Fields): void {
    const id = string(base.thread_id);
    const path = this.#findRollout(id);
    if (!path || this.#chain.has(path)) {
      throw new UserError(`${this.#own.path} continues thread ${id}, whose rollout was not found.`, {
        hint: "Put that rollout beside this one, or set CODEX_HOME to the folder that holds both.",
      });
    }
    this.#chain.add(path);
    const source = { path, label: labelOf(id) };
    for (const line of linesOf(path)) {
      if (line.offset >= number(base.end_byte_offset)) break;
      this.#read(line, source);
    }
    this.#atBoundary = undefined;
  }

  #takeItem(item: Fields, at: Address, span: Span): void {
    const row = rowOf(item, at, span, this.#response?.isOpen ? this.#response.row.response : at);
    if (!row) return;
    if (row.response && !this.#response?.isOpen) this.#response = { row, isOpen: true };
    if (!row.response && this.#response) this.#response.isOpen = false;
    this.#state.rows.push(row);
    const { thread } = this.#state;
    const tool = this.#turn.calls.get(string(item.call_id))?.tool;
    const facts = factsOf(item, row.role, this.#turn);
    for (const fact of facts) thread.subagents = subagentsAfter(thread.subagents, fact, tool);
    if (isMessage(item, row)) thread.messages.push(row);
    this.#hold(facts, at);
    if (row.response) this.#turn.isUnderWay = item.phase !== "final_answer";
    if (row.role === "user") this.#state.hasOriginals = true;
    this.#heldBytes += row.bytes;
    if (this.#heldBytes > LONGEST_HELD_WINDOW_BYTES) {
      this.#handOver();
      thread.messages = newestOf(thread.messages);
      this.#atBoundary = undefined;
    }
  }

  #takeEvent(event: Fields, at: Address, span: Span): void {
    const { thread } = this.#state;
    switch (event.type) {
      case "token_count": {
        const info = fields(event.info);
        const inputTokens = number(fields(info.last_token_usage).input_tokens);
        thread.isInOurCopies = false;
        if (!event.info) break;
        // The last count is repeated when the next request starts.
        if (this.#response && inputTokens !== thread.inputTokens) this.#response.row.inputTokens = inputTokens;
        thread.inputTokens = inputTokens;
        thread.tokenCount = span;
        thread.windowTokens = number(info.model_context_window) || thread.windowTokens;
        break;
      }
      case "task_started":
      case "task_complete":
      case "turn_aborted":
        this.#turn.isUnderWay = false;
        this.#turn.calls.clear();
        break;
      case "thread_settings_applied":
        thread.settings = span;
        break;
      case "item_completed":
        if (number(fields(event.item).exit_code) !== 0) this.#turn.hasFailure = true;
        break;
      case "thread_goal_updated": {
        const { status, objective } = fields(event.goal);
        this.#hold([{ kind: "notice", topic: "goal", text: status === "active" ? string(objective) : "" }], at);
        break;
      }
      case "thread_rolled_back":
        this.#rollBack(number(event.num_turns), at);
        break;
    }
  }

  #rollBack(turns: number, at: Address): void {
    const { rows, thread } = this.#state;
    const prompts = rows.flatMap((row, index) => (row.role === "user" ? [index] : []));
    const dropped = turns > 0 ? rows.splice(prompts.at(-turns) ?? prompts[0] ?? rows.length) : [];
    const gone = new Set(dropped.map((row) => row.at));
    thread.messages = thread.messages.filter((row) => !gone.has(row.at));
    this.#held = this.#held.filter((entry) => !gone.has(entry.at));
    this.#hold([{ kind: "retraction", of: [...gone] }], at);
    this.#response = undefined;
  }

  #cross(payload: Fields, at: Address, span: Span, ownLine: number | undefined): void {
    const state = this.#state;
    const replaced = state.rows;
    const ours = fields(payload.evs);
    state.lacksStart ||= !state.hasOriginals;
    let response: string | undefined;
    state.rows = items(payload.replacement_history).flatMap((value, index) => {
      const item = fields(value);
      const row = rowOf(item, at, { ...span, item: index }, response ?? `${at}.${index}`);
      if (!row) return [];
      response = row.response;
      const listed = string(items(ours.addresses)[index]);
      const known = listed.startsWith("#") ? at.replace(/#\d+$/, listed) : listed;
      if (row.role === "summary" || !state.hasOriginals) this.#hold(factsOf(item, row.role, this.#turn), at);
      // An encrypted summary of a history that we cannot read is all there is of that history, so it has to stay.
      const role = row.role === "summary" && item.encrypted_content && state.lacksStart ? "standing" : row.role;
      return [{ ...row, at: (row.role !== "summary" && (known as Address | undefined)) || at, role, isCarried: true }];
    });
    if (!ours.addresses) pointAtOriginals(state.rows, replaced);
    if (!payload.replacement_history) {
      // Old clients rebuild this form as the user's prompts plus the message.
      const summary = rowOf(userMessage(string(payload.message)), at, span, undefined);
      const prompts = replaced.filter((row) => row.role === "user" || row.role === "standing");
      state.rows = [...prompts, ...(summary ? [{ ...summary, role: "summary" } as const] : [])].map((row) => ({
        ...row,
        isCarried: true,
      }));
      this.#hold([{ kind: "summary", text: string(payload.message) }], at);
    }
    // Where a rollout begins with this record, these copies are all that there is of its prompts.
    if (!state.hasOriginals) state.thread.messages.push(...state.rows.filter(({ role }) => role === "user"));
    state.thread.messages = newestOf(state.thread.messages);
    if (payload.retained_context) state.thread.retained = { last: span, updates: [] };
    state.thread.compaction = span;
    state.hasOriginals = true;
    state.thread.isInOurCopies = payload.evs !== undefined;
    state.thread.window = number(payload.window_number) || state.thread.window;
    this.#response = undefined;
    this.#turn.calls.clear();
    this.#turn.isUnderWay = false;
    this.#handOver();
    this.#atBoundary = {
      ...state,
      thread: { ...state.thread, messages: [...state.thread.messages] },
      rows: [...state.rows],
    };
    if (ownLine === undefined) return;
    this.#sink.boundary(ownLine, replaced);
    if (ours.kind === "undo") this.#sink.undone();
  }

  #hold(facts: Fact[], at: Address): void {
    for (const fact of facts) this.#held.push(Object.assign(fact, { at }));
  }

  #handOver(): void {
    for (const entry of this.#held) this.#sink.entry(entry);
    this.#held = [];
    this.#heldBytes = 0;
  }
}

/** Codex does not say what a kept item is a copy of. It keeps the newest, so those of one size pair up from the end. */
function pointAtOriginals(copies: readonly Row[], replaced: readonly Row[]): void {
  const originals = new Map<string, Address[]>();
  const likenessOf = (row: Row): string => `${row.role} ${row.bytes}`;
  for (const row of copies) if (row.role !== "summary") originals.set(likenessOf(row), []);
  for (const row of replaced) originals.get(likenessOf(row))?.push(row.at);
  for (const row of copies.toReversed()) row.at = originals.get(likenessOf(row))?.pop() ?? row.at;
}

/** Rollouts do not name responses: one is a run of the model's items, named after the first. */
function rowOf(item: Fields, at: Address, span: Span, response: string | undefined): Row | undefined {
  const role = roleOf(item, span.item !== undefined);
  if (!role) return undefined;
  const row: Row = { id: `${at}.${span.item ?? 0}`, at, span, role, bytes: bytesOfItem(item) };
  if (role === "assistant" || role === "thinking") row.response = response;
  // Other providers' reasoning is plain text, and some of them refuse a call that comes without it.
  if (item.type === "reasoning" && !item.encrypted_content && textOf(item.content)) row.isPortable = true;
  if (role === "summary") row.isBrief = textOf(item.content).startsWith(BRIEF_MARK);
  // A brief is budgeted by its text. With its frame, one that fills its budget would be due again at once.
  if (row.isBrief) row.bytes -= FRAME_BYTES;
  if (isCall(item)) row.calls = [string(item.call_id)];
  if (isOutput(item)) row.results = [string(item.call_id)];
  return row;
}
