import { type Command, Option } from "@commander-js/extra-typings";
import type { Session } from "../agents/agent.ts";
import type { Fault } from "../agents/inspector.ts";
import { lint } from "../rewrite/repair/lint.ts";
import { rewriteFromShell } from "../rewrite/shell.ts";
import type { Environment } from "../system/environment.ts";
import { shellWord } from "../system/terminal.ts";
import { print, printError, printJson } from "./output.ts";
import { agentOption, handleFor } from "./session-argument.ts";

const MOST_SHOWN = 50;

const count = (faults: readonly Fault[], severity: Fault["severity"]): number =>
  faults.filter((fault) => fault.severity === severity).length;

const listed = ({ agent }: Session, faults: readonly Fault[]) =>
  faults.map(({ severity, code, line, message }) => ({ severity, code: `${agent.name}.${code}`, line, message }));

function report(session: Session, faults: readonly Fault[]): string {
  const lines = listed(session, faults)
    .filter(({ severity }, at) => severity === "error" || at < MOST_SHOWN)
    .map(({ severity, code, line, message }) => `[${severity}] ${code}:${line}: ${message}`);
  const more = lines.length < faults.length ? [`… and ${faults.length - lines.length} more, which --json lists.`] : [];
  return [
    ...lines,
    ...more,
    `Summary: errors=${count(faults, "error")} warnings=${count(faults, "warning")} info=${count(faults, "info")}`,
  ].join("\n");
}

export function addLint(program: Command, env: Environment): void {
  program
    .command("lint")
    .description("find what would get a session refused, or lose its history, on resuming")
    .argument("[ref]", "the session")
    .option("--fix", "append a repaired context; `evs undo` takes it back")
    .option("--dry-run", "with --fix, write nothing")
    .option("--backup", "with --fix, copy the transcript first")
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .addOption(new Option("--force").hideHelp())
    .action(async (ref, flags) => {
      const handle = await handleFor(ref, flags, env, flags.fix);
      const { session } = handle;
      const { faults, repair, transcript } = lint(session, env);
      const rewrite = repair();
      const needsRepair = rewrite !== undefined;
      const isWritten = needsRepair && flags.fix && !flags.dryRun;
      if (isWritten)
        await rewriteFromShell(handle, { kind: "repair", rewrite, backup: flags.backup }, { known: transcript });
      const left = isWritten ? lint(session, env).faults : faults;
      process.exitCode = count(left, "error") > 0 ? 1 : 0;
      const result = isWritten ? "written" : needsRepair ? "repairable" : "nothing-to-do";
      if (flags.json)
        return printJson({
          result,
          agent: session.agent.name,
          id: session.id,
          path: session.path,
          issues: listed(session, faults),
          remaining: listed(session, left),
        });

      printError(report(session, faults));
      const named = shellWord(ref && ref !== "last" ? ref : session.id);
      if (!needsRepair) print(`${session.agent.label} resumes this session as it is.`);
      else if (!isWritten) print(`\`evs lint ${named} --fix\` would append a repaired context. Nothing was written.`);
      else
        print(
          `A repaired context was appended${process.exitCode ? `, but errors remain:\n${report(session, left)}\n` : ". "}\`evs undo ${named}\` takes it back.`,
        );
    });
}
