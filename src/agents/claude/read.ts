import { basename } from "node:path";
import { addressOf, partsOf } from "../../history/address.ts";
import type { Row } from "../../history/context.ts";
import type { Call, Entry, Setting } from "../../history/entry.ts";
import { type Fields, fields, items, string } from "../../system/json.ts";
import { type Line, linesOf } from "../../system/lines.ts";
import { LONGEST_HELD_WINDOW_BYTES, type Reader, type Reading, type Sink } from "../agent.ts";
import { isBlank, recordOf, salvage, spanOf, textOf } from "../records.ts";
import { linesFor, type Stamp } from "./append.ts";
import { lineAfter, listedBy } from "./branch.ts";
import { isMessage, type Link, walk, withPreserved } from "./chain.ts";
import { UNDO_NOTE } from "./mod/protocol.ts";
import { followQueue, lacksMidTurnRecords, type Queued } from "./queue.ts";
import { factsOf, shapeOf, toolsLoadedBy } from "./record.ts";

/** The boundary that opened a window. */
interface Opening {
  id: string;
  anchor: string;
  offset: number;
  opensFile: boolean;
  /** Whether evs wrote it from the shell, in a session that the user can rewind. */
  isAppended: boolean;
  /** The ids that it lists, the rows of those found so far, and the ids still to be found. */
  listed: string[];
  rows: Row[];
  missing: string[];
}

export interface Carry {
  opening?: Opening;
  /** The context that the boundary replaced, which is what a copy can be a copy of. */
  replaced: Row[];
  stamp: Stamp;
  mode: string;
  model?: string;
  /** A subagent's file holds nothing but side chains. In any other they are not part of the conversation. */
  isSubagent?: boolean;
  queue: Queued[];
  calls: Call[];
}

export class ClaudeReader implements Reader<Carry> {
  readonly #path: string;
  readonly #sink: Sink;
  #state: Carry;
  #atBoundary: Carry | undefined;
  #calls: Map<string, Call>;
  #links: Link[] = [];
  #byId = new Map<string, Link>();
  #replaced = new Map<string, Row>();
  /** True from a boundary to the first new response, which is where a mod's copies stand. */
  #expectsCopies = false;
  #heldBytes = 0;
  #handedOver = 0;
  #stranded: Row[] = [];

  constructor(path: string, sink: Sink, carry?: Carry) {
    this.#path = path;
    this.#sink = sink;
    this.#state = carry ?? { replaced: [], stamp: { discoveredTools: [] }, mode: "", queue: [], calls: [] };
    this.#calls = new Map(this.#state.calls.map((call) => [call.id, call]));
    if (carry) this.#open();
  }

  push(line: Line): void {
    const record = recordOf(line);
    if (record) this.#sink.record?.(record, line);
    if (record) this.#take(record, line, true);
    else if (!isBlank(line)) {
      this.#sink.unreadable(line.line);
      for (const part of salvage(line)) if (part.subtype !== "compact_boundary") this.#take(part, line, false);
    }
  }

  has(id: string): boolean {
    return this.#byId.has(id) || (this.#state.opening?.rows.some((row) => row.id === id) ?? false);
  }

  lineAfter(id: string): number | undefined {
    return lineAfter(this.#path, id);
  }

  carry(): Carry | undefined {
    return this.#atBoundary;
  }

  finish(shows?: readonly string[]): Reading {
    const context = this.#close(shows);
    return {
      context,
      stranded: this.#stranded,
      model: this.#state.model,
      linesFor: (rewrite, now) => linesFor(rewrite, context, this.#state.stamp, now),
    };
  }

  /** A record that is not `isWhole` shares a damaged line. Claude Code skips it, so it gets entries but no row. */
  #take(record: Fields, line: Line, isWhole: boolean): void {
    const state = this.#state;
    const at = addressOf(line.line);
    if (record.type === "queue-operation") {
      const delivered = followQueue(state.queue, record, at);
      if (delivered.length > 0 && lacksMidTurnRecords(state.stamp.version ?? "")) this.#attach(delivered);
    }
    const id = string(record.uuid);
    if (!id) return;
    state.isSubagent ??=
      record.isSidechain === true && (record.agentId !== undefined || basename(this.#path).startsWith("agent-"));
    if (record.isSidechain && !state.isSubagent) return;
    if (record.subtype === "compact_boundary") {
      this.#cross(record, line);
      return;
    }

    const shape = isWhole ? shapeOf(record) : undefined;
    const row: Row | undefined = shape && Object.assign(shape, { id, at, span: spanOf(this.#path, line) });
    const twin = this.#byId.get(id);
    if (twin) {
      // Of a uuid written twice, the later record wins.
      if (row && twin.row) twin.row = { ...row, at: twin.row.at, isCarried: twin.row.isCarried };
      return;
    }
    const link: Link = { id, parent: string(record.parentUuid) || undefined, row, isInert: record.evs === "copy" };
    if (!row || !this.#resolveCopy(record, row)) {
      if (row?.inputTokens) {
        this.#expectsCopies = false;
        state.model = string(fields(record.message).model);
      }
      const facts = factsOf(record, this.#calls);
      const setting = row && this.#settingOf(record);
      const { opensFile, listed } = state.opening ?? {};
      const isInherited = opensFile && (record.copyOf !== undefined || listed?.includes(id));
      const place = isInherited ? { at, isInherited } : { at };
      link.entries = (setting ? [setting, ...facts] : facts).map((fact) => Object.assign(fact, place));
      if (row?.role === "user" && !isInherited) this.#noticeRewind(link.parent, line);
    }
    this.#links.push(link);
    this.#byId.set(id, link);
    this.#heldBytes += row?.bytes ?? 0;
    if (this.#heldBytes > LONGEST_HELD_WINDOW_BYTES) this.#handOverEarly();
  }

  /** A prompt or boundary that follows on from a record behind the last boundary shows that the user went back there. */
  #noticeRewind(parent: string | undefined, line: Line): void {
    const { opening, isSubagent } = this.#state;
    if (!opening || isSubagent) return;
    let id = parent;
    for (let steps = this.#links.length; id !== undefined && steps > 0; steps -= 1) {
      const link = this.#byId.get(id);
      if (!link) break;
      if (id === opening.id || isMessage(link)) return;
      id = link.parent;
    }
    if (id !== undefined && (this.has(id) || opening.listed.includes(id))) return;
    const from = id === undefined ? 1 : lineAfter(this.#path, id, line.line);
    if (from) this.#sink.rewound(from);
  }

  /** A compaction straight after a rewind, with no prompt between them. */
  #noticeRewindBefore(boundary: Fields, line: Line): void {
    const id = string(boundary.logicalParentUuid);
    if (!id || (fields(boundary.compactMetadata).preservedSegment && listedBy(boundary).length === 0)) return;
    const { opening } = this.#state;
    const links =
      opening?.isAppended && opening.missing.length === 0 ? withPreserved(this.#links, opening) : this.#links;
    const index = links.findIndex((link) => link.id === id);
    if (index < 0) {
      this.#noticeRewind(id, line);
      return;
    }
    const later = links.slice(index + 1).filter(isMessage);
    const [prompt] = later;
    if (prompt?.row?.role !== "user" || listedBy(boundary).includes(prompt.id)) return;
    const { at, isCarried } = prompt.row;
    const made = later.find(({ row }) => !row?.isCarried)?.row;
    if (isCarried) this.#sink.entry({ kind: "retraction", at, of: [at] });
    if (made && (isCarried || later.some(({ row }) => row?.inputTokens))) this.#sink.rewound(partsOf(made.at).line);
  }

  #attach(entries: Entry[]): void {
    const last = this.#links.at(-1);
    if (last) last.entries = [...(last.entries ?? []), ...entries];
  }

  /** Points a copy at its original. Rows that a mod built anew are copies too, even where the original is unknown. */
  #resolveCopy(record: Fields, row: Row): boolean {
    if (row.role === "summary") return false;
    const of = string(record.copyOf);
    const isBuilt =
      this.#expectsCopies && (record.rowSource === "hook" || fields(record.message).model === "<synthetic>");
    const original =
      (of ? this.#byId.get(of)?.row : undefined) ??
      this.#replaced.get(of || row.id) ??
      (this.#expectsCopies ? this.#replaced.get(likenessOf(row)) : undefined);
    if (!original && !isBuilt && record.evs !== "copy") return false;
    if (isBuilt && textOf(fields(record.message).content) === UNDO_NOTE) this.#sink.undone();
    Object.assign(row, { at: original?.at ?? row.at, isCarried: true, inputTokens: undefined });
    return true;
  }

  #settingOf(record: Fields): Setting | undefined {
    const state = this.#state;
    const { stamp } = state;
    const cwd = string(record.cwd) || stamp.cwd;
    const gitBranch = string(record.gitBranch) || stamp.gitBranch;
    const mode = string(record.permissionMode) || state.mode;
    const hasChanged = cwd !== stamp.cwd || gitBranch !== stamp.gitBranch || mode !== state.mode;
    state.mode = mode;
    stamp.cwd = cwd;
    stamp.gitBranch = gitBranch;
    stamp.version = string(record.version) || stamp.version;
    stamp.sessionId = string(record.sessionId) || stamp.sessionId;
    if (state.isSubagent) stamp.agentId = string(record.agentId);
    const loaded = toolsLoadedBy(record);
    if (loaded.length > 0) stamp.discoveredTools = [...new Set([...stamp.discoveredTools, ...loaded])];
    return hasChanged ? { kind: "setting", directory: cwd, branch: gitBranch, mode } : undefined;
  }

  #cross(record: Fields, line: Line): void {
    const id = string(record.uuid);
    const preserved = fields(fields(record.compactMetadata).preservedMessages);
    const segment = fields(fields(record.compactMetadata).preservedSegment);
    const opensFile = this.#links.length === 0;
    this.#noticeRewindBefore(record, line);
    const replaced = this.#close();
    const from = replaced.findIndex((row) => row.id === segment.headUuid);
    const to = replaced.findIndex((row) => row.id === segment.tailUuid);
    const listed = preserved.uuids
      ? items(preserved.uuids).map(string)
      : replaced.slice(from < 0 ? replaced.length : from, to + 1).map((row) => row.id);
    const known = new Map<string, Row | undefined>(
      [...(this.#state.opening?.rows ?? []), ...replaced].map((row) => [row.id, row]),
    );
    for (const one of listed) if (this.#byId.has(one)) known.set(one, this.#byId.get(one)?.row);
    const anchor = string(preserved.anchorUuid ?? segment.anchorUuid);
    const isAppended = record.evs !== undefined && !this.#state.isSubagent;
    const opening = found(
      { id, anchor, offset: line.offset, opensFile, isAppended, listed, rows: [], missing: listed },
      known,
    );
    this.#state.replaced = replaced;
    // An undo lists records that an earlier boundary dropped.
    this.#state.opening = record.evs ? this.#foundEarlier(opening) : opening;
    this.#open();
    this.#sink.boundary(line.line, replaced);
    if (record.evs === "undo") this.#sink.undone();
  }

  /** This is rare enough to be worth a second pass. */
  #foundEarlier(opening: Opening): Opening {
    if (opening.missing.length === 0) return opening;
    const missing = new Set(opening.missing);
    const known = new Map<string, Row | undefined>();
    const originals = new Map<unknown, Row["at"]>();
    for (const line of linesOf(this.#path)) {
      if (line.offset >= opening.offset) break;
      const record = recordOf(line) ?? {};
      const id = string(record.uuid);
      const at = originals.get(record.copyOf) ?? addressOf(line.line);
      originals.set(id, at);
      const shape = missing.has(id) && shapeOf(record);
      if (missing.has(id)) known.set(id, shape ? { id, at, span: spanOf(this.#path, line), ...shape } : known.get(id));
    }
    return found(opening, known);
  }

  #open(): void {
    const state = this.#state;
    const root: Link = { id: state.opening?.id ?? "", parent: undefined };
    this.#links = [root];
    this.#byId = new Map([[root.id, root]]);
    this.#replaced = new Map();
    for (const row of state.replaced) this.#replaced.set(row.id, row).set(likenessOf(row), row);
    this.#replaced.delete("");
    this.#expectsCopies = true;
    this.#heldBytes = 0;
    this.#handedOver = 0;
    this.#calls = new Map([...this.#calls].slice(-20));
    this.#atBoundary = {
      ...state,
      stamp: { ...state.stamp },
      queue: [...state.queue],
      calls: [...this.#calls.values()],
    };
  }

  #close(shows?: readonly string[]): Row[] {
    // A listed record can come after its boundary: in a fork, or where it was not yet on disk (2.1.358).
    const late = this.#state.opening?.missing.flatMap((id) => this.#byId.get(id) ?? []);
    const opening =
      this.#state.opening &&
      this.#foundEarlier(found(this.#state.opening, new Map(late?.map(({ id, row }) => [id, row]))));
    // If one is nowhere in the file, Claude Code drops them all.
    const isWhole = opening?.missing.length === 0;
    const links = isWhole ? withPreserved(this.#links, opening) : this.#links;
    const { context, stranded, isRewound } = walk(links, shows);
    this.#stranded = isWhole ? stranded : [...(opening?.rows ?? []), ...stranded];
    const retracted = links.flatMap(({ row }, index) => (isRewound[index] && row?.isCarried ? [row.at] : []));
    if (retracted[0]) this.#sink.entry({ kind: "retraction", at: retracted[0], of: retracted });
    links.forEach((link, index) => {
      if (!isRewound[index]) for (const entry of link.entries ?? []) this.#sink.entry(entry);
    });
    return context;
  }

  #handOverEarly(): void {
    while (this.#heldBytes > LONGEST_HELD_WINDOW_BYTES / 2) {
      const link = this.#links[this.#handedOver++];
      if (!link) break;
      for (const entry of link.entries ?? []) this.#sink.entry(entry);
      link.entries = undefined;
      this.#heldBytes -= link.row?.bytes ?? 0;
    }
    this.#atBoundary = undefined;
  }
}

/** An opening with those of its missing records that are `known`. One that the model is never sent has no row. */
function found(opening: Opening, known: ReadonlyMap<string, Row | undefined>): Opening {
  const rows = new Map(opening.rows.map((row) => [row.id, row]));
  for (const id of opening.missing) {
    const row = known.get(id);
    if (row) rows.set(id, { ...row, isCarried: true, inputTokens: undefined });
  }
  const missing = opening.missing.filter((id) => !known.has(id));
  return { ...opening, rows: opening.listed.flatMap((id) => rows.get(id) ?? []), missing };
}

/** What a copy without `copyOf` shares with its original. Empty where nothing is telling enough. */
function likenessOf(row: Row): string {
  if (row.results) return `result ${row.results[0]}`;
  if (row.calls) return `call ${row.calls[0]}`;
  const name = row.response ?? row.time;
  return name ? `${name} ${row.bytes}` : "";
}
