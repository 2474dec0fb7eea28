import { join } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { messageOf, UserError } from "../../system/errors.ts";
import { runGroup } from "../../system/group.ts";
import { fields, isFields, parseJson, string } from "../../system/json.ts";
import { GitError } from "../git/git.ts";
import type { Folder } from "../state/folder.ts";
import { ENDINGS } from "../state/progress.ts";
import { loopStateOf } from "../state/standing.ts";
import { Clone } from "./clone.ts";
import type { Attempt, Failure, Place, Schedules, Served } from "./contract.ts";
import { standingWithMail } from "./mail.ts";
import { idOf, placeFrom } from "./place.ts";
import { catchUp, type Log, lostIn, record } from "./record.ts";
import { settle } from "./settle.ts";

const KEPT_CHARS = 2000;

export interface Worker {
  /** What git and the ticks run with. */
  env: Environment;
  dist: string;
  isAllowed(remote: string): boolean;
  log: Log;
}

/** Runs the ordinary tick. Without a report it failed, and `complaint` may say why. */
async function runTick(folder: Folder, dist: string, signal: AbortSignal) {
  const output = { stdout: "", stderr: "" };
  await runGroup({
    command: process.execPath,
    args: [join(dist, "evs.cjs"), "loop", "tick", "--json"],
    cwd: folder.root,
    variables: folder.env.variables,
    signal,
    onOutput(text, stream) {
      output[stream] = stream === "stdout" ? output.stdout + text : (output.stderr + text).slice(-KEPT_CHARS);
    },
  });
  const report = parseJson(output.stdout);
  return { report: isFields(report) ? report : undefined, complaint: output.stderr.trim() };
}

/** Pauses the schedule of a loop that has ended, by the remote's state or for a `reason` that no file holds. */
async function pauseIfEnded(clone: Clone, schedules: Schedules, log: Log, reason?: string): Promise<void> {
  const endingNow = async (): Promise<string | undefined> => {
    const { folder, fetched } = await clone.sync();
    return (await standingWithMail(folder, clone.git, fetched)).ending?.kind;
  };
  const ending = await endingNow();
  const note = ending ?? reason;
  if (!note) return;
  await schedules.pause(idOf(clone.place), note);
  // `say` pushes and then unpauses. If that came just before our pause, this second look finds its letter.
  if (ending && !(await endingNow())) await schedules.unpause(idOf(clone.place));
  else log(`The loop has ended (${note}), and its schedule is paused.`);
}

async function tickAt(place: Place, attempt: Attempt, { env, dist }: Worker, log: Log): Promise<Served> {
  const { schedules, signal } = attempt;
  using clone = await Clone.open(place, env);
  await settle(clone, log);
  const lost = lostIn(attempt.inherited);
  if (lost) await record(clone, lost, log);
  const { folder, base } = await catchUp(clone);
  const { progress, ending, waitUntil } = loopStateOf(folder);
  // A firing may have waited for a worker since before the loop was stopped.
  if ((waitUntil && !ending) || !(await schedules.isActive(idOf(place)))) return { kind: "idle" };

  const startedMs = env.now().getTime();
  // The server knows of a tick before it starts, so that a successor always does. A loop that has ended only notifies.
  if (!(await attempt.claim(ending ? undefined : { tick: progress.tick + 1, startedMs }))) return { kind: "idle" };
  const before = { tick: progress.tick, cost: progress.cost, tokens: progress.tokens };
  clone.unsettled = { place, base, before, startedMs };
  const { report, complaint } = await runTick(folder, dist, signal);
  const tick = await settle(clone, log);

  if (tick === undefined) await attempt.claim(undefined);
  if (tick === undefined && !report && !signal.aborted) throw new UserError(complaint || "The tick gave no report.");
  const reported = string(fields(report?.ending).kind);
  const reason = tick === undefined && !ending && Object.hasOwn(ENDINGS, reported) ? reported : undefined;
  if (reason) log(string(fields(report?.ending).why));
  if (reason || loopStateOf(folder).ending) await pauseIfEnded(clone, schedules, log, reason);
  return tick === undefined ? { kind: "idle" } : { kind: "ticked", tick };
}

/** One attempt at a firing. Why it failed goes to the worker's log, and only a fixed word to the server. */
export async function serve(attempt: Attempt, worker: Worker): Promise<Served> {
  let place: Place | undefined;
  const log: Log = (text) => worker.log(place ? `${idOf(place)}: ${text}` : `A firing was refused. ${text}`);
  const failed = (failure: Failure, why: string): Served => {
    log(why);
    return { kind: "failed", failure };
  };
  try {
    place = placeFrom(attempt.input);
    if (!worker.isAllowed(place.remote)) return failed("not-allowed", `No --allow covers ${place.remote}.`);
    return await tickAt(place, attempt, worker, log);
  } catch (error) {
    return failed(!place ? "bad-input" : error instanceof GitError ? "git-failed" : "tick-failed", messageOf(error));
  }
}

/** Settles what killed ticks left in this home, since their loops may never come to this worker again. */
export async function sweep({ env, isAllowed, log }: Worker): Promise<void> {
  for (const { name, place } of Clone.allUnsettled(env)) {
    const logOf: Log = (text) => log(`${idOf(place)}: ${text}`);
    try {
      using clone = isAllowed(place.remote) ? Clone.tryOpen(name, place, env) : undefined;
      if (clone) await settle(clone, logOf);
    } catch (error) {
      logOf(messageOf(error));
    }
  }
}
