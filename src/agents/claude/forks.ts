import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessMissing } from "../../system/errors.ts";
import { type Fields, fields, string } from "../../system/json.ts";
import { linesOf } from "../../system/lines.ts";
import type { Forked, Session } from "../agent.ts";
import { recordOf, textOf } from "../records.ts";
import { isRecord } from "./branch.ts";
import { shapeOf } from "./record.ts";

// `--fork-session` and `/branch` copy records under their old uuids, mostly those since the last boundary. Only `/branch` says from where.

const OPENING_LINES = 200;
const ID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const WHOLE_ID = new RegExp(`^${ID}$`);
/** Both a brief and Claude Code's own summary end by naming their transcript. */
const NAMED = new RegExp(`${ID}(?=\\.jsonl)`, "g");

/** The first record of the chain, and the first message. */
function openingOf(path: string): { first?: Fields; message?: Fields } {
  let first: Fields | undefined;
  for (const line of linesOf(path)) {
    const record = recordOf(line);
    if (line.line > OPENING_LINES) break;
    if (!record?.uuid) continue;
    first ??= record;
    if (record.message) return { first, message: record };
  }
  return { first };
}

/** A fork made from another folder lies in another project's. */
function pathOf(id: string, beside: string): string | undefined {
  const projects = dirname(dirname(beside));
  const isInProjects = /[\\/]projects$/.test(projects);
  const folders = [dirname(beside), ...(isInProjects ? readdirSync(projects).map((name) => join(projects, name)) : [])];
  return folders.map((folder) => join(folder, `${id}.jsonl`)).find(existsSync);
}

/** Of the transcripts that open with the same record, the one that was made first. */
function firstTwinOf({ id, path }: Session, opening: unknown, matters: (id: string) => boolean): Forked | undefined {
  const others = readdirSync(dirname(path))
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => ({ id: name.slice(0, -".jsonl".length), path: join(dirname(path), name) }))
    .filter((other) => other.id !== id && WHOLE_ID.test(other.id));
  const isTwin = (other: Forked & { path: string }): boolean =>
    unlessMissing(() => openingOf(other.path))?.first?.uuid === opening;
  if (!others.some((other) => matters(other.id) && isTwin(other))) return undefined;
  const bornMs = (file: string): number => statSync(file).birthtimeMs;
  return others
    .filter((other) => isTwin(other) && bornMs(other.path) < bornMs(path))
    .sort((a, b) => bornMs(a.path) - bornMs(b.path))[0];
}

export function forkOf(session: Session, matters: (id: string) => boolean): Forked | undefined {
  const { first, message = {} } = openingOf(session.path);
  if (!first || first.isSidechain) return undefined;
  const isPartial = first.subtype === "compact_boundary";
  const summary = isPartial && shapeOf(message)?.role === "summary" ? textOf(fields(message.message).content) : "";
  const id = [
    fields(first.forkedFrom).sessionId,
    first.evsSession,
    summary.match(NAMED)?.at(-1),
    isPartial && message.session_id,
  ]
    .map(string)
    .find((one) => WHOLE_ID.test(one) && one !== session.id);
  if (!id) return isPartial ? undefined : firstTwinOf(session, first.uuid, matters);
  // The archive is fed before a compaction, so its copy of the parent may end just short of that boundary.
  const startIn = (path: string): number | undefined => {
    const before = string(first.logicalParentUuid);
    let last: number | undefined;
    for (const line of linesOf(path)) {
      if (isRecord(line, string(first.uuid))) return line.line;
      if (last || (before && isRecord(line, before))) last = line.line;
    }
    return last;
  };
  const linesFrom = (path: string, lines: ReadonlySet<number>): number[] => {
    const ids = new Set<unknown>();
    for (const line of linesOf(path)) if (lines.has(line.line)) ids.add(recordOf(line)?.uuid ?? null);
    const own = [];
    for (const line of linesOf(session.path)) if (ids.has(recordOf(line)?.uuid)) own.push(line.line);
    return own;
  };
  return { id, path: pathOf(id, session.path), startIn: isPartial ? startIn : undefined, linesFrom };
}
