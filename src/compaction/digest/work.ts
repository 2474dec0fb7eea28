import type { Action, Call, Edit, Outcome, Result, Todo } from "../../history/entry.ts";
import { textOfAction } from "../../history/entry.ts";
import { clip, head, oneLine, tail } from "../../history/text.ts";
import { absolute, type Change, changesOf, covers } from "../shell/changes.ts";
import { coreOf, deedsOf, printedFile, savesIn, savesWork, subjectsOf, TROUBLE } from "../shell/deeds.ts";
import { wereEditsApplied } from "./applied.ts";
import { keepLast, type Mark, marked, take } from "./mark.ts";
import { hasHiddenFailure } from "./run-ending.ts";

export interface Run extends Mark {
  command: string;
  deeds: string[];
  outcome: Outcome;
  /** For a failure, the lines that tell of it. For a commit or push, the line that names it. */
  gist: string;
  /** Failed runs of the same command before this one. */
  failures: number;
}

export interface ChangedFile extends Mark {
  path: string;
  how: Edit["how"];
  edits: number;
}

export interface Setback extends Mark {
  what: string;
  why: string;
  outcome: "failed" | "refused";
  /** The file of a failed edit, which a later edit of it clears. */
  path?: string;
}

export interface BackgroundJob extends Mark {
  id: string;
  title: string;
  command?: string;
  outputPath?: string;
}

export interface Reading extends Mark {
  path: string;
  /** How many contexts it was read in, and the last of them. */
  contexts: number;
  context: number;
}

export interface Work {
  directory?: string;
  branch?: string;
  mode?: string;
  todos: (Todo & Mark & { id?: string })[];
  files: ChangedFile[];
  /** The last run of each command that does more than look. */
  runs: Run[];
  /** Commits, pushes and the like that went through. */
  saves: Run[];
  setbacks: Setback[];
  jobs: BackgroundJob[];
  /** Compactions so far, the agent's own too. */
  context: number;
  /** The files read since a file was last changed. */
  readings: Reading[];
}

export const newWork = (): Work => ({
  todos: [],
  files: [],
  runs: [],
  saves: [],
  setbacks: [],
  jobs: [],
  context: 0,
  readings: [],
});

export function noteAction(work: Work, action: Action, call: Call, result: Result, mark: Mark): void {
  if (action.kind === "script") return;
  const hasFailed =
    action.kind === "edit"
      ? !wereEditsApplied(call, result)
      : result.outcome === "failed" && action.kind !== "run" && action.kind !== "poll";
  if (hasFailed || result.outcome === "refused") {
    noteSetback(work, action, call, result, mark);
    return;
  }
  switch (action.kind) {
    case "run":
      for (const change of changesOf(action.command, result, work.directory)) noteChange(work, change, mark);
      if (result.outcome === "ok") noteReading(work, printedFile(action.command)?.path, mark);
      noteRun(work, action.command, result, mark);
      if (result.outcome === "running")
        startJob(work, result, marked(mark, { title: action.command, command: action.command }));
      break;
    case "edit":
      noteFile(work, absolute(action.path, work.directory), action.how, mark);
      break;
    case "poll": {
      const job = take(work.jobs, (running) => running.id === action.job);
      if (job?.command) noteRun(work, job.command, result, mark);
      if (job && result.outcome === "running") work.jobs.push({ ...job, id: result.ref ?? job.id });
      break;
    }
    case "stop":
      take(work.jobs, (running) => running.id === action.job);
      break;
    case "delegate":
    case "other":
      if (result.outcome === "running")
        startJob(work, result, marked(mark, { title: action.kind === "delegate" ? action.title : call.tool }));
      break;
    case "todo-list":
      work.todos = action.items
        .slice(0, 100)
        .map((todo) => marked(mark, { status: todo.status, text: head(todo.text, 400) }));
      break;
    case "todo-add":
      keepLast(work.todos, marked(mark, { id: result.ref, status: "pending", text: head(action.text, 400) }), 100);
      break;
    case "todo-update": {
      const todo = work.todos.findLast(({ id }) => id === action.id);
      if (todo)
        Object.assign(todo, mark, { status: action.status || todo.status, text: head(action.text, 400) || todo.text });
      if (action.status === "deleted") take(work.todos, (other) => other === todo);
      break;
    }
    case "read":
      noteReading(work, action.path, mark);
      break;
    case "plan":
      break;
  }
}

function noteReading(work: Work, path: string | undefined, mark: Mark): void {
  if (!path) return;
  const { context } = work;
  const earlier = take(work.readings, (reading) => reading.path === path);
  const contexts = (earlier?.contexts ?? 0) + Number(earlier?.context !== context);
  keepLast(work.readings, marked(mark, { path, contexts, context }), 100);
}

function noteFile(work: Work, path: string, how: Edit["how"], mark: Mark): void {
  work.readings = [];
  const earlier = take(work.files, (file) => file.path === path);
  const edits = (earlier?.edits ?? 0) + Number(earlier?.seq !== mark.seq);
  keepLast(
    work.files,
    marked(mark, { path, how: how === "change" && earlier?.how === "write" ? "write" : how, edits }),
    200,
  );
  work.setbacks = work.setbacks.filter(
    (setback) => !setback.path || absolute(setback.path, work.directory) !== path || setback.outcome === "refused",
  );
}

/** The shell also clears out builds and scratch files, so of what is not yet listed only a project's file is added. */
function noteChange(work: Work, { path, how, isRestored }: Change, mark: Mark): void {
  if (!path) return;
  if (isRestored) {
    work.files = work.files.filter((file) => !covers(path, file.path) || file.how === "write");
    return;
  }
  const listed = work.files.filter((file) => covers(path, file.path) && (file.how !== "delete" || file.path === path));
  for (const file of listed) noteFile(work, file.path, how, mark);
  const isInProject = work.directory ? path.startsWith(`${work.directory}/`) : !/^[/~]/.test(path);
  const isFile = how !== "delete" || (/[^/]\.\w+$/.test(path) && !path.includes("*"));
  if (isInProject && isFile && (listed.length === 0 || path.includes("*"))) noteFile(work, path, how, mark);
}

function noteSetback(work: Work, action: Action, call: Call, result: Result, mark: Mark): void {
  if (action.kind === "plan" || work.setbacks.at(-1)?.seq === mark.seq || result.isCancelled) return;
  const path = action.kind === "edit" ? action.path : undefined;
  const what = `${call.tool} ${oneLine(path ?? textOfAction(action), 300)}`;
  const why = oneLine(result.reason ?? result.text, 240);
  take(work.setbacks, (setback) => setback.what === what);
  keepLast(
    work.setbacks,
    marked(mark, { what, why, path, outcome: result.outcome === "refused" ? "refused" : "failed" }),
    40,
  );
}

function startJob(work: Work, result: Result, job: Omit<BackgroundJob, "id">): void {
  if (!result.ref) return;
  take(work.jobs, ({ id }) => id === result.ref);
  keepLast(
    work.jobs,
    {
      ...job,
      id: result.ref,
      outputPath: result.outputPath,
      title: oneLine(job.title, 200),
      command: job.command && head(job.command, 2000),
    },
    20,
  );
}

/** A job or subagent has reported. Gives the job, if it was known. */
export function endJob(
  work: Work,
  report: { job: string; outcome: Outcome; text: string },
  mark: Mark,
): BackgroundJob | undefined {
  if (report.outcome === "running") return work.jobs.find(({ id }) => id === report.job);
  const job = take(work.jobs, ({ id }) => id === report.job);
  if (job?.command) noteRun(work, job.command, report, mark);
  return job;
}

/** What git has since changed of the branch, the edits and an open conflict. */
function noteGit(work: Work, command: string, outcome: Outcome, output: string): void {
  const named = [
    ...clip(output, 4000).matchAll(
      /^(?:Switched to (?:a new )?branch '(.+)'|\[(\S+) (?:\(root-commit\) )?[0-9a-f]{7,}\] )/gm,
    ),
  ].at(-1);
  // A command that goes elsewhere first may be at work in another repository.
  if (named && !/\bcd |\bgit -C /.test(command)) work.branch = named[1] ?? named[2];
  if (outcome !== "ok") return;
  if (/\bgit (?:commit\b|(?:merge|rebase|cherry-pick|revert) --(?:continue|abort|skip))/.test(command))
    work.runs = work.runs.filter(({ gist }) => !/^CONFLICT |Automatic merge failed|could not apply/m.test(gist));
  const committed = work.saves.at(-1)?.seq ?? 0;
  if (/\bgit reset --hard\b/.test(command))
    work.files = work.files.filter(({ seq, how }) => seq < committed || how === "write");
}

function noteRun(work: Work, whole: string, result: Pick<Result, "outcome" | "text">, mark: Mark): void {
  const deeds = deedsOf(whole);
  if (deeds.length === 0) return;
  const { text } = result;
  const command = head(whole, 2000);
  const saved = savesWork(whole, deeds) ? savesIn(whole, text) : undefined;
  const outcome =
    result.outcome === "ok" && (saved?.hasFailed || hasHiddenFailure(whole, text)) ? "failed" : result.outcome;
  if (saved && (saved.lines.length > 0 || (outcome === "ok" && !saved.wasIdle))) {
    const subjects = saved.lines.some((line) => line.startsWith("[")) ? [] : subjectsOf(whole);
    const gist = [...subjects.map((subject) => `Commit: ${subject}`), ...saved.lines]
      .slice(0, 3)
      .map((line) => oneLine(line, 160))
      .join("; ");
    keepLast(work.saves, marked(mark, { command, deeds, outcome, gist, failures: 0 }), 40);
  }
  if (deeds.some((deed) => deed.startsWith("git "))) noteGit(work, whole, outcome, text);
  // Until a run has ended, the one before it still tells how things stand.
  if (outcome === "running") return;
  const core = coreOf(command);
  const earlier = take(work.runs, (run) => run.command.startsWith(core) && coreOf(run.command) === core);
  const failures = earlier ? earlier.failures + Number(earlier.outcome === "failed") : 0;
  keepLast(
    work.runs,
    marked(mark, { command, deeds, outcome, failures, gist: outcome === "failed" ? troubleIn(text) : "" }),
    60,
  );
}

/** The lines of a failure's output that name the trouble, each with the one after; failing that, its end. */
function troubleIn(output: string): string {
  const lines = clip(output, 16_000).split("\n");
  const telling = lines.filter(
    (line, index) => line.trim() && (TROUBLE.test(line) || TROUBLE.test(lines[index - 1] ?? "")),
  );
  return telling.length > 0 ? clip(telling.map((line) => head(line, 300)).join("\n"), 900) : tail(output.trim(), 500);
}
