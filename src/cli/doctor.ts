import type { Command } from "@commander-js/extra-typings";
import type { Finding } from "../agents/setup.ts";
import { plural } from "../history/text.ts";
import { examineAll, type Section } from "../install/doctor.ts";
import type { Environment } from "../system/environment.ts";
import { distFolder } from "../system/launcher.ts";
import { print, printJson, withShortPaths } from "./output.ts";

const row = (tag: string, text: string): string => `  ${tag.padEnd(8)} ${text}`;

function ago(time: string | null, now: Date): string {
  if (time === null) return "never";
  const minutes = Math.floor((now.getTime() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} hours ago` : `${Math.floor(minutes / (24 * 60))} days ago`;
}

const rowsOf = (finding: Finding): string[] =>
  finding.level === "problem"
    ? [row("PROBLEM", finding.text), row("", finding.mend)]
    : [row(finding.level, finding.text)];

function linesOf({ topic, version, findings, lastFired }: Section, now: Date): string[] {
  const fired = Object.entries(lastFired ?? {}).map(([hook, time]) => `${hook} ${ago(time, now)}`);
  return [
    version ? `${topic} ${version}` : topic,
    ...findings.flatMap(rowsOf),
    ...(fired.length > 0 ? [row("fired", fired.join(", "))] : []),
  ];
}

export function addDoctor(program: Command, env: Environment): void {
  program
    .command("doctor")
    .description("check the agents, the hooks, the config and the archive, and say how to mend each problem")
    .option("--full", "read all of a large archive, not only its newest part")
    .option("--json", "report as JSON")
    .action(async (options) => {
      const sections = await examineAll(env, distFolder(), options.full === true);
      const problems = sections.flatMap(({ findings }) => findings).filter(({ level }) => level === "problem").length;
      const lines = sections.flatMap((section) => linesOf(section, env.now()));
      const verdict = problems > 0 ? `${plural(problems, "problem")}.` : "No problems.";
      if (options.json) printJson({ problems, sections });
      else print(withShortPaths([...lines, "", verdict].join("\n"), env));
      if (problems > 0) process.exitCode = 1;
    });
}
