import { type Command, Option } from "@commander-js/extra-typings";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { addPin as add, checkPinName, dropPin } from "../transcript/pinning.ts";
import { checkPins, type Pin, pinsOf } from "../transcript/pins.ts";
import { pathOf } from "../transcript/resolve.ts";
import { sessionWhere, withWhere } from "./finding.ts";
import { print, printJson } from "./output.ts";

function listOf(pins: readonly Pin[]): string {
  const cells = Math.max(...pins.map(({ name }) => name.length));
  const lines = pins.map(({ name, agent, sessionId }) => `${name.padEnd(cells)}  ${agent.padEnd(6)}  ${sessionId}`);
  return lines.join("\n") || "There are no pins. Make one with: evs pin <name> [ref]";
}

export function addPin(program: Command, outer: Environment): void {
  const command = program
    .command("pin")
    .description("give a session a name, which then works as a ref")
    .argument("[name]", "the name; left out, the pins are listed")
    .argument("[ref]", "the session")
    .addOption(new Option("--list", "list the pins").conflicts("drop"))
    .option("--drop <name>", "drop a pin; its session stays")
    .option("--force", "move the name from another session")
    .option("--dry-run", "say what would happen, and write nothing")
    .option("--json", "report as JSON")
    .option("--pins-path <path>", "use this file in place of ~/.evs/pins.json");
  withWhere(command).action(async (name, ref, flags) => {
    const EVS_PINS_PATH = flags.pinsPath ? pathOf(flags.pinsPath, outer) : outer.variables.EVS_PINS_PATH;
    const env = { ...outer, variables: { ...outer.variables, EVS_PINS_PATH } };
    const report = (did: string, would: string, pin: Pin): void =>
      flags.json
        ? printJson({ result: flags.dryRun ? "planned" : did.toLowerCase(), ...pin })
        : print(`${flags.dryRun ? would : did} ${pin.name}: agent=${pin.agent} id=${pin.sessionId}`);
    if (name !== undefined && (flags.list || flags.drop !== undefined))
      throw usageError("Give only one of a new name, --list and --drop.");
    if (flags.drop !== undefined) return report("Dropped", "Would drop", await dropPin(flags.drop, env, flags));
    checkPins(env);
    if (name === undefined) return flags.json ? printJson(pinsOf(env)) : print(listOf(pinsOf(env)));
    checkPinName(name);
    const { session } = await sessionWhere(ref, flags, env);
    report("Pinned", "Would pin", await add(name, session, env, flags));
  });
}
