import type { Action, Call, Result } from "../../history/entry.ts";
import { absolute } from "../shell/changes.ts";
import { printsFailure } from "./run-ending.ts";

// What can truly be said of a call, given that all its commands share one result.

/** A command that ran elsewhere says so. */
export function withDirectories<T extends Call>(call: T, usual: string | undefined): T {
  const isElsewhere = (action: Action): action is Extract<Action, { kind: "run" }> & { directory: string } =>
    action.kind === "run" &&
    Boolean(usual && action.directory) &&
    absolute(`${action.directory}/`, usual) !== `${usual}/`;
  if (!call.actions.some(isElsewhere)) return call;
  const actions = call.actions.map(
    (action): Action =>
      isElsewhere(action)
        ? {
            kind: "run",
            command: `cd ${action.directory.includes(" ") ? `'${action.directory}'` : action.directory} && ${action.command}`,
          }
        : action,
  );
  return { ...call, actions };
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
