import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Store } from "../../state/store.ts";
import type { Environment } from "../../system/environment.ts";
import { UserError, unlessMissing } from "../../system/errors.ts";
import { tryLock } from "../../system/lock.ts";
import { Git } from "../git/git.ts";
import { markAsClone } from "../state/deployed.ts";
import { FILES, Folder } from "../state/folder.ts";
import type { Progress } from "../state/progress.ts";
import type { Place } from "./contract.ts";
import { idOf } from "./place.ts";
import { type Fetched, Remote } from "./remote.ts";

const CLONES = "clones";
/** How long a worker waits for a loop's first clone before it takes another. */
const BUSY_MS = 1000;

/** Written before a tick starts in a clone, and removed once all that it made is safe. */
export interface Unsettled {
  place: Place;
  /** The commit that it started from. */
  base: string;
  before: Pick<Progress, "tick" | "cost" | "tokens">;
  startedMs: number;
}

/** A worker's copy of a loop's repository, which is locked for as long as this is held. */
export class Clone implements Disposable {
  readonly place: Place;
  readonly git: Git;
  readonly remote: Remote;
  readonly #env: Environment;
  readonly #store: Store;
  readonly #note: string;
  readonly #lock: Disposable;

  private constructor(name: string, top: string, place: Place, env: Environment, lock: Disposable) {
    this.place = place;
    this.git = new Git(top, env);
    this.remote = new Remote(this.git, place, `refs/remotes/origin/${place.branch}`);
    this.#env = env;
    this.#store = new Store(env);
    this.#note = join(CLONES, `${name}.json`);
    this.#lock = lock;
  }

  static tryOpen(name: string, place: Place, env: Environment): Clone | undefined {
    const home = new Store(env).prepare(CLONES);
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const lock = tryLock(join(home, `${name}.lock`), 0);
    return lock && new Clone(name, join(realpathSync(home), name), place, env, lock);
  }

  /** A worker that shares this home and hangs may hold a clone for ever, so there can be several. */
  static async open(place: Place, env: Environment): Promise<Clone> {
    for (let [slot, waited] = [1, 0]; ; waited += 50) {
      const clone = Clone.tryOpen(`${idOf(place)}-${slot}`, place, env);
      if (clone) return clone;
      if (waited < BUSY_MS) await sleep(50);
      else slot += 1;
    }
  }

  /** The clones in this home that a tick is running in, or has left work in. */
  static allUnsettled(env: Environment): { name: string; place: Place }[] {
    const store = new Store(env);
    return (unlessMissing(() => readdirSync(join(store.folder, CLONES))) ?? []).flatMap((file) => {
      const note = file.endsWith(".json") ? store.read<Unsettled>(join(CLONES, file)) : undefined;
      return note ? { name: file.slice(0, -".json".length), place: note.place } : [];
    });
  }

  [Symbol.dispose](): void {
    this.#lock[Symbol.dispose]();
  }

  get unsettled(): Unsettled | undefined {
    return existsSync(this.git.top) ? this.#store.read<Unsettled>(this.#note) : undefined;
  }

  set unsettled(note: Unsettled | undefined) {
    if (note) this.#store.write(this.#note, note);
    else this.#store.remove(this.#note);
  }

  /** The loop's folder. Neither it nor a state file may lead out of the clone. */
  folder(): Folder {
    const root = join(this.git.top, this.place.folder);
    for (const path of [root, join(root, "state"), ...Object.values(FILES).map((name) => join(root, "state", name))]) {
      if ((unlessMissing(() => realpathSync(path)) ?? path) !== path)
        throw new UserError(`${path} is reached through a link, which a worker does not follow.`);
    }
    if (!existsSync(root)) throw new UserError(`${this.place.branch} has no folder ${this.place.folder}.`);
    return new Folder(root, this.#env);
  }

  /** Makes the files those of the remote. What git ignores stays, so packages are installed only once. */
  async sync(): Promise<{ folder: Folder; fetched: Fetched }> {
    if (!existsSync(this.git.top)) await this.#make();
    this.dropGitLocks();
    const fetched = await this.remote.fetch();
    await this.git.run(["checkout", "--quiet", "--force", "-B", this.place.branch, fetched.tip, "--"]);
    const folder = this.folder();
    if (!folder.bytes("definition")) throw new UserError(`There is no loop in ${folder.root}.`);
    markAsClone(folder);
    return { folder, fetched };
  }

  /** Any lock is left from a git that was killed: the clone is ours alone, and runs nothing in the background. */
  dropGitLocks(): void {
    const own = join(this.git.top, ".git");
    const refs = readdirSync(join(own, "refs"), { recursive: true, encoding: "utf8" });
    for (const name of [...readdirSync(own), ...refs.map((one) => join("refs", one))])
      if (name.endsWith(".lock")) rmSync(join(own, name), { force: true });
  }

  async #make(): Promise<void> {
    const draft = `${this.git.top}.draft`;
    this.unsettled = undefined;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft);
    await new Git(draft, this.#env).run([
      ...["clone", "--quiet", "--no-local", "--no-checkout", "--single-branch", "--origin=origin"],
      ...["--config=gc.autoDetach=false", "--config=maintenance.autoDetach=false", `--branch=${this.place.branch}`],
      ...["--", this.place.remote, "."],
    ]);
    renameSync(draft, this.git.top);
  }
}
