// Tells looking from doing, and two runs of the same check.

import { clip } from "../../history/text.ts";
import { partsOf } from "./parse.ts";

const LOOKS =
  /^(cat|sed|rg|grep|ls|find|fd|head|tail|nl|wc|pwd|echo|printf|cd|awk|sort|uniq|cut|tr|jq|tree|which|command|type|test|\[|true|sleep|stat|file|diff|date|env|export|set|xargs|du|for|do|done|if|then|else|fi|while|git (status|diff|log|show|rev-parse|rev-list|branch|grep|ls-files|ls-tree|merge-base|remote|blame|cat-file))( |$)/;
/** These run the command that follows them. */
const WRAPPER = /^(?:(?:env|corepack|time|nice|nohup|timeout|exec)(?: (?:-u \S+|-\S+|\w+=\S*|\d+[smh]?))* )+/;
const SAVES = /^(git (commit|push|merge|tag|rebase|cherry-pick|revert)|gh (pr|release) (create|merge))( |$)/;
/** Those commands, where they only look, rehearse or give up. */
const SAVES_NOTHING =
  / --(?:abort|quit|dry-run|help|no-commit)\b|push.* -n\b|\btag(?:\s*$| +(?:\d?>|-[ldn]|--(?!annotate|sign|force|message)))/;

/** Output that tells of something going wrong. A pipe hides the exit code, so that alone does not. */
export const TROUBLE = /(?<!\b0 )(?:error|fail)|panic|fatal|exception|cannot|not found|denied|undefined|conflict|✗|×/i;

/** The program and subcommand of each part that does more than look, such as `go test` or `npm run lint`. */
export function deedsOf(command: string): string[] {
  if (command !== last.command) last = { command, deeds: findDeeds(command) };
  return last.deeds;
}

/** Each command is asked about twice running: for its output, and for the state of the work. */
let last: { command: string; deeds: string[] } = { command: "", deeds: [] };

const findDeeds = (command: string): string[] => [...new Set(linesOf(command).flatMap((line) => deedOf(line) ?? []))];

/** Each simple command, with any text that it only passes on as one quoted word. One within the arguments of another is none. */
const linesOf = (command: string): string[] =>
  partsOf(command)
    .filter(({ after }, at, parts) => after !== ")" && !(after === "(" && parts[at - 1]?.words.length))
    .map(({ words }) =>
      words
        .map((word) => (/\s/.test(word) ? `'${word.slice(0, 200).replace(/\s/g, "_")}'` : word))
        .join(" ")
        .replace(WRAPPER, "")
        .replace(/^git -[Cc] \S+/, "git"),
    );

function deedOf(line: string): string | undefined {
  const deed = /^[\w./[-]+(?: [a-z][\w:-]*(?= |$)){0,2}/.exec(line)?.[0];
  return deed && (!LOOKS.test(deed) || line.startsWith("sed -i")) ? deed : undefined;
}

/** Whether a command sets out to commit, push or the like. */
export const savesWork = (command: string, deeds: readonly string[]): boolean =>
  deeds.some((deed) => SAVES.test(deed)) &&
  linesOf(command).some((line) => SAVES.test(deedOf(line) ?? "") && !SAVES_NOTHING.test(line));

const SAVE_FAILED =
  /^(?: ! \[(?:remote )?rejected\]|fatal: |error: (?:failed to push|src refspec|could not apply|pathspec|Your local changes|Committing is not)|Automatic merge failed|husky - .*(?:failed|exited)|pull request create failed|a pull request .* already exists)/m;
const NOTHING_SAVED =
  /^(?:Everything up-to-date|Already up.to.date|Current branch \S+ is up to date|nothing (?:added )?to commit|no changes added to commit)/m;

/** What such a command's output says. It counts for more than the exit code, which a pipe or a later command hides. */
export function savesIn(command: string, output: string): { lines: string[]; hasFailed: boolean; wasIdle: boolean } {
  const text = clip(output, 20_000);
  const lines: string[] = [];
  // A fetch lists its refs as a push does, but under `From`.
  let isPush = true;
  for (const line of text.split(/\r?\n/)) {
    if (/^(?:To|From) \S+$/.test(line)) isPush = line.startsWith("To");
    const isRef = /^ (?:[ +*] (?:[0-9a-f]+\.{2,3}[0-9a-f]+|\[new \w+\]) +\S+ -> |- \[deleted\])/.test(line);
    if (isRef ? isPush : /^\[[^\]]+ [0-9a-f]{7,}\] |^https:\S+\/pull\/\d+$/.test(line)) lines.push(line);
  }
  const exists = text.includes("already exists:\n");
  return {
    lines: exists ? lines.filter((line) => !line.startsWith("https:")) : lines,
    hasFailed: SAVE_FAILED.test(text),
    // These print the same words after a quiet commit that did go through.
    wasIdle: NOTHING_SAVED.test(text) && !/\bgit (?:status|stash|pull)\b/.test(command),
  };
}

/** The command without what only changes how its output is shown. */
export function coreOf(command: string): string {
  // Only the end is searched, since the time that takes is the square of a run of blanks.
  const at = Math.max(0, command.length - 200);
  return (
    command.slice(0, at) + command.slice(at).replace(/(\s*2>&1|\s*\|\s*(tail|head)( -n)? -?\d+)+\s*$/, "")
  ).trim();
}

/** The file that a command does nothing but print, and the line that it starts at. */
export function printedFile(command: string): { path: string; line: number } | undefined {
  const match =
    /^(?:cat(?: -n)?|nl -ba|head(?: -n)? -?\d+|sed -n '?(\d+),\d+p'?) '?([^\s'"|;&<>*]+)'?(?: \| sed -n '[\d,p;]+')?$/.exec(
      command,
    );
  return match?.[2] ? { path: match[2], line: Number(match[1] ?? 1) } : undefined;
}

/** What the programs of a command that do more than look are given to work on, such as a test file or a filter. */
function findOperands(command: string): Map<string, string[]> {
  const found = new Map<string, string[]>();
  for (const line of linesOf(command)) {
    const deed = line.startsWith("cd ") ? "cd" : deedOf(line);
    const words = deed ? line.slice(deed.length).split(" ") : [];
    const named = words
      .map((word) => word.replace(/^-[^=]*=?|^\.\/|\/?\.\.\.$/g, ""))
      .filter((word) => /[A-Za-z]/.test(word));
    if (deed) found.set(deed, named);
  }
  return found;
}

const MESSAGE =
  /\bgit(?: -[Cc] \S+){0,8} commit\b[^\n;&]{0,500}?(?:<<-?\s*['"]?\w+['"]?.*\n\s*(.+)|-\w*m\s*(?:"(?!\$\()([^"\n]+)|'([^'\n]+)))/g;

/** The first line of the message of each commit. */
export const subjectsOf = (command: string): string[] =>
  [...command.slice(0, 8000).matchAll(MESSAGE)].flatMap((match) => match.slice(1).find(Boolean) ?? []);

export interface Ran {
  command: string;
  deeds: readonly string[];
}

/** Each run is compared with many others. */
const operands = new WeakMap<Ran, Map<string, string[]>>();
const operandsOf = (ran: Ran, deed: string): string[] =>
  operands.getOrInsertComputed(ran, () => findOperands(ran.command)).get(deed) ?? [];

/** Whether a run that passed shows that these programs of a failed one would now pass: it gave them nothing narrower. */
export function clears(passed: Ran, failed: Ran, deeds = failed.deeds): boolean {
  if (passed.command === failed.command) return true;
  if (!deeds.every((deed) => passed.deeds.includes(deed))) return false;
  const [here, there] = [passed, failed].map((ran) => operandsOf(ran, "cd").join());
  const isCovered = (deed: string): boolean =>
    SAVES.test(deed) ||
    operandsOf(passed, deed).every((operand) => operandsOf(failed, deed).some((one) => one.startsWith(operand)));
  return (here === there || !here || !there) && deeds.every(isCovered);
}
