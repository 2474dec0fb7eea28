import type { Action, Call, Result } from "../../history/entry.ts";
import { shellWord } from "../../system/terminal.ts";
import { absolute } from "../shell/changes.ts";
import { printsFailure } from "./run-ending.ts";

// What can truly be said of a call, given that all its commands share one result.

/** A command that ran elsewhere says so. */
export function withDirectories<T extends Call>(call: T, usual: string | undefined): T {
  const placed = (action: Action): Action =>
    action.kind === "run" && usual && action.directory && absolute(`${action.directory}/`, usual) !== `${usual}/`
      ? { kind: "run", command: `cd ${shellWord(action.directory)} && ${action.command}` }
      : action;
  return { ...call, actions: call.actions.map(placed) };
}

/** Of several commands it is not known which failed or printed what, so they count as one. A script can hide their exit codes. */
export function asOneRun<T extends Call>(call: T, result: Result): { call: T; result: Result } {
  const commands = call.actions.flatMap((action) => (action.kind === "run" ? action.command : []));
  const command = commands
    .map((one) => (commands.length > 1 && one.startsWith("cd ") && !one.includes("\n") ? `(${one})` : one))
    .join(commands.some((one) => one.includes("\n")) ? "\n" : "; ");
  const isScript = call.actions.some(({ kind }) => kind === "script");
  const hasFailed = isScript && result.outcome === "ok" && printsFailure(command, result.text);
  return {
    call:
      commands.length > 1
        ? { ...call, actions: [...call.actions.filter(({ kind }) => kind !== "run"), { kind: "run", command }] }
        : call,
    result: hasFailed ? { ...result, outcome: "failed" } : result,
  };
}
