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

interface Twin {
  id: string;
  path: string;
}

const bornMs = (path: string): number => statSync(path, { throwIfNoEntry: false })?.birthtimeMs ?? Infinity;

/** The older transcripts that open with the same record, oldest first. None, unless one of them `matters`. */
function twinsOf({ id, path }: Session, opening: unknown, matters: (id: string) => boolean): Twin[] {
  const others = readdirSync(dirname(path))
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => ({ id: name.slice(0, -".jsonl".length), path: join(dirname(path), name) }))
    .filter((other) => other.id !== id && WHOLE_ID.test(other.id));
  const ownMs = bornMs(path);
  const isTwin = (other: Twin): boolean =>
    bornMs(other.path) < ownMs && unlessMissing(() => openingOf(other.path))?.first?.uuid === opening;
  if (!others.some((other) => matters(other.id) && isTwin(other))) return [];
  return others.filter(isTwin).sort((a, b) => bornMs(a.path) - bornMs(b.path));
}

/** The records up to a transcript's first compaction of its own, which hold all that `--fork-session` copied. */
function firstWindowOf(path: string): string[] {
  const ids: string[] = [];
  for (const line of linesOf(path)) {
    const record = recordOf(line);
    if (record?.subtype === "compact_boundary" && ids.length > 0) break;
    if (record?.uuid) ids.push(string(record.uuid));
  }
  return ids;
}

function holds(path: string, id: string): boolean {
  for (const line of linesOf(path)) if (isRecord(line, id)) return true;
  return false;
}

/**
 * The twin that a session was copied from: the oldest that holds the newest record that any of them shares with it.
 * If the transcript that the session names holds that record too, the twins are only other forks of that one.
 */
function nearestOf(session: Session, twins: readonly Twin[], namedPath?: string): Twin | undefined {
  if (twins.length === 0 || (twins.length === 1 && !namedPath)) return twins[0];
  const held = twins.map(({ path }) => new Set(unlessMissing(() => firstWindowOf(path))));
  const newest = firstWindowOf(session.path).findLast((id) => held.some((ids) => ids.has(id)));
  if (!newest || (namedPath && holds(namedPath, newest))) return undefined;
  return twins[held.findIndex((ids) => ids.has(newest))];
}

/**
 * A fork of a fork copies the records that name the first parent, or names none. The one between is found among the
 * other transcripts, which are read only if it `matters` which of them is the parent.
 */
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
  if (!id) return isPartial ? undefined : nearestOf(session, twinsOf(session, first.uuid, matters));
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
  const path = pathOf(id, session.path);
  const between = path && nearestOf(session, twinsOf(session, first.uuid, matters(id) ? () => true : matters), path);
  if (between) return { ...between, linesFrom };
  return { id, path, startIn: isPartial ? startIn : undefined, linesFrom };
}
