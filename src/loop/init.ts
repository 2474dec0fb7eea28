import { existsSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { DEFAULT_AGENT } from "../agents/registry.ts";
import { usageError } from "../system/errors.ts";
import { fields, parseJson } from "../system/json.ts";
import { isAmong } from "./git/changes.ts";
import { Git, type Status } from "./git/git.ts";
import { isoOf, type Verdict } from "./guards/judge.ts";
import { recover } from "./journal.ts";
import { type Definition, definitionFrom } from "./state/definition.ts";
import type { Folder } from "./state/folder.ts";
import { setStopped } from "./state/inbox.ts";
import { LEDGER_HEADING } from "./state/ledger.ts";
import { progressOf, resumed } from "./state/progress.ts";
import { writeProgress } from "./state/resume.ts";
import { type TickContext, verify } from "./step.ts";
import { lockOf } from "./tick.ts";
import type { TickListener } from "./work.ts";
import { lastWorkplace, revealState, workplaceFor } from "./workplace.ts";
import { follow } from "./worktree/follow.ts";
import { takeOut, uncommittedNeeds } from "./worktree/lend.ts";
import { Worktree } from "./worktree/worktree.ts";

/** Unless told otherwise, a loop that was forgotten ends after this many days. */
const USUAL_DAYS = { agent: 30, step: 365 };

const DETACHED = "(detached)";

const flagOf = (key: string): string => `--${key.replace(/[A-Z]/g, "-$&").toLowerCase()}`;

export interface Made {
  definition: Definition;
  worktree?: string;
  /** The user's uncommitted files, which a loop in a worktree does not see. */
  unseen: string[];
  /** How the two commands went there, before any work. */
  trial?: { check?: Verdict; done?: Verdict };
}

function definitionOf(
  folder: Folder,
  given: Record<string, unknown>,
  branch: string | undefined,
  canLeave: boolean,
): Definition {
  const text = folder.read("definition");
  const old = { ...fields(parseJson(text ?? "{}")) };
  const changes = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
  // One agent's flags mean something else to another.
  if (changes.step || (changes.agent && changes.agent !== old.agent))
    for (const key of ["agent", "step", "args"]) delete old[key];
  const deadline = isoOf(
    new Date(folder.env.now().getTime() + USUAL_DAYS[old.step || changes.step ? "step" : "agent"] * 86_400_000),
  );
  const isNew = text === undefined && !folder.bytes("ledger") && !folder.bytes("resume");
  const merged = {
    format: 1,
    ...(!old.step && !changes.step && { agent: DEFAULT_AGENT.name }),
    deadline,
    worktree: (isNew && canLeave) || folder.worktree !== undefined,
    ...old,
    ...changes,
    branch,
  };
  const definition = definitionFrom(
    Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== "")),
    flagOf,
  );
  if (definition.step && definition.args.length > 0)
    throw usageError("Words after -- are for an agent, and this loop has a step.");
  if (definition.worktree && (!branch || branch === DETACHED))
    throw usageError(
      "A loop in a worktree needs a git branch to land its work on.",
      "Check one out, or use --in-place.",
    );
  if (changes.setup && !definition.worktree)
    throw usageError("--setup is for a worktree, and this loop works in place.");
  return definition;
}

async function unseenIn(folder: Folder, git: Git, { paths }: Status, definition: Definition): Promise<string[]> {
  const lent = new Set(await uncommittedNeeds(git, relative(git.top, folder.root), definition));
  return paths.filter((path) => !lent.has(path) && !folder.owns(join(git.top, path)));
}

/** Runs the two commands where the ticks will, and removes what they leave. */
async function tryOut(worktree: Worktree, context: TickContext): Promise<Made["trial"]> {
  const { git } = worktree;
  const { check, done } = context.definition;
  const before = new Set([...(await git.status()).paths, ...(worktree.record.provided ?? [])]);
  const trial = await worktree.lending(context.definition, async () => {
    const checked = check ? await verify(context, check) : undefined;
    return { check: checked, done: done === check ? checked : done ? await verify(context, done) : undefined };
  });
  const left = (await git.status()).paths.filter((path) => !isAmong(before, path));
  if (left.length > 0) await takeOut(git, left);
  return trial;
}

/** Makes a loop, or changes one: what is not given stays as it was, and so do its ledger and its totals. */
export async function init(
  folder: Folder,
  goal: string | undefined,
  given: Record<string, unknown>,
  isDryRun: boolean,
  listener: Omit<TickListener, "onStart">,
): Promise<Made> {
  using lock = lockOf(folder);
  if (!lock) throw usageError("A tick is running.", "Try again after it, or end it with `evs loop stop --now`.");
  const git = Git.around(folder.env);
  if (!isDryRun && !folder.worktree) await revealState(folder, git);
  const goalText = goal === undefined ? folder.read("goal") : `${goal.trim()}\n`;
  if (!goalText?.trim())
    throw usageError("A loop needs a goal.", 'For example: evs loop init "Make the tests pass" --done "npm test"');
  if (!isDryRun) await recover(lastWorkplace(folder, git), listener.warn);

  // Deleting state/ is how a user starts afresh.
  const isAfresh = !folder.bytes("definition") && !existsSync(folder.pathOf("ledger"));
  if (isAfresh && !isDryRun) await Worktree.existing(folder, git)?.remove();

  const status = await git?.status();
  const onBranch = status !== undefined && status.branch !== DETACHED;
  let definition = definitionOf(folder, given, status?.branch, onBranch);
  const unseen = git && status && definition.worktree ? await unseenIn(folder, git, status, definition) : [];
  // A worktree holds only what is committed, and so would hold nothing of this project.
  if (!status?.head && unseen.length > 0 && !folder.worktree)
    definition = definitionOf(folder, given, status?.branch, false);
  const progress = resumed(progressOf(folder));
  if (isDryRun) return { definition, unseen: definition.worktree ? unseen : [] };

  const isNew = !folder.worktree;
  const contextIn = (one: Folder): TickContext => ({ ...listener, folder: one, definition, progress, note() {} });
  const { worktree } = await workplaceFor(folder, git, definition, contextIn).catch(async (error: unknown) => {
    // One that could not be made ready is not left behind, unless an earlier one's work is on its branch.
    if (isNew)
      await Worktree.existing(folder, git)
        ?.remove()
        .catch(() => undefined);
    throw error;
  });
  if (goal !== undefined || !existsSync(folder.pathOf("goal"))) folder.write("goal", goalText);
  folder.write("definition", `${JSON.stringify(definition, undefined, 2)}\n`);
  setStopped(folder, false);
  if (!worktree) {
    if (!folder.bytes("ledger")) folder.write("ledger", LEDGER_HEADING);
    writeProgress(folder, resumed(progressOf(folder)));
    return { definition, unseen: [] };
  }
  // The loop's own files reach the checkout with its first commit.
  if (isAfresh && worktree.folder.bytes("progress")) {
    for (const file of ["ledger", "resume", "progress"] as const) rmSync(worktree.folder.pathOf(file), { force: true });
  }
  worktree.give(folder, false);
  worktree.note({ isResumed: true, ...(given.check !== undefined && { verdict: undefined }) });
  await follow(worktree);
  const isWorthTrying = isNew || [given.check, given.done, given.setup].some(Boolean);
  const trial =
    isWorthTrying && (definition.check || definition.done)
      ? await tryOut(worktree, contextIn(worktree.folder))
      : undefined;
  const provided = new Set(worktree.record.provided);
  return { definition, worktree: worktree.git.top, unseen: unseen.filter((path) => !isAmong(provided, path)), trial };
}
