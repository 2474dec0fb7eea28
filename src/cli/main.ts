import { driverNamed } from "../agents/registry.ts";
import { processEnvironment } from "../system/environment.ts";
import { VERSION } from "../system/version.ts";
import { addAnalyze } from "./analyze.ts";
import { addCleanup } from "./cleanup.ts";
import { addCompact } from "./compact.ts";
import { addCompletion, refsAndPaths } from "./completion.ts";
import { addConfig } from "./config.ts";
import { addContext } from "./context.ts";
import { addDoctor } from "./doctor.ts";
import { addEval } from "./eval.ts";
import { addExamples } from "./examples.ts";
import { addForget } from "./forget.ts";
import { addFork } from "./fork.ts";
import { addHandoff } from "./handoff.ts";
import { addInstall } from "./install.ts";
import { addKeep } from "./keep.ts";
import { addLint } from "./lint.ts";
import { addLog } from "./log.ts";
import { addMcp } from "./mcp.ts";
import { addPin } from "./pin.ts";
import { newProgram, runMain } from "./program.ts";
import { addReload } from "./reload.ts";
import { addRemove } from "./remove.ts";
import { addRun, runAgent } from "./run.ts";
import { addSearch } from "./search.ts";
import { addSessions } from "./sessions.ts";
import { addShow } from "./show.ts";
import { addStatus } from "./status.ts";
import { addUndo } from "./undo.ts";

async function run(args: string[]): Promise<void> {
  const env = processEnvironment();
  // Every word after an agent's name is the agent's, `--help` and `--` included, so no parser may touch them.
  const driver = driverNamed(args[0]);
  if (driver) return runAgent(driver, args.slice(1), env);
  const program = newProgram("evs", refsAndPaths(env))
    .description(
      "Keeps Claude Code and Codex sessions going: compaction with no wait, no restart and the exact words kept.",
    )
    .version(VERSION)
    .addHelpText(
      "after",
      "\nA <ref> is a transcript's path, a session id or its first few characters, a pin, or `last`.\nLeft out, it is the session that the command runs in, else this project's one running session.",
    );
  for (const add of [
    addRun,
    addHandoff,
    addReload,
    addCompact,
    addUndo,
    addContext,
    addKeep,
    addRemove,
    addLint,
    addEval,
    addSearch,
    addShow,
    addForget,
    addMcp,
    addLog,
    addInstall,
    addDoctor,
    addSessions,
    addStatus,
    addAnalyze,
    addFork,
    addPin,
    addCleanup,
    addConfig,
    addCompletion,
    addExamples,
  ])
    add(program, env);
  program.command("loop").description("run an agent for weeks, one bounded tick at a time");
  program.command("studio").description("see sessions, briefs and loops in a browser");
  await program.parseAsync(args.length > 0 ? args : ["--help"], { from: "user" });
}

runMain(run);
