import { parseDurationMs } from "../../../history/sizes.ts";
import { post } from "../../../loop/cluster/mail.ts";
import { checkPushed, mirrorOf, remoteOf } from "../../../loop/cluster/mirror.ts";
import { idOf } from "../../../loop/cluster/place.ts";
import { timesOf } from "../../../loop/cluster/times.ts";
import { flagsOf } from "../../../loop/schedule/job.ts";
import { deploymentOf, setDeployment } from "../../../loop/state/deployed.ts";
import type { Folder } from "../../../loop/state/folder.ts";
import { messagesFor, setStopped } from "../../../loop/state/inbox.ts";
import { Worktree } from "../../../loop/worktree/worktree.ts";
import { usageError } from "../../../system/errors.ts";
import { shellWord } from "../../../system/terminal.ts";
import { print, printJson } from "../../output.ts";
import { whenOf } from "../schedule.ts";
import type { ServerFlags } from "../server.ts";
import { locate, nameOf, USUAL_QUEUE } from "./connect.ts";
import { deployedEndingText } from "./steer.ts";

/** A worker's poll lasts as long, so one that hangs has none left open to take its own tick's retry. */
const USUAL_HEARTBEAT_MS = 60_000;

interface Flags extends ServerFlags {
  every?: string;
  cron?: string;
  taskQueue?: string;
  heartbeatTimeout?: string;
  resume?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

function heartbeatOf(text: string | undefined): number | undefined {
  const ms = text === undefined ? undefined : (parseDurationMs(text) ?? 0);
  if (ms !== undefined && (ms < 2000 || ms > 86_400_000))
    throw usageError(`--heartbeat-timeout is "${text}", but must be a time from 2s to 1d.`);
  return ms;
}

export async function deploy(folder: Folder, flags: Flags): Promise<void> {
  folder.definition();
  const when = whenOf(flags, folder.env.now());
  const wantedHeartbeatMs = heartbeatOf(flags.heartbeatTimeout);
  const { server, settings, id } = await locate(folder, flags);
  const remote = await remoteOf(folder);
  const { place } = remote;
  const known = deploymentOf(folder)?.server ?? settings;
  const isSameServer = known.TEMPORAL_ADDRESS === server.address && known.TEMPORAL_NAMESPACE === server.namespace;
  if (!isSameServer || idOf(place) !== id)
    throw usageError(
      "This loop is deployed already, to another server or from another remote or branch.",
      "Run `evs loop deploy --remove` first.",
    );
  const times = timesOf(when, id);
  await checkPushed(remote, folder);
  // Workers go on from the remote, which would lack what has not landed.
  if (!flags.dryRun) await Worktree.existing(folder, remote.git)?.remove();
  const look = () => mirrorOf(remote, folder);
  await look();

  const { isNew, hasTimes, taskQueue, heartbeatMs } = await server.withSchedules(async (schedules) => {
    const old = await schedules.describe(id);
    const terms = {
      isNew: !old,
      hasTimes: !old || flags.every !== undefined || flags.cron !== undefined,
      taskQueue: flags.taskQueue ?? old?.taskQueue ?? USUAL_QUEUE,
      heartbeatMs: wantedHeartbeatMs ?? old?.heartbeatMs ?? USUAL_HEARTBEAT_MS,
    };
    if (flags.dryRun) return terms;
    for (const { name, text } of messagesFor(folder)) {
      await post(remote, { kind: "say", text }, look);
      folder.store.remove(name);
    }
    if (flags.resume) await post(remote, { kind: "resume" }, look);
    await schedules.upsert(id, {
      input: { ...place, heartbeatMs: terms.heartbeatMs },
      taskQueue: terms.taskQueue,
      times: terms.hasTimes ? times : undefined,
    });
    setDeployment(folder, { place, server: settings });
    setStopped(folder, false);
    return terms;
  });

  const { ending } = (await look()).standing;
  const { address, namespace } = server;
  if (flags.json) return printJson({ id, isNew, address, namespace, taskQueue, heartbeatMs, ...place, ending });
  const start = ["evs", "loop", "worker", "--temporal", address, "--allow", place.remote];
  if (namespace !== "default") start.push("--namespace", namespace);
  if (taskQueue !== USUAL_QUEUE) start.push("--task-queue", taskQueue);
  const verb = flags.dryRun ? (isNew ? "Would deploy" : "Would update") : isNew ? "Deployed" : "Updated";
  const lines = [
    `${verb} ${id} on ${nameOf(server)}.`,
    `Workers get  ${place.remote}, branch ${place.branch}${place.folder === "." ? "" : `, folder ${place.folder}`}`,
    `A tick runs  ${hasTimes ? flagsOf(when).join(" ").slice(2) : "as often as before"}, and moves on if its worker is silent for ${heartbeatMs / 1000}s`,
    `To serve it  ${start.map(shellWord).join(" ")}`,
    "To undo      evs loop deploy --remove",
  ];
  print([...lines, ...(ending ? ["", deployedEndingText(ending)] : [])].join("\n"));
}

export async function remove(folder: Folder, flags: Flags): Promise<void> {
  const { server, id } = await locate(folder, flags);
  const old = await server.withSchedules(async (schedules) => {
    const schedule = await schedules.describe(id);
    if (schedule && !flags.dryRun) await schedules.delete(id);
    return schedule;
  });
  const isOurs = deploymentOf(folder)?.server.TEMPORAL_ADDRESS === server.address;
  if (!flags.dryRun && (old || isOurs)) setDeployment(folder, undefined);
  const isTicking = old?.firing?.worker !== undefined;
  if (flags.json) return printJson({ id, wasDeployed: old !== undefined, isTicking });
  if (!old) return print(`${nameOf(server)} has no schedule for this loop.`);
  if (flags.dryRun) return print(`Would remove ${id} from ${nameOf(server)}.`);
  const last = isTicking ? "A tick is still running, and will push its work. " : "";
  print(`Removed ${id} from ${nameOf(server)}. ${last}To carry on here: git pull, then evs loop run`);
}
