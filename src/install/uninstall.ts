import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Store } from "../state/store.ts";
import { type Environment, evsHome } from "../system/environment.ts";
import { hasCode, UserError } from "../system/errors.ts";
import { removePath } from "../system/folder.ts";
import { launcherPath } from "../system/launcher.ts";
import { type Datum, dataOf } from "./data.ts";
import { LEDGER, type Ledger, readLedger, writeLedger } from "./ledger.ts";
import { isPlugin, type Write, writeFiles } from "./own-files.ts";
import { type Place, placesOf } from "./places.ts";
import { filesFor, isNamed, type Request, type Step, setupsFor } from "./request.ts";
import type { SettingsFile } from "./settings-file.ts";

export interface UninstallPlan {
  steps: Step[];
  /** Where evs is still installed afterwards. */
  installed: Place[];
  purged: Datum[];
  remaining: Datum[];
  writes: Write[];
  deletes: string[];
  /** Folders that go if they are then empty. */
  vacated: string[];
  ledger: Ledger;
}

async function takeOut(request: Request, plan: UninstallPlan, env: Environment): Promise<SettingsFile[]> {
  const files: SettingsFile[] = [];
  for (const setup of setupsFor(request)) {
    const named = setup.keys.filter((key) => isNamed(request, key));
    for (const { file, keys } of await filesFor(setup, named, request.scope, plan.ledger, env)) {
      const [agent, path, components] = [setup.agent.name, file.path, keys.map(({ component }) => component)];
      for (const key of keys.filter((one) => file.has(one))) {
        const isRestored = file.displacedBy(key) !== undefined;
        const what = isRestored ? `your own ${key.ifTaken === "replace" ? "setting" : key.label}` : key.label;
        plan.steps.push({ agent, what, outcome: isRestored ? "restored" : "removed", path });
      }
      if (components.includes("hooks") && file.hasInheritedHooks)
        plan.steps.push({ agent, what: "EverSession's hooks", outcome: "removed", path });
      file.remove(components);
      files.push(file);
      if (!file.isChanged) continue;
      file.checkWritable();
      if (plan.ledger.files[path]) plan.ledger.files[path] = file.record(env);
      if (file.isBlank && plan.ledger.made.includes(path)) plan.deletes.push(path);
      else plan.writes.push({ path, text: file.text });
    }
  }
  return files;
}

/** The plugins and the launcher serve every project, and go with the last that needs them. */
function dropUnneeded(request: Request, plan: UninstallPlan, env: Environment): void {
  const drop = (step: Omit<Step, "outcome">): void => {
    plan.steps.push({ ...step, outcome: "removed" });
    plan.deletes.push(step.path);
  };
  for (const setup of setupsFor(request)) {
    const agent = setup.agent.name;
    const label = setup.keys.find(({ component }) => component === "hooks")?.label;
    const recorded = Object.values(plan.ledger.files).flatMap((file) => (file.agent === agent ? file.plugin : []));
    for (const path of new Set([setup.pluginFolder(env), ...recorded]))
      if (isPlugin(setup, path) && !plan.installed.some(({ plugin }) => plugin === path)) {
        // The manifest is what shows that the folder is ours, so it goes last.
        const names = readdirSync(path).filter((name) => name !== dirname(setup.manifest));
        plan.deletes.push(...names.map((name) => join(path, name)));
        drop({ agent, what: `${label}'s files`, path });
      }
  }
  if (plan.installed.length === 0 && existsSync(launcherPath(env))) drop({ what: "launcher", path: launcherPath(env) });
}

/** Decides all that uninstall would do. It throws before anything is written if any of that cannot be done. */
export async function planUninstall(request: Request, purges: boolean, env: Environment): Promise<UninstallPlan> {
  const ledger = readLedger(env);
  const data = dataOf(env);
  const plan: UninstallPlan = {
    steps: [],
    installed: [],
    purged: purges ? data : [],
    remaining: purges ? [] : data,
    writes: [],
    deletes: [],
    vacated: [...ledger.made, ...(purges ? [dirname(launcherPath(env)), evsHome(env)] : [])],
    ledger,
  };
  plan.installed = await placesOf(ledger, await takeOut(request, plan, env), env);
  if (plan.purged.length > 0 && plan.installed.length > 0 && !request.force) {
    const list = plan.installed.map(({ path }) => `\n  ${path}`).join("");
    throw new UserError(`The archive, notes and config serve every project, and evs is still installed in:${list}`, {
      hint: "Nothing was changed. Uninstall there first, or add --force to delete them all the same.",
    });
  }
  dropUnneeded(request, plan, env);
  plan.deletes.push(...plan.purged.map(({ path }) => path));
  for (const path of Object.keys(ledger.files))
    if (!plan.installed.some((place) => place.path === path)) delete ledger.files[path];
  return plan;
}

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch (error) {
    if (!hasCode(error, "ENOTEMPTY", "EEXIST", "ENOENT", "ENOTDIR")) throw error;
  }
}

export async function uninstall({ writes, deletes, vacated, ledger }: UninstallPlan, env: Environment): Promise<void> {
  writeFiles(writes);
  for (const path of deletes) removePath(path);
  const isLast = Object.keys(ledger.files).length === 0 && !existsSync(launcherPath(env));
  if (isLast) new Store(env).remove(LEDGER);
  for (const folder of vacated.toSorted((a, b) => b.length - a.length)) removeIfEmpty(folder);
  if (!isLast && (writes.length > 0 || deletes.length > 0))
    writeLedger(env, { ...ledger, made: ledger.made.filter((path) => existsSync(path)) });
}
