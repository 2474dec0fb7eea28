import { driverNamed } from "../../agents/registry.ts";
import { oneLine, plural } from "../../history/text.ts";
import { formatTokens } from "../../history/tokens.ts";
import { Git } from "../../loop/git/git.ts";
import { isoOf } from "../../loop/guards/judge.ts";
import type { Folder } from "../../loop/state/folder.ts";
import { dollars, type Ending } from "../../loop/state/progress.ts";
import type { LoopState } from "../../loop/state/standing.ts";
import { hasCode } from "../../system/errors.ts";
import { printable } from "../../system/terminal.ts";
import { writeAll } from "../../system/write.ts";
import { print, printJson } from "../output.ts";

/** A tick must not be lost because nobody reads its output any more. */
export function tell(descriptor: number, text: string): void {
  try {
    writeAll(descriptor, `${printable(text)}\n`);
  } catch (error) {
    if (!hasCode(error, "EPIPE", "EIO")) throw error;
  }
}

export const CARRY_ON = 'To carry on: evs loop say "…", or evs loop run --resume';

export const WORDING: Readonly<Record<Ending["kind"], [title: string, next?: string]>> = {
  done: ["Done"],
  claimed: ["Done, unverified", CARRY_ON],
  "needs-you": ["Needs you", 'Answer with evs loop say "…", or mend it and add --resume to the next run or tick.'],
  stalled: ["Stalled", CARRY_ON],
  failing: ["Failing", CARRY_ON],
  "tick-limit": ["Out of ticks", "To allow more: evs loop init --max-ticks N"],
  budget: ["Out of budget", "To allow more: evs loop init --max-cost N, or --max-tokens N"],
  deadline: ["Past its deadline", "To allow more: evs loop init --deadline 7d"],
  stopped: ["Stopped", CARRY_ON],
};

export const endingText = ({ kind, why, advice }: Ending): string =>
  [`${WORDING[kind][0]}. ${why}`, advice ?? WORDING[kind][1]].filter(Boolean).join("\n");

export interface State {
  state: string;
  text: string;
}

export const waitingUntil = (when: Date): State => ({
  state: "waiting",
  text: `Waiting until ${isoOf(when)}, since the API refused the last tick.`,
});

/** A loop as `status` finds it, here or on its remote. */
export interface LoopView extends State {
  standing: LoopState;
  head?: string;
  worktree?: string;
  goal: string;
  uncommitted: string[];
  deployment?: { kept: string[] };
}

async function commitsOf(folder: Folder, head: string | undefined): Promise<{ count: number; newest: string[] }> {
  const git = Git.around(folder.env);
  const log = head && (await git?.run(["log", "--grep=^Evs-Tick: ", "--format=%h %s", head, "--", folder.root]));
  const all = String(log ?? "")
    .split("\n")
    .filter(Boolean);
  return { count: all.length, newest: all.slice(0, 5) };
}

export async function printStatus(folder: Folder, view: LoopView, isJson: boolean | undefined): Promise<void> {
  const { standing, state, text, goal, uncommitted, worktree, deployment } = view;
  const { definition, progress, messages, ending, waitUntil, waiting } = standing;
  const commits = await commitsOf(folder, view.head);
  const { tick, cost, tokens, recent, setback } = progress;
  if (isJson)
    return printJson({
      state,
      why: ending?.why,
      waitUntil,
      tick,
      cost,
      tokens,
      commits,
      setback,
      uncommitted,
      waiting,
      worktree,
      messages: messages.map((one) => one.text),
      recent,
      definition,
      deployment,
    });
  const reportsCost = driverNamed(definition.agent)?.reportsCost;
  const spent = [
    `${plural(tick, "tick")} of at most ${definition.maxTicks}`,
    plural(commits.count, "commit"),
    (reportsCost || cost > 0) && `${dollars(cost)} of ${dollars(definition.maxCost)}`,
    (reportsCost === false || tokens > 0) && `${formatTokens(tokens)} of ${formatTokens(definition.maxTokens)} tokens`,
  ];
  const list = (title: string, lines: readonly string[]): string | false =>
    lines.length > 0 && [title, ...lines.map((line) => `  ${line}`)].join("\n");
  const parts = [
    `${text}\n${spent.filter(Boolean).join(", ")}.`,
    waiting.filter((line) => !text.includes(line)).join("\n"),
    list("Its worktree:", worktree ? [worktree] : []),
    list("Newest commits:", commits.newest),
    list("Not committed:", uncommitted.slice(0, 10)),
    list("Work that did not reach the branch:", deployment?.kept.slice(-10) ?? []),
    list("Goal:", [oneLine(goal, 200)].filter(Boolean)),
    list("For the next tick:", [
      ...(setback ? [setback.label] : []),
      ...messages.map((one) => `You: ${oneLine(one.text, 200)}`),
    ]),
    list(
      "Last ticks:",
      recent.slice(-5).map((line) => line.replace(/^- evs tick /, "")),
    ),
  ];
  print(parts.filter(Boolean).join("\n\n"));
}
