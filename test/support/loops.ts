import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Folder } from "../../src/loop/state/folder.ts";
import type { Scratch } from "./open-scratch.ts";
import { needs } from "./programs.ts";
import { until } from "./until.ts";

const environmentOf = ({ home, project }: Scratch) => ({ home, cwd: project, variables: {}, now: () => new Date() });

/** evs follows and ends the processes of a tick with these. */
export function needsLoops(): void {
  needs("ps");
  needs("awk");
}

/** Makes a scratch project a repository with one commit, and gives a way to run git in it. */
export async function initRepository(box: Scratch) {
  const git = async (...args: string[]) => (await box.run("git", args)).stdout.trim();
  await git("init", "--quiet", "--initial-branch=main");
  box.write(join(box.home, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n");
  box.write("README.md", "A project.\n");
  await git("add", ".");
  await git("commit", "--quiet", "-m", "Start");
  return git;
}

/** A scratch project as a repository with one commit, and ways to look at its loop. */
export async function repository(box: Scratch) {
  needsLoops();
  const git = await initRepository(box);
  const read = (path: string) => readFileSync(join(box.project, path), "utf8");
  return {
    git,
    read,
    loop: (...args: string[]) => box.evs(["loop", ...args]),
    status: async () => JSON.parse((await box.evs(["loop", "status", "--json"])).stdout),
    /** The driver's lines. */
    ticks: () =>
      [
        ...(new Folder(box.project, environmentOf(box)).read("ledger") ?? "").matchAll(
          /^- evs tick (\d+) @ \S+: ([\w-]+) \|.*/gm,
        ),
      ].map(([line, tick, outcome]) => ({ tick: Number(tick), outcome, line })),
  };
}

export const MODES = ["--worktree", "--in-place"];

/** A repository with a remote, where `sh` runs the user's commands. Steps reach the scratch folder as `$OUT`. */
export async function pushedRepository(box: Scratch, mode: string) {
  const repo = await repository(box);
  box.env.OUT = box.root;
  const sh = async (script: string) => {
    const { code, stdout, stderr } = await box.run("sh", ["-ec", script]);
    if (code !== 0) throw new Error(`${script}\n${stdout}${stderr}`);
    return stdout.trim();
  };
  await sh(`echo a > a; echo b > b; echo .env > .gitignore; git add .; git commit -qm More
    git init -q --bare -b main ../remote; git remote add origin ../remote; git push -qu origin main`);
  return {
    ...repo,
    sh,
    async init(step: string, ...flags: string[]) {
      const made = await repo.loop("init", "Work.", mode, "--step", step, ...flags);
      if (made.code !== 0) throw new Error(made.stderr);
      return made.stdout;
    },
    /** All that any ref holds, there or here. */
    published: () => sh("git -C ../remote log --all -m -p --text --no-color"),
    kept: () => sh("git log --all -m -p --text --no-color"),
    /** Runs a tick whose step begins with `PAUSE`, and the user's commands while it waits. */
    async during(script: string) {
      const ticked = repo.loop("tick");
      await until(() => existsSync(join(box.root, "in")));
      await sh(`${script}; rm ../in`);
      return ticked;
    },
  };
}

export const PAUSE = "[ -e $OUT/paused ] || { touch $OUT/paused $OUT/in; while [ -e $OUT/in ]; do sleep 0.02; done; }";
