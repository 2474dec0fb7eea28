import { parseLines } from "./json-lines.ts";
import type { Outcome, Started } from "./process-groups.ts";
import { until } from "./until.ts";

export interface ClaudeEvent {
  type: string;
  subtype?: string;
  [field: string]: unknown;
}

export interface ClaudeResult extends ClaudeEvent {
  is_error: boolean;
  session_id: string;
  result?: string;
  terminal_reason?: string;
}

export interface ClaudeStream extends Started {
  /** Does not wait, so it can type while a turn runs. */
  send(content: string | object[]): void;
  /** The next result that has not been taken yet. */
  result(options?: { timeoutMs?: number }): Promise<ClaudeResult>;
  events(): ClaudeEvent[];
  /** Closes the input and waits for the exit. */
  end(): Promise<Outcome>;
}

/** Talks to a Claude Code that reads and writes stream-json. */
export function claudeStream(started: Started): ClaudeStream {
  const { child, output, done } = started;
  const events = () => parseLines<ClaudeEvent>(output.stdout);
  let taken = 0;
  return {
    ...started,
    events,
    send(content) {
      child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
    },
    result({ timeoutMs } = {}) {
      const index = taken++;
      const describe = () => `result ${index + 1}.\n${output.stdout.slice(-2000)}\n${output.stderr}`;
      const arrived = () => {
        const result = events().filter((event): event is ClaudeResult => event.type === "result")[index];
        if (!result && child.stdout.closed) throw new Error(`Claude Code exited before ${describe()}`);
        return result;
      };
      return until(arrived, { timeoutMs, describe });
    },
    end() {
      child.stdin.end();
      return done;
    },
  };
}
