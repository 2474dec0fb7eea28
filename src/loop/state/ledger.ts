import { appendFileSync } from "node:fs";
import { endOf } from "../../system/bytes.ts";
import { unlessMissing } from "../../system/errors.ts";
import type { Folder } from "./folder.ts";

export const LEDGER_HEADING =
  "# Ledger — append-only\n\nevs adds a line for every tick. A step may add lines of its own.\n\n";

/** Adds a line in one write, unless a tick that was then killed has added it already. */
export function addToLedger(folder: Folder, line: string): void {
  const end = unlessMissing(() => endOf(folder.pathOf("ledger"), 65_536).toString());
  if (end === undefined) folder.write("ledger", `${LEDGER_HEADING}${line}\n`);
  else if (!end.includes(line))
    appendFileSync(folder.pathOf("ledger"), `${end === "" || end.endsWith("\n") ? "" : "\n"}${line}\n`);
}

/** If a step changed or removed old lines, puts them back, followed by any new lines of its own. Says whether it had to. */
export function keepLedger(folder: Folder, before: Buffer): boolean {
  const now = folder.bytes("ledger") ?? Buffer.alloc(0);
  if (now.subarray(0, before.length).equals(before)) return false;
  const old = new Set(before.toString().split(/\r?\n/));
  const added = now
    .toString()
    .split(/\r?\n/)
    .filter((line) => line && !old.has(line) && !line.startsWith("- evs tick "));
  const gap = before.length === 0 || before.at(-1) === 10 ? "" : "\n";
  folder.write("ledger", Buffer.concat([before, Buffer.from(gap + added.map((line) => `${line}\n`).join(""))]));
  return true;
}
