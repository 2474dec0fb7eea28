import { statSync } from "node:fs";
import type { Watched } from "../agents/driver.ts";
import { loadConfig } from "../config/load.ts";
import { settingsFor } from "../config/settings.ts";
import { formatTokens } from "../history/tokens.ts";
import { writeNote } from "../recall/notes.ts";
import { thresholdOf } from "../rewrite/plan.ts";
import { isLiveUnderEvs, modeOf, type Order, queuedOrder, setQueuedOrder } from "../state/control.ts";
import { log } from "../state/log.ts";
import { isReloadAsked, type Run, setReloadAsked } from "../state/runs.ts";
import { setGauge, tell } from "../state/signs.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { Follower, type Transcript } from "../transcript/read.ts";
import type { Trigger } from "./draft.ts";

/** Since the transcript last changed. */
export const QUIET_MS = 2000;
/** Since a key that came after that. A terminal's clock ticks only every 8 s. */
const TYPING_MS = 12_000;
const NOTE_AT = 0.8;

/** A reload whose time has come. Without an `order` the agent only starts afresh. */
export interface Due {
  handle: SessionHandle;
  transcript: Transcript;
  order?: Order;
  trigger: Trigger;
  /** Asked again at the last moment. */
  isStillSafe(): Promise<boolean>;
}

/** For an agent that does not say: it has had the last word, and all that it started has ended. */
function looksDone({ context, digest }: Transcript): boolean {
  const last = context.findLast(({ role }) => role !== "aside" && role !== "standing");
  return last?.role === "assistant" && !last.calls && digest.work.jobs.length === 0;
}

/** Decides when one running session is reloaded. */
export class SessionMonitor {
  readonly #env: Environment;
  readonly #lastInputMs: () => number;
  #measured: { size: number; handle: SessionHandle; transcript: Transcript } | undefined;
  /** The size that the last reload left. It is not reloaded by itself again until a turn has passed. */
  #settledTokens: number | undefined;
  #waitedAtSize: number | undefined;
  #isNoted = false;
  #giveUpNote: (() => void) | undefined;

  constructor(env: Environment, lastInputMs: () => number) {
    this.#env = env;
    this.#lastInputMs = lastInputMs;
  }

  [Symbol.dispose](): void {
    this.#giveUpNote?.();
  }

  /** After a reload, whether or not it worked. */
  settle(tokens: number): void {
    this.#settledTokens = tokens;
    this.#isNoted = false;
  }

  async due(watched: Watched, run: Run): Promise<Due | undefined> {
    const env = this.#env;
    const { session } = watched;
    const store = new Store(env, session.id);
    const isAsked = isReloadAsked(run, env);
    const hasMod = isLiveUnderEvs(store, watched);
    if ((hasMod || modeOf(store) === "off") && !isAsked) return undefined;

    const { size, mtimeMs } = statSync(session.path);
    const isQuiet = (): boolean =>
      Date.now() - mtimeMs >= QUIET_MS &&
      (this.#lastInputMs() <= mtimeMs || Date.now() - this.#lastInputMs() >= TYPING_MS);
    const isStillSafe = async (): Promise<boolean> =>
      isQuiet() && (await watched.isIdle(() => looksDone(transcript))) && statSync(session.path).size === size;
    if (this.#measured?.size !== size && this.#measured && Date.now() - mtimeMs < QUIET_MS / 2) return undefined;
    const { handle, transcript } =
      this.#measured?.size === size ? this.#measured : await this.#measure(watched, store, size, run, hasMod);

    const queued = hasMod ? undefined : queuedOrder(store);
    const isOver = !hasMod && this.#isOver(handle, transcript, 1);
    const isAutomatic = isOver && run.reload === "auto" && transcript.tokens !== this.#settledTokens;
    if (run.reload === "off" || !(queued || isAsked || isAutomatic) || !(await isStillSafe())) return undefined;
    const undelivered = watched.undelivered?.();
    if (undelivered) {
      if (this.#waitedAtSize !== size)
        log(store, env, { event: "reload", result: "queued", until: `the next turn has read ${undelivered}` });
      this.#waitedAtSize = size;
      return undefined;
    }
    const order = queued ?? (isOver ? { kind: "compact", request: {} } : undefined);
    return { handle, transcript, order, trigger: queued ? "queued" : isAsked ? "reload" : "threshold", isStillSafe };
  }

  /** Takes what was asked for before it is tried, so that what fails is not tried for ever. */
  take({ handle, trigger, transcript }: Due, run: Run): void {
    setReloadAsked(run, this.#env, false);
    if (trigger === "queued") setQueuedOrder(handle.store, undefined);
    this.settle(transcript.tokens);
  }

  #isOver(handle: SessionHandle, { tokens, windowTokens, meter }: Transcript, share: number): boolean {
    const isOn = handle.settings.isAutomatic && modeOf(handle.store) === "on";
    return isOn && tokens >= share * thresholdOf(handle, windowTokens, meter.overhead ?? 0);
  }

  async #measure(
    { session }: Watched,
    store: Store,
    size: number,
    run: Run,
    hasMod: boolean,
  ): Promise<{ handle: SessionHandle; transcript: Transcript }> {
    const env = this.#env;
    const handle = { session, store, env, settings: settingsFor(await loadConfig(env), session.agent) };
    const transcript = new Follower(session, env, { store }).advance(true).finish();
    const { tokens, windowTokens, meter } = transcript;
    this.#measured = { size, handle, transcript };
    if (hasMod) return this.#measured;

    const isDue = run.reload !== "off" && this.#isOver(handle, transcript, 1);
    const threshold = thresholdOf(handle, windowTokens, meter.overhead ?? 0);
    setGauge(store, {
      state: isDue ? "reload" : "waiting",
      threshold,
      overhead: meter.overhead,
      tokens,
      isAuto: run.reload === "auto",
    });
    if (isDue && run.reload === "manual")
      tell(store, `evs: ${formatTokens(tokens)} tokens, over the threshold. To compact, type: !evs reload`);
    if (run.reload !== "off" && !this.#isNoted && !this.#giveUpNote && this.#isOver(handle, transcript, NOTE_AT))
      this.#startNote(handle, transcript);
    return this.#measured;
  }

  /** Nothing waits for it. Its outcome is in the log. */
  #startNote(handle: SessionHandle, transcript: Transcript): void {
    this.#isNoted = true;
    const waiting = (_what: string, _ms: number, giveUp: () => void): Disposable => {
      this.#giveUpNote = giveUp;
      return {
        [Symbol.dispose]: () => {
          this.#giveUpNote = undefined;
        },
      };
    };
    writeNote(handle, transcript, undefined, waiting).catch(() => undefined);
  }
}
