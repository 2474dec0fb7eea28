import type { Host } from "./host.ts";

// A mod cannot start a compaction in the middle of a turn. But Claude Code reads these two variables before every
// request, so setting them makes its own trigger fire at once, and the mod answers that. Whatever Claude Code starts
// meanwhile inherits them, so they are set as late and for as short a time as can be.

let users: { window: string | undefined; percent: string | undefined } | undefined;
let lastChange: Promise<unknown> = Promise.resolve();

let armings = 0;

/** How many armings have ended. A conversation that sees this change may have had its trigger fired by one of them. */
export const endedArmings = (): number => armings;
export const isArmed = (): boolean => users !== undefined;

/** One change at a time, or a second conversation would read our values as the user's. */
function inTurn<T>(change: () => Promise<T>): Promise<T> {
  const done = lastChange.then(change);
  lastChange = done.catch(() => undefined);
  return done;
}

/** Gives the reason if a write was refused, as it can be in a session that an organisation manages. */
async function set($: Host, window: string | undefined, percent: string | undefined): Promise<string | undefined> {
  const writes = [
    $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", window),
    $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", percent),
  ];
  const outcomes = await Promise.all(writes.map((write) => write.catch((error) => ({ deny: String(error) }))));
  return outcomes.find((outcome) => outcome?.deny)?.deny;
}

async function restore($: Host): Promise<void> {
  if (!users) return;
  await set($, users.window, users.percent);
  armings += 1;
  users = undefined;
}

/** Gives the reason if it could not. The user's values are then as they were. */
export function arm($: Host): Promise<string | undefined> {
  return inTurn(async () => {
    if (users) return undefined;
    const [window, percent] = await Promise.all([
      $.env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"),
      $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"),
    ]);
    users = { window, percent };
    const refusal = await set($, "100000", "1");
    if (refusal) await restore($);
    return refusal;
  });
}

export function disarm($: Host): Promise<void> {
  return inTurn(() => restore($));
}
