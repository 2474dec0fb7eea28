import type { Adapter } from "./adapter.ts";
import type { Agent } from "./agent.ts";
import { claudeAdapter } from "./claude/adapter.ts";
import { codexAdapter } from "./codex/adapter.ts";
import type { Driver } from "./driver.ts";
import type { Setup } from "./setup.ts";

/** The one list of agents. Commands, their choices and the config's keys all come from it. */
export const ADAPTERS: readonly [Adapter, ...Adapter[]] = [claudeAdapter, codexAdapter];

/** For a loop, and wherever no session tells. */
export const DEFAULT_AGENT = ADAPTERS[0].agent;

/** Claude Code's transcripts have no header to know them by, so it is asked last whose a file is. */
export const AGENTS: readonly Agent[] = ADAPTERS.map(({ agent }) => agent).toReversed();
export const DRIVERS: readonly Driver[] = ADAPTERS.flatMap(({ driver }) => driver ?? []);
export const SETUPS: readonly Setup[] = ADAPTERS.flatMap(({ setup }) => setup ?? []);

export const agentNamed = (name: string | undefined): Agent | undefined => AGENTS.find((agent) => agent.name === name);
export const driverNamed = (name: string | undefined): Driver | undefined =>
  DRIVERS.find(({ agent }) => agent.name === name);
