import { join } from "node:path";
import { parseDurationMs } from "../../history/sizes.ts";
import { oneLine } from "../../history/text.ts";
import type { Judged } from "../guards/judge.ts";
import type { Definition } from "../state/definition.ts";
import type { Changes } from "./changes.ts";
import { type Committing, type Git, refusalOf } from "./git.ts";
import { stampOf } from "./stamps.ts";

// A tick is one commit. Where there is a check, the work is committed first, so that the check sees what the user's
// hooks have made of it, and the tick's record is amended to that commit.

const FORMATTING_ROUNDS = 3;
const LEAST_HOOK_MS = 5000;

type Files = Pick<Changes, "paths" | "users">;

export const hooksMsOf = ({ tickTime }: Definition): number => Math.max(LEAST_HOOK_MS, parseDurationMs(tickTime) ?? 0);

const subjectOf = (tick: number, text: string): string => oneLine(`Tick ${tick}: ${text}`, 72);
const headOf = ({ line, summary, outcome, progress }: Judged): string =>
  `${subjectOf(progress.tick, summary || outcome)}\n\n${line.slice(2)}`;
const unjudged = (tick: number): string => `Evs-Step: ${tick}`;

export const commitMessageOf = (judged: Judged): string => `${headOf(judged)}\n\nEvs-Tick: ${judged.progress.tick}`;

/** A hook that formats changes the files, and then passes or fails. Either way its changes belong in the commit. */
async function commitFormatted(git: Git, paths: readonly string[], message: string, how: Committing) {
  const stampsNow = (): string => paths.map((path) => stampOf(join(git.top, path))).join();
  for (let [round, next] = [1, how]; ; round += 1) {
    const before = stampsNow();
    const refusal = await refusalOf(git.commit(paths, message, next));
    if (round === FORMATTING_ROUNDS || stampsNow() === before) return refusal;
    if (!refusal) next = { hooksMs: how.hooksMs, spared: how.spared, amends: true };
  }
}

/** Commits a step's work ahead of its record. Gives what git said, if it refused. The work then stays in the tree. */
export async function commitWork(
  git: Git,
  { paths, users: spared }: Files,
  { tick, summary }: { tick: number; summary: string },
  definition: Definition,
): Promise<string | undefined> {
  if (paths.length === 0) return undefined;
  const message = `${subjectOf(tick, summary || "ok")}\n\n${unjudged(tick)}`;
  return commitFormatted(git, paths, message, { hooksMs: hooksMsOf(definition), spared });
}

/** The same for the record, with whatever else is left. `hasWork`: there is more than the loop's own files. */
export async function commitTick(
  git: Git,
  { paths, users: spared }: Files,
  judged: Judged,
  definition: Definition,
  hasWork: boolean,
): Promise<string | undefined> {
  const hooksMs = hooksMsOf(definition);
  const { tick } = judged.progress;
  const hasChecks = Boolean(definition.check || definition.done);
  const last = hasChecks
    ? await git.text(["log", "-1", "--format=%B", "--ignore-missing", "HEAD", "--not", "--remotes", "--"])
    : "";
  if (!last.split("\n").includes(unjudged(tick)))
    return paths.length > 0 ? commitFormatted(git, paths, commitMessageOf(judged), { hooksMs, spared }) : undefined;
  // What a hook has added to the message stays.
  const message = last
    .replace(unjudged(tick), `Evs-Tick: ${tick}`)
    .replace(new RegExp(`Tick ${tick}: .*`), () => headOf(judged));
  return commitFormatted(git, paths, message, { hooksMs, spared, amends: true, rewords: true, skipsHooks: !hasWork });
}
