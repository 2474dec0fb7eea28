import type { File } from "../archive/archive.ts";
import { type Address, addressOf } from "../history/address.ts";
import { plural } from "../history/text.ts";
import type { Image } from "../history/view.ts";
import { UserError, usageError } from "../system/errors.ts";
import { textOfLine } from "../system/lines.ts";
import type { Library } from "../transcript/archived/library.ts";
import { type Kind, kindOf, lineAt, viewOf } from "./item.ts";
import type { Watcher } from "./refresh.ts";
import { ofAccounts, type Scope, stock } from "./scope.ts";
import { fileOf, labelIn, type Subject } from "./subject.ts";

export interface Shown {
  address: Address;
  file: File;
  kind: Kind;
  time: string;
  text: string;
  images: Image[];
  /** The transcript's line, with its newline if it had one. */
  record: Buffer;
}

/** `412`, `#412` or `a3f9#412`. What a brief puts around one, as in `@@#412:40`, is passed over. */
export function parseAddress(text: string): { label: string; line: number } | undefined {
  const [, label = "", line] = /^(?:@@)?(?:([^#\s]*)#)?(\d{1,10})(?::\d+)?$/.exec(text.trim()) ?? [];
  return line === undefined ? undefined : { label, line: Number(line) };
}

/** A session's transcript in the archive, brought up to date. */
export function archivedFile(
  library: Library,
  subject: Subject,
  watcher: Watcher,
  accounts?: Scope["accounts"],
): { file: File; files: File[] } {
  const files = stock(library, { kind: "session", subject }, watcher);
  const file = fileOf(ofAccounts(files, accounts, library.env), subject);
  if (file) return { file, files };
  if (fileOf(files, subject))
    throw new UserError(`Session ${subject.name} is of another account, which an agent cannot read.`, {
      hint: "Run this in a shell of your own.",
    });
  if (!library.archive.isForgotten(subject.name)) throw new UserError(`Session ${subject.name} is not in the archive.`);
  throw new UserError(`Session ${subject.name} was forgotten, and is not in the archive.`, {
    hint:
      subject.onDisk &&
      `Its transcript is still at ${subject.onDisk.path}. \`evs forget --undo ${subject.name}\` lets it in again.`,
  });
}

export function show(
  library: Library,
  subject: Subject,
  line: number,
  watcher: Watcher,
  accounts?: Scope["accounts"],
): Shown {
  const { file, files } = archivedFile(library, subject, watcher, accounts);
  const stored = lineAt(library.archive, file, line);
  if (!stored) throw usageError(`There is no #${line}: the addresses of this session run from #1 to #${file.lines}.`);
  const view = viewOf(library.archive, file, stored);
  const { images, time } = view;
  // A record that says nothing to the model is shown as it stands.
  const text = view.text || (images.length > 0 || view.isOriginal ? "" : textOfLine(stored.bytes));
  const record = Buffer.concat([stored.bytes, Buffer.from(stored.isEnded ? "\n" : "")]);
  return { address: addressOf(line, labelIn(files, file)), file, kind: kindOf(view), time, text, images, record };
}

/** Lines `40`, `40-80` or `40-` of a text, each with its own line ending. */
export function rangeOf(text: string, range: string | undefined): { text: string; first: number; of: number } {
  const lines = text.split(/(?<=\n)/);
  const [, from, dash, to] = /^(\d+)(?:\s*([-:])\s*(\d*))?$/.exec(range?.trim() || "1-") ?? [];
  const [first, last] = [Number(from), Math.min(lines.length, Number(dash ? to || Infinity : from))];
  if (first > lines.length) throw usageError(`The entry has only ${plural(lines.length, "line")}.`);
  if (!(first >= 1 && last >= first))
    throw usageError(`The lines are "${range}", but must be a range such as 40-80, counted from 1.`);
  return { text: lines.slice(first - 1, last).join(""), first, of: lines.length };
}
