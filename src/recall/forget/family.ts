import { basename } from "node:path";
import type { Session } from "../../agents/agent.ts";
import type { File } from "../../archive/archive.ts";
import { allStores } from "../../state/store.ts";
import type { Environment } from "../../system/environment.ts";
import { openingRecords } from "../../transcript/open.ts";
import { copiedFrom, originOf } from "../../transcript/origin.ts";
import { unlessUnreadable } from "../unreadable.ts";

/** A fork that names no parent is found by comparing it with each of these, which for many would take minutes. */
const MOST_COMPARED = 20;

export interface Family {
  /** The sessions' own ids, and the names of their subagents and revisions. */
  names: Set<string>;
  /** The directories that they were started in. */
  directories: Set<string>;
  /** Their forks and handoffs, and those of these. */
  heirs: Set<string>;
}

/** All that is part of these sessions or descends from them, by the archive, the transcripts and evs's own records. */
export function familyOf(
  ids: readonly string[],
  files: readonly File[],
  onDisk: readonly Session[],
  env: Environment,
): Family {
  const chosen = new Set(ids);
  const family: Family = { names: new Set(ids), directories: new Set(), heirs: new Set() };
  const owners = new Map<string, string>();
  const links: [child: string, parent: string | undefined][] = [];
  const note = (name: string, session: string, directory: string | undefined): void => {
    owners.set(name, session);
    if (!chosen.has(session)) return;
    family.names.add(name);
    if (directory) family.directories.add(directory);
  };
  for (const { name, session, directory, base } of files) {
    note(name, session, directory);
    links.push([name, base]);
  }
  const matters = (id: string): boolean => ids.length <= MOST_COMPARED && chosen.has(id);
  for (const one of onDisk)
    unlessUnreadable(() => {
      const records = openingRecords(one);
      const { name, session, base, companions } = one.agent.kinOf(records, one, env);
      const subagents = companions.filter(({ kind }) => kind === "transcript").map((file) => file.name);
      for (const part of [one.id, name, ...subagents]) note(part, session, one.agent.directoryOf(records));
      links.push([name, base?.name ?? one.agent.forkOf?.(one, matters)?.id]);
    });
  for (const store of allStores(env)) {
    const id = basename(store.folder);
    links.push([id, unlessUnreadable(() => originOf(id, env))?.id], [id, copiedFrom(store)]);
  }

  const ownerOf = (name: string): string => owners.get(name) ?? name;
  const children = new Map<string, string[]>();
  for (const [child, parent] of links)
    if (parent) children.set(ownerOf(parent), [...(children.get(ownerOf(parent)) ?? []), ownerOf(child)]);
  const reached = new Set(ids);
  for (const id of reached) for (const child of children.get(id) ?? []) reached.add(child);
  return { ...family, heirs: new Set([...reached].filter((id) => !chosen.has(id))) };
}
