import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { oneLine } from "../../history/text.ts";
import { evsHome } from "../../system/environment.ts";
import { usageError } from "../../system/errors.ts";
import { makeFolder } from "../../system/folder.ts";
import { realOf } from "../../system/repository-identity.ts";
import { shellWord } from "../../system/terminal.ts";
import { isAmong, type Snapshot } from "../git/changes.ts";
import { Git, NO_HOOKS, refusalOf } from "../git/git.ts";
import { branchAt, operationIn } from "../git/git-folder.ts";
import type { Secrets } from "../git/secrets.ts";
import { stampOf, statsOf } from "../git/stamps.ts";
import type { Definition } from "../state/definition.ts";
import { FILES, Folder, WORKTREES } from "../state/folder.ts";
import { notePlace } from "../state/history.ts";
import { copyIn, scriptsOf, takeOut, uncommittedNeeds } from "./lend.ts";
import { provide } from "./provide.ts";
import { branchOf, setRecord, type WorktreeRecord } from "./record.ts";
import { variablesFor } from "./variables.ts";

/** All of it, also where the user's checkout is sparse. */
export const ADD_WORKTREE = [...NO_HOOKS, "-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", "-f", "-f"];
/** Where both have changed the goal or the definition, the user's version stands. */
const USERS_FILES = `**/state/${FILES.goal} merge=evs-users\n**/state/${FILES.definition} merge=evs-users\n`;
const PLAIN_REBASE = [
  "merge.evs-users.driver=true",
  "rerere.enabled=false",
  "rebase.updateRefs=false",
  "rebase.rebaseMerges=false",
];

export const homeOf = ({ env, store }: Folder): string => join(realOf(evsHome(env)), WORKTREES, basename(store.folder));

/** A git worktree that only the loop works in, on a branch of its own that follows the user's. */
export class Worktree {
  readonly checkout: Git;
  folder: Folder;
  record: WorktreeRecord;
  readonly #users: Folder;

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
    await this.lending(definition, () => setUp(setup, this.folder));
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

  /** Puts what has not landed on top of the user's branch as it is now. Gives the reason if it cannot. */
  async follow(): Promise<string | undefined> {
    const { git } = this;
    const { base, target } = this.record;
    const [head = "", tip] = await git.commitsAt("HEAD", `refs/heads/${target}`);
    if (!tip) return branchAt(this.checkout.top) === target ? undefined : `the branch ${target} is gone`;
    if (tip === base) return undefined;
    // The user may have merged some of it by hand, or rewritten what had landed.
    const common = await git.text(["merge-base", head, tip]).catch(() => "");
    const from = common && (await git.isAncestor(base, common)) ? common : base;
    if (from === tip) {
      this.note({ base: tip });
      return undefined;
    }
    const attributes = this.folder.store.prepare("attributes");
    writeFileSync(attributes, USERS_FILES);
    const settings = [...PLAIN_REBASE, `core.attributesFile=${attributes}`].flatMap((pair) => ["-c", pair]);
    this.note({ moving: { from: head, onto: tip } });
    const refusal = await refusalOf(
      from === head
        ? git.run([...NO_HOOKS, "reset", "--quiet", "--keep", tip])
        : git.author([
            ...NO_HOOKS,
            ...settings,
            "rebase",
            "--quiet",
            "--merge",
            "--no-autostash",
            "--no-autosquash",
            "--onto",
            tip,
            from,
          ]),
    );
    const conflicts = refusal ? await git.list(["diff", "--name-only", "--diff-filter=U", "-z"]) : [];
    await this.endMove();
    if (!refusal) this.note({ base: tip });
    if (conflicts.length > 0)
      return `it conflicts with ${target} in ${oneLine(conflicts.join(", "), 200)} (to settle that: git -C ${shellWord(git.top)} merge ${shellWord(target)})`;
    return refusal && `it cannot be put on top of ${target}: ${oneLine(refusal.replace(/\s+/g, " "), 300)}`;
  }

  /** Leaves the worktree either where a move began or where it was to end, also after a kill. */
  async endMove(): Promise<void> {
    const { moving } = this.record;
    if (!moving) return;
    if (operationIn(this.git.top)) await this.git.run([...NO_HOOKS, "rebase", "--abort"]);
    const [head] = await this.git.commitsAt("HEAD");
    this.note({ moving: undefined, ...(head !== moving.from && { base: moving.onto }) });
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
   * they hold one of those or a secret. Then only its files do, and are committed as the tick's.
   */
  async tidy(
    definition: Definition,
    { head: start = "" }: Snapshot,
    secrets: Secrets,
  ): Promise<{ hold?: string; remark?: string }> {
    const { git, branch } = this;
    mkdirSync(this.folder.root, { recursive: true });
    const [head = start] = await git.commitsAt("HEAD");
    if ((head !== start || branchAt(git.top) !== branch) && !operationIn(git.top)) {
      const range = [head, "--not", start];
      const foreign = [...Object.keys(this.record.lent ?? {}), ...(this.record.provided ?? [])];
      const isFit =
        (await git.isAncestor(start, head)) &&
        (foreign.length === 0 || !(await git.text(["rev-list", "-1", "--full-history", ...range, "--", ...foreign]))) &&
        !(await secrets.inCommits(git, range));
      await git.run([...NO_HOOKS, "update-ref", `refs/heads/${branch}`, isFit ? head : start]);
      await git.run(["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
      await git.run([...NO_HOOKS, "reset", "--quiet"]);
    }
    const changed = await this.takeBack();
    if (changed.length === 0) return {};
    const scripts = scriptsOf(definition, relative(git.top, this.folder.root));
    const text = `changed ${oneLine(changed.join(", "), 200)}, which you have not committed. Yours stands, and its version is in ${this.aside}`;
    return changed.some((path) => scripts.includes(path)) ? { hold: `The tick ${text}.` } : { remark: `it ${text}` };
  }

  /** Refuses while it has work that the user's branch lacks. */
  async remove(): Promise<void> {
    await this.follow();
    const { head, paths } = await this.git.status();
    const provided = new Set(this.record.provided);
    const hasWork = paths.some((path) => !isAmong(provided, path) && !this.folder.owns(join(this.git.top, path)));
    if (head !== this.record.base || hasWork)
      throw usageError(
        `The loop has work that is not on ${this.record.target}, on the branch ${this.branch} in ${this.git.top}.`,
        `Let it land, or take it with git merge ${this.branch}. To drop it: git -C ${shellWord(this.git.top)} reset --hard ${shellWord(this.record.target)}`,
      );
    setRecord(this.folder.store, undefined);
    await this.checkout.run(["worktree", "remove", "--force", "--force", this.git.top]);
    await this.checkout.run([...NO_HOOKS, "update-ref", "-d", `refs/heads/${this.branch}`]);
  }
}
