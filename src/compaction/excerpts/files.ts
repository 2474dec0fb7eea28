import type { Source } from "../digest/evidence.ts";
import { bareOf } from "./print.ts";

// One current text for each file: what the agent has read or written of it, with its later edits applied.

/** A stretch of a file, with no newline at its end. `line` is where it starts, as long as that is known. */
type Stretch = Pick<Source, "at" | "seq" | "step" | "line" | "text">;

const GAP = "\n[…]\n";

function countLines(text: string): number {
  let count = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count += 1;
  return count;
}

/** Without the lines that are `isGone`, which may leave several stretches. */
function without(stretch: Stretch, isGone: (text: string, index: number) => boolean): Stretch[] {
  const lines = stretch.text.split("\n");
  const left: Stretch[] = [];
  for (let [first, index] = [0, 0]; index <= lines.length; index += 1) {
    if (index < lines.length && !isGone(lines[index] as string, index)) continue;
    const text = index > first ? lines.slice(first, index).join("\n") : "";
    if (text && /\w/.test(text)) left.push({ ...stretch, text, line: stretch.line && stretch.line + first });
    first = index + 1;
  }
  return left;
}

function stretchesOf(source: Source): Stretch[] {
  const { at, seq, step } = source;
  const { text, line } = bareOf(source);
  // A long text has lost its middle, and with it the count of lines.
  return text
    .split(GAP)
    .map((part, index) => ({
      at,
      seq,
      step,
      text: part.replace(/\n$/, ""),
      line: index > 0 ? undefined : source.how === "write" ? 1 : line,
    }))
    .filter((one) => one.text);
}

/** Where a new reading disagrees with an older one, something unseen has changed the file, and nothing older holds. */
function afterReading(older: readonly Stretch[], read: Stretch[]): Stretch[] {
  const [first] = read;
  if (!first || older.length === 0) return [...older, ...read];
  const { line: start, text } = first;
  const count = countLines(text);
  const rest: Stretch[] = [];
  for (const one of older) {
    if (text.includes(one.text)) continue;
    if (!one.line || !start) {
      // Without line numbers, one that shares much with the new reading is taken for the same part.
      const sample = one.text.split("\n", 40).filter((line) => line.trim().length > 12);
      if (sample.filter((line) => text.includes(line)).length * 4 <= sample.length) rest.push(one);
      continue;
    }
    const shift = one.line - start;
    if (shift >= count || shift + countLines(one.text) <= 0) {
      rest.push(one);
      continue;
    }
    const lines = text.split("\n");
    let agrees = true;
    const isReadAgain = (line: string, index: number): boolean => {
      const now = index + shift < 0 ? undefined : lines[index + shift];
      agrees &&= now === undefined || now === line || now.trimEnd() === line.trimEnd();
      return now !== undefined;
    };
    rest.push(...without(one, isReadAgain));
    if (!agrees) return read;
  }
  return [...rest, ...read];
}

function afterEdit(older: readonly Stretch[], edit: Source): Stretch[] {
  const { at, seq, step } = edit;
  // A patch gives whole lines.
  const isWhole = edit.before?.endsWith("\n") && edit.text.endsWith("\n");
  const [before = "", after = ""] = [edit.before, edit.text].map((text) => (isWhole ? text?.slice(0, -1) : text));
  const [one, ...others] = before && after ? older.filter(({ text }) => text.includes(before)) : [];
  const added = countLines(after) - countLines(before);
  const place = one?.text.indexOf(before) ?? -1;
  if (one && others.length === 0 && !one.text.includes(before, place + 1)) {
    const text = one.text.slice(0, place) + after + one.text.slice(place + before.length);
    const moved = ({ line }: Stretch): number | undefined => line && one.line && line + (line > one.line ? added : 0);
    return older.map((other) => (other === one ? { ...one, at, seq, step, text } : { ...other, line: moved(other) }));
  }
  // It is not known where it applied, so whatever it may have replaced goes.
  const kept = new Set(after.split("\n").map((line) => line.trim()));
  const removed = before
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => !kept.has(line) && /\w/.test(line));
  const rest = older.flatMap((other) => {
    const held = removed.filter((gone) => other.text.includes(gone));
    return held.length > 0 ? without(other, (line) => held.some((gone) => line.includes(gone))) : other;
  });
  return [
    ...(after && added === 0 ? rest : rest.map((other) => ({ ...other, line: undefined }))),
    ...stretchesOf(edit),
  ];
}

/** The stretches of the `most` files that were last touched, and of those last edited, as sources of their own. `sources` come newest first. */
export function currentFiles(sources: readonly Source[], most: number): Source[] {
  const byFile = Map.groupBy(
    sources.filter(({ kind }) => kind === "file" || kind === "edit"),
    ({ title }) => title,
  );
  const edited = new Set([...byFile.values()].filter((all) => all.some(({ how }) => how)).slice(0, most));
  return [...byFile]
    .filter(([, all], at) => at < most || edited.has(all))
    .flatMap(([title, all]) => {
      const anew = all.findIndex(({ how }) => how === "write" || how === "delete");
      const stretches = (anew < 0 ? all : all.slice(0, anew + 1)).reduceRight<Stretch[]>(
        (older, source) =>
          source.how === "change" ? afterEdit(older, source) : afterReading(older, stretchesOf(source)),
        [],
      );
      return stretches.map((stretch): Source => ({ ...stretch, kind: "edit", title }));
    });
}
