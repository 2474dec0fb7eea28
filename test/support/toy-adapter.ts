// An adapter for a made-up agent. It only reads.
import { globSync } from "node:fs";
import { basename, join } from "node:path";
import { type Adapter, defineAgent } from "../../src/agents/adapter.ts";
import type { Fact } from "../../src/history/entry.ts";
import { type Fields, string } from "../../src/system/json.ts";

function factsOf({ who, says, runs, output, id }: Fields): Fact[] {
  if (runs) return [{ kind: "call", id: string(id), tool: "sh", actions: [{ kind: "run", command: string(runs) }] }];
  if (output) return [{ kind: "result", callId: string(id), outcome: "ok", text: string(output) }];
  if (!says) return [];
  return [
    who === "user" ? { kind: "prompt", via: "typed", text: string(says) } : { kind: "reply", text: string(says) },
  ];
}

export const toyAdapter: Adapter = {
  agent: defineAgent({
    name: "toy",
    label: "Toy",
    sessionsFolder: "~/.toy/chats",
    configFolder: ({ home }) => join(home, ".toy"),
    list: ({ home }) =>
      globSync(join(home, ".toy/chats/*.jsonl")).map((path) => ({ id: basename(path, ".jsonl"), path })),
    identify: ([first]) => string(first?.toyChat) || undefined,
    directoryOf: ([first]) => string(first?.folder) || undefined,
    view: (record) => ({
      text: string(record.says ?? record.runs ?? record.output),
      time: string(record.time),
      images: [],
      outputs: [],
      isOriginal: true,
      facts: () => factsOf(record),
    }),
  }),
};
