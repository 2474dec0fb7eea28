import type { Agent, Listed, Question, Said } from "../agents/agent.ts";
import { AGENTS } from "../agents/registry.ts";
import type { Source } from "../compaction/digest/evidence.ts";
import { type Note, seqOf } from "../compaction/note.ts";
import { type Address, labelOf, partsOf } from "../history/address.ts";
import { tokensOf } from "../history/sizes.ts";
import { head } from "../history/text.ts";
import { bytesPerToken, USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import { NOTE_BYTES, noteQuestion } from "../models/note.ts";
import { log } from "../state/log.ts";
import { Store } from "../state/store.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { isAddress, isText, optional, shaped } from "../system/shape.ts";
import { accountFor, accountOf } from "../transcript/account.ts";
import { mayStore } from "../transcript/archived/forgotten.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { labelled } from "../transcript/origin.ts";
import { ancestorsOf, revisionOf } from "../transcript/parent.ts";
import type { Transcript } from "../transcript/read.ts";
import { removedFrom } from "../transcript/removed.ts";

export const NOTES_FILE = "notes.jsonl";
const DEADLINE_MS = 60_000;
/** A shorter span is left for the next note. */
const LEAST_CHARS = 8000;

const isNote = shaped({ from: optional(isAddress), to: isAddress, model: optional(isText), text: isText });

export const saveNote = (store: Store, note: Note): void => store.append(NOTES_FILE, note);
export const readNotes = (store: Store): Note[] => store.readAll<Note>(NOTES_FILE, isNote);

/** A note as another session must give its span. */
export const labelledNote = (note: Note, label: string): Note => ({
  ...note,
  from: note.from && labelled(note.from, label),
  to: labelled(note.to, label),
});

/** A session's notes, after those of the sessions that it was forked from. A model's may retell a line that was removed. */
export function notesOf(
  { session, env }: Pick<SessionHandle, "session" | "env">,
  without: Iterable<Address> = [],
): Note[] {
  const cleanIn = (one: Listed, name: string, more: Iterable<Address> = []): Note[] => {
    const removed = [...removedFrom(one, env), ...more].map((at) => partsOf(at).line);
    const all = readNotes(new Store(env, one.id));
    return all
      .flatMap(({ file = one.id, ...note }) => (file === name ? [note] : []))
      .filter(
        ({ from = "#0", to, model }) =>
          !model ||
          partsOf(to).session !== "" ||
          !removed.some((line) => line >= partsOf(from).line && line <= partsOf(to).line),
      );
  };
  const inherited = ancestorsOf(session, env)
    .reverse()
    .flatMap(({ id, name, path = "" }) => cleanIn({ id, path }, name).map((note) => labelledNote(note, labelOf(name))));
  return [...inherited, ...cleanIn(session, revisionOf(session, env) ?? session.id, without)];
}

export const notesDamage = (store: Store): string[] => store.damageIn(NOTES_FILE, isNote, "note");

const ownerOf = (model: string, own: Agent): Agent =>
  own.ownsModel(model) ? own : (AGENTS.find((agent) => agent.ownsModel(model)) ?? own);

export interface NoteRequest {
  agent: Agent;
  question: Question;
  span: { from: Address; to: Address };
  /** What the question was made of, and the room that it had. */
  record: { sources: Source[]; bytes: number };
}

/** What to ask, and whom, for a note on all that no note covers yet. `chosen` is a model named on the command line. */
export function noteRequestFor(
  { session, env, settings }: SessionHandle,
  transcript: Transcript,
  chosen?: string,
): NoteRequest | undefined {
  // A project's file may pick among the agent's own models. Only the user can send a session to another provider.
  const model =
    chosen ?? (ownerOf(settings.model, session.agent) === session.agent ? settings.model : settings.globalModel);
  if (model === "none") return undefined;
  const { digest, meter } = transcript;
  const covered = notesOf({ session, env })
    .slice(-20)
    .reduce((most, note) => Math.max(most, seqOf(note, digest) ?? 0), 0);
  const sources = digest.evidence.sources.filter(({ seq }) => seq > covered);
  const [first, last] = [sources[0], sources.at(-1)];
  if (!first || !last || sources.reduce((sum, { text }) => sum + text.length, 0) < LEAST_CHARS) return undefined;
  if (!mayStore(session.id, env)) return undefined;

  const agent = ownerOf(model, session.agent);
  const bytes =
    tokensOf(settings.noteInput, transcript.windowTokens ?? USUAL_WINDOW_TOKENS) *
    Math.min(bytesPerToken(meter), agent.bytesPerToken);
  const provider = agent === session.agent ? transcript.provider : undefined;
  const question = {
    ...noteQuestion(sources, Math.floor(bytes)),
    model: model === "session" ? transcript.model : model,
    provider,
  };
  return { agent, question, span: { from: first.at, to: last.at }, record: { sources, bytes: Math.floor(bytes) } };
}

/** The question as it may go to another provider. */
async function redacted({ question, record }: NoteRequest): Promise<Question> {
  const { redact } = await import("../models/redact.ts");
  const sources = [];
  for (const source of record.sources) {
    const text = source.kind === "file" ? "" : await redact(source.text);
    sources.push({ ...source, title: await redact(source.title), text });
  }
  return { ...question, ...noteQuestion(sources, record.bytes) };
}

/** Logs a call for a note, and stores what came of it. `outcome` is the answer, or the reason why there is none. */
export function takeNote(
  { session, store, env }: SessionHandle,
  about: NoteRequest["span"] & { model: string },
  ms: number,
  outcome: Said | string,
): void {
  if (typeof outcome === "string") {
    log(store, env, { event: "note", result: "failed", error: outcome });
    return;
  }
  const { text, inputTokens, outputTokens } = outcome;
  log(store, env, { event: "note", result: "success", model: about.model, inputTokens, outputTokens, ms });
  if (text.trim()) saveNote(store, { ...about, file: revisionOf(session, env), text: head(text.trim(), NOTE_BYTES) });
}

/** Shows that something is being waited for, until disposed. `giveUp` ends the wait at the user's word. */
export type Waiting = (what: string, deadlineMs: number, giveUp: () => void) => Disposable;

/** Has a note written, within a deadline. A brief stands without one, so a failure is only a reason to tell the user. */
export async function writeNote(
  handle: SessionHandle,
  transcript: Transcript,
  chosen?: string,
  waiting?: Waiting,
): Promise<string | undefined> {
  const request = noteRequestFor(handle, transcript, chosen);
  if (!request) return undefined;
  const { agent, question, span } = request;
  const { session, env } = handle;
  if (chosen === undefined && agent === session.agent && accountOf(session, env) !== accountFor(agent, env))
    return "The brief has no new note: the session is of another account than the one that would be asked";
  const about = { ...span, model: question.model ?? agent.name };
  const call = new AbortController();
  const deadline = setTimeout(() => call.abort(new UserError(`no answer within ${DEADLINE_MS / 1000} s`)), DEADLINE_MS);
  const start = Date.now();
  try {
    using _shown = waiting?.(`Asking ${about.model} for a note`, DEADLINE_MS, () =>
      call.abort(new UserError("it was skipped")),
    );
    const asked = agent === session.agent ? question : await redacted(request);
    const said = await agent.ask(asked, env, call.signal);
    takeNote(handle, about, Date.now() - start, said);
    return said.text.trim() ? undefined : "The brief has no new note: the answer was empty";
  } catch (error) {
    takeNote(handle, about, Date.now() - start, messageOf(error));
    return `The brief has no new note: ${messageOf(error)}`;
  } finally {
    clearTimeout(deadline);
  }
}
