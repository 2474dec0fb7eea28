import { addressOf } from "../history/address.ts";
import type { Role, Row } from "../history/context.ts";
import type { Fact } from "../history/entry.ts";
import { bytesOf } from "../history/text.ts";
import type { AgentBasics, Reader, Reading, Sink } from "./agent.ts";
import { isBlank, recordOf, spanOf } from "./records.ts";

const ROLES: Partial<Record<Fact["kind"], Role>> = {
  prompt: "user",
  reply: "assistant",
  call: "assistant",
  result: "result",
  notice: "aside",
  summary: "summary",
};

/** Reads a transcript whose records each stand alone, with no compactions and no rewinds. */
export function plainReader(
  path: string,
  sink: Sink,
  view: AgentBasics["view"],
  linesFor: Reading["linesFor"],
): Reader<never> {
  const context: Row[] = [];
  return {
    push(line) {
      const record = recordOf(line);
      if (!record) return void (isBlank(line) || sink.unreadable(line.line));
      sink.record?.(record, line);
      const [at, shown] = [addressOf(line.line), view(record)];
      const facts = shown.facts();
      for (const fact of facts) sink.entry({ ...fact, at });
      const role = facts.map(({ kind }) => ROLES[kind]).find(Boolean);
      const calls = facts.flatMap((fact) => (fact.kind === "call" ? fact.id : []));
      const results = facts.flatMap((fact) => (fact.kind === "result" ? fact.callId : []));
      if (role)
        context.push({ id: at, at, span: spanOf(path, line), role, bytes: bytesOf(shown.text), calls, results });
    },
    has: (id) => context.some((row) => row.id === id),
    carry: () => undefined,
    finish: () => ({ context, linesFor }),
  };
}
