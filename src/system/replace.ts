import { chmodSync, chownSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { syncFile, throughDraft } from "./draft.ts";
import { unlessMissing, unlessUnwritable } from "./errors.ts";
import { makeFolder } from "./folder.ts";

/** Replaces a file of the user's in one step, through any link, and keeps its mode and owner. Missing folders are made. */
export function replaceFile(path: string, content: string | Buffer, mode?: number): void {
  makeFolder(dirname(path), 0o777);
  const real = unlessMissing(() => realpathSync(path)) ?? path;
  const old = statSync(real, { throwIfNoEntry: false });
  const wanted = mode ?? old?.mode;
  throughDraft(real, (draft) => {
    writeFileSync(draft, content, { mode: wanted === undefined ? 0o666 : 0o600 });
    syncFile(draft);
    if (old) unlessUnwritable(() => chownSync(draft, old.uid, old.gid));
    if (wanted !== undefined) chmodSync(draft, wanted);
  });
}
