import { type Command, Option } from "@commander-js/extra-typings";
import { DEFAULT_AGENT, DRIVERS, driverNamed } from "../../agents/registry.ts";
import { parseDurationMs, parseSize } from "../../history/sizes.ts";
import { oneLine, plural } from "../../history/text.ts";
import { formatTokens } from "../../history/tokens.ts";
import { isoOf, type Verdict } from "../../loop/guards/judge.ts";
import { init, type Made } from "../../loop/init.ts";
import { Folder } from "../../loop/state/folder.ts";
import { dollars } from "../../loop/state/progress.ts";
import type { Environment } from "../../system/environment.ts";
import { usageError } from "../../system/errors.ts";
import { distFolder } from "../../system/launcher.ts";
import { shellWord } from "../../system/terminal.ts";
import { print, printJson, warn, wordsAfterDashes } from "../output.ts";

const CANNOT_RUN = /not found|No such file|Cannot find|No module named|exited with 12[67]/i;

const amount = (text: string): number => Number(text.replace(/^\$/, "") || Number.NaN);
const tokens = (text: string): number => Reflect.get(parseSize(text) ?? {}, "count") ?? Number.NaN;

function termsOf({ definition: it, worktree }: Made): string[] {
  const driver = driverNamed(it.agent);
  const spending = (cost: number, count: number): string =>
    !driver ? "" : `, ${driver.reportsCost ? dollars(cost) : `${formatTokens(count)} tokens`}`;
  const rows = [
    ["A tick runs", driver ? [it.agent, ...it.args.map(shellWord)].join(" ") : it.step],
    [
      "It may do",
      driver
        ? `what your ${driver.agent.label} settings and those flags allow; evs adds no permission`
        : "anything that you may",
    ],
    [
      "",
      driver && it.args.length === 0 && `Nobody is there to approve. To let it edit files, add: -- ${driver.editFlags}`,
    ],
    [
      "It works",
      it.worktree
        ? `in a worktree of its own${worktree ? `, ${worktree}` : ""}`
        : it.branch && "in this folder, so it takes what you change during a tick for its own work",
    ],
    ["Its set-up", it.worktree && it.setup],
    [
      "It commits",
      it.branch
        ? `to ${it.branch === "(detached)" ? "a detached HEAD, on no branch" : `the branch ${it.branch}`}, and ${it.push ? "pushes" : "never pushes"}`
        : "nothing, as this is no git repository",
    ],
    ["Its check", it.check ?? "none"],
    ["Done when", it.done ? `this passes: ${it.done}` : "a tick says so, which is recorded as unverified (see --done)"],
    [
      "Each tick",
      `at most ${it.tickTime}${driver ? `, ${it.tickTurns} turns` : ""}${spending(it.tickCost, it.tickTokens)}`,
    ],
    [
      "In all",
      `at most ${it.maxTicks} ticks${spending(it.maxCost, it.maxTokens)}${it.deadline ? `, until ${it.deadline}` : ""}`,
    ],
    ["It stops", `after ${it.stallAfter} ticks in a row that change nothing or fail alike`],
  ] as const;
  return rows.flatMap(([label, text]) => (text ? `${label.padEnd(13)}${text}` : []));
}

/** What the user should know now, and not tomorrow morning. */
function findingsOf({ definition, unseen, trial }: Made): string[] {
  const failure = (label: string, { output }: Verdict): string =>
    [
      label,
      ...output
        .split("\n")
        .slice(-8)
        .map((line) => `  ${oneLine(line, 200)}`),
    ].join("\n");
  const { check, done } = trial ?? {};
  const cannotRun = [check, done].some((one) => one && CANNOT_RUN.test(one.output) && !one.hasPassed);
  return [
    check &&
      (check.hasPassed
        ? "The check passes there."
        : failure("The check fails there, and no work lands until it passes:", check)),
    done?.hasPassed && "The done-command passes already, so the loop ends only once a step also says STATUS: done.",
    done &&
      !done.hasPassed &&
      (definition.done === definition.check ? "" : failure("The done-command fails there, so far:", done)),
    cannotRun && "If it lacks something that your checkout has, use .worktreeinclude, --setup or --in-place.",
    unseen.length > 0 &&
      `It does not see your uncommitted changes in ${plural(unseen.length, "file")}: ${oneLine(unseen.slice(0, 20).join(", "), 200)}. Commit what it needs.`,
  ].filter((line): line is string => Boolean(line));
}

export function addInit(loop: Command, env: Environment): void {
  loop
    .command("init")
    .description("make a loop in state/, or change the one that is there")
    .argument("[goal]", "what it works towards")
    .argument("[args...]", "after --, flags for the agent")
    .addOption(
      new Option(
        "--agent <name>",
        DRIVERS.map(({ agent }) => `${agent.name}${agent === DEFAULT_AGENT ? " (the default)" : ""}`).join(" or "),
      ).conflicts("step"),
    )
    .option("--step <command>", "run this in place of an agent")
    .option("--check <command>", "verifies each tick; its failure is the first thing that the next one reads")
    .option("--done <command>", "the loop ends only when this passes on its commit")
    .option("--notify <command>", "runs when the loop ends, with EVS_ENDING and EVS_WHY")
    .addOption(new Option("--in-place", "work in this folder, beside your own changes").conflicts("worktree"))
    .option("--worktree", "work in a git worktree of the loop's own (the default for a new loop)")
    .option("--setup <command>", "runs once in a new worktree, such as npm ci")
    .option("--push", "push after each commit")
    .option("--no-push", "stop pushing")
    .option("--tick-time <time>", "the longest that a step, or a check, may run (30m)")
    .option("--tick-turns <n>", "the most turns of an agent in one tick (200)", amount)
    .option("--tick-cost <dollars>", "the most that one tick may cost (5)", amount)
    .option("--tick-tokens <n>", "the same, for an agent that reports no cost (20m)", tokens)
    .option("--max-ticks <n>", "the most ticks in all (1000; 100000 for a step)", amount)
    .option("--max-cost <dollars>", "the most that the loop may cost (50)", amount)
    .option("--max-tokens <n>", "the same, for ticks that report no cost (200m)", tokens)
    .option("--deadline <date|time>", "no tick starts after this: 2027-03-01, or 14d from now (30d; 365d for a step)")
    .option("--stall-after <n>", "stop after this many ticks that change nothing or fail alike (5)", amount)
    .option("--dry-run", "show the terms, and write nothing")
    .option("--json", "report as JSON")
    .action(async (first, rest, { dryRun, json, deadline, inPlace, ...flags }) => {
      const args = wordsAfterDashes();
      const words = [first ?? [], ...rest].flat().slice(0, args?.length ? -args.length : undefined);
      if (words.length > 1)
        throw usageError("The goal must be one argument.", "Put it in quotes, and an agent's flags after --.");
      const fromNow = deadline && parseDurationMs(deadline);
      if (deadline && !fromNow && !/^\d{4}-\d\d-\d\d/.test(deadline))
        throw usageError("--deadline must be a date such as 2027-03-01, or a time such as 14d.");
      const given = {
        ...flags,
        ...(inPlace && { worktree: false }),
        args,
        deadline: fromNow ? isoOf(new Date(env.now().getTime() + fromNow)) : deadline,
      };
      const folder = Folder.around(env);
      const listener = { dist: distFolder(), signal: new AbortController().signal, warn, show() {} };
      const made = await init(folder, words[0], given, dryRun === true, listener);
      const { definition, worktree, unseen, trial } = made;
      if (json) return printJson({ root: folder.root, ...definition, worktreePath: worktree, unseen, trial });
      print(
        [
          ...termsOf(made),
          "",
          ...findingsOf(made),
          dryRun ? "Nothing was written." : `The loop is in ${folder.root}/state. Start it with \`evs loop run\`.`,
        ].join("\n"),
      );
    });
}
