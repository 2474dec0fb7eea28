import { existsSync } from "node:fs";
import type { Session } from "../../agents/agent.ts";
import { claude } from "../../agents/claude/agent.ts";
import { subagentPath } from "../../agents/claude/find.ts";
import type { Status } from "../../agents/claude/mod/protocol.ts";
import { bytesPerToken } from "../../history/tokens.ts";
import { thresholdOf } from "../../rewrite/plan.ts";
import { standbyPath } from "../../rewrite/standby.ts";
import { modeOf, queuePath } from "../../state/control.ts";
import { lastRoute, setGauge } from "../../state/signs.ts";
import type { SessionHandle } from "../../transcript/handle.ts";
import { Follower, type Transcript } from "../../transcript/read.ts";

export function sessionOf({ session }: SessionHandle, agentId: string | undefined): Session {
  return agentId ? { agent: claude, id: `agent-${agentId}`, path: subagentPath(session.path, agentId) } : session;
}

export function statusOf(handle: SessionHandle, windowTokens: number, transcript?: Transcript): Status {
  return {
    mode: modeOf(handle.store),
    isAutomatic: handle.settings.isAutomatic,
    takesNotes: handle.settings.model !== "none",
    isCompacted: transcript?.context.some(({ role }) => role === "summary") ?? false,
    threshold: thresholdOf(handle, windowTokens, transcript?.meter.overhead ?? 0),
    route: lastRoute(handle.env),
    tokens: transcript?.tokens,
    overhead: transcript?.meter.overhead,
    bytesPerToken: transcript ? bytesPerToken(transcript.meter) : claude.bytesPerToken,
    queuePath: queuePath(handle.store),
    standbyPath: standbyPath(handle),
  };
}

/** Tells the status line what the mod is about to be told. */
export function gauged({ store }: SessionHandle, status: Status, tokens = status.tokens): Status {
  setGauge(store, { state: "waiting", threshold: status.threshold, overhead: status.overhead, tokens });
  return status;
}

/** `rows` is what the agent holds, where a rewind has left the transcript ahead of it. */
export function readSoFar({ session, store, env }: SessionHandle, rows?: readonly string[]): Transcript | undefined {
  if (!existsSync(session.path) || rows?.length === 0) return undefined;
  const follower = new Follower(session, env, { store }).advance(true);
  const newest = rows?.at(-1);
  if (newest && !follower.has(newest)) follower.returnTo(newest);
  return follower.finish(rows);
}
