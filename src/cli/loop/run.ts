import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "@commander-js/extra-typings";
import { isoOf, shownLine } from "../../loop/guards/judge.ts";
import { rhythmOf } from "../../loop/rhythm.ts";
import { refuseIfDeployed } from "../../loop/state/deployed.ts";
import { Folder } from "../../loop/state/folder.ts";
import { ENDINGS, WAITING } from "../../loop/state/progress.ts";
import { loopStateOf } from "../../loop/state/standing.ts";
import { type Ticked, type TickOptions, tick } from "../../loop/tick.ts";
import type { Environment } from "../../system/environment.ts";
import { usageError } from "../../system/errors.ts";
import { distFolder } from "../../system/launcher.ts";
import { printJson, warn } from "../output.ts";
import { endingText, tell } from "./report.ts";

const POLL_MS = 1000;

/** A request to end cuts the step short, and the tick is still recorded and committed. */
function optionsFor(isJson: boolean | undefined): TickOptions {
  const ended = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => ended.abort(name));
  return {
    dist: distFolder(),
    signal: ended.signal,
    warn,
    onStart: (number) => tell(2, `Tick ${number} started.`),
    show: (line) => tell(2, `  ${line}`),
    onRecord: ({ line }) => tell(isJson ? 2 : 1, shownLine(line)),
  };
}

function finish(ticked: Ticked, { signal }: TickOptions, isJson: boolean | undefined): void {
  const {
    judged,
    ending,
    waitUntil,
    waiting = [],
  } = ticked.kind === "busy" ? ({} as Partial<Exclude<Ticked, { kind: "busy" }>>) : ticked;
  const code = ending ? ENDINGS[ending.kind] : waitUntil ? WAITING : Number(judged?.isFailure ?? false);
  process.exitCode = signal.aborted && !ending ? 128 + constants.signals[signal.reason as NodeJS.Signals] : code;
  if (!isJson) for (const line of waiting) if (!ending?.why.includes(line)) tell(1, line);
  if (isJson)
    printJson({
      result: ticked.kind,
      tick: judged?.progress.tick,
      outcome: judged?.outcome,
      ending,
      waitUntil,
      waiting,
    });
  else if (ticked.kind === "busy") tell(1, "A tick is already running, so this one is skipped.");
  else if (ending) tell(1, endingText(ending));
  else if (waitUntil) tell(1, `The next tick waits until ${isoOf(waitUntil)}.`);
}

/** In steps, since the user may stop or deploy the loop meanwhile, and a machine's timers stand still while it sleeps. */
async function waitFor(when: Date, folder: Folder, signal: AbortSignal): Promise<void> {
  const left = (): number => when.getTime() - folder.env.now().getTime();
  refuseIfDeployed(folder);
  if (left() > 2 * POLL_MS) tell(2, `The next tick is at ${isoOf(when)}.`);
  while (left() > 0 && !signal.aborted && !loopStateOf(folder).ending) {
    await sleep(Math.min(POLL_MS, left()), undefined, { signal }).catch(() => undefined);
    refuseIfDeployed(folder);
  }
}

const resumeOption = () => new Option("--resume", "carry on a loop that has ended or waits, within its limits");

export function addRun(loop: Command, env: Environment): void {
  loop
    .command("tick")
    .description("run one tick, unless one is running")
    .addOption(resumeOption())
    .option("--json", "report as JSON")
    .action(async (flags) => {
      const folder = Folder.around(env);
      refuseIfDeployed(folder);
      const options = optionsFor(flags.json);
      finish(await tick(folder, { ...options, resumes: flags.resume }), options, flags.json);
    });

  loop
    .command("run")
    .description("run ticks until the loop ends")
    .addOption(
      new Option("--every <time>", "start one this often, such as 15m (default: one after another)").conflicts("cron"),
    )
    .option("--cron <pattern>", "start one at these local times")
    .option("--max-ticks <n>", "return after this many")
    .addOption(resumeOption())
    .option("--json", "report the end as JSON")
    .action(async (flags) => {
      if (!/^[1-9]\d*$/.test(flags.maxTicks ?? "1"))
        throw usageError(`--max-ticks is "${flags.maxTicks}", but must be a number such as 10.`);
      const rhythm = rhythmOf(flags);
      const folder = Folder.around(env);
      const options = optionsFor(flags.json);
      let resumes = flags.resume;
      let ticked: Ticked = { kind: "idle" };
      let next = rhythm.first(env.now());
      for (let left = Number(flags.maxTicks ?? Infinity); left > 0;) {
        await waitFor(next, folder, options.signal);
        if (options.signal.aborted) break;
        const start = env.now();
        ticked = await tick(folder, { ...options, resumes });
        if (ticked.kind !== "busy" && ticked.ending) break;
        if (ticked.kind !== "busy") resumes = undefined;
        if (ticked.kind === "ticked") left -= 1;
        const earliest =
          ticked.kind === "busy" ? new Date(env.now().getTime() + POLL_MS) : (ticked.waitUntil ?? env.now());
        next = rhythm.after(start, earliest);
      }
      finish(ticked.kind === "busy" ? { kind: "idle" } : ticked, options, flags.json);
    });
}
