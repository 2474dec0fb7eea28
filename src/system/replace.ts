import { chmodSync, chownSync, realpathSync, type Stats, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { syncFile, throughDraft } from "./draft.ts";
import { hasCode, unlessMissing } from "./errors.ts";
import { makeFolder } from "./folder.ts";

interface Replacing {
  mode?: number;
  /** It is on the disk before it gets its name. A file that git has too can do without. */
  isSynced?: boolean;
}

/** Only root may, and in a container the owner may have no id. */
function giveTo(path: string, { uid, gid }: Stats): void {
  try {
    chownSync(path, uid, gid);
  } catch (error) {
    if (!hasCode(error, "EPERM", "EINVAL", "ENOTSUP")) throw error;
  }
}

/** Replaces a file of the user's in one step, through any link, and keeps its mode and owner. Missing folders are made. */
export function replaceFile(path: string, content: string | Buffer, { mode, isSynced = true }: Replacing = {}): void {
  makeFolder(dirname(path), 0o777);
  const real = unlessMissing(() => realpathSync(path)) ?? path;
  const old = statSync(real, { throwIfNoEntry: false });
  const wanted = mode ?? old?.mode;
  throughDraft(real, (draft) => {
    writeFileSync(draft, content, { mode: wanted === undefined ? 0o666 : 0o600 });
    if (isSynced) syncFile(draft);
    const made = statSync(draft);
    if (old && (old.uid !== made.uid || old.gid !== made.gid)) giveTo(draft, old);
    if (wanted !== undefined) chmodSync(draft, wanted);
  });
}
