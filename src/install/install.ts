import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Key, Setup } from "../agents/setup.ts";
import { isDraft } from "../system/draft.ts";
import type { Environment } from "../system/environment.ts";
import { UserError, unlessMissing } from "../system/errors.ts";
import { launcherPath } from "../system/launcher.ts";
import { findProgram } from "../system/program.ts";
import { type Ledger, readLedger, writeLedger } from "./ledger.ts";
import { isPlugin, launcherWrites, pluginWrites, type Write, writeFiles } from "./own-files.ts";
import { filesFor, isNamed, type Request, type Step, setupsFor } from "./request.ts";
import type { SettingsFile } from "./settings-file.ts";

export interface Installation {
  steps: Step[];
  /** The agents that then load their plugin. */
  active: Setup[];
  /** What the user has left to do. */
  todo: string[];
  /** Settings come last, so that none switches on what is not there yet. */
  writes: Write[];
  ledger: Ledger;
}

const isFound = (setup: Setup, env: Environment): boolean => findProgram(setup.command(env), env) !== undefined;

function chosen(request: Request, env: Environment): Setup[] {
  const named = setupsFor(request);
  const setups = request.agent ? named : named.filter((setup) => isFound(setup, env));
  if (setups.length > 0) return setups;
  throw new UserError(`Found no ${named.map(({ agent }) => agent.label).join(" and no ")}.`, {
    hint: "Put it on PATH, or name it with --agent.",
    exitCode: 127,
  });
}

function place(file: SettingsFile, key: Key, force: boolean, env: Environment): Step["outcome"] {
  if (file.has(key)) return "unchanged";
  const other = file.valueOf(key);
  const shown = other ?? key.beneath?.(env);
  if (shown !== undefined && !key.isOurs(shown) && !force && key.ifTaken === "keep") return "skipped";
  if (other !== undefined && !force && key.ifTaken === "refuse")
    throw new UserError(`${file.path} has another ${key.label}: ${JSON.stringify(other)}.`, {
      hint: "Nothing was changed. With --force evs takes its place, and uninstall puts it back.",
    });
  file.add(key);
  return other === undefined ? "added" : "replaced";
}

function checkFolderIsFree(setup: Setup, folder: string): void {
  if (isPlugin(setup, folder)) return;
  // The manifest is the first file in and the last out, so a crash leaves no more than folders and a draft without it.
  const entries = unlessMissing(() => readdirSync(folder, { recursive: true, withFileTypes: true })) ?? [];
  if (entries.every((entry) => entry.isDirectory() || isDraft(entry.name))) return;
  throw new UserError(`${folder} holds something that is not evs's plugin.`, {
    hint: "Nothing was changed. Move it aside and run this again.",
  });
}

const missingAlong = (path: string): string[] => (existsSync(path) ? [] : [path, ...missingAlong(dirname(path))]);

/** Decides all that install would do. It throws before anything is written if any of that cannot be done. */
export async function planInstall(request: Request, env: Environment, dist: string): Promise<Installation> {
  const ledger = readLedger(env);
  const plan: Installation = { steps: [], active: [], todo: [], writes: [], ledger };
  const own = (step: Omit<Step, "outcome">, writes: readonly Write[]): void => {
    const outcome = writes.length === 0 ? "unchanged" : existsSync(step.path) ? "updated" : "added";
    plan.steps.push({ ...step, outcome });
    plan.writes.unshift(...writes);
    if (outcome === "added") ledger.made.push(...missingAlong(dirname(step.path)));
  };

  const setups = chosen(request, env);
  own({ what: "launcher", path: launcherPath(env) }, launcherWrites(env, dist));
  for (const setup of setups) {
    const { name: agent, label } = setup.agent;
    const wanted = setup.keys.filter((key) => isNamed(request, key) && (!key.isExtra || request.components.length > 0));
    const plugin = wanted.find(({ component }) => component === "hooks");
    if (plugin) {
      const path = setup.pluginFolder(env);
      checkFolderIsFree(setup, path);
      own({ agent, what: `${plugin.label}'s files`, path }, pluginWrites(setup, env, dist));
      plan.active.push(setup);
    }
    for (const { file, keys } of await filesFor(setup, wanted, request.scope, ledger, env)) {
      for (const key of keys) {
        const outcome = place(file, key, request.force, env);
        plan.steps.push({ agent, what: key.label, outcome, path: file.path });
        if (outcome === "skipped")
          plan.todo.push(`Your own ${key.label} was kept. With --force evs takes its place until uninstall.`);
      }
      if (file.hasOurs) ledger.files[file.path] = file.record(env);
      if (!file.isChanged) continue;
      file.checkWritable();
      plan.writes.push({ path: file.path, text: file.text });
      ledger.made.push(...missingAlong(file.path));
    }
    if (!isFound(setup, env)) plan.todo.push(`Install ${label}: "${setup.command(env)}" was not found.`);
    if (plugin) plan.todo.push(...(await setup.stepsLeft(request.scope, env)));
  }
  ledger.made = [...new Set(ledger.made)];
  return plan;
}

export async function install({ ledger, writes }: Installation, env: Environment): Promise<void> {
  // First: a crash after this leaves a record of an edit that was not made, never a displaced value lost.
  writeLedger(env, ledger);
  writeFiles(writes);
}
