import type { Agent } from "../agents/agent.ts";
import type { Reload } from "../agents/driver.ts";
import { type Amount, parseDurationMs, parseSize, type Size } from "../history/sizes.ts";
import type { Config } from "./load.ts";
import type { AgentFile, AutoCompactFile } from "./schema.ts";

type Configured = Pick<Agent, "name" | "defaults">;

export const DEFAULTS = { schemaVersion: 1, backup: false, ranker: "local" } as const;

export const defaultsFor = ({ defaults: { threshold, packetBytes } }: Configured) =>
  ({
    reload: "manual",
    ...(packetBytes && { packetBytes }),
    autoCompact: {
      enabled: true,
      target: "30k",
      maxTokens: "40k",
      busyTimeout: "10s",
      notify: false,
      threshold,
      model: "none",
    },
  }) as const satisfies AgentFile;

/** An agent's part of one file. */
export const sectionOf = ({ values }: Config["global"], { name }: Pick<Agent, "name">): AgentFile =>
  Reflect.get(values, name) ?? {};

/** One agent's settings, parsed. */
export interface Settings {
  isAutomatic: boolean;
  threshold: Size;
  target: Size;
  amount?: Amount;
  /** The model that writes notes: a name, `session` or `none`. */
  model: string;
  /** The same without the project's say, which may not send text to anyone new. */
  globalModel: string;
  noteInput: Size;
  ranker: "local" | "jev";
  reload: Reload;
  packetBytes: number;
  notifies: boolean;
  busyTimeoutMs: number;
  backsUpManual: boolean;
  backsUpAutomatic: boolean;
}

const sizeOf = (value: string | number): Size => parseSize(value) ?? { count: 0 };

/** EverSession's installer wrote both amounts into every project, so the key that only a user adds comes first. */
function amountIn(values: AutoCompactFile = {}): Amount | undefined {
  if (values.keepLast !== undefined) return { unit: "keep-last", size: sizeOf(values.keepLast) };
  if (values.amountTokens !== undefined) return { unit: "tokens", size: sizeOf(values.amountTokens) };
  return values.amountMessages === undefined ? undefined : { unit: "messages", size: sizeOf(values.amountMessages) };
}

export function settingsFor({ global, local }: Config, agent: Configured): Settings {
  const [usual, users, projects] = [defaultsFor(agent), sectionOf(global, agent), sectionOf(local, agent)];
  const [far, near] = [users.autoCompact, projects.autoCompact];
  const values = { ...usual.autoCompact, ...far, ...near };
  const backup = local.values.backup ?? global.values.backup ?? DEFAULTS.backup;
  return {
    isAutomatic: values.enabled,
    threshold: sizeOf(values.threshold),
    target: sizeOf(values.target),
    amount: amountIn(near) ?? amountIn(far),
    model: values.model,
    globalModel: far?.model ?? usual.autoCompact.model,
    noteInput: sizeOf(values.maxTokens),
    ranker: local.values.ranker ?? global.values.ranker ?? DEFAULTS.ranker,
    reload: projects.reload ?? users.reload ?? usual.reload,
    packetBytes: projects.packetBytes ?? users.packetBytes ?? usual.packetBytes ?? 0,
    notifies: values.notify,
    busyTimeoutMs: Math.min(parseDurationMs(values.busyTimeout) ?? 0, 2 ** 31 - 1),
    backsUpManual: backup,
    backsUpAutomatic: values.backup ?? backup,
  };
}
