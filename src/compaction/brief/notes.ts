import { type Note, seqOf } from "../note.ts";
import { type BriefDraft, quote } from "./draft.ts";
import { inline } from "./quote.ts";

/** No brief has room for more. */
const MOST_NOTES = 40;
/** What a model is told to write of a span without news. It is stored, so that the span is not asked about again. */
const NOTHING_TO_NOTE = "Nothing to note.";

/** The newest notes that fit, each where its span ends. */
export function writeNotes({ page, digest }: BriefDraft, notes: readonly Note[]): void {
  for (const [age, note] of notes.slice(-MOST_NOTES).reverse().entries()) {
    const seq = seqOf(note, digest);
    if (seq === undefined || note.text === NOTHING_TO_NOTE) continue;
    const label = note.model
      ? `A note on ${note.from} to ${note.to} by the model ${inline(note.model)} (its reading, not the user's words):`
      : `A summary of the work up to ${note.to}, given by the user:`;
    // Several can end at one entry, and each needs a place of its own before the next.
    const place = seq + (note.model ? 0 : 0.5) + 1 / (age + 3);
    quote(page, "dialogue", { at: note.to, seq: place, step: 0, text: note.text }, label, Infinity);
  }
}
