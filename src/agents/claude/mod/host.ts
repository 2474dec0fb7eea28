import type { Message } from "./protocol.ts";

/** The part of Claude Code's mod interface that we use, as of 2.1.358. */
export interface Host {
  plugin: { root: string };
  env: {
    get(name: string): Promise<string | undefined>;
    set(name: string, value: string | undefined): Promise<{ deny?: string } | undefined>;
  };
  fs: { exists(path: string): Promise<boolean>; write(path: string, text: string): Promise<unknown> };
  clock: { every(ms: number, run: () => void): unknown };
  process: {
    run(
      argv: string[],
      init: { stdin: string; timeoutMs?: number },
    ): Promise<{ exitCode: number; stdout: string; stderr: string }>;
  };
  command: {
    register(spec: { name: string; description: string; argumentHint?: string }): Promise<unknown>;
    run(input: { command: string }): Promise<unknown>;
  };
  model: {
    complete(
      request: {
        model: string;
        system: string;
        prompt: string;
        maxTokens: number;
        timeoutMs: number;
      },
      options: { signal: AbortSignal },
    ): Promise<
      | { isAnswered: true; text: string; usage: Record<string, number | undefined> }
      | { isAnswered: false; reason: string }
    >;
  };
  tool: { register(spec: object): Promise<unknown> };
  ui: { log(text: string): void };
  session: {
    id(): Promise<string>;
    model(): Promise<string>;
    info(): Promise<{ transcriptPath: string }>;
    usage(options?: {
      breakdown: "summary";
    }): Promise<{ context: { tokens?: number; window: number; breakdown?: { autoCompactThreshold?: number } } }>;
    compact(): Promise<unknown>;
    append(row: { message: { type: "user"; content: Block[] }; agentId?: string }): Promise<unknown>;
  };
}

export interface Block {
  type: string;
  text?: string;
}

export interface Appended {
  agentId?: string;
  message: { content: Block[] };
}

export interface Fetch {
  url: string;
  init?: { body?: unknown };
}

export type Fetched =
  { value: { status: number; ok: boolean; headers: Record<string, string>; text: string } } | { deny: string };

export interface Compaction {
  trigger: "manual" | "auto" | "plugin" | "precompute";
  instructions?: string;
  agentId?: string;
  messages: readonly Message[];
}

export type Compacted =
  { messages: readonly Message[]; tokensBefore?: number; tokensAfter?: number } | { skip: string };

export type ToolOutcome = { result: unknown } | { deny: string };

interface Classic {
  additionalContext?: string[];
  block?: string;
  preventContinuation?: boolean;
}

interface Events {
  "session.end": [{ sessionId?: string }, unknown];
  "tool.call": [{ agentId?: string }, ToolOutcome];
  "classic.UserPromptSubmit": [{ prompt: string }, Classic];
  "classic.PostToolUseFailure": [
    { agent_id?: string; tool_input: { command?: string }; error: string; is_interrupt?: boolean },
    Classic,
  ];
  "session.start": [{ isInteractive: boolean }, unknown];
  "session.compact": [Compaction, Compacted];
  "session.append": [Appended, { uuid?: string }];
  "session.load": [{ id?: string; messages?: readonly Message[] }, { id?: string }];
  "http.fetch": [Fetch, Fetched];
  "prompt.submit": [{ text: string }, unknown];
  "turn.start": [{ agentId?: string }, unknown];
  "turn.complete": [{ agentId?: string; answer: string }, unknown];
  "classic.SessionStart": [{ session_id: string; transcript_path: string }, unknown];
  "classic.PostToolBatch": [{ agent_id?: string; tool_calls: unknown[] }, unknown];
  "command.run": [{ args: string }, { text: string; isTextDisplayOnly: boolean }];
  "ui.render": [{ props: { text: string; isExpanded: boolean } }, unknown];
}

export type Hook<Name extends keyof Events> = (
  $: Host,
  event: Events[Name][0],
  next: ((event: Events[Name][0]) => Promise<Events[Name][1]>) & { origin: { plugin: string }; signal: AbortSignal },
) => Promise<Events[Name][1]>;

export interface On {
  <Name extends keyof Events>(name: Name, hook: Hook<Name>): void;
  <Name extends keyof Events>(name: Name, matcher: object, hook: Hook<Name>): void;
}
