import { existsSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import { claude } from "../agents/claude/agent.ts";
import { subagentPath } from "../agents/claude/find.ts";
import type { Status } from "../agents/claude/mod/protocol.ts";
import { bytesPerToken } from "../history/tokens.ts";
import type { Bench } from "../session/bench.ts";
import { modeOf, queuePath } from "../session/control.ts";
import { thresholdOf } from "../session/live.ts";
import { lastRoute, setGauge } from "../session/signs.ts";
import { standbyPath } from "../session/standby.ts";
import { Follower, type Transcript } from "../session/transcript.ts";

export function sessionOf({ session }: Bench, agentId: string | undefined): Session {
  return agentId ? { agent: claude, id: `agent-${agentId}`, path: subagentPath(session.path, agentId) } : session;
}

export function statusOf(bench: Bench, windowTokens: number, transcript?: Transcript): Status {
  return {
    mode: modeOf(bench.store),
    isAutomatic: bench.settings.isAutomatic,
    takesNotes: bench.settings.model !== "none",
    isCompacted: transcript?.context.some(({ role }) => role === "summary") ?? false,
    threshold: thresholdOf(bench, windowTokens, transcript?.meter.overhead ?? 0),
    route: lastRoute(bench.env),
    tokens: transcript?.tokens,
    overhead: transcript?.meter.overhead,
    bytesPerToken: transcript ? bytesPerToken(transcript.meter) : claude.bytesPerToken,
    queuePath: queuePath(bench.store),
    standbyPath: standbyPath(bench),
  };
}

/** Tells the status line what the mod is about to be told. */
export function gauged({ store }: Bench, status: Status, tokens = status.tokens): Status {
  setGauge(store, { state: "waiting", threshold: status.threshold, overhead: status.overhead, tokens });
  return status;
}

/** `rows` is what the agent holds, where a rewind has left the transcript ahead of it. */
export function readSoFar({ session, store, env }: Bench, rows?: readonly string[]): Transcript | undefined {
  if (!existsSync(session.path) || rows?.length === 0) return undefined;
  const follower = new Follower(session, env, { store }).advance(true);
  const newest = rows?.at(-1);
  if (newest && !follower.has(newest)) follower.returnTo(newest);
  return follower.finish(rows);
}
