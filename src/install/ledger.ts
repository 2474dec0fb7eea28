import { AGENTS } from "../agents/registry.ts";
import type { Component, Scope } from "../agents/setup.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { isFields } from "../system/json.ts";
import { isCount, isText, listOf, mapOf, oneOf, optional, shaped } from "../system/shape.ts";

/** What uninstall has to know and cannot see in the files themselves. */
export interface Ledger {
  /** By the path of a settings file. */
  files: Record<string, Edited>;
  /** The settings files and folders that install had to make. */
  made: string[];
}

export interface Edited {
  agent: string;
  scope: Scope;
  /** The folder of the plugin that it switches on. */
  plugin: string;
  /** The values that ours took the place of. */
  displaced: Partial<Record<Component, unknown>>;
  /** Only where taking ours out again would not give the same bytes. It holds for as long as the file has this CRC. */
  original?: { text: string; crc: number };
}

export const LEDGER = "installed.json";

const isEdited = shaped({
  agent: oneOf(...AGENTS.map(({ name }) => name)),
  scope: oneOf("user", "project"),
  plugin: isText,
  displaced: isFields,
  original: optional(shaped({ text: isText, crc: isCount })),
});
const isLedger = shaped({ files: mapOf(isEdited), made: listOf(isText) });

export function readLedger(env: Environment): Ledger {
  const ifDeleted = "uninstall then cannot put back a status line or notifier that evs took the place of";
  const { files = {}, made = [] } = new Store(env).load<Ledger>(LEDGER, isLedger, ifDeleted) ?? {};
  return { files, made };
}

export const writeLedger = (env: Environment, ledger: Ledger): void => new Store(env).save(LEDGER, ledger);
