import { readFileSync } from "node:fs";
import { join } from "node:path";
import { envFilesAmong } from "./env-files.ts";
import { secretValuesIn } from "./env-values.ts";
import { type Git, refusalOf } from "./git.ts";
import { statsOf, unlessOutOfReach } from "./stamps.ts";

/** A larger file is not scanned, and so not committed. */
export const LARGEST_BYTES = 50 << 20;
const UTF_16 = /(?:[ -~]\0){8,}/g;

const scanner = () => import("../../models/redact.ts");
const textOf = (bytes: Buffer, from = 0): string =>
  bytes.toString("utf8", from).replace(UTF_16, (run) => run.replaceAll("\0", ""));

const valuesAmong = (top: string, paths: readonly string[]): string[] =>
  envFilesAmong(top, paths).flatMap((path) => {
    const bytes = unlessOutOfReach(() => readFileSync(join(top, path)));
    return bytes ? secretValuesIn(textOf(bytes)) : [];
  });

/** The values of a checkout's ignored env files, and of those that its loop's worktree was given. */
export async function envValuesIn(git?: Git, worktree?: { top: string; provided?: string[] }): Promise<string[]> {
  if (!git) return [];
  const given = worktree ? valuesAmong(worktree.top, worktree.provided ?? []) : [];
  return [...valuesAmong(git.top, (await git.status()).ignored), ...given];
}

/** What must not be committed or pushed: anything in the form of a secret, and the values of the user's ignored env files. */
export class Secrets {
  readonly #git: Git | undefined;
  readonly #values: readonly string[];
  readonly #known: string | undefined;

  /** A value that the commit `known` holds is no secret any more. */
  constructor(git?: Git, values: readonly string[] = [], known?: string) {
    this.#git = git;
    this.#values = [...new Set(values)].sort((a, b) => b.length - a.length);
    this.#known = known;
  }

  /** A text as it may go into git, which takes no NUL in a message, and a file with one for binary. */
  async redact(text: string): Promise<string> {
    const plain = this.#values.reduce((rest, value) => rest.replaceAll(value, "[redacted]"), text.replaceAll("\0", ""));
    return plain && (await scanner()).redact(plain);
  }

  /** Where a text has a secret that its `old` version lacks. */
  async indexIn(text: string, old: () => Promise<string> = async () => ""): Promise<number | undefined> {
    const values = this.#values.filter((value) => text.includes(value));
    const formed = (await (await scanner()).secretsIn(text)).map((range) => text.slice(...range));
    const before = values.length + formed.length > 0 ? await old() : "";
    for (const secret of [...formed, ...values])
      if (!before.includes(secret) && !(values.includes(secret) && (await this.#isKnown(secret))))
        return text.indexOf(secret);
    return undefined;
  }

  async #isKnown(value: string): Promise<boolean> {
    const git = this.#git;
    if (!git || !this.#known || value.includes("\n")) return false;
    return !(await refusalOf(git.run(["grep", "--quiet", "-F", "-f", "-", this.#known, "--"], value)));
  }

  /** Where a file has, from the byte `from` on, a secret that its last commit does not have. */
  async inFile(git: Git, path: string, from = 0): Promise<string | undefined> {
    const stats = statsOf(join(git.top, path));
    if (!stats?.isFile()) return undefined;
    if (stats.size > LARGEST_BYTES) return `${path} (over 50 MB, too large to scan)`;
    const bytes = unlessOutOfReach(() => readFileSync(join(git.top, path)));
    if (!bytes) return `${path} (cannot be read)`;
    const text = textOf(bytes, from);
    const index = await this.indexIn(text, async () => textOf(await git.committed(path)));
    if (index === undefined) return undefined;
    return `${path}:${`${bytes.toString("utf8", 0, from)}${text.slice(0, index)}`.split("\n").length}`;
  }

  /**
   * Where the commits of a range, such as `HEAD --not --remotes`, bring in a secret. It reads the objects that a push would
   * send, since a patch leaves out merges and whatever the user's settings call binary.
   */
  async inCommits(git: Git, range: readonly string[]): Promise<string | undefined> {
    const listed = await git.text(["rev-list", "--objects", "--boundary", ...range, "--"]);
    const edges = listed.match(/(?<=^-)\w+/gm) ?? [];
    const format = "--batch-check=%(objectname) %(objecttype) %(objectsize) %(rest)";
    const described = await git.text(["cat-file", format], listed.replace(/^-.*\n?/gm, ""));
    const objects = [...described.matchAll(/^(\w+) (blob|commit) (\d+) ?(.*)$/gm)].map(
      ([, id = "", , size, path = ""]) => ({
        id,
        size: Number(size),
        path,
      }),
    );
    const large = objects.find(({ size }) => size > LARGEST_BYTES);
    if (large) return `${large.path} (over 50 MB, too large to scan)`;
    for (const batch of batchesOf(objects)) {
      const all = await git.run(["cat-file", "--batch"], batch.map(({ id }) => id).join("\n"));
      let at = 0;
      for (const { id, size, path } of batch) {
        const start = all.indexOf(10, at) + 1;
        at = start + size + 1;
        const content = all.subarray(start, start + size);
        // Of a commit only the message: its signature looks like a key.
        const text = textOf(content, path ? 0 : content.indexOf("\n\n"));
        const old = async (): Promise<string> =>
          path && textOf(Buffer.concat(await Promise.all(edges.map((edge) => git.committed(path, edge)))));
        if ((await this.indexIn(text, old)) !== undefined) return path || `the message of ${id.slice(0, 8)}`;
      }
    }
    return undefined;
  }
}

function* batchesOf<T extends { size: number }>(objects: readonly T[]): Generator<T[]> {
  let [batch, bytes]: [T[], number] = [[], 0];
  for (const object of objects) {
    batch.push(object);
    bytes += object.size;
    if (bytes < LARGEST_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
