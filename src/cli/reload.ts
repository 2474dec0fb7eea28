import type { Command } from "@commander-js/extra-typings";
import { AGENTS } from "../agents/registry.ts";
import { allRuns, isAlive, type Run, setReloadAsked } from "../state/runs.ts";
import type { Environment } from "../system/environment.ts";
import { UserError, usageError } from "../system/errors.ts";
import { inProject } from "../transcript/project.ts";
import { resolveSession } from "../transcript/resolve.ts";
import { print } from "./output.ts";

async function runFor(ref: string | undefined, env: Environment): Promise<Run> {
  const isInside = AGENTS.some((agent) => agent.enclosingSession(env));
  const id =
    ref !== undefined || isInside
      ? ((
          await resolveSession(ref, env).catch((error: unknown) =>
            ref === undefined ? undefined : Promise.reject(error),
          )
        )?.id ?? "")
      : undefined;
  const isHere = inProject(env);
  const runs = allRuns(env).filter(
    (run) => isAlive(run) && (id === undefined ? isHere(run.cwd) : run.sessionId === id),
  );
  const [run] = runs;
  if (!run)
    throw new UserError("There is no session under `evs claude` or `evs codex` to reload.", {
      hint: "Run this inside one, or in its project, once it has had a prompt.",
    });
  if (runs.length > 1)
    throw usageError(
      `Several sessions of this project run under evs:\n  ${runs.map(({ sessionId }) => sessionId).join("\n  ")}`,
      "Pass the id of one.",
    );
  return run;
}

export function addReload(program: Command, env: Environment): void {
  program
    .command("reload")
    .description("have a session under evs claude or evs codex reloaded once it is idle, compacted if it is due")
    .argument("[ref]", "the session")
    .action(async (ref) => {
      const run = await runFor(ref, env);
      if (run.reload === "off") throw new UserError("That session runs with --reload off.");
      setReloadAsked(run, env, true);
      print("evs will reload the session as soon as it is idle.");
    });
}
