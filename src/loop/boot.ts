import { block } from "../compaction/brief/quote.ts";
import { BRIEF_MARK } from "../history/context.ts";
import { bytesOf, clip } from "../history/text.ts";
import { usageError } from "../system/errors.ts";
import { briefOfTicks } from "./memory.ts";
import type { Definition } from "./state/definition.ts";
import type { Folder } from "./state/folder.ts";
import type { Progress } from "./state/progress.ts";
import { driverText, stepText } from "./state/resume.ts";
import ORDERS from "./tick.md?raw";

const GOAL_BYTES = 16_000;
const RESUME_BYTES = 8000;
const BRIEF_BYTES = 32_000;

export function goalOf(folder: Folder): string {
  const goal = folder.read("goal")?.trim();
  if (!goal) throw usageError(`${folder.pathOf("goal")} is missing or empty.`, "Write the loop's goal there.");
  if (goal.includes("\0")) throw usageError(`${folder.pathOf("goal")} is not UTF-8 text.`, "Save it as UTF-8.");
  return goal;
}

/** What an agent's tick starts with. Every part is bounded, so the whole is as large at any tick as at the tenth. */
export function bootFor(
  folder: Folder,
  progress: Progress,
  { check, done }: Definition,
): { boot: string; prompt: string } {
  const notes = stepText(folder.read("resume") ?? "").trim();
  const label =
    bytesOf(notes) > RESUME_BYTES
      ? "state/RESUME.md, which has grown too long and must be cut down:"
      : "state/RESUME.md, as the last tick left it:";
  const boot = [
    `${BRIEF_MARK}: tick ${progress.tick + 1} of a loop]`,
    driverText({ ...progress, said: [] }),
    notes && block(label, clip(notes, RESUME_BYTES)),
    briefOfTicks(folder, BRIEF_BYTES),
  ];
  const prompt = [
    ORDERS.trim(),
    check && block("After each tick this must pass:", check),
    done &&
      block(
        progress.start?.hasPassed
          ? "The loop ends only when you say STATUS: done and this passes. It passed before any work, so it proves little:"
          : "The loop ends only when this passes:",
        done,
      ),
    (check || done) &&
      "If you change the scripts behind these commands, or delete or switch off tests, the loop stops for the user.",
    `# The goal\n\n${clip(goalOf(folder), GOAL_BYTES, "[…] Read all of it in state/GOAL.md first. […]")}`,
    ...progress.said.map(
      ({ tick, text }) =>
        `# What I said ${tick > progress.tick ? "since the last tick" : `before tick ${tick}`}\n\n${text}`,
    ),
  ];
  return { boot: boot.filter(Boolean).join("\n\n").toWellFormed(), prompt: prompt.filter(Boolean).join("\n\n") };
}
