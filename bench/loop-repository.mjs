import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { EVS } from "../test/support/paths.ts";
import { table } from "./report.mjs";

const [FILES, TICKS] = [50_000, 11];
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** What the git commands that evs started took by their own trace, without those that git started itself. */
function gitMsIn(trace) {
  const events = readFileSync(trace, "utf8").trim().split("\n").map(JSON.parse);
  const ends = events.filter(({ event, sid }) => event === "atexit" && !sid.includes("/"));
  return ends.reduce((sum, { t_abs }) => sum + t_abs * 1000, 0);
}

/** Times a tick that changes one file, checks it and pushes it, in a large repository. */
export function loopRepository(home) {
  table([`A tick among ${FILES.toLocaleString("en")} files`, "In all", "Of that git", "The rest, to `node`"]);
  const env = { PATH: process.env.PATH, HOME: home };
  writeFileSync(join(home, ".gitconfig"), "[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n");
  for (const mode of ["--worktree", "--in-place"]) {
    const cwd = join(home, mode.slice(2));
    const ms = (command, args, more) => {
      const start = performance.now();
      execFileSync(command, args, { cwd, env: { ...env, ...more }, stdio: "pipe" });
      return performance.now() - start;
    };
    for (let at = 0; at < FILES; at += 1) {
      mkdirSync(join(cwd, `part${at % 500}`), { recursive: true });
      writeFileSync(join(cwd, `part${at % 500}/${at}.txt`), `${at}\n`);
    }
    ms("sh", [
      "-ec",
      'git init; git add .; git commit -qm Start; git repack -adq; git init --bare "$PWD.git"; git remote add origin "$PWD.git"; git push -u origin HEAD',
    ]);
    const flags = [mode, "--step", "echo $EVS_TICK | tee count", "--check", "true", "--done", "false", "--push"];
    ms(process.execPath, [EVS, "loop", "init", "Count.", ...flags]);
    ms(process.execPath, [EVS, "loop", "run", "--max-ticks", "2"]);
    const trace = join(home, "trace");
    const runs = Array.from({ length: TICKS }, () => {
      rmSync(trace, { force: true });
      const all = ms(process.execPath, [EVS, "loop", "tick"], { GIT_TRACE2_EVENT: trace });
      return { all, git: gitMsIn(trace), floor: ms(process.execPath, ["-e", "0"]) };
    });
    const of = (pick) => median(runs.map(pick));
    const ratio = of(({ all, git }) => all - git) / of(({ floor }) => floor);
    console.log(
      `| \`${mode}\` | ${of(({ all }) => all).toFixed(0)} ms | ${of(({ git }) => git).toFixed(0)} ms | ${ratio.toFixed(1)} × node |`,
    );
  }
}
