import { join } from "node:path";
import { ENDINGS } from "../state/progress.ts";
import { flagsOf, type Scheduler, STOP_SECONDS } from "./job.ts";

/** A restart cannot mend a wrong setting. */
const USAGE = 2;
/** pm2 (7.0.4) takes death by a signal for exit code 0. To be told from that, a loop that is done exits with this. */
const DONE = 100;
const MARK_DONE = `--import=data:text/javascript,process.on('exit',code=>{process.exitCode=code||${DONE}})`;

/** pm2's own `cron_restart` kills a tick that is still running, so here evs keeps the time and pm2 keeps it alive. */
export const pm2: Scheduler = ({ name, root, home, node, evs, variables, when }, again) => {
  const file = `.evs/${name}.json`;
  const app = {
    name,
    cwd: root,
    // Through env, since pm2 takes a script with a space in its path for a shell command.
    script: "/usr/bin/env",
    interpreter: "none",
    args: [node, MARK_DONE, evs, "loop", "run", ...flagsOf(when)],
    env: variables,
    stop_exit_codes: [USAGE, ...Object.values(ENDINGS).map((code) => code || DONE)],
    min_uptime: 60_000,
    max_restarts: 10,
    // The signal goes to evs alone, which ends the step and then commits.
    treekill: false,
    kill_timeout: STOP_SECONDS * 1000,
    time: true,
  };
  return {
    files: [{ path: join(home, file), text: `${JSON.stringify({ apps: [app] }, undefined, 2)}\n` }],
    on: ["mkdir -p ~/.evs", `${again} > ~/${file}`, `pm2 start ~/${file}`, "pm2 save"],
    log: `pm2 logs ${name}`,
    off: `pm2 delete ${name} && pm2 save --force`,
  };
};
