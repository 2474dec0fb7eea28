import type { Session } from "../agents/agent.ts";
import type { Driver } from "../agents/driver.ts";
import { writeHandoff } from "../compaction/brief/brief.ts";
import { tokensOf } from "../config/sizes.ts";
import { labelOf } from "../history/address.ts";
import { bytesOf } from "../history/text.ts";
import { USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import { UserError } from "../system/errors.ts";
import type { Bench } from "./bench.ts";
import { briefOptionsFor } from "./compile.ts";
import { addKeep, keepsOf } from "./keeps.ts";
import { labelledNote, notesOf, saveNote } from "./notes.ts";
import { setOrigin } from "./origin.ts";
import { archiveFirst } from "./recall/feed.ts";
import { isForgotten } from "./recall/forgotten.ts";
import { markCompacted } from "./signs.ts";
import { Store } from "./store.ts";
import { Follower } from "./transcript.ts";

export interface HandedOff {
  brief: string;
  tokens: number;
  warnings: string[];
  /** Absent in a dry run. */
  session?: Session;
}

/** Starts a session of any agent from another's brief. The old one is only read, and may be open. No model is asked. */
export async function handOff(
  bench: Bench,
  to: Driver,
  args: readonly string[],
  isDryRun: boolean,
): Promise<HandedOff> {
  const { session, env } = bench;
  const label = labelOf(session.id);
  const follower = new Follower(session, env, { label }).advance(true);
  const transcript = follower.finish();
  if (transcript.digest.dialogue.wordCount === 0 && transcript.digest.step === 0)
    throw new UserError("Nothing has been said in this session yet.");
  const notes = notesOf(bench).map((note) => labelledNote(note, label));
  const room = Math.floor(tokensOf(bench.settings.target, USUAL_WINDOW_TOKENS) * to.agent.bytesPerToken);
  const { text, warnings } = writeHandoff(transcript.digest, session.agent.label, room, {
    ...briefOptionsFor(bench),
    notes,
    label,
  });
  const planned = { brief: text, tokens: Math.ceil(bytesOf(text) / to.agent.bytesPerToken), warnings };
  if (isDryRun) return planned;

  warnings.push(...archiveFirst(bench, transcript));
  if (isForgotten(session.id, env))
    warnings.push("The new session's later briefs will hold nothing of a forgotten one.");
  const fresh = await to.seed(text, args, env);
  const itsStore = new Store(env, fresh.id);
  setOrigin(itsStore, { id: session.id, path: session.path, lines: follower.lines });
  markCompacted(itsStore);
  for (const note of notes) saveNote(itsStore, note);
  for (const keep of keepsOf(bench))
    if (keep.scope === "session") addKeep({ env, session: fresh }, keep.text, "session");
  return { ...planned, session: fresh };
}
