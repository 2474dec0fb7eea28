import { textOfAction } from "../../history/entry.ts";
import { head, plural } from "../../history/text.ts";
import type { Digest } from "../digest/digest.ts";
import type { Run, Work } from "../digest/work.ts";
import { clears, savesWork } from "../shell/deeds.ts";
import type { BriefDraft } from "./draft.ts";
import { block, inline, relative, when } from "./quote.ts";

/** To read a file once more after a compaction is usual. A third time, with nothing changed, is going in circles. */
const CIRCLING_CONTEXTS = 3;
/** A to-do list or an error that the agent has not touched for so long says nothing of how things stand. */
const STALE_CALLS = 200;
const HOW = { change: "", write: "written, ", delete: "deleted, " } as const;

/** A heading and its lines, the one that matters most first. */
interface List {
  title: string;
  lines: string[];
  /** How many lines it gets before any other list gets more. */
  least: number;
  most: number;
  isInOrder?: boolean;
}

/** Of several programs the last gave the exit code. Once that has passed, it is no longer known that anything fails. */
const wasCleared = (run: Run, { runs }: Work): boolean =>
  runs.some((other) => other.seq > run.seq && other.outcome === "ok" && clears(other, run, run.deeds.slice(-1)));

function todoList({ work, step }: Digest): List {
  const open = work.todos.filter((todo) => todo.status !== "completed");
  const newest = work.todos.toSorted((a, b) => b.seq - a.seq)[0];
  const done = work.todos.length - open.length;
  const lines = open.map(
    (todo) =>
      `- ${todo.id ? `${inline(todo.id)} ` : ""}${todo.status === "in_progress" ? "in_progress" : "pending"}: ${inline(todo.text, 300)}`,
  );
  const title = `To-do list as of ${newest ? when(newest, step) : ""} (${done} of ${work.todos.length} done):`;
  return { title, lines: step - (newest?.step ?? 0) < STALE_CALLS ? lines : [], least: 8, most: 30, isInOrder: true };
}

function errorLine(run: Run, { step }: Digest, isNewest: boolean): string {
  const tries = run.failures > 0 ? `, as did ${plural(run.failures, "earlier run")}` : "";
  const label = `- ${inline(run.command)} failed (${when(run, step)})${tries}`;
  return run.gist ? block(`${label}:`, head(run.gist, isNewest ? 900 : 250)) : label;
}

function listsOf(digest: Digest): List[] {
  const { work, step } = digest;
  const runs = work.runs.toReversed();
  const errors = runs.filter(
    (run) => run.outcome === "failed" && step - run.step < STALE_CALLS && !wasCleared(run, work),
  );
  const seen = new Set<string>();
  const lastRuns = runs.filter((run) => {
    const isFirst = !seen.has(run.deeds.join());
    seen.add(run.deeds.join());
    return isFirst && run.outcome === "ok" && !savesWork(run.command, run.deeds);
  });
  const setbacks = (outcome: string): string[] =>
    work.setbacks
      .filter((setback) => setback.outcome === outcome)
      .map((setback) => `- ${inline(setback.what)} (${when(setback, step)}): ${inline(setback.why, 160)}`)
      .reverse();
  const lastEdit = work.files.at(-1)?.seq ?? 0;
  return [
    todoList(digest),
    {
      title:
        "Read again and again across compactions, with no file changed since (act on them, or read less at a time):",
      lines: work.readings
        .filter(({ contexts, context }) => contexts >= CIRCLING_CONTEXTS && context === work.context)
        .map(
          (file) =>
            `- ${inline(relative(file.path, work.directory), 300)} (in ${file.contexts} contexts, ${when(file, step)})`,
        )
        .reverse(),
      least: 1,
      most: 5,
    },
    {
      title: "Commits and pushes made:",
      lines: work.saves.map((run) => `- ${inline(run.gist || run.command, 260)} (${when(run, step)})`).reverse(),
      least: 2,
      most: 8,
    },
    {
      title: "Files changed:",
      lines: work.files
        .map(
          (file) =>
            `- ${inline(relative(file.path, work.directory), 300)} (${HOW[file.how]}${plural(file.edits, "edit")}, ${when(file, step)})`,
        )
        .reverse(),
      least: 8,
      most: 40,
    },
    {
      title: "Commands that last ended well:",
      lines: lastRuns.map((run) => {
        const failures = run.failures > 0 ? `, after ${plural(run.failures, "failure")}` : "";
        return `- ${inline(run.command)} (${when(run, step)}${failures}${run.seq < lastEdit ? ", before the last edit" : ""})`;
      }),
      least: 3,
      most: 8,
    },
    {
      title: "Errors that no later run cleared:",
      lines: errors.map((run, index) => errorLine(run, digest, index === 0)),
      least: 1,
      most: 3,
    },
    { title: "Attempts that failed:", lines: setbacks("failed"), least: 0, most: 3 },
    {
      title: "Calls that the user or a permission rule refused (do not work around these):",
      lines: setbacks("refused"),
      least: 2,
      most: 6,
    },
    {
      title: "Started, and not seen to end:",
      lines: [
        ...work.jobs.map(
          (job) =>
            `- ${inline(job.id)}: ${inline(job.title)} (${when(job, step)})${job.outputPath ? `, writing to ${inline(job.outputPath, 400)}` : ""}`,
        ),
        ...digest.open
          .filter((call) => step - call.step < 10)
          .map(
            (call) =>
              `- no result for ${inline(`${call.tool} ${call.actions.map(textOfAction).join(" ")}`)} (${when(call, step)})`,
          ),
      ].reverse(),
      least: 3,
      most: 8,
    },
  ];
}

export function writeWork({ digest, page }: BriefDraft): void {
  const { directory, branch, mode } = digest.work;
  const setting = Object.entries({
    Directory: directory,
    "Branch as last recorded": branch === "HEAD" ? undefined : branch,
    Mode: mode,
  }).flatMap(([name, value]) => (value ? [`${name}: ${inline(value, 300)}.`] : []));
  if (setting.length > 0) page.put("work", "setting", -1, setting.join(" "));

  const lists = listsOf(digest);
  const counts = lists.map(() => 0);
  const grow = (list: List, index: number, upTo: number): void => {
    for (let count = (counts[index] ?? 0) + 1; count <= Math.min(upTo, list.lines.length); count += 1) {
      const lines = list.lines.slice(0, count);
      const more =
        count < list.lines.length ? [`- and ${list.lines.length - count} ${list.isInOrder ? "more" : "older"}`] : [];
      if (!page.put("work", list.title, index, [list.title, ...lines, ...more].join("\n"))) return;
      counts[index] = count;
    }
  };
  for (const upTo of [(list: List) => Math.min(1, list.least), (list: List) => list.least, (list: List) => list.most]) {
    for (const [index, list] of lists.entries()) grow(list, index, upTo(list));
  }
}
