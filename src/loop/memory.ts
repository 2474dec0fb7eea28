import { existsSync } from "node:fs";
import type { Agent, Session } from "../agents/agent.ts";
import { agentNamed } from "../agents/registry.ts";
import { writeBoot } from "../compaction/brief/brief.ts";
import { type Digest, fold, newDigest } from "../compaction/digest/digest.ts";
import { labelOf } from "../history/address.ts";
import type { Row } from "../history/context.ts";
import type { Entry } from "../history/entry.ts";
import { keepsOf } from "../recall/keeps.ts";
import type { Store } from "../state/store.ts";
import { BUILD } from "../system/version.ts";
import { forgottenSessions, isForgotten } from "../transcript/archived/forgotten.ts";
import { unpack } from "../transcript/archived/unpack.ts";
import { labelledEntry } from "../transcript/origin.ts";
import { readTranscript } from "../transcript/read.ts";
import type { Folder } from "./state/folder.ts";
import { OUTPUT_LOG } from "./state/stored.ts";

// What this machine's ticks really did, folded as if they were one long turn. Each is folded once, from its transcript.

const FILE = "memory.json";
/** A digest is good for one build of evs. After an upgrade it is made again from this many ticks. */
const MOST_SESSIONS = 20;
/** A boot brief has little room for older lines, and the digest is read and written at every tick. */
const MOST_EVIDENCE_CHARS = 200_000;
const REQUEST = "goal#0";
const DENIED =
  /read-only file system|patch rejected|rejected by user approval|blocked by (?:the )?(?:read-only )?sandbox/i;

interface Memory {
  build: string;
  digest: Digest;
  sessions: { agent: string; id: string; path: string }[];
}

export interface Learnt {
  /** Input tokens of all its requests. */
  tokens: number;
  denied: string[];
}

function foldIn(digest: Digest, session: Session, folder: Folder): Learnt {
  const learnt: Learnt = { tokens: 0, denied: [] };
  const tools = new Map<string, string>();
  const count = (rows: readonly Row[]): void => {
    for (const tokens of new Map(
      rows.filter((row) => row.inputTokens).map((row) => [row.response, row.inputTokens]),
    ).values())
      learnt.tokens += tokens ?? 0;
  };
  const onEntry = (entry: Entry): void => {
    if (entry.kind === "call") tools.set(entry.id, entry.tool);
    if (entry.kind === "result" && (entry.outcome === "refused" || DENIED.test(entry.text.slice(0, 2000))))
      learnt.denied.push(tools.get(entry.callId) ?? "a tool");
    // Its boot and its prompt are the driver's, and are made afresh for each tick.
    if (entry.kind !== "summary" && entry.kind !== "prompt") fold(digest, labelledEntry(entry, labelOf(session.id)));
  };
  count(readTranscript(session, folder.env, { onEntry, onBoundary: (_line, rows) => count(rows) }).context);
  digest.open = [];
  // Its last reply stays its answer, whatever the next tick begins with.
  digest.lastInput = digest.seq + 1;
  digest.work.jobs = [];
  const { evidence } = digest;
  while (evidence.chars > MOST_EVIDENCE_CHARS && evidence.sources.length > 1) {
    const oldest = evidence.sources.shift();
    evidence.chars -= (oldest?.text.length ?? 0) + (oldest?.before?.length ?? 0);
  }
  return learnt;
}

function recall(folder: Folder): Memory {
  const saved = folder.store.readCache<Memory>(FILE);
  if (saved?.build === BUILD) return saved;
  const forgotten = saved && forgottenSessions(folder.env);
  const sessions = saved?.sessions.filter(({ id }) => !forgotten?.has(id)) ?? [];
  const memory = { build: BUILD, digest: newDigest(), sessions };
  fold(memory.digest, { kind: "prompt", via: "typed", text: "Work towards the goal.", at: REQUEST });
  for (const { agent, id, path } of sessions) {
    using unpacked = existsSync(path) ? undefined : unpack(id, folder.env);
    const session = { agent: agentNamed(agent) as Agent, id, path: unpacked?.path ?? path };
    if (existsSync(session.path)) foldIn(memory.digest, session, folder);
  }
  return memory;
}

/** The sessions of the newest ticks, in order. */
export const ticksOf = (store: Store): string[] => store.readCache<Memory>(FILE)?.sessions.map(({ id }) => id) ?? [];

/** A fold cannot be taken back, so the digest goes, and the next tick makes it again from the other sessions. */
export function dropTicks(store: Store, ids: ReadonlySet<string>): void {
  const sessions = store.readCache<Memory>(FILE)?.sessions.filter(({ id }) => !ids.has(id));
  store.remove(FILE);
  if (sessions) store.writeCache<Memory>(FILE, { build: "", digest: newDigest(), sessions });
}

/** Takes in a tick's session, however the tick ended. */
export function learn(folder: Folder, session: Session): Learnt {
  // It was forgotten while it ran, and has printed more since.
  if (isForgotten(session.id, folder.env)) {
    folder.store.remove(OUTPUT_LOG);
    return foldIn(newDigest(), session, folder);
  }
  const { build, digest, sessions } = recall(folder);
  if (sessions.some(({ id }) => id === session.id)) return foldIn(newDigest(), session, folder);
  const learnt = foldIn(digest, session, folder);
  const known = [...sessions, { agent: session.agent.name, id: session.id, path: session.path }].slice(-MOST_SESSIONS);
  folder.store.writeCache<Memory>(FILE, { build, digest, sessions: known });
  return learnt;
}

/** A brief of the earlier ticks in at most `room` bytes. Nothing, if there were none here and there are no keeps. */
export function briefOfTicks(folder: Folder, room: number): string {
  const { digest, sessions } = recall(folder);
  const keeps = keepsOf(folder).map(({ text }) => text);
  const last = sessions.at(-1);
  if (!last && keeps.length === 0) return "";
  return writeBoot(digest, REQUEST, room, { transcriptPath: last?.path ?? "", label: last && labelOf(last.id), keeps });
}
