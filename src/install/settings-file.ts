import { accessSync, constants, existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { crc32 } from "node:zlib";
import { COMPONENTS, type Component, type Key, type Scope, type Setup } from "../agents/setup.ts";
import type { Environment } from "../system/environment.ts";
import { hasCode, messageOf, UserError, unlessMissing } from "../system/errors.ts";
import { type Syntax, valueAt } from "../system/syntax.ts";
import type { Edited, Ledger } from "./ledger.ts";

const BOM = "\ufeff";

/** One of an agent's settings files, edited in memory. Any failure says that the file is left alone. */
export class SettingsFile {
  readonly setup: Setup;
  readonly scope: Scope;
  readonly path: string;
  readonly #syntax: Syntax;
  readonly #displaced: Edited["displaced"];
  readonly #bom: string;
  readonly #read: string;
  /** The file with nothing of ours in it. */
  readonly #original: string;
  #text: string;

  static async open(setup: Setup, scope: Scope, path: string, ledger: Ledger): Promise<SettingsFile> {
    return new SettingsFile(setup, scope, path, await setup.syntax(), ledger.files[path]);
  }

  private constructor(setup: Setup, scope: Scope, path: string, syntax: Syntax, known: Edited | undefined) {
    this.setup = setup;
    this.scope = scope;
    this.path = path;
    this.#syntax = syntax;
    this.#displaced = { ...known?.displaced };
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    const whole = this.#guarded(() => unlessMissing(() => decoder.decode(readFileSync(path)))) ?? "";
    this.#bom = whole.startsWith(BOM) ? BOM : "";
    this.#text = this.#read = whole.slice(this.#bom.length);
    const stripped = this.#without(COMPONENTS);
    this.#original = known?.original?.crc === crc32(this.#read) ? known.original.text : stripped;
  }

  get text(): string {
    return this.#bom + this.#text;
  }

  get isChanged(): boolean {
    return this.#text !== this.#read;
  }

  get isBlank(): boolean {
    return /^[\s{}]*$/.test(this.#text);
  }

  valueOf({ path }: Key): unknown {
    return valueAt(this.#syntax.parse(this.#text), path);
  }

  has(key: Key): boolean {
    return key.isOurs(this.valueOf(key));
  }

  get hasInheritedHooks(): boolean {
    return this.setup.inheritedHooks(this.#syntax.parse(this.#text)).length > 0;
  }

  get hasOurs(): boolean {
    return this.hasInheritedHooks || this.setup.keys.some((key) => this.has(key));
  }

  get hasPluginOn(): boolean {
    return this.setup.keys.some((key) => key.component === "hooks" && this.has(key));
  }

  displacedBy({ component }: Key): unknown {
    return this.#displaced[component];
  }

  add(key: Key): void {
    this.#displaced[key.component] = this.valueOf(key);
    this.#text = this.#guarded(() => this.#syntax.set(this.#text, key.path, key.value));
  }

  remove(components: readonly Component[]): void {
    if (!this.hasOurs) return;
    this.#text = this.#without(components);
    if (!this.hasOurs) this.#text = this.#original;
    for (const component of components) delete this.#displaced[component];
  }

  /** What the ledger must hold once the file is saved. */
  record(env: Environment): Edited {
    const isExact = this.#without(COMPONENTS) === this.#original;
    return {
      agent: this.setup.agent.name,
      scope: this.scope,
      plugin: this.setup.pluginFolder(env),
      displaced: this.#displaced,
      original: isExact ? undefined : { text: this.#original, crc: crc32(this.#text) },
    };
  }

  /** Replacing a file would get round its being read-only, and would put a file where a broken link is. */
  checkWritable(): void {
    this.#guarded(() => {
      if (existsSync(this.path))
        for (const path of [this.path, dirname(realpathSync(this.path))]) accessSync(path, constants.W_OK);
      else if (lstatSync(this.path, { throwIfNoEntry: false })) throw new Error("it is a link to a missing file");
    });
  }

  #without(components: readonly Component[]): string {
    const { parse, set, remove } = this.#syntax;
    return this.#guarded(() => {
      let text = this.#text;
      for (const key of this.setup.keys.toReversed()) {
        if (!components.includes(key.component) || !this.has(key)) continue;
        const displaced = this.displacedBy(key);
        text = displaced === undefined ? remove(text, key.path) : set(text, key.path, displaced);
      }
      return components.includes("hooks") ? this.setup.inheritedHooks(parse(text)).reduce(remove, text) : text;
    });
  }

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      const why = hasCode(cause, "ERR_ENCODING_INVALID_ENCODED_DATA") ? "it is not UTF-8 text" : messageOf(cause);
      throw new UserError(`Cannot edit ${this.path}: ${why}.`, {
        hint: "Nothing was changed. Mend that file and run this again.",
        cause,
      });
    }
  }
}
