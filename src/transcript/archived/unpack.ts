import { appendFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { type Environment, evsHome } from "../../system/environment.ts";
import { archivePath, withLibrary } from "./library.ts";

export const UNPACKED = "unpacked-";

export interface Unpacked extends Disposable {
  path: string;
}

/** A transcript that is gone from the disk, as the archive has it, beside those that it carries on. It lasts until disposed. */
export function unpack(name: string, env: Environment): Unpacked | undefined {
  if (!existsSync(archivePath(env))) return undefined;
  const folder = mkdtempSync(join(evsHome(env), "archive", UNPACKED));
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  const paths: string[] = [];
  try {
    withLibrary(env, ({ archive }) => {
      for (let [file] = archive.named(name); file; [file] = archive.named(file.base)) {
        // The archive holds a compressed rollout's lines, not its bytes.
        const path = join(folder, basename(file.path, ".zst"));
        if (paths.includes(path)) break;
        paths.push(path);
        for (const bytes of archive.contentOf(file)) appendFileSync(path, bytes, { mode: 0o600 });
      }
    });
  } catch (error) {
    remove();
    throw error;
  }
  const [path] = paths;
  if (!path) remove();
  return path ? { path, [Symbol.dispose]: remove } : undefined;
}

const lasting = new Map<string, string | undefined>();

/** For a transcript whose lines are fetched again long after the reading, as those of a Codex fork's parent are. */
export function unpackUntilExit(name: string, env: Environment): string | undefined {
  const key = join(evsHome(env), name);
  if (!lasting.has(key)) {
    const unpacked = unpack(name, env);
    if (unpacked) process.once("exit", () => unpacked[Symbol.dispose]());
    lasting.set(key, unpacked?.path);
  }
  return lasting.get(key);
}
