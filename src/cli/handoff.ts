import { existsSync } from "node:fs";
import { type Command, Option } from "@commander-js/extra-typings";
import type { Driver } from "../agents/driver.ts";
import { DRIVERS, driverNamed } from "../agents/registry.ts";
import { formatTokens } from "../history/tokens.ts";
import { handOff } from "../rewrite/handoff.ts";
import type { Environment } from "../system/environment.ts";
import { isWindows } from "../system/platform.ts";
import { workingTreeAt } from "../system/repository-identity.ts";
import { shellWord } from "../system/terminal.ts";
import { directoryOf } from "../transcript/open.ts";
import { inProject } from "../transcript/project.ts";
import { isTerminal, print, printJson, warn, wordsAfterDashes } from "./output.ts";
import { runAgent } from "./run.ts";
import { agentOption, handleFor } from "./session-argument.ts";

export function addHandoff(program: Command, env: Environment): void {
  program
    .command("handoff")
    .description("carry a session on in a fresh one, of either agent")
    .argument("[ref]", "the session")
    .argument("[args...]", "after --, arguments for the agent")
    .addOption(
      new Option("--to <agent>", "the agent to carry on in")
        .choices(DRIVERS.map(({ agent }) => agent.name))
        .makeOptionMandatory(),
    )
    .option("--no-start", "only make the session, and say how to open it")
    .option("--dry-run", "print the brief, and make nothing")
    .option("--json", "report as JSON, and do not start the agent")
    .addOption(agentOption())
    .action(async (first, rest, flags) => {
      // Words after `--` are the agent's, also where the ref is left out.
      const given = wordsAfterDashes() ?? rest;
      const ref = given.length > rest.length ? undefined : first;
      const driver = driverNamed(flags.to) as Driver;
      const found = await handleFor(ref, flags, env, true);
      // The work goes on where it was done, which is also where recall looks.
      const directory = directoryOf(found.session);
      // Another worktree is of the same project, but has other files.
      const isHere = (one: string): boolean => inProject(env)(one) && workingTreeAt(one) === workingTreeAt(env.cwd);
      const isElsewhere = directory !== undefined && existsSync(directory) && !isHere(directory);
      const there = isElsewhere ? { ...env, cwd: directory } : env;
      const { session, brief, tokens, warnings } = await handOff(
        { ...found, env: there },
        driver,
        given,
        flags.dryRun === true,
      );
      for (const warning of warnings) warn(warning);
      if (flags.json)
        return printJson({
          result: session ? "written" : "planned",
          agent: flags.to,
          id: session?.id,
          path: session?.path,
          cwd: there.cwd,
          tokens,
          brief,
        });
      if (!session) return print(brief);

      const args = driver.opening(session.id, given);
      const made = `A new ${driver.agent.label} session starts from a brief of ${formatTokens(tokens)} tokens.`;
      if (!flags.start || isWindows() || (!isTerminal() && given.length === 0))
        return print(
          `${made} To open it:\n${isElsewhere ? `cd ${shellWord(there.cwd)} && ` : ""}${isWindows() ? "" : "evs "}${[flags.to, ...args].map(shellWord).join(" ")}`,
        );
      warn(made);
      process.chdir(there.cwd);
      await runAgent(driver, args, there);
    });
}
