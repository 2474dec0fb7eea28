import { existsSync, statSync } from "node:fs";
import type { Reader, Reading, Session } from "../agents/agent.ts";
import { type Digest, fold, newDigest } from "../compaction/digest/digest.ts";
import { entriesOfBrief, isOrphanedBrief } from "../compaction/digest/orphan.ts";
import { type Address, labelOf, partsOf } from "../history/address.ts";
import type { Row } from "../history/context.ts";
import type { Entry } from "../history/entry.ts";
import { calibrate, conversationTokens, newMeter } from "../history/tokens.ts";
import type { Store } from "../state/store.ts";
import type { FileEnd } from "../system/append.ts";
import type { Environment } from "../system/environment.ts";
import type { Fields } from "../system/json.ts";
import { linesOf, type Position, START } from "../system/lines.ts";
import { isCompressed } from "../system/zstd.ts";
import { type Abandoned, holds, inForce, isSame } from "./abandoned.ts";
import { isForgotten, mayStore } from "./archived/forgotten.ts";
import { unpack, unpackUntilExit } from "./archived/unpack.ts";
import { type Folded, loadCheckpoint, proofOf, saveCheckpoint } from "./checkpoint.ts";
import { openSession } from "./open.ts";
import { labelledEntry, originOf } from "./origin.ts";
import { forgottenAlong, removedAlong } from "./parent.ts";

/** Saving a checkpoint takes about as long as reading this much again. */
const WORTH_SAVING_BYTES = 1 << 20;
const MOST_UNREADABLE = 100;

/** A transcript, read to its end. */
export interface Transcript extends Folded, Reading {
  /** Of the conversation, without the system prompt and tools. */
  tokens: number;
  end: FileEnd;
}

export interface ReadOptions {
  /** Where to look for a checkpoint and to leave one. Without it, reading starts at line 1. */
  store?: Store;
  /** With `Infinity`, none is left. */
  worthSavingBytes?: number;
  /** Use no checkpoint past this line, so that it is read. */
  fromLine?: number;
  /** Read no further than this line. */
  lastLine?: number;
  /** Puts this before each address of the digest, for use in another session. */
  label?: string;
  /** Leave the digest empty, for a caller that has no use for it. */
  skipsDigest?: boolean;
  /** Originals to leave out of the digest, besides those that were removed. */
  without?: ReadonlySet<Address>;
  /** The rewinds that an earlier reading found, so that nothing of what they abandoned is passed to the callbacks. */
  abandoned?: readonly Abandoned[];
  /** The sessions that are being read for their origins, which must not lead in a circle. */
  heirs?: readonly string[];
  onRecord?(record: Fields, where: Position): void;
  onEntry?(entry: Entry): void;
  onBoundary?(line: number, context: Row[]): void;
}

/** Folds a transcript line by line, and can go on as its agent adds to it. */
export class Follower {
  readonly #session: Session;
  readonly #env: Environment;
  readonly #options: ReadOptions;
  readonly #removed: ReadonlySet<Address>;
  #forgotten: ReadonlySet<string> | undefined;
  #folded!: Folded;
  #reader!: Reader<unknown>;
  #start = START;
  #next = START;
  #inForce: Abandoned[] = [];
  /** Found in this reading. A fold cannot be taken back, so each makes the reading start again. */
  #found: Abandoned[] = [];
  /** From before the reading started again: the callbacks have had the records up to a line, and the entries up to a boundary. */
  #told = { line: 0, boundary: 0 };
  #afterBoundary: Position | undefined;
  #boundaryLine = 0;
  #proof = "";
  #lists: Pick<Folded, "compactions" | "unreadable"> | undefined;
  #end: FileEnd = { size: 0, hasNewline: true };

  constructor(session: Session, env: Environment, options: ReadOptions = {}) {
    this.#session = session;
    this.#env = env;
    this.#options = options;
    this.#removed = new Set([...removedAlong(session, env), ...(options.without ?? [])]);
    this.#begin(options.abandoned ?? []);
  }

  /** Reads what is new. While the agent `isWriting`, a last line without its newline is left for later. */
  advance(isWriting = false): this {
    const { path } = this.#session;
    const { size } = statSync(path);
    this.#readUpTo(this.#options.lastLine ?? Infinity, isWriting);
    this.#end.size = isCompressed(path) ? size : this.#next.offset;
    if (isWriting) this.#proof = proofOf(path, this.#next);
    return this;
  }

  /** For a running agent whose newest record lies behind a boundary: the user has rewound, and written nothing since. */
  returnTo(id: string): void {
    const from = this.#reader.lineAfter?.(id);
    if (from) this.#abandon({ from, to: this.#next.line });
    this.#readUpTo(this.lines);
  }

  /** Whether it can go on after a pause. An agent may take a line back, which moves all that follows. */
  isSound(): boolean {
    return this.#proof === proofOf(this.#session.path, this.#next);
  }

  /** How many have been read. */
  get lines(): number {
    return this.#next.line - 1;
  }

  has(id: string): boolean {
    return this.#reader.has(id);
  }

  finish(shows?: readonly string[]): Transcript {
    this.#save();
    const reading = this.#reader.finish(shows);
    if (this.#found.length > 0) {
      this.#readUpTo(this.lines);
      return this.finish(shows);
    }
    const meter = calibrate(this.#folded.meter, reading.context);
    return { ...this.#folded, ...reading, meter, tokens: conversationTokens(meter, reading.context), end: this.#end };
  }

  #begin(abandoned: readonly Abandoned[]): void {
    const [session, env, options] = [this.#session, this.#env, this.#options];
    const found = options.store && loadCheckpoint(options.store, session.path, [...this.#removed].join());
    const isNew = (one: Abandoned): boolean => !found?.abandoned.some((other) => isSame(one, other));
    const firstChanged = Math.min(options.fromLine ?? Infinity, ...abandoned.filter(isNew).map(({ from }) => from));
    const saved = found && found.next.line <= firstChanged ? found : undefined;
    const inherited = saved || options.skipsDigest ? undefined : inheritedDigest(session, env, options);
    const {
      digest = inherited ?? newDigest(),
      meter = newMeter(session.agent.bytesPerToken),
      compactions = [],
      unreadable = [],
      hasOrigin = inherited !== undefined,
    } = saved ?? {};
    const all = saved ? [...saved.abandoned, ...abandoned.filter(isNew)] : [...abandoned];
    const folded = { digest, meter, compactions, unreadable, hasOrigin, abandoned: all };
    this.#folded = folded;
    this.#inForce = inForce(all);
    this.#found = [];
    this.#start = this.#next = saved?.next ?? START;
    this.#boundaryLine = saved ? saved.next.line - 1 : 0;
    this.#afterBoundary = undefined;
    this.#reader = session.agent.reader(
      session,
      {
        entry: (entry) => this.#take(entry),
        boundary: (line, context) => {
          if (this.#found.length > 0) return;
          this.#boundaryLine = line;
          folded.meter = calibrate(folded.meter, context);
          compactions.push(line);
          if (line > this.#told.boundary) options.onBoundary?.(line, context);
        },
        record: options.onRecord && ((record, line) => line.line > this.#told.line && options.onRecord?.(record, line)),
        rewound: (from) => this.#abandon({ from, to: this.#next.line }),
        archived: (name) => unpackUntilExit(name, env),
        undone: () => compactions.splice(-2),
        unreadable: (line) => unreadable.length < MOST_UNREADABLE && unreadable.push(line),
      },
      env,
      saved?.carry,
    );
  }

  #readUpTo(lastLine: number, isWriting = false): void {
    do {
      if (this.#found.length > 0) {
        this.#told = { line: this.#next.line, boundary: Math.max(this.#told.boundary, this.#boundaryLine) };
        this.#begin([...this.#folded.abandoned, ...this.#found]);
      }
      for (const line of linesOf(this.#session.path, this.#next)) {
        if ((isWriting && !line.isEnded) || line.line > lastLine) break;
        if (!this.#inForce.some((one) => !one.keepsContext && holds(one, line.line))) this.#reader.push(line);
        if (this.#found.length > 0) break;
        this.#next = { offset: line.offset + line.bytes.length + Number(line.isEnded), line: line.line + 1 };
        this.#end.hasNewline = line.isEnded;
        if (line.line !== this.#boundaryLine) continue;
        this.#afterBoundary = line.isEnded ? this.#next : undefined;
        // What the open window adds to these lists is found again on carrying on, so a checkpoint has them as they are now.
        this.#lists = { compactions: [...this.#folded.compactions], unreadable: [...this.#folded.unreadable] };
      }
    } while (this.#found.length > 0);
  }

  #abandon(lines: Abandoned): void {
    if (!this.#folded.abandoned.some((one) => isSame(one, lines))) this.#found.push(lines);
  }

  #take(entry: Entry): void {
    const { skipsDigest, label, onEntry } = this.#options;
    const { digest, hasOrigin } = this.#folded;
    // The user went back to a prompt that a compaction had kept, so all that was done for it is abandoned too.
    const first = entry.kind === "retraction" && entry.of[0] && partsOf(entry.of[0]);
    if (first && !skipsDigest && !first.session && first.line < this.#boundaryLine)
      this.#abandon({ from: first.line, to: this.#boundaryLine, keepsContext: true });
    if (this.#found.length > 0) return;
    const { session, line } = this.#inForce.length > 0 ? partsOf(entry.at) : { session: "", line: 0 };
    const isGone =
      this.#removed.has(entry.at) ||
      (entry.isInherited && hasOrigin) ||
      // An origin that gave nothing was forgotten, and this retells it.
      (hasOrigin && entry.kind === "summary" && digest.step === 0 && digest.dialogue.wordCount === 0) ||
      (!skipsDigest && !entry.at.startsWith("#") && this.#forgottenLabels().has(partsOf(entry.at).session)) ||
      (!session && this.#inForce.some((one) => holds(one, line)));
    if (!skipsDigest && (entry.kind === "setting" || !isGone))
      for (const one of isOrphanedBrief(entry, digest) ? entriesOfBrief(entry) : [entry])
        fold(digest, label ? labelledEntry(one, label) : one);
    if (this.#told.boundary === 0 || (!session && line >= this.#told.boundary)) onEntry?.(entry);
  }

  #forgottenLabels(): ReadonlySet<string> {
    this.#forgotten ??= forgottenAlong(this.#session, this.#env);
    return this.#forgotten;
  }

  /** Until the last window is closed, the digest stands at the last boundary. */
  #save(): void {
    const { store, worthSavingBytes = WORTH_SAVING_BYTES, skipsDigest } = this.#options;
    const next = this.#afterBoundary;
    const carry = this.#reader.carry();
    if (skipsDigest || !store || !next || !carry) return;
    // An origin takes a reading of its own.
    const bytesRead = next.offset - this.#start.offset + (this.#folded.hasOrigin ? WORTH_SAVING_BYTES : 0);
    if (bytesRead < worthSavingBytes) return;
    // A reader's own state can hold prompts of the files that it went through.
    if (!mayStore(this.#session.id, this.#env) || this.#forgottenLabels().size > 0) return;
    const abandoned = this.#folded.abandoned.filter(({ from }) => from < next.line);
    const checkpoint = { ...this.#folded, ...this.#lists, abandoned, next, carry };
    saveCheckpoint(store, this.#session.path, [...this.#removed].join(), checkpoint);
  }
}

/** A handoff or a fork carries on another session's originals, from its transcript or else from the archive. */
function inheritedDigest(session: Session, env: Environment, { heirs = [] }: ReadOptions): Digest | undefined {
  const forked = session.agent.forkOf?.(session, () => false);
  const origin = forked?.startIn ? forked : originOf(forked?.id ?? session.id, env);
  if (!origin || heirs.includes(origin.id)) return undefined;
  // With no digest at all, the brief that the session began with would be quoted in place of its origin.
  if (isForgotten(origin.id, env)) return newDigest();
  using unpacked = origin.path && existsSync(origin.path) ? undefined : unpack(origin.id, env);
  const path = unpacked?.path ?? origin.path;
  if (!path || !existsSync(path)) return undefined;
  const lastLine = "lines" in origin ? origin.lines : origin.startIn?.(path);
  if (lastLine === undefined) return undefined;
  const options = { lastLine, label: labelOf(origin.id), heirs: [...heirs, session.id] };
  const { digest } = readTranscript(openSession(path), env, options);
  return { ...digest, open: [], work: { ...digest.work, jobs: [] } };
}

export const readTranscript = (session: Session, env: Environment, options?: ReadOptions): Transcript =>
  new Follower(session, env, options).advance().finish();
