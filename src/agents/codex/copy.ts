import { join } from "node:path";
import { type Address, addressOf, labelOf, partsOf } from "../../history/address.ts";
import type { Environment } from "../../system/environment.ts";
import { UserError } from "../../system/errors.ts";
import { type Fields, fields, isFields, number, parseJson, string } from "../../system/json.ts";
import { linesOf } from "../../system/lines.ts";
import { bare, type Copier } from "../copier.ts";
import { isBlank, recordOf } from "../records.ts";
import { codexHome, findRollout, homeOf, newRolloutPath } from "./find.ts";

const ORDINAL = /^(\{"timestamp":"[^"]*","ordinal":)\d+/;
const ADDRESS = /^[\w-]*#\d+$/;

/** The start of one rollout, which is a stretch of the thread's history. */
interface Stretch {
  path: string;
  /** What addresses call it. The source's own has none. */
  label: string;
  endOffset: number;
  meta: Fields;
  metaLine: number;
  /** How far its lines move in the copy. */
  shift: number;
}

function openingOf(path: string): Pick<Stretch, "meta" | "metaLine"> {
  for (const line of linesOf(path)) {
    const meta = recordOf(line);
    if (meta?.type === "session_meta") return { meta, metaLine: line.line };
    // A copy starts from that record, and would lack what comes before it.
    if (meta) break;
  }
  throw new UserError(`${path} does not begin with a session_meta record, as a rollout of Codex must.`, {
    hint: "If that line is further down, move it to the top.",
  });
}

/** Codex's own forks and reverts copy nothing, and name the file that holds their start. The oldest comes first. */
function stretchesOf(path: string, env: Environment): Stretch[] {
  const stretches: Stretch[] = [];
  for (let next = { path, label: "", endOffset: Infinity }; ;) {
    const stretch = { ...next, ...openingOf(next.path), shift: 0 };
    stretches.unshift(stretch);
    const base = fields(fields(stretch.meta.payload).history_base);
    const id = string(base.thread_id);
    if (!id) return stretches;
    const found = findRollout(id, next.path, env);
    if (!found || stretches.some((one) => one.path === found))
      throw new UserError(`${next.path} continues thread ${id}, whose rollout was not found.`, {
        hint: "Put that rollout beside this one, or set CODEX_HOME to the folder that holds both.",
      });
    next = { path: found, label: labelOf(id), endOffset: number(base.end_byte_offset) };
  }
}

function movedIn(stretches: readonly Stretch[], at: Address, ownLabel: string): Address {
  const { session, line } = partsOf(at);
  const stretch = stretches.find(({ label }) => label === (session || ownLabel));
  return stretch ? addressOf(line + stretch.shift) : at;
}

function metaFor(meta: Fields, id: string, now: Date): Fields {
  const timestamp = now.toISOString();
  const old = fields(meta.payload);
  const own = Object.entries(old).filter(([key]) => !/^(history_base|forked_from_)/.test(key));
  const payload = { ...Object.fromEntries(own), id, session_id: old.session_id && id, timestamp };
  return { ...meta, timestamp, ordinal: meta.ordinal === undefined ? undefined : 0, payload };
}

/** All the stretches as one rollout: one opening record, and ordinals without a gap. */
function* joinedLines(stretches: Stretch[], opening: Fields, onUnreadable: (line: number) => void) {
  const { id } = fields(opening.payload);
  let [written, ordinal] = [1, 0];
  yield JSON.stringify(opening);
  for (const stretch of stretches) {
    stretch.shift = written - stretch.metaLine;
    const move = (_key: string, value: unknown): unknown =>
      typeof value === "string" && ADDRESS.test(value) ? movedIn(stretches, value as Address, stretch.label) : value;
    for (const line of linesOf(stretch.path)) {
      if (line.offset >= stretch.endOffset) break;
      if (line.line <= stretch.metaLine) continue;
      written += 1;
      const bytes = bare(line.bytes);
      const text = bytes.toString();
      const record = parseJson(text);
      if (!isFields(record)) {
        if (!stretch.label && !isBlank(line)) onUnreadable(line.line);
        yield bytes;
        continue;
      }
      const payload = fields(record.payload);
      const changes = {
        ...(payload.thread_id === fields(stretch.meta.payload).id && { thread_id: id }),
        ...(payload.evs !== undefined && { evs: JSON.parse(JSON.stringify(payload.evs, move)) as unknown }),
      };
      const next = opening.ordinal === undefined ? undefined : ++ordinal;
      const isSame = Object.keys(changes).length === 0;
      if (isSame && record.ordinal === next) yield bytes;
      else if (isSame && next && ORDINAL.test(text)) yield text.replace(ORDINAL, (_all, start) => `${start}${next}`);
      else yield JSON.stringify({ ...record, ordinal: next, payload: { ...payload, ...changes } });
    }
  }
}

export const copy: Copier = (source, id, env, folder) => {
  const stretches = stretchesOf(source.path, env);
  const now = env.now();
  const opening = metaFor(openingOf(source.path).meta, id, now);
  const sessions = folder ?? join(homeOf(source.path) ?? codexHome(env), "sessions");
  return {
    transcript: {
      path: newRolloutPath(sessions, id, now),
      lines: (onUnreadable) => joinedLines(stretches, opening, onUnreadable),
    },
    companions: [],
    folders: [],
    moved: (at) => movedIn(stretches, at, ""),
  };
};
