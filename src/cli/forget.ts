import { type Command, Option } from "@commander-js/extra-typings";
import { megabytes, plural } from "../history/text.ts";
import { forgetTicks } from "../loop/forget.ts";
import { admit, type Choice, forget, type Report } from "../recall/forget/forget.ts";
import { resolveSubject } from "../recall/subject.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { print, printJson } from "./output.ts";
import { agentOption } from "./session-argument.ts";

const HOURS: Readonly<Record<string, number>> = { h: 1, d: 24, w: 168 };

function ageOf(text: string, env: Environment): Choice {
  const [, count, unit = ""] = /^(\d{1,5})([hdw])$/.exec(text) ?? [];
  if (!count) throw usageError(`--older-than is "${text}", but must be an age such as 90d, 12w or 48h.`);
  return { before: new Date(env.now().getTime() - Number(count) * (HOURS[unit] ?? 0) * 3_600_000) };
}

const listed = (heading: string, items: readonly string[]): string[] =>
  items.length > 0 ? [heading, ...items.map((item) => `  ${item}`)] : [];

function sentencesOf({ sessions, unreached }: Report, isDryRun: boolean): string[] {
  if (sessions.length === 0) return ["No session is that old."];
  const size = megabytes(sessions.reduce((sum, { bytes }) => sum + bytes, 0));
  const left = sessions.flatMap(({ transcript }) => transcript ?? []);
  const what = sessions.length === 1 ? `session ${sessions[0]?.session}` : plural(sessions.length, "session");
  return [
    `${isDryRun ? "Would forget" : "Forgot"} ${what}: ${size} of archived transcript, and all that evs made from it.`,
    ...(isDryRun && sessions.length > 1 ? sessions.map(({ session }) => `  ${session}`) : []),
    ...(left.length > 0
      ? [`evs deletes no transcript of an agent's. Still on disk: ${left.length === 1 ? left[0] : left.length}.`]
      : []),
    ...listed(
      "These forks, handoffs or later ticks began with some of the text. It stays in their transcripts, and in the archive until you forget them too:",
      unreached.sessions.map((session) => `evs forget ${session}`),
    ),
    ...listed(
      "These loops' files, which their next ticks read, may quote it, as may their git history and a scheduler's own log:",
      unreached.loops,
    ),
    ...listed("The backups that you asked for are yours to delete:", unreached.backups),
  ];
}

export function addForget(program: Command, env: Environment): void {
  program
    .command("forget")
    .description("remove sessions from the archive for good")
    .argument("[ref]", "the session")
    .option("--older-than <age>", "every session, of any project, last used longer ago than this: 90d")
    .addOption(
      new Option("--undo", "let a forgotten session whose transcript still exists in again").conflicts([
        "olderThan",
        "dryRun",
      ]),
    )
    .option("--dry-run", "say what would go, and remove nothing")
    .option("--json", "report as JSON")
    .addOption(agentOption().conflicts("olderThan"))
    .action(async (ref, flags) => {
      if ((ref === undefined) === (flags.olderThan === undefined))
        throw usageError("Name a session, or an age with --older-than, but not both.");
      const choice =
        flags.olderThan === undefined
          ? { subject: await resolveSubject(ref, env, flags.agent) }
          : ageOf(flags.olderThan, env);
      if (flags.undo && "subject" in choice) {
        admit(choice.subject.name, env);
        return flags.json
          ? printJson({ result: "admitted", session: choice.subject.name })
          : print(`Session ${choice.subject.name} will be archived again, from its transcript.`);
      }
      const report = forget(choice, env, flags.dryRun === true, forgetTicks);
      if (flags.json) printJson({ result: flags.dryRun ? "planned" : "forgotten", ...report });
      else print(sentencesOf(report, flags.dryRun === true).join("\n"));
    });
}
