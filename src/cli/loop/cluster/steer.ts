import { oneLine } from "../../../history/text.ts";
import type { Failure, Schedule, Schedules } from "../../../loop/cluster/contract.ts";
import { post } from "../../../loop/cluster/mail.ts";
import { mirrorOf } from "../../../loop/cluster/mirror.ts";
import { isoOf } from "../../../loop/guards/judge.ts";
import type { Folder } from "../../../loop/state/folder.ts";
import type { Ending } from "../../../loop/state/progress.ts";
import type { LoopState } from "../../../loop/state/standing.ts";
import { UserError } from "../../../system/errors.ts";
import { print } from "../../output.ts";
import { printStatus, type State, WORDING, waitingUntil } from "../report.ts";
import type { ServerFlags } from "../server.ts";
import { locate, nameOf } from "./connect.ts";

const CARRY_ON = 'To carry on: evs loop say "…", or evs loop deploy --resume';

const FAILURES: Readonly<Record<string, string>> = {
  "bad-input": "the worker refused the schedule's input",
  "not-allowed": "the worker has no --allow for this remote",
  "git-failed": "the worker could not fetch or push; its log says why",
  "tick-failed": "the worker could not run the tick; its log says why",
} satisfies Record<Failure, string>;

export function deployedEndingText({ kind, why }: Ending): string {
  const [title, next] = WORDING[kind];
  const isLimit = kind === "tick-limit" || kind === "budget" || kind === "deadline";
  const advice = isLimit ? `${next}, after git pull. Then commit, push and evs loop deploy` : next && CARRY_ON;
  return [`${title}. ${why}`, advice].filter(Boolean).join("\n");
}

/** Runs `use` on a loop that has a schedule. */
async function withSchedule(
  folder: Folder,
  flags: ServerFlags,
  use: (it: Awaited<ReturnType<typeof locate>> & { schedules: Schedules; schedule: Schedule }) => Promise<void>,
): Promise<void> {
  const located = await locate(folder, flags);
  await located.server.withSchedules(async (schedules) => {
    const schedule = await schedules.describe(located.id);
    if (!schedule)
      throw new UserError(`${nameOf(located.server)} has no schedule for this loop.`, {
        hint: "`evs loop deploy` makes one, and `evs loop deploy --remove` makes this folder a local loop again.",
      });
    await use({ ...located, schedules, schedule });
  });
}

function stateOf({ ending, waitUntil, progress }: LoopState, schedule: Schedule): State {
  const { firing, isPaused, note, nextAt, taskQueue } = schedule;
  if (ending) return { state: ending.kind, text: deployedEndingText(ending) };
  if (firing?.worker && !waitUntil) {
    const last = isPaused ? " No other will start." : "";
    return { state: "running", text: `Tick ${progress.tick + 1} is running on ${firing.worker}.${last}` };
  }
  if (isPaused) {
    const why = note === "stopped" ? "You stopped it." : `Its schedule is paused (${oneLine(note ?? "", 200)}).`;
    return { state: "stopped", text: deployedEndingText({ kind: "stopped", why }) };
  }
  if (waitUntil) return waitingUntil(waitUntil);
  if (firing)
    return { state: "queued", text: `Tick ${progress.tick + 1} waits for a worker on the queue ${taskQueue}.` };
  return { state: "ready", text: `Ready for its next tick${nextAt ? `, at ${isoOf(nextAt)}` : ""}.` };
}

export const status = (folder: Folder, flags: ServerFlags & { json?: boolean }): Promise<void> =>
  withSchedule(folder, flags, async ({ server, remote, id, schedule }) => {
    const { fetched, standing, goal } = await mirrorOf(remote, folder);
    const { state, text } = stateOf(standing, schedule);
    const { failure } = schedule;
    const lines = [
      text,
      failure && `The last attempt failed: ${FAILURES[failure] ?? oneLine(failure, 200)}.`,
      `Deployed as ${id} on ${nameOf(server)}.`,
    ];
    const { address, namespace } = server;
    const deployment = { id, address, namespace, ...remote.place, ...schedule, kept: fetched.kept };
    const view = { standing, state, goal, deployment, head: fetched.tip, uncommitted: [] };
    await printStatus(folder, { ...view, text: lines.filter(Boolean).join("\n") }, flags.json);
  });

export const say = (folder: Folder, text: string, flags: ServerFlags): Promise<void> =>
  withSchedule(folder, flags, async ({ remote, id, schedules }) => {
    const look = () => mirrorOf(remote, folder);
    await post(remote, { kind: "say", text }, look);
    await schedules.unpause(id);
    const { ending } = (await look()).standing;
    print(ending ? `Noted. ${deployedEndingText(ending)}` : "The next tick will read that.");
  });

export const stop = (folder: Folder, flags: ServerFlags & { now?: boolean }): Promise<void> =>
  withSchedule(folder, flags, async ({ id, schedules }) => {
    await schedules.pause(id, "stopped" satisfies Ending["kind"]);
    const worker = (await schedules.describe(id))?.firing?.worker;
    if (!worker) return print(`Stopped. ${CARRY_ON}`);
    if (!flags.now) return print(`Stopping after the tick that ${worker} is running. --now cuts that short.`);
    await schedules.cancel(id);
    print(`Stopped. ${worker} cuts its tick short, and pushes the work. ${CARRY_ON}`);
  });
