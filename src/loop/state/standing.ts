import { unpushedIn } from "../git/push.ts";
import { branchOf } from "../worktree/record.ts";
import type { Definition } from "./definition.ts";
import type { Folder } from "./folder.ts";
import { isStopped, type Message, messagesFor } from "./inbox.ts";
import { type Ending, goalSum, limitReached, type Progress, progressOf, resumed } from "./progress.ts";

/** Where a loop stands between ticks, with what the user has said and done since the last. */
export interface LoopState {
  definition: Definition;
  progress: Progress;
  messages: Message[];
  ending?: Ending;
  waitUntil?: Date;
  /** Why its work has not landed, or is not pushed. */
  waiting: string[];
}

/** A message or a new goal resumes a loop, as does asking for that. None of them lifts a limit. */
export function loopStateOf(folder: Folder, resumes = false, messages = messagesFor(folder)): LoopState {
  const definition = folder.definition();
  const saved = progressOf(folder);
  const { worktree } = folder;
  const isGoalNew = saved.goal !== undefined && saved.goal !== goalSum(folder);
  // What was done may no longer be, on top of what the user has committed since.
  const { hasPassed, isDone } = worktree?.verdict ?? {};
  const isUndone = /^(done|claimed)$/.test(saved.ending?.kind ?? "") && (hasPassed === false || isDone === false);
  const isAnswered = messages.length > 0 || isGoalNew;
  const progress =
    resumes || worktree?.isResumed
      ? resumed(saved)
      : isAnswered || isUndone
        ? { ...resumed(saved), waitUntil: saved.waitUntil, trusted: saved.trusted }
        : saved;
  const now = folder.env.now();
  const stopped: Ending | undefined = isStopped(folder) ? { kind: "stopped", why: "You stopped it." } : undefined;
  const waitUntil = new Date(progress.waitUntil ?? 0);

  const unlanded = worktree?.waits && `Its work waits on the branch ${branchOf(worktree)}, as ${worktree.waits}.`;
  const { waits, refusal } = definition.push ? unpushedIn(folder.store) : {};
  const isReached = progress.ending?.kind === "done" || progress.ending?.kind === "claimed";
  const advice = "Mend that, and the next `evs loop run` or tick carries on from there.";
  const why =
    (isReached && unlanded && `The goal is reached. ${unlanded}`) ||
    (refusal && !resumes && !isAnswered && `The push was refused: ${refusal}`);
  const ending: Ending | undefined = why ? { kind: "needs-you", why, advice } : progress.ending;
  return {
    definition,
    progress,
    messages,
    ending: ending ?? stopped ?? limitReached(progress, definition, now),
    waitUntil: waitUntil > now ? waitUntil : undefined,
    waiting: [unlanded, waits && `The push waits, as ${waits}`].filter((text): text is string => Boolean(text)),
  };
}
