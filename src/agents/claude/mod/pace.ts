/**
 * Claude Code ends a turn whose context is back at the limit within three requests of a compaction, three times
 * running. We allow ourselves one such compaction in a row, which leaves one for Claude Code's own trigger.
 */
const CALM_REQUESTS = 4;
const LONGEST_REST_REQUESTS = 8;

/** What the mod knows of one conversation: the main one, or a subagent's. */
export interface Conversation {
  /** Estimated tokens: the size at the last compaction or measurement, plus the tool rounds since. */
  tokens: number;
  /** The part of that which came after the last request. */
  unsent: number;
  /** Requests since the last compaction. */
  requests: number;
  wasRapid: boolean;
  /** A note has been asked for since the last compaction. */
  isNoted?: boolean;
  /** Why the mod has asked for a compaction of this conversation, while it waits for it. */
  wanted?: "threshold" | "queued";
  /** After a compaction that did not come about: how many requests pass before the next try, and how many did last time. */
  rest?: { left: number; length: number };
  /** How many armings had ended at its last round of calls or compaction. */
  armings?: number;
  /** Prompts typed mid-turn since the last compaction. */
  hidden: string[];
}

export const newConversation = (): Conversation => ({
  tokens: 0,
  unsent: 0,
  requests: Infinity,
  wasRapid: false,
  hidden: [],
});

export const mayCompact = (conversation: Conversation): boolean =>
  conversation.requests >= CALM_REQUESTS || !conversation.wasRapid;

export const isResting = (conversation: Conversation): boolean => (conversation.rest?.left ?? 0) > 0;

/** The next request is tried again, since it has read what held this one up. After that the tries thin out. */
export function noteMiss(conversation: Conversation): void {
  const length = Math.min(LONGEST_REST_REQUESTS, 2 * (conversation.rest?.length ?? 0.5));
  conversation.rest = { left: length, length };
}

export function noteCompaction(conversation: Conversation, tokens: number): void {
  conversation.wasRapid = conversation.requests < CALM_REQUESTS;
  conversation.requests = 0;
  conversation.isNoted = false;
  conversation.tokens = tokens;
  conversation.unsent = 0;
  conversation.hidden = [];
  conversation.rest = undefined;
}

export function noteResponse(conversation: Conversation): void {
  conversation.requests += 1;
  if (conversation.rest) conversation.rest.left -= 1;
  conversation.unsent = 0;
}
