import { existsSync } from "node:fs";
import { basename } from "node:path";
import { allStores } from "../../state/store.ts";
import type { Environment } from "../../system/environment.ts";
import { Folder } from "./folder.ts";
import { PLACE_FILE } from "./stored.ts";

export interface TickLine {
  tick: number;
  time: string;
  outcome: string;
  duration: string;
  spent: string;
  rest: string;
}

export function notePlace({ store, root }: Folder): void {
  if (!store.read(PLACE_FILE)) store.write(PLACE_FILE, { root });
}

/** The loops that have ticked on this machine, and any around the working directory. */
export function knownLoops(env: Environment): Folder[] {
  const roots = [
    Folder.around(env).root,
    ...allStores(env).flatMap((store) =>
      basename(store.folder).startsWith("loop-") ? (store.read<{ root: string }>(PLACE_FILE)?.root ?? []) : [],
    ),
  ];
  return [...new Set(roots)]
    .map((root) => new Folder(root, env))
    .filter((folder) => existsSync(folder.pathOf("ledger")) || folder.worktree);
}

/** The driver's lines of a ledger. */
export function ticksIn(ledger: string): TickLine[] {
  const lines = ledger.matchAll(
    /^- evs tick (\d+) @ (\S+): ([\w-]+) \| (\S+)(?: \| (~?\$[\d.]+|\S+ tokens)(?= \||$))?(?: \| (.*))?$/gm,
  );
  return [...lines].map(([, tick, time = "", outcome = "", duration = "", spent = "", rest = ""]) => ({
    tick: Number(tick),
    time,
    outcome,
    duration,
    spent,
    rest,
  }));
}
