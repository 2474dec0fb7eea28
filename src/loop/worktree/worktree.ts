import { existsSync, mkdirSync, renameSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { oneLine } from "../../history/text.ts";
import { evsHome } from "../../system/environment.ts";
import { usageError } from "../../system/errors.ts";
import { makeFolder } from "../../system/folder.ts";
import { realOf } from "../../system/repository-identity.ts";
import { shellWord } from "../../system/terminal.ts";
import { isAmong, type Snapshot } from "../git/changes.ts";
import { isPackages } from "../git/env-files.ts";
import { Git, NO_HOOKS } from "../git/git.ts";
import { branchAt, operationIn } from "../git/git-folder.ts";
import { commitsByMaker } from "../git/reflog.ts";
import { saveUsersWork } from "../git/saved.ts";
import type { Secrets } from "../git/secrets.ts";
import { stampOf, statsOf } from "../git/stamps.ts";
import type { Definition } from "../state/definition.ts";
import { Folder, WORKTREES } from "../state/folder.ts";
import { notePlace } from "../state/history.ts";
import { follow } from "./follow.ts";
import { copyIn, scriptsOf, takeOut, uncommittedNeeds } from "./lend.ts";
import { provide } from "./provide.ts";
import { branchOf, setRecord, type WorktreeRecord } from "./record.ts";
import { variablesFor } from "./variables.ts";

/** All of it, also where the user's checkout is sparse. */
export const ADD_WORKTREE = [...NO_HOOKS, "-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", "-f", "-f"];

export const homeOf = ({ env, store }: Folder): string => join(realOf(evsHome(env)), WORKTREES, basename(store.folder));

/** A git worktree that only the loop works in, on a branch of its own that follows the user's. */
export class Worktree {
  readonly checkout: Git;
  folder: Folder;
  record: WorktreeRecord;
  readonly #users: Folder;
  /** The commit that evs has made of the step's work, which needs no second look. */
  #committed: string | undefined;

  private constructor(users: Folder, checkout: Git, record: WorktreeRecord) {
    // The loop's folder may hold nothing that is committed.
    mkdirSync(record.root, { recursive: true });
    this.checkout = checkout;
    this.record = record;
    this.#users = users;
    this.folder = this.#folderNow();
  }

  /** Its variables depend on what has been copied in. */
  #folderNow(): Folder {
    const { env, store } = this.#users;
    const variables = variablesFor(env.variables, this.checkout.top, this.record.top);
    return new Folder(this.record.root, { ...env, variables }, store);
  }

  static existing(folder: Folder, checkout: Git | undefined): Worktree | undefined {
    const record = folder.worktree;
    return record && checkout && new Worktree(folder, checkout, record);
  }

  /** Makes one, on the loop's branch if an earlier worktree has left that. */
  static async make(folder: Folder, checkout: Git, target: string): Promise<Worktree> {
    const top = join(homeOf(folder), basename(checkout.top));
    const place = { top, root: join(top, relative(checkout.top, folder.root)), checkout: checkout.top, target };
    const branch = branchOf(place);
    const [own, tip] = await checkout.commitsAt(`refs/heads/${branch}`, `refs/heads/${target}`);
    if (!own && !tip && branchAt(checkout.top) !== target)
      throw usageError(
        `The loop works on the branch ${target}, which is not here.`,
        "Check one out, and run `evs loop init`.",
      );
    const start = own ?? tip ?? (await checkout.commitTree(await checkout.text(["mktree"]), [], "Start"));
    makeFolder(dirname(top));
    // Its repository is gone, or it was never finished. It may still hold work.
    if (existsSync(top)) renameSync(top, `${top}.${folder.env.now().getTime()}`);
    if (!own) await checkout.run([...NO_HOOKS, "update-ref", `refs/heads/${branch}`, start]);
    await checkout.run([...ADD_WORKTREE, top, branch]);
    const first = (): Promise<string> => checkout.text(["rev-list", "--max-parents=0", "-1", start, "--"]);
    const base = own ? await (tip ? checkout.text(["merge-base", own, tip]).catch(first) : first()) : start;
    const worktree = new Worktree(folder, checkout, { ...place, base });
    notePlace(folder);
    worktree.note({});
    return worktree;
  }

  get git(): Git {
    return new Git(this.record.top, this.folder.env);
  }

  get branch(): string {
    return branchOf(this.record);
  }

  note(news: Partial<WorktreeRecord>): void {
    this.record = { ...this.record, ...news };
    setRecord(this.folder.store, this.record);
  }

  /** Copies in what git does not have, and has `setUp` run the user's command, each once. */
  async furnish(definition: Definition, setUp: (command: string, folder: Folder) => Promise<void>): Promise<void> {
    const { setup } = definition;
    if (!this.record.provided)
      this.note({
        provided: await provide(this.checkout, this.git.top, setup !== undefined, this.#users.env.variables),
      });
    this.folder = this.#folderNow();
    if (!setup || setup === this.record.setup) return;
    const untracked = async (): Promise<string[]> => this.git.list(["ls-files", "-z", "--others", "--directory"]);
    const before = new Set(await untracked());
    const edited = (): Promise<string[]> => this.git.list(["ls-files", "-z", "--modified"]);
    const dirty = new Set(await edited());
    await this.lending(definition, () => setUp(setup, this.folder));
    const touched = (await edited()).filter((path) => !dirty.has(path));
    if (touched.length > 0) await takeOut(this.git, touched);
    const made = (await untracked()).filter(
      (path) => !before.has(path) && !join(this.folder.root, "state/").startsWith(join(this.git.top, path)),
    );
    this.note({ setup, provided: [...new Set([...(this.record.provided ?? []), ...made])] });
    this.folder = this.#folderNow();
  }

  /** Notes the goal and the definition as the user has them, and gives them to the next tick if `isTicking`. */
  give(users: Folder, isTicking: boolean): void {
    const [goal, definition] = [users.bytes("goal"), users.bytes("definition")];
    this.note({ given: { goal: goal?.toString(), definition: definition?.toString() } });
    if (!isTicking) return;
    if (goal) this.folder.write("goal", goal);
    if (definition) this.folder.write("definition", definition);
  }

  async lend(definition: Definition): Promise<void> {
    const paths = await uncommittedNeeds(this.checkout, relative(this.git.top, this.folder.root), definition);
    if (paths.length === 0) return;
    this.note({ lent: Object.fromEntries(paths.map((path) => [path, ""])) });
    copyIn(this.checkout.top, this.git.top, paths);
    this.note({ lent: Object.fromEntries(paths.map((path) => [path, stampOf(join(this.git.top, path))])) });
  }

  /** Takes the user's files out again. Gives those that were changed meanwhile, which are set aside. */
  async takeBack(): Promise<string[]> {
    const lent = Object.entries(this.record.lent ?? {});
    if (lent.length === 0) return [];
    const { top } = this.git;
    const differing = lent.flatMap(([path, stamp]) =>
      stamp && statsOf(join(top, path))?.isFile() && stampOf(join(top, path)) !== stamp ? path : [],
    );
    const { paths, ignored } = differing.length > 0 ? await this.git.status(differing) : { paths: [], ignored: [] };
    const changed = differing.filter((path) => isAmong(new Set([...paths, ...ignored]), path));
    copyIn(top, this.aside, changed);
    await takeOut(
      this.git,
      lent.map(([path]) => path),
    );
    this.note({ lent: undefined });
    return changed;
  }

  get aside(): string {
    return join(dirname(this.git.top), "set-aside");
  }

  async lending<T>(definition: Definition, work: () => Promise<T>): Promise<T> {
    await this.lend(definition);
    try {
      return await work();
    } finally {
      await this.takeBack();
    }
  }

  /**
   * After a step, puts the worktree back on the loop's branch, without the user's files. The step's own commits stay unless
   * they hold one of those or a secret. Then only its files do, and are committed as the tick's. If it has taken in
   * a commit or a stash entry of the user's, nothing of it stays.
   */
  async tidy(
    definition: Definition,
    { head: start = "" }: Snapshot,
    secrets: Secrets,
    hasPopped: boolean,
  ): Promise<{ hold?: string; remark?: string }> {
    const { git, branch } = this;
    mkdirSync(this.folder.root, { recursive: true });
    const [head = start] = await git.commitsAt("HEAD");
    let taken = hasPopped && "an entry of your stash, which is back there";
    if (((head !== start && head !== this.#committed) || branchAt(git.top) !== branch) && !operationIn(git.top)) {
      const range = [head, "--not", start];
      const foreign = [...Object.keys(this.record.lent ?? {}), ...(this.record.provided ?? [])];
      const known = ["--remotes", "--ignore-missing", `refs/heads/${this.record.target}`];
      const [users] = (await commitsByMaker(this.checkout, [...range, ...known])).users;
      taken ||= users !== undefined && `your commit ${users.slice(0, 12)}, which is not on ${this.record.target}`;
      const isFit =
        !taken &&
        (await git.isAncestor(start, head)) &&
        (foreign.length === 0 || !(await git.text(["rev-list", "-1", "--full-history", ...range, "--", ...foreign]))) &&
        !(await secrets.inCommits(git, range));
      await git.run([...NO_HOOKS, "update-ref", `refs/heads/${branch}`, isFit ? head : start]);
      await git.run(["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
      await git.run([...NO_HOOKS, "reset", "--quiet"]);
    }
    const changed = await this.takeBack();
    if (taken) return { hold: `The tick took in ${taken}. So none of its work is kept${await this.#undo(start)}.` };
    if (changed.length === 0) return {};
    const scripts = scriptsOf(definition, relative(git.top, this.folder.root));
    const text = `changed ${oneLine(changed.join(", "), 200)}, which you have not committed. Yours stands, and its version is in ${this.aside}`;
    return changed.some((path) => scripts.includes(path)) ? { hold: `The tick ${text}.` } : { remark: `it ${text}` };
  }

  async noteCommit(): Promise<void> {
    [this.#committed] = await this.git.commitsAt("HEAD");
  }

  /** The files of the work that are not committed. */
  #workAmong(paths: readonly string[]): string[] {
    const provided = new Set(this.record.provided);
    return paths.filter((path) => !isAmong(provided, path) && !this.folder.owns(join(this.git.top, path)));
  }

  async #undo(head: string): Promise<string> {
    const files = this.#workAmong((await this.git.status()).paths).filter((path) => !path.endsWith("/"));
    const saved = await saveUsersWork(this.folder, this.git, { head, users: files });
    if (files.length > 0) await takeOut(this.git, files);
    return saved ? `, other than in the commit ${saved.slice(0, 12)}` : "";
  }

  /** Refuses while it has work that the user lacks. Ignored files that its steps have made are set aside. */
  async remove(): Promise<void> {
    await follow(this);
    const { top } = this.git;
    const { base, target } = this.record;
    const { head = base, paths, ignored } = await this.git.status();
    const isTaken = head === base || (await this.checkout.isAncestor(head, "HEAD").catch(() => false));
    if (!isTaken || this.#workAmong(paths).length > 0)
      throw usageError(
        `The loop has work that is not on ${target}, on the branch ${this.branch} in ${top}.`,
        `Let it land, or take it with git merge ${this.branch}. To drop it: git -C ${shellWord(top)} reset --hard ${base.slice(0, 12)} && git -C ${shellWord(top)} clean -fd`,
      );
    const state = join(this.folder.root, "state/");
    for (const path of this.#workAmong(ignored).filter(
      (one) => !isPackages(join(top, one)) && join(top, one) !== state,
    )) {
      const kept = join(this.aside, String(this.folder.env.now().getTime()), path);
      mkdirSync(dirname(kept), { recursive: true });
      renameSync(join(top, path), kept);
    }
    setRecord(this.folder.store, undefined);
    await this.checkout.run(["worktree", "remove", "--force", "--force", this.git.top]);
    await this.checkout.run([...NO_HOOKS, "update-ref", "-d", `refs/heads/${this.branch}`]);
  }
}
