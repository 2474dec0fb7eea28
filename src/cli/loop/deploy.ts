import { type Command, Option } from "@commander-js/extra-typings";
import { Folder } from "../../loop/state/folder.ts";
import type { Environment } from "../../system/environment.ts";
import { withServerOptions } from "./server.ts";

export const cluster = () => import("./cluster/main.ts");

export function addDeploy(loop: Command, env: Environment): void {
  withServerOptions(loop.command("deploy"))
    .description("have workers on any machine run the ticks, through Temporal; again to update")
    .addOption(new Option("--every <time>", "start a tick this often (15m)").conflicts("cron"))
    .option("--cron <pattern>", "start one at these times, in this machine's time zone")
    .option("--task-queue <name>", "the workers to use (evs)")
    .option("--heartbeat-timeout <time>", "give up a worker that is silent for this long (1m)")
    .option("--resume", "carry on a loop that has ended or waits, within its limits")
    .addOption(
      new Option("--remove", "delete the schedule; the loop stays in git").conflicts([
        "every",
        "cron",
        "taskQueue",
        "heartbeatTimeout",
        "resume",
      ]),
    )
    .option("--dry-run", "check, and change nothing")
    .option("--json", "report as JSON")
    .action(async (flags) => (await cluster())[flags.remove ? "remove" : "deploy"](Folder.around(env), flags));

  withServerOptions(loop.command("worker"))
    .description("run the ticks of deployed loops")
    .requiredOption("--allow <remote...>", "run the commands of these repositories: a remote, or a prefix ending in /*")
    .option("--concurrency <n>", "the most ticks at once (4)")
    .option("--task-queue <name>", "the loops to serve (evs)")
    .action(async (flags) => (await cluster()).worker(env, flags));
}
