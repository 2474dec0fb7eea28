import type { Session } from "../agents/agent.ts";
import type { Driver } from "../agents/driver.ts";
import { writeHandoff } from "../compaction/brief/brief.ts";
import { labelOf } from "../history/address.ts";
import { tokensOf } from "../history/sizes.ts";
import { bytesOf } from "../history/text.ts";
import { USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import { archiveFirst } from "../recall/feed.ts";
import { addKeep, keepsOf } from "../recall/keeps.ts";
import { labelledNote, notesOf, saveNote } from "../recall/notes.ts";
import { markCompacted } from "../state/signs.ts";
import { Store } from "../state/store.ts";
import { UserError } from "../system/errors.ts";
import { isForgotten } from "../transcript/archived/forgotten.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { setOrigin } from "../transcript/origin.ts";
import { Follower } from "../transcript/read.ts";
import { briefOptionsFor } from "./plan.ts";

export interface HandedOff {
  brief: string;
  tokens: number;
  warnings: string[];
  /** Absent in a dry run. */
  session?: Session;
}

/** Starts a session of any agent from another's brief. The old one is only read, and may be open. No model is asked. */
export async function handOff(
  handle: SessionHandle,
  to: Driver,
  args: readonly string[],
  isDryRun: boolean,
): Promise<HandedOff> {
  const { session, env } = handle;
  const label = labelOf(session.id);
  const follower = new Follower(session, env, { label }).advance(true);
  const transcript = follower.finish();
  if (transcript.digest.dialogue.wordCount === 0 && transcript.digest.step === 0)
    throw new UserError("Nothing has been said in this session yet.");
  const notes = notesOf(handle).map((note) => labelledNote(note, label));
  const room = Math.floor(tokensOf(handle.settings.target, USUAL_WINDOW_TOKENS) * to.agent.bytesPerToken);
  const { text, warnings } = writeHandoff(transcript.digest, session.agent.label, room, {
    ...briefOptionsFor(handle),
    notes,
    label,
  });
  const planned = { brief: text, tokens: Math.ceil(bytesOf(text) / to.agent.bytesPerToken), warnings };
  if (isDryRun) return planned;

  warnings.push(...archiveFirst(handle, transcript));
  if (isForgotten(session.id, env))
    warnings.push("The new session's later briefs will hold nothing of a forgotten one.");
  const fresh = await to.seed(text, args, env);
  const itsStore = new Store(env, fresh.id);
  setOrigin(itsStore, { id: session.id, path: session.path, lines: follower.lines });
  markCompacted(itsStore);
  for (const note of notes) saveNote(itsStore, note);
  for (const keep of keepsOf(handle))
    if (keep.scope === "session") addKeep({ env, session: fresh }, keep.text, "session");
  return { ...planned, session: fresh };
}
