import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { crc32 } from "node:zlib";
import { Store } from "../../state/store.ts";
import { isDraft } from "../../system/draft.ts";
import { type Environment, evsHome } from "../../system/environment.ts";
import { unlessMissing } from "../../system/errors.ts";
import { replaceFile } from "../../system/replace.ts";
import { isRepository } from "../../system/repository.ts";
import { realOf } from "../../system/repository-identity.ts";
import { branchAt, gitFolderOf, isSparse } from "../git/git-folder.ts";
import { recordIn, type WorktreeRecord } from "../worktree/record.ts";
import { type Definition, everloopDefinition, parseDefinition } from "./definition.ts";
import { PLACE_FILE } from "./stored.ts";

export const FILES = {
  goal: "GOAL.md",
  resume: "RESUME.md",
  ledger: "ledger.md",
  definition: "loop.json",
  progress: "progress.json",
} as const;
export type StateFile = keyof typeof FILES;

export const WORKTREES = "worktrees";

/**
 * A loop's place: its files in `state/`, which go into git, and a store for what only this machine needs. A loop with a
 * worktree has two of these and one store. That in the checkout reads the loop's own files from the worktree.
 */
export class Folder {
  readonly root: string;
  readonly env: Environment;
  readonly store: Store;
  /** It is in a worktree that only the loop works in. */
  readonly isOwn: boolean;

  constructor(root: string, env: Environment, ofCheckout?: Store) {
    this.root = realOf(root);
    this.env = { ...env, cwd: this.root };
    this.store = ofCheckout ?? new Store(env, `loop-${crc32(this.root).toString(16)}-${basename(this.root)}`);
    this.isOwn = ofCheckout !== undefined;
  }

  /** The nearest one at or above the working directory, else that directory. From a loop's worktree, that loop. */
  static around(env: Environment): Folder {
    const [name = ""] = relative(realOf(join(evsHome(env), WORKTREES)), realOf(env.cwd)).split(sep);
    const owner = name.startsWith("loop-") ? new Store(env, name).read<{ root: string }>(PLACE_FILE) : undefined;
    if (owner) return new Folder(owner.root, env);
    for (let path = env.cwd; ; path = dirname(path)) {
      const folder = new Folder(path, env);
      const hasFiles = (["definition", "ledger", "resume"] as const).some((file) => existsSync(folder.pathOf(file)));
      if (hasFiles || folder.worktree) return folder;
      if (dirname(path) === path || isRepository(path)) return new Folder(env.cwd, env);
    }
  }

  /** For a folder in the user's checkout, the worktree that its loop works in. */
  get worktree(): WorktreeRecord | undefined {
    const record = this.isOwn ? undefined : recordIn(this.store);
    return record && existsSync(join(gitFolderOf(record.top), "HEAD")) ? record : undefined;
  }

  pathOf(file: StateFile): string {
    return join(this.root, "state", FILES[file]);
  }

  /** Whether a file is the loop's, as against the work's. */
  owns(path: string): boolean {
    return isDraft(path) || Object.values(FILES).some((name) => path === join(this.root, "state", name));
  }

  bytes(file: StateFile): Buffer | undefined {
    const under = (root: string) => unlessMissing(() => readFileSync(join(root, "state", FILES[file])));
    const { worktree } = this;
    if (!worktree) return under(this.root);
    if (file !== "goal" && file !== "definition") return under(worktree.root);
    // These two are the user's. On another branch the checkout may have older ones or none, and so may a sparse one.
    const given = worktree.given?.[file];
    const last = given === undefined ? undefined : Buffer.from(given);
    if (last && branchAt(worktree.checkout) !== worktree.target) return last;
    return under(this.root) ?? (isSparse(worktree.checkout) ? last : undefined);
  }

  read(file: StateFile): string | undefined {
    const bytes = this.bytes(file);
    return bytes && new TextDecoder().decode(bytes);
  }

  write(file: StateFile, content: string | Buffer): void {
    replaceFile(this.pathOf(file), content, { isSynced: false });
  }

  definition(): Definition {
    const text = this.read("definition");
    return text === undefined
      ? everloopDefinition(this.root, this.env)
      : parseDefinition(text, this.pathOf("definition"));
  }
}
