import type { Row } from "../../history/context.ts";
import { type Fields, fields, string } from "../../system/json.ts";

// What Claude Code's own compaction puts back. Where that does not run, as from the shell, evs does.

const SKILL = /^Base directory for this skill: (.*)/;
const RESTORED = /Restored after a compaction \((.*)\):\n/;

/** The label is how the next compaction knows it again. */
export const restoredText = (row: Row, text: string): string =>
  RESTORED.test(text.slice(0, 1000))
    ? text.slice(text.search(RESTORED))
    : `Restored after a compaction (${row.restores}):\n${text}`;

/** What a record is the latest word on, if it is something that a compaction restores. */
export function topicOf(record: Fields, text: string): string | undefined {
  const { type, path, reminderType } = fields(record.attachment);
  switch (type) {
    case "nested_memory":
      return `rules in ${string(path)}`;
    case "plan_mode":
      return reminderType === "sparse" ? undefined : "plan mode";
    case "plan_mode_exit":
      return "plan mode";
    case "invoked_skills":
      return "skills";
    case "plugin_note":
      return RESTORED.exec(text.slice(0, 1000))?.[1];
    default:
      return record.isMeta && SKILL.test(text) ? `skill in ${SKILL.exec(text)?.[1]}` : undefined;
  }
}
