import { UserError } from "../system/errors.ts";
import type { Agent, AgentBasics } from "./agent.ts";
import type { Driver } from "./driver.ts";
import { plainReader } from "./plain-reader.ts";
import { recordFetcher } from "./records.ts";
import type { Setup } from "./setup.ts";

/** All that evs knows of one agent. To add one, write this in a folder of its own and list it in `registry.ts`. */
export interface Adapter {
  agent: Agent;
  /** For `evs <name>`, loops and handoffs to it. */
  driver?: Driver;
  /** For `evs install` and `evs doctor`. */
  setup?: Setup;
}

/** Fills in what an adapter leaves out. By default a session is one run of records that evs only reads. */
export function defineAgent(given: AgentBasics & Partial<Agent>): Agent {
  const cannot = (what: string) => (): never => {
    throw new UserError(`evs cannot ${what} a session of ${given.label}.`, {
      hint: "Carry it on in another agent with `evs handoff`.",
    });
  };
  return {
    defaults: { threshold: "120k" },
    bytesPerToken: 3.5,
    configFolderOf: () => undefined,
    kinOf: (_records, { id }) => ({ name: id, session: id, companions: [] }),
    enclosingSession: () => undefined,
    holderOf: async () => undefined,
    reader: ({ path }, sink) => plainReader(path, sink, given.view, cannot("change")),
    textsOf(rows) {
      const recordAt = recordFetcher(rows);
      return rows.map(({ span }) => given.view(recordAt(span)).text);
    },
    isBookkeeping: () => false,
    isEdit: () => false,
    inspector: cannot("check"),
    copy: cannot("fork"),
    ownsModel: () => false,
    ask: cannot("have a note written for"),
    ...given,
  };
}
