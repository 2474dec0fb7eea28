import { readFileSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Digest } from "../compaction/digest/digest.ts";
import { hasCode, isForbidden } from "../system/errors.ts";

const MOST_FILES = 60;
const LARGEST_BYTES = 1 << 20;

/** The files that the agent last worked with, as the working tree has them now. One that is gone is empty. */
export function filesOnDisk({ evidence }: Digest): Map<string, string> {
  const paths = evidence.sources.flatMap(({ kind, title }) =>
    (kind === "file" || kind === "edit") && isAbsolute(title) ? title : [],
  );
  const files = new Map<string, string>();
  for (const path of [...new Set(paths.reverse())].slice(0, MOST_FILES)) {
    try {
      const stats = statSync(path);
      // The agents show a notebook or a PDF as something other than its bytes.
      if (stats.isFile() && stats.size <= LARGEST_BYTES && !/\.(?:ipynb|pdf)$/.test(path))
        files.set(path, readFileSync(path, "utf8"));
    } catch (error) {
      if (hasCode(error, "ENOENT", "ENOTDIR")) files.set(path, "");
      else if (!isForbidden(error) && !hasCode(error, "ELOOP", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE")) throw error;
    }
  }
  return files;
}
