import type { Session } from "../agents/agent.ts";
import { didYouMean } from "../history/nearest.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { UserError, usageError } from "../system/errors.ts";
import { tryLock } from "../system/lock.ts";
import { replaceFile } from "../system/replace.ts";
import { printable } from "../system/terminal.ts";
import { checkPins, inheritedPins, type Pin, pinsOf, pinsPath, readPinFile } from "./pins.ts";

const LOCK_WAIT_MS = 10_000;
const LONGEST_NAME = 100;

interface Options {
  force?: boolean;
  dryRun?: boolean;
}

/** Gives a name the pin that `decide` returns, or none. It decides under a lock, so that two writers lose nothing. */
async function change(name: string, env: Environment, { dryRun }: Options, decide: () => Pin | undefined) {
  using lock = dryRun ? undefined : tryLock(new Store(env).prepare("pins.lock"), LOCK_WAIT_MS);
  if (!dryRun && !lock) throw new UserError("Another evs process is writing the pins.", { hint: "Try again." });
  const path = pinsPath(env);
  const file = readPinFile(path);
  checkPins(env);
  const pin = decide();
  if (dryRun) return;
  const hides = !pin && inheritedPins(env).some((one) => one.name === name);
  const content = {
    schemaVersion: 1,
    updatedAt: env.now().toISOString(),
    pins: [...(pin ? [pin] : []), ...file.pins.filter((one) => one.name !== name)],
    dropped: [...file.dropped.filter((one) => one !== name), ...(hides ? [name] : [])],
  };
  replaceFile(path, `${JSON.stringify(content, undefined, 2)}\n`, { mode: 0o600 });
}

export function checkPinName(name: string): void {
  if (name === "last") throw usageError('"last" already means the newest session.', "Choose another name.");
  if (!/^[^\s-]([^\n\t]*\S)?$/.test(name) || printable(name) !== name || name.length > LONGEST_NAME)
    throw usageError(
      `"${name}" cannot be a pin's name.`,
      `Use one line of up to ${LONGEST_NAME} characters, with no dash at its start and no space at either end.`,
    );
}

export async function addPin(name: string, session: Session, env: Environment, options: Options): Promise<Pin> {
  const { agent, id, path } = session;
  const pin = { name, agent: agent.name, sessionId: id, sessionPath: path, pinnedAt: env.now().toISOString() };
  await change(name, env, options, () => {
    const old = pinsOf(env).find((one) => one.name === name);
    if (old && old.sessionId !== id && !options.force)
      throw new UserError(`"${name}" is already the pin of ${old.sessionId}.`, { hint: "Add --force to move it." });
    return pin;
  });
  return pin;
}

export async function dropPin(name: string, env: Environment, options: Options): Promise<Pin> {
  checkPins(env);
  const pins = pinsOf(env);
  const pin = pins.find((one) => one.name === name);
  const names = pins.map((one) => one.name);
  if (!pin) throw usageError(`No pin is named "${name}".`, didYouMean(name, names) ?? "See them with evs pin --list.");
  await change(name, env, options, () => undefined);
  return pin;
}
