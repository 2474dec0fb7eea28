import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { labelOf } from "../../history/address.ts";
import { BACKUPS } from "../../state/backup.ts";
import { allStores, Store } from "../../state/store.ts";
import { sweepDrafts } from "../../system/draft.ts";
import { type Environment, evsHome } from "../../system/environment.ts";
import { unlessMissing } from "../../system/errors.ts";
import { removePath } from "../../system/folder.ts";
import { string } from "../../system/json.ts";
import { archivePath } from "../../transcript/archived/library.ts";
import { UNPACKED } from "../../transcript/archived/unpack.ts";
import { CHECKPOINT_FILE } from "../../transcript/checkpoint.ts";
import { forgetLabels } from "../../transcript/listing.ts";
import { COPY_FILE, ORIGIN_FILE } from "../../transcript/origin.ts";
import { KEEPS_FILE } from "../../transcript/parent.ts";
import { REMOVED_FILE, rewriteRemovals } from "../../transcript/removed.ts";
import { NOTES_FILE } from "../notes.ts";
import { RECALLED_FILE } from "../unasked.ts";
import type { Family } from "./family.ts";

/** These hold no text of the session. A running agent relies on them, or a later forget does, to find its heirs. */
const SPARED = ["lock", "live.json", "mode.json", REMOVED_FILE, ORIGIN_FILE, COPY_FILE];

const namesIn = (folder: string): string[] => unlessMissing(() => readdirSync(folder)) ?? [];

/** A copy is known by its text. A note that an heir wrote of what it inherited is known by its addresses. */
function removeCopies({ names, heirs }: Family, env: Environment): void {
  const textsIn = (file: string): Set<string> =>
    new Set([...names].flatMap((name) => new Store(env, name).readAll<{ text: string }>(file).map(({ text }) => text)));
  const [notes, keeps] = [textsIn(NOTES_FILE), textsIn(KEEPS_FILE)];
  const labels = new Set([...names].map(labelOf));
  for (const store of allStores(env)) {
    const id = basename(store.folder);
    if (!heirs.has(id)) continue;
    store.removeLines(
      NOTES_FILE,
      ({ text, from, to, model }) =>
        notes.has(string(text)) ||
        (model !== undefined && [from, to].some((at) => labels.has(string(at).replace(/#\d+$/, "")))),
    );
    store.removeLines(KEEPS_FILE, ({ text }) => keeps.has(string(text)));
  }
}

/** Removes what was made from the transcripts of a family, and can be made again. */
export function removeCaches({ names, heirs }: Family, env: Environment): void {
  forgetLabels(env);
  sweepDrafts(evsHome(env));
  for (const id of [...names, ...heirs]) {
    const store = new Store(env, id);
    store.remove(CHECKPOINT_FILE);
    sweepDrafts(store.folder);
  }
}

/** A process that was killed leaves its folder behind. One that holds other sessions may be in use. */
function removeUnpacked(names: readonly string[], env: Environment): void {
  const parent = dirname(archivePath(env));
  for (const folder of namesIn(parent).filter((name) => name.startsWith(UNPACKED)))
    if (namesIn(join(parent, folder)).some((file) => names.some((name) => file.includes(name))))
      removePath(join(parent, folder));
}

/** Removes a family's text from evs's files, the archive and loops aside. `paths` are those of its transcripts. */
export function removeDerived(family: Family, paths: readonly string[], env: Environment): void {
  // First, since the originals are how the copies are known.
  removeCopies(family, env);
  removeCaches(family, env);
  removeUnpacked([...family.names, ...paths.map((path) => basename(path, ".zst"))], env);
  for (const id of family.heirs) {
    const store = new Store(env, id);
    for (const name of [RECALLED_FILE, BACKUPS]) store.remove(name);
    rewriteRemovals(store);
  }
  for (const name of family.names) {
    const store = new Store(env, name);
    store.clear(SPARED);
    rewriteRemovals(store);
  }
}
