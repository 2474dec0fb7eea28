import { type Json, Lines, OVERHEAD_TOKENS, sizeOf, type Written } from "./transcripts.ts";

const BYTES_PER_TOKEN = 2.56;

export const IMAGE = { type: "image", source: { type: "base64", media_type: "image/png", data: "iVBORw0KGgo=" } };

/** A record in the chain. */
export interface Linked extends Written {
  uuid: string;
  record: Json;
}

export interface ToolCall {
  tool: string;
  input: Json;
  /** Left out, the call is never answered. */
  result?: string | Json[];
  isError?: boolean;
  id?: string;
  /** More fields for the result's record, such as `toolUseResult`. */
  extra?: Json;
}

export interface Response {
  thinking?: string;
  text?: string;
  /** Several run in parallel. Their results come in reverse, as completion order need not be call order. */
  calls?: ToolCall[];
  /** Defaults to a figure that follows the size of the context. */
  inputTokens?: number;
}

export interface ClaudeOptions {
  id?: string;
  cwd?: string;
  version?: string;
  /** Makes it a subagent's file. */
  agentId?: string;
}

export const bash = (command: string, result?: ToolCall["result"], isError?: boolean): ToolCall => ({
  tool: "Bash",
  input: { command },
  result,
  isError,
});

/** A synthetic Claude Code transcript. Each method adds records under the newest, and gives back what it added. */
export class ClaudeTranscript extends Lines {
  readonly id: string;
  /** The fields on every record. A change holds from the next record on. */
  readonly stamp: Json;
  /** The parent of the next record. */
  leaf: string | null = null;
  model = "claude-test";
  #bytes = 0;

  constructor(options: ClaudeOptions = {}) {
    super();
    const { id = "c1a0de00-0000-4000-8000-000000000001", cwd = "/project", version = "2.1.358", agentId } = options;
    this.id = id;
    this.stamp = { isSidechain: agentId !== undefined, agentId, cwd, sessionId: id, version, gitBranch: "main" };
  }

  /** Any record that is a link in the chain. */
  link(fields: Json): Linked {
    const fresh = `00000000-0000-4000-8000-${String(this.serial()).padStart(12, "0")}`;
    const record = { parentUuid: this.leaf, ...this.stamp, uuid: fresh, timestamp: this.timestamp(), ...fields };
    this.leaf = record.uuid;
    this.#bytes += sizeOf((fields.message as Json | undefined)?.content ?? fields.attachment);
    return { ...this.raw(JSON.stringify(record)), uuid: record.uuid, record };
  }

  /** Any record outside the chain. */
  note(type: string, fields: Json = {}): Written {
    return this.raw(JSON.stringify({ type, ...fields, timestamp: this.timestamp(), sessionId: this.id }));
  }

  prompt(content: string | Json[], extra: Json = {}): Linked {
    return this.link({ type: "user", message: { role: "user", content }, ...extra });
  }

  command(name: string, args = ""): Linked {
    return this.prompt(
      `<command-message>${name}</command-message>\n<command-name>/${name}</command-name>\n<command-args>${args}</command-args>`,
    );
  }

  attachment(attachment: Json, extra: Json = {}): Linked {
    return this.link({ type: "attachment", attachment, ...extra });
  }

  /** A prompt typed while a turn runs. */
  midTurn(prompt: string | Json[], extra: Json = {}): Linked {
    return this.attachment({ type: "queued_command", prompt, commandMode: "prompt", ...extra });
  }

  queue(operation: "enqueue" | "dequeue" | "remove" | "popAll", content?: string): Written {
    return this.note("queue-operation", { operation, content });
  }

  /** One model response, a record to a block, and then its results. Each result's parent is its own call. */
  respond({ thinking, text, calls = [], inputTokens }: Response): Linked[] {
    const id = `msg_${this.serial()}`;
    const tokens = inputTokens ?? OVERHEAD_TOKENS + Math.ceil(this.#bytes / BYTES_PER_TOKEN);
    const cached = Math.floor(tokens * 0.9);
    const usage = { input_tokens: tokens - cached, cache_read_input_tokens: cached, output_tokens: 20 };
    const say = (block: Json): Linked =>
      this.link({
        type: "assistant",
        message: { id, role: "assistant", model: this.model, content: [block], usage },
      });

    const said = [
      ...(thinking === undefined ? [] : [say({ type: "thinking", thinking, signature: "c2lnbmVk" })]),
      ...(text === undefined ? [] : [say({ type: "text", text })]),
    ];
    const made = calls.map((call) => {
      const callId = call.id ?? `toolu_${this.serial()}`;
      return { ...call, callId, use: say({ type: "tool_use", id: callId, name: call.tool, input: call.input }) };
    });
    const results = made.toReversed().flatMap(({ callId, use, result, isError, extra }) => {
      const block = { type: "tool_result", tool_use_id: callId, content: result, is_error: isError };
      return result === undefined ? [] : [this.prompt([block], { parentUuid: use.uuid, ...extra })];
    });
    return [...said, ...made.map(({ use }) => use), ...results];
  }

  reply(text: string): Linked {
    return this.respond({ text })[0] as Linked;
  }

  /** One call and its result. */
  call(call: ToolCall): [call: Linked, result: Linked] {
    return this.respond({ calls: [call] }) as [Linked, Linked];
  }

  /** Makes the next record a sibling of this one, as the user does by going back to before a prompt. */
  rewindTo(before: Linked): void {
    this.leaf = before.record.parentUuid as string | null;
  }

  /** Claude Code's own compaction: a boundary that lists what is kept, and a summary. */
  compact(summary: string, kept: readonly Pick<Linked, "uuid">[] = []): Linked {
    const anchorUuid = `00000000-0000-4000-9000-${String(this.serial()).padStart(12, "0")}`;
    const uuids = kept.map(({ uuid }) => uuid);
    this.boundary(kept.length > 0 ? { preservedMessages: { anchorUuid, uuids } } : {});
    const written = this.prompt(summary, { uuid: anchorUuid, isCompactSummary: true });
    this.leaf = uuids.at(-1) ?? anchorUuid;
    return written;
  }

  /** A mod's compaction: a bare boundary, the brief as a plain prompt, and a copy of each kept record. */
  compactByMod(brief: string, kept: readonly Linked[], { namesOriginals = true } = {}): Linked[] {
    this.boundary();
    const summary = this.prompt(brief, { rowSource: "hook" });
    const copies = kept.map(({ record: { uuid, parentUuid, ...record } }) => {
      const message = record.message as Json | undefined;
      const isResult = JSON.stringify(message?.content ?? "").includes('"type":"tool_result"');
      return this.link({
        ...record,
        message: message?.usage ? { ...message, usage: { input_tokens: 0, output_tokens: 0 } } : message,
        copyOf: namesOriginals ? uuid : undefined,
        // A copied result still points at its old call, behind the boundary.
        ...(isResult ? { parentUuid } : {}),
      });
    });
    return [summary, ...copies];
  }

  boundary(metadata: Json = {}): Linked {
    this.#bytes = 0;
    const compactMetadata = { trigger: "auto", ...metadata };
    return this.link({
      parentUuid: null,
      logicalParentUuid: this.leaf,
      type: "system",
      subtype: "compact_boundary",
      compactMetadata,
    });
  }

  /** Goes on from a file that evs has just added a boundary to, as `--resume` does. */
  resume(jsonl: string): void {
    const records = this.load(jsonl);
    const boundary = records.findLast(({ subtype }) => subtype === "compact_boundary");
    const metadata = boundary?.compactMetadata as { postTokens: number; preservedMessages: { uuids: string[] } };
    this.leaf = metadata.preservedMessages.uuids.at(-1) ?? String(records.at(-1)?.uuid);
    this.#bytes = metadata.postTokens * BYTES_PER_TOKEN;
  }
}
