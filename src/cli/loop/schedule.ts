import { type Command, Option } from "@commander-js/extra-typings";
import { everyMs, rhythmOf } from "../../loop/rhythm.ts";
import { cron } from "../../loop/schedule/cron.ts";
import { caveatsOf, flagsOf, jobOf, type When } from "../../loop/schedule/job.ts";
import { launchd } from "../../loop/schedule/launchd.ts";
import { pm2 } from "../../loop/schedule/pm2.ts";
import { systemd } from "../../loop/schedule/systemd.ts";
import { Folder } from "../../loop/state/folder.ts";
import type { Environment } from "../../system/environment.ts";
import { distFolder } from "../../system/launcher.ts";
import { shellWord } from "../../system/terminal.ts";
import { writeAll } from "../../system/write.ts";
import { printJson, writeBytes } from "../output.ts";

const SCHEDULERS = { systemd, cron, launchd, pm2 };

export function whenOf({ every = "15m", cron }: { every?: string; cron?: string }, now: Date): When {
  if (cron === undefined) return { kind: "every", text: every, ms: everyMs(every) };
  rhythmOf({ cron }).first(now); // Refuses a pattern that is wrong or never comes.
  return { kind: "cron", text: cron.trim().replace(/\s+/g, " ") };
}

export function addSchedule(loop: Command, env: Environment): void {
  loop
    .command("schedule")
    .description("print a definition that has a scheduler run the ticks; nothing is installed")
    .addOption(
      new Option("--with <scheduler>", "the one to write it for")
        .choices(["systemd", "cron", "launchd", "pm2"] as const)
        .makeOptionMandatory(),
    )
    .addOption(new Option("--every <time>", "start a tick this often (15m)").conflicts("cron"))
    .option("--cron <pattern>", "start one at these local times")
    .option("--json", "report as JSON")
    .action((flags) => {
      const when = whenOf(flags, env.now());
      const folder = Folder.around(env);
      folder.definition(); // Refuses a folder without a loop.
      const places = { root: folder.root, home: env.home, node: process.execPath, dist: distFolder() };
      const job = jobOf(places, env.variables, when);
      const again = ["evs", "loop", "schedule", "--with", flags.with, ...flagsOf(when)].map(shellWord).join(" ");
      const schedule = SCHEDULERS[flags.with](job, again);
      const caveats = caveatsOf(job, flags.with);
      if (flags.json) return printJson({ name: job.name, ...schedule, caveats });
      writeBytes(schedule.files.map(({ text }) => text).join("\n"));
      const advice = [
        "",
        "evs has installed nothing. To save this and switch it on:",
        ...schedule.on.map((command) => `  ${command}`),
        `To watch it:      ${schedule.log}`,
        `To switch it off: ${schedule.off}`,
        `It carries ${Object.keys(job.variables).join(", ") || "no variable"}, and never a key or token: an agent needs a saved login.`,
        ...caveats,
      ];
      writeAll(2, `${advice.join("\n")}\n`);
    });
}
