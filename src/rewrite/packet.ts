import { writePacket } from "../compaction/brief/brief.ts";
import { BRIEF_MARK, type Row } from "../history/context.ts";
import { bytesOf } from "../history/text.ts";
import { estimate, formatTokens } from "../history/tokens.ts";
import { feed } from "../recall/feed.ts";
import { log } from "../state/log.ts";
import { markCompacted, setPacketOwed } from "../state/signs.ts";
import { sweepIfDue } from "../state/sweep.ts";
import { messageOf } from "../system/errors.ts";
import { withLibrary } from "../transcript/archived/library.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { Follower } from "../transcript/read.ts";
import { filesOnDisk } from "./on-disk.ts";
import { briefOptionsFor } from "./plan.ts";
import { rank } from "./rank.ts";

/** The transcript alone decides, so a packet can neither come twice nor reach another conversation. */
function lacksPacket({ session }: SessionHandle, context: readonly Row[]): boolean {
  if (context.findLast((row) => row.role === "summary")?.isBrief) return false;
  const added = context.filter((row) => row.role === "aside" && !row.isCarried);
  return !session.agent.textsOf(added).some((text) => text.startsWith(BRIEF_MARK));
}

/** A brief to follow the agent's own summary, if its context has one with no brief after it. */
export async function packetFor(handle: SessionHandle): Promise<{ context?: string; line?: string }> {
  const { session, store, settings, env } = handle;
  const transcript = new Follower(session, env, { store }).advance(true).finish();
  const { digest, context, meter, compactions } = transcript;
  // A fork's compaction can lie in its parent's file, where it is none of the fork's own.
  const isCompacted = compactions.length > 0 || context.some((row) => row.isCarried);
  if (isCompacted) markCompacted(store);
  if (!isCompacted || !lacksPacket(handle, context)) {
    setPacketOwed(store, false);
    return {};
  }
  try {
    withLibrary(env, (library) => feed(library, session), settings.busyTimeoutMs);
  } catch (error) {
    // The agent has compacted already, and a packet only adds to what it left.
    log(store, env, { event: "archive", result: "failed", error: messageOf(error) });
  }
  const options = {
    ...briefOptionsFor(handle),
    ranking: await rank(handle, digest, undefined),
    onDisk: filesOnDisk(digest),
  };
  const kept = context.filter(({ role }) => role === "user").map(({ at }) => at);
  const { text, warnings } = writePacket(digest, kept, settings.packetBytes, options);
  const tokens = estimate(meter, bytesOf(text));
  log(store, env, {
    event: "packet",
    result: "success",
    trigger: session.agent.name,
    tokens: transcript.tokens,
    tokensAfter: transcript.tokens + tokens,
    ms: Math.round(process.uptime() * 1000),
  });
  sweepIfDue(env);
  return {
    context: text,
    line: [`evs restored ${formatTokens(tokens)} tokens of exact words after the compaction.`, ...warnings].join(" "),
  };
}
