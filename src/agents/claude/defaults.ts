import type { Agent } from "../agent.ts";

/** Apart from the agent, since the status line needs no more of it. */
export const configured = { name: "claude", defaults: { threshold: "120k" } } satisfies Partial<Agent>;
