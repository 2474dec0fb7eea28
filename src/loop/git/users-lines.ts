import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.ts";
import { statsOf, unlessOutOfReach } from "./stamps.ts";

/** Such lines as `}` are in every file. */
const linesOf = (text = ""): string[] =>
  text.split("\n").flatMap((line) => (/[\p{L}\d]/u.test(line) ? line.trim() : []));

export const textNow = (top: string, path: string): string | undefined =>
  statsOf(join(top, path))?.isFile() ? unlessOutOfReach(() => readFileSync(join(top, path), "utf8")) : undefined;

/** Whether a file now has any of the lines that `commit` has and `others` lack. Undefined if there are no such lines. */
export async function hasLinesOf(
  git: Git,
  path: string,
  commit: string,
  others: readonly (string | undefined)[],
): Promise<boolean | undefined> {
  const texts = await Promise.all([commit, ...others].map((one) => one && git.textAt(one, path)));
  const known = new Set(texts.slice(1).flatMap((text) => linesOf(text)));
  const added = linesOf(texts[0]).filter((line) => !known.has(line));
  const now = new Set(linesOf(textNow(git.top, path)));
  return added.length > 0 ? added.some((line) => now.has(line)) : undefined;
}
