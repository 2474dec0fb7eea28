import type { Call, Result } from "../../history/entry.ts";

/** Whether a call's edits went through. A script that also runs commands mostly fails by those, unless it says otherwise. */
export function wereEditsApplied(call: Call, { outcome, hasEdited }: Result): boolean {
  if (outcome !== "failed") return outcome !== "refused";
  return hasEdited ?? call.actions.some(({ kind }) => kind === "run");
}
