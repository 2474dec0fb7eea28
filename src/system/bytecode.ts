import { accessSync, constants, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { syncFile, throughDraft } from "./draft.ts";

declare const SOURCE_HASH: string;

// Node's own compile cache holds only top-level code, and a compaction takes 15% longer with it. V8 accepts bytecode from another release of
// Node and then crashes on it (20.20.1 and 20.20.2), so none is shipped, and each Node reads only what it made itself.

/** The size tells apart two builds of one version, such as a distribution's and Node's own. */
const MAKER = [process.version, process.platform, process.arch, statSync(process.execPath).size].join("-");

/** Beside the bundles, or in the user's own cache where those belong to someone else. */
function folderFor(dist: string): string {
  try {
    accessSync(dist, constants.W_OK);
    return join(dist, "bytecode", MAKER);
  } catch {
    const caches = process.env.XDG_CACHE_HOME || join(require("node:os").homedir(), ".cache");
    return join(caches, "evs", MAKER);
  }
}

/** Every function is compiled now, so that no later run has to. */
function compileWhole(source: string, filename: string): Script {
  const { setFlagsFromString } = require("node:v8");
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  return script;
}

/** A bundle, from this Node's bytecode if there is any. Without a place to keep that, it is only slower. */
export function compileBundle(dist: string, name: string): Script {
  const filename = join(dist, name);
  const source = readFileSync(filename, "utf8");
  try {
    const folder = folderFor(dist);
    // V8 checks only the length of the source.
    const path = join(folder, `${name}.${SOURCE_HASH}`);
    if (statSync(path, { throwIfNoEntry: false }))
      return new Script(source, { filename, cachedData: readFileSync(path) });
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
    const script = compileWhole(source, filename);
    throughDraft(path, (draft) => {
      writeFileSync(draft, script.createCachedData());
      syncFile(draft);
    });
    return script;
  } catch {
    return new Script(source, { filename });
  }
}
