import { dirname } from "node:path";
import { type Command, Option } from "@commander-js/extra-typings";
import { SETUPS } from "../agents/registry.ts";
import { COMPONENTS, type Component, type Setup } from "../agents/setup.ts";
import { type Config, loadConfig } from "../config/load.ts";
import { settingsFor } from "../config/settings.ts";
import type { Size } from "../history/sizes.ts";
import { megabytes } from "../history/text.ts";
import { formatTokens } from "../history/tokens.ts";
import type { Datum } from "../install/data.ts";
import { shallowAmounts } from "../install/doctor.ts";
import { install, planInstall } from "../install/install.ts";
import { refreshInstalled } from "../install/own-files.ts";
import type { Request, Step } from "../install/request.ts";
import { planUninstall, uninstall } from "../install/uninstall.ts";
import type { Environment } from "../system/environment.ts";
import { distFolder } from "../system/launcher.ts";
import { refuseOnWindows } from "../system/platform.ts";
import { archivePath } from "../transcript/archived/library.ts";
import { print, printJson, withShortPaths } from "./output.ts";

type Flags = Partial<Record<Component | "global" | "force" | "dryRun" | "json", true>> & { agent?: string };

const requestOf = (flags: Flags): Request => ({
  agent: flags.agent,
  scope: flags.global ? "user" : "project",
  components: COMPONENTS.filter((component) => flags[component]),
  force: flags.force === true,
});

function columns(rows: readonly string[][]): string[] {
  const widthOf = (index: number): number => Math.max(...rows.map((row) => row[index]?.length ?? 0));
  return rows.map((row) =>
    row
      .map((cell, index) => cell.padEnd(widthOf(index)))
      .join("  ")
      .trimEnd(),
  );
}

const labelOf = (name: string | undefined): string =>
  SETUPS.find(({ agent }) => agent.name === name)?.agent.label ?? "evs";
const stepLines = (steps: readonly Step[]): string[] =>
  columns(steps.map(({ agent, what, outcome, path }) => [labelOf(agent), what, outcome, path]));
const dataLines = (data: readonly Datum[]): string[] =>
  columns(data.map(({ what, bytes, path }) => [what, megabytes(bytes), path]));
const titled = (title: string, lines: readonly string[]): string[] =>
  lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];

function report(flags: Flags, json: object, paragraphs: readonly string[][], env: Environment): void {
  const all = [...paragraphs, flags.dryRun ? ["This was a dry run: nothing was changed."] : []];
  const text = all.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n");
  if (flags.json) printJson({ dryRun: flags.dryRun === true, ...json });
  else print(withShortPaths(text, env));
}

const inWords = (size: Size): string =>
  "count" in size ? `${formatTokens(size.count)} tokens` : `${size.percent}% of the window`;

function outlookOf(setup: Setup, config: Config): string {
  const { isAutomatic, threshold, target, amount } = settingsFor(config, setup.agent);
  return isAutomatic
    ? setup.promise({
        threshold: inWords(threshold),
        target: amount ? "what your config's amount leaves" : inWords(target),
      })
    : `${setup.agent.label} is compacted only when you ask, since your config has autoCompact.enabled off.`;
}

async function runInstall(flags: Flags, env: Environment): Promise<void> {
  const plan = await planInstall(requestOf(flags), env, distFolder());
  const config = await loadConfig(env);
  if (!flags.dryRun) await install(plan, env);
  const { steps, active } = plan;
  const isConfigAmiss = config.problems.length > 0 || active.some((setup) => shallowAmounts(config, setup).length > 0);
  const todo = [...plan.todo, ...(isConfigAmiss ? ["Run `evs doctor`: your config needs a look."] : [])];
  const archive = dirname(archivePath(env));
  const settings = active.map(({ agent }) => {
    const { threshold, target, model } = settingsFor(config, agent);
    return { agent: agent.name, threshold, target, takesNotes: model !== "none" };
  });
  const outlook = [
    ...active.map((setup) => outlookOf(setup, config)),
    ...(settings.some(({ takesNotes }) => takesNotes)
      ? ['A model writes notes for the brief, on your login and quota. autoCompact.model "none" stops that.']
      : []),
    ...(active.length > 0 ? [`Every session is archived in ${archive}, on this machine only.`] : []),
    `\`evs doctor\` checks the set-up, and \`evs uninstall${flags.global ? " -g" : ""}\` undoes it.`,
  ];
  report(flags, { steps, settings, archive, todo }, [stepLines(steps), outlook, titled("Left to do:", todo)], env);
}

async function runUninstall(flags: Flags & { purge?: true }, env: Environment): Promise<void> {
  const plan = await planUninstall(requestOf(flags), flags.purge === true, env);
  if (!flags.dryRun) await uninstall(plan, env);
  const { steps, installed, purged, remaining } = plan;
  const places = installed.map(({ scope, path }) => [scope === "user" ? "evs uninstall -g" : "evs uninstall", path]);
  const paragraphs = [
    steps.length > 0 ? stepLines(steps) : [`Nothing to remove ${flags.global ? "for this user" : "in this project"}.`],
    titled("Deleted:", dataLines(purged)),
    titled("Still installed, until you run this there:", columns(places)),
    titled("Kept, until `evs uninstall --purge`:", dataLines(remaining)),
  ];
  report(flags, { steps, installed, purged, remaining }, paragraphs, env);
}

export function addInstall(program: Command, env: Environment): void {
  const command = (name: string, agents: string) =>
    program
      .command(name)
      .addOption(
        new Option("--agent <name>", `only this agent; else ${agents}`).choices(SETUPS.map(({ agent }) => agent.name)),
      )
      .option("-g, --global", "for the user, not for this project")
      .option("--hooks", "only the mod of Claude Code and the plugin of Codex")
      .option("--statusline", "only the status line of Claude Code")
      .option("--notify", "only EverSession's notifier for Codex, which evs does not need")
      .option("--dry-run", "say what would change, and write nothing")
      .option("--json", "report as JSON");

  command("install", "each that is found")
    .description("make plain `claude` compact by itself and plain `codex` get packets")
    .option("--force", "take the place of another status line or notifier, until uninstall")
    .option("--refresh", "only bring the launcher and the installed plugins up to this evs")
    .action(async (flags) => {
      refuseOnWindows("install", "sh to start its hooks");
      if (!flags.refresh) return runInstall(flags, env);
      const updated = refreshInstalled(env, distFolder(), flags.dryRun);
      report(flags, { updated }, [updated.length > 0 ? titled("Updated:", updated) : ["Nothing is out of date."]], env);
    });
  command("uninstall", "both")
    .description("take out what install added, and put back what it displaced")
    .option("--purge", "also delete all in ~/.evs: the archive, notes, logs and config")
    .option("--force", "purge although evs is still installed elsewhere")
    .action((flags) => runUninstall(flags, env));
}
