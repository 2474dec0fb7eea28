import type { Outcome, Result } from "../../history/entry.ts";
import { head } from "../../history/text.ts";
import { deedsOf, savesIn, savesWork, TROUBLE } from "../shell/deeds.ts";

/** What runners, compilers and git print of a failure, as against a name or a line of code with "error" in it. */
const FAILURE =
  /^\s*(?:--- )?FAIL(?:ED)?\b|^\s*[✗×] |^not ok |^panic: |^Traceback |^fatal: |^CONFLICT |^npm (?:ERR!|error) |^error(?:\[\w+\])?: |: error TS\d|\bERROR task failed|^make.*\*\*\* |(?<![\w.])[1-9]\d* (?:failed|failing|fail)\b|command not found$/m;
/** That, or a line that names a place in a file. */
const PLACE = new RegExp(`${FAILURE.source}|:\\d+:`);
const PASSED = /\b\d+ (?:passed|passing|pass|tests?|issues?)\b/;
/** The exit code is then another program's. */
const HIDES_CODE = /\|\s*(?:tail|head|grep|rg|tee|sed|cat|sort|wc)\b|\|\|\s*(?:true|echo)\b|;\s*echo\b/;
/** These print what others wrote, such as the log of a failed job. */
const SHOWS = /^(?:gh|curl|docker logs|kubectl|journalctl|git)\b/;
const ENDS_CHARS = 6000;
const TOTALS_CHARS = 600;
const LINE_BYTES = 160;

export const printsFailure = (command: string, output: string): boolean =>
  deedsOf(command).some((deed) => !SHOWS.test(deed)) && FAILURE.test(output.slice(-ENDS_CHARS));

/** Whether a command that exited with 0 has failed all the same. */
export const hasHiddenFailure = (command: string, output: string): boolean =>
  HIDES_CODE.test(command) && printsFailure(command, output);

/** How a command went, and the line or two of its output that say so. */
export function endingOf(
  command: string,
  { outcome, text }: Pick<Result, "outcome" | "text">,
): { outcome: Outcome; gist?: string } {
  if (outcome === "refused") return { outcome };
  const saved = savesWork(command, deedsOf(command)) ? savesIn(command, text) : undefined;
  const hasFailed = outcome === "failed" || (outcome === "ok" && (saved?.hasFailed || hasHiddenFailure(command, text)));
  // Runners print their totals last.
  const end = text.slice(hasFailed ? -ENDS_CHARS : -TOTALS_CHARS);
  const lines = end
    .split("\n")
    .slice(Number(end.length < text.length))
    .filter((line) => /\w/.test(line) && !/^Exit code |^\s+at /.test(line));
  const find = (pattern: RegExp): string[] | undefined => {
    const found = lines.filter((line) => pattern.test(line));
    return found.length > 0 ? found : undefined;
  };
  const isShort = end.length === text.length && lines.length <= 2;
  const telling = hasFailed
    ? (find(PLACE) ?? find(TROUBLE) ?? lines.slice(-1))
    : saved?.lines.length
      ? saved.lines
      : isShort
        ? lines
        : (find(PASSED)?.slice(-1) ?? []);
  const gist = telling.slice(0, 2).map((line) => head(line.trim(), LINE_BYTES));
  return { outcome: hasFailed ? "failed" : outcome, gist: gist.join("\n") || undefined };
}
