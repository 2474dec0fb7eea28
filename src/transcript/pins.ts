import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Environment, evsHome } from "../system/environment.ts";
import { UserError, unlessMissing } from "../system/errors.ts";
import { fields, items, parseJson, string } from "../system/json.ts";
import { textOfLine } from "../system/lines.ts";

/** A name for a session, as EverSession's file has it. */
export interface Pin {
  name: string;
  agent: string;
  sessionId: string;
  sessionPath: string;
  pinnedAt: string;
}

export interface PinFile {
  /** The newest first. */
  pins: Pin[];
  /** Names in EverSession's file that no longer count, since evs does not write to that. */
  dropped: string[];
  isDamaged: boolean;
}

export function readPinFile(path: string): PinFile {
  const text = unlessMissing(() => textOfLine(readFileSync(path)).trim());
  const file = fields(parseJson(text || '{"pins":[]}'));
  const pins = items(file.pins)
    .map(fields)
    .map((pin) => ({
      ...pin,
      name: string(pin.name),
      agent: string(pin.agent),
      sessionId: string(pin.sessionId),
      sessionPath: string(pin.sessionPath),
      pinnedAt: string(pin.pinnedAt),
    }))
    .filter(({ name, sessionId }) => name && sessionId);
  const isDamaged = !Array.isArray(file.pins) || pins.length < file.pins.length;
  return { pins, dropped: items(file.dropped).map(string), isDamaged };
}

/** The file that evs writes. */
export function pinsPath(env: Environment): string {
  const given = env.variables.EVS_PINS_PATH?.replace(/^~(?=$|[\\/])/, () => env.home);
  return given ? resolve(env.cwd, given) : join(evsHome(env), "pins.json");
}

/** For what would otherwise write over damage, or pass it off as there being no such pin. */
export function checkPins(env: Environment): void {
  const path = pinsPath(env);
  if (readPinFile(path).isDamaged)
    throw new UserError(`${path} is not a file of pins.`, { hint: "Mend it, or move it away." });
}

export const inheritedPins = (env: Environment): Pin[] =>
  env.variables.EVS_PINS_PATH ? [] : readPinFile(join(env.home, ".claude/.eversession/pins.json")).pins;

/** The pins in force: ours, then those of EverSession's that we have neither reused nor dropped. */
export function pinsOf(env: Environment): Pin[] {
  const { pins, dropped } = readPinFile(pinsPath(env));
  const byName = new Map<string, Pin>();
  for (const pin of [...pins, ...inheritedPins(env).filter(({ name }) => !dropped.includes(name))])
    if (!byName.has(pin.name)) byName.set(pin.name, pin);
  return [...byName.values()];
}
