import { type Fields, fields, items } from "../../system/json.ts";
import { type Line, linesOf } from "../../system/lines.ts";
import { recordOf } from "../records.ts";
import { shapeOf } from "./record.ts";

// A rewind writes nothing. The next record simply names an old one as its parent, which may lie behind a boundary.

export const isRecord = (line: Line, id: string): boolean => line.bytes.includes(id) && recordOf(line)?.uuid === id;

export const listedBy = (boundary: Fields): readonly unknown[] =>
  items(fields(fields(boundary.compactMetadata).preservedMessages).uuids);

/** The line of the first prompt, or boundary that drops it, after a record: what going back to that record abandons first. */
export function lineAfter(path: string, id: string, before = Infinity): number | undefined {
  let isPast = false;
  for (const line of linesOf(path)) {
    if (line.line >= before) break;
    const record = isPast ? (recordOf(line) ?? {}) : undefined;
    if (!record) isPast = isRecord(line, id);
    else if (record.isSidechain) continue;
    else if (record.subtype === "compact_boundary" ? !listedBy(record).includes(id) : shapeOf(record)?.role === "user")
      // The copy of a kept prompt stays to be read, since it is what leads to the original.
      return line.line + Number(record.copyOf !== undefined);
  }
  return undefined;
}
