import { posix } from "node:path";
import type { Edit, Result } from "../../history/entry.ts";
import { type Part, partsOf } from "./parse.ts";

/** What a shell command did to files, as far as its words tell. */
export interface Change {
  /** Absolute if the directory is known. It can be a glob or a folder, and is absent where only the shell knew it. */
  path?: string;
  how: Edit["how"];
  /** Every line that was changed holds one of these. Absent if any line may have been. */
  within?: string[];
  /** Git has put it back as it was. */
  isRestored?: boolean;
}

const MAY_CHANGE = /\b(?:rm|mv|cp|tee|perl|restore|checkout) |sed (?!-n )|(?<![2-9=-])>/;
/** Programs that hardly ever fail without saying so. */
const RELIABLE = /^(?:cd|mkdir|echo|printf|cat|rm|mv|cp|g?sed|perl|tee)$/;

/** For a script of plain substitutions, text that each needs in a line. */
function needlesOf(script: string): string[] | undefined {
  const needles: string[] = [];
  const rest = script.replace(
    /\s*s([/|#,@:!])((?:\\.|(?!\1)[^\\])+)\1(?:\\.|(?!\1)[^\\])*\1g?\s*(?:;|$)/gy,
    (...it) => {
      const pieces = (it[2] as string).split(/^\^|\$$|\\[b<>./]|\./);
      const isPlain = !pieces.some((piece) => /[\\[\]*+?{}()|$\n]/.test(piece));
      needles.push(isPlain ? (pieces.sort((a, b) => b.length - a.length)[0] ?? "") : "");
      return "";
    },
  );
  return rest === "" && needles.every((needle) => /\w/.test(needle)) ? needles : undefined;
}

/** What `sed -i` or `perl -i` changed. With `isFed`, another program names the files. */
function editedInPlace(args: readonly string[], isFed: boolean): Change[] {
  if (!args.some((arg) => /^-[0-9Enprlsuwz]*i|^--in-place/.test(arg))) return [];
  const isScript = (at: number): boolean => /^-[0-9Enprlsuwz]*[ef]$/.test(args[at - 1] ?? "");
  const scripts = args.filter((_, at) => isScript(at));
  // The empty word is the suffix that BSD sed wants after -i.
  const operands = args.filter((arg, at) => arg !== "" && arg[0] !== "-" && !isScript(at));
  const within = needlesOf(scripts.length > 0 ? scripts.join(";") : (operands.shift() ?? ""));
  return (isFed ? [undefined] : operands).map((path) => ({ path, how: "change", within }));
}

function moved(operands: readonly string[], isCopy: boolean): Change[] {
  const target = operands.at(-1) ?? "";
  return operands.slice(0, -1).flatMap((source): Change[] => {
    const isIntoFolder =
      operands.length > 2 || target.endsWith("/") || (posix.extname(source) !== "" && posix.extname(target) === "");
    const written: Change = { path: isIntoFolder ? `${target}/${posix.basename(source)}` : target, how: "write" };
    return isCopy ? [written] : [{ path: source, how: "delete" }, written];
  });
}

function changesBy([program, ...args]: readonly string[]): Change[] {
  const operands = args.filter((arg) => arg !== "" && arg[0] !== "-");
  const all = (how: Change["how"], paths = operands, within?: string[]): Change[] =>
    paths.map((path) => ({ path, how, within }));
  // From another commit, it is a change like any other.
  const isRestored = !args.some((arg) => /^(?:--source|-s$|--ours|--theirs)/.test(arg)) && args.indexOf("--") < 2;
  const restored = (paths: string[]): Change[] => all("change", paths).map((change) => ({ ...change, isRestored }));
  switch (program) {
    case "git":
      if (args.some((arg) => /^(?:--cached|--staged|--dry-run|-n)$/.test(arg))) return [];
      if (args[0] === "restore") return restored(operands.slice(1));
      if (args[0] === "checkout") return args.includes("--") ? restored(args.slice(args.indexOf("--") + 1)) : [];
      return args[0] === "rm" || args[0] === "mv" ? changesBy(args) : [];
    case "rm":
      return all("delete");
    case "mv":
    case "cp":
      return moved(operands, program === "cp");
    case "tee":
      return args.includes("-a") ? all("change", operands, []) : all("write");
    case "sed":
    case "gsed":
    case "perl":
      return editedInPlace(args, false);
    case "xargs":
    case "find": {
      const at = args.findIndex((arg) => /^(?:g?sed|perl)$/.test(arg));
      return at < 0 ? [] : editedInPlace(args.slice(at + 1), true);
    }
    default:
      return [];
  }
}

export const absolute = (path: string, directory = "."): string =>
  /^(?:[/~$]|[A-Za-z]:[\\/])/.test(path) ? posix.normalize(path) : posix.join(directory, path);

/** Claude Code records the directory that a command ended in, so a `cd` may be in it already. */
function startOf(parts: readonly Part[], directory: string): string {
  const way = parts.reduce((from, { words }) => (words[0] === "cd" ? absolute(words[1] ?? "~", from) : from), ".");
  const end = `/${way.replace(/\/$/, "")}`;
  return directory.endsWith(end) ? directory.slice(0, -end.length) : directory;
}

/** The changes that a command is known to have made. One that failed has often made some before it did. */
export function changesOf(command: string, { outcome, text }: Result, directory = "."): Change[] {
  if (outcome === "refused" || !MAY_CHANGE.test(command)) return [];
  const parts = partsOf(command);
  const last = parts.findLast(({ words }) => words.length > 0);
  const complaints = text.slice(0, 20_000).match(/^(?:rm|mv|cp|g?sed|tee|.*\bcd): .*/gm) ?? [];
  const outer: string[] = [];
  let here = startOf(parts, directory);
  let mayBeSkipped = false;
  return parts.flatMap((part) => {
    const { after, words, outputs } = part;
    if (after === "(") outer.push(here);
    if (after === ")") here = outer.pop() ?? here;
    if (after === ";" || after === "\n") mayBeSkipped = false;
    const [program = ""] = words;
    const hasComplained = complaints.some((line) => line.includes(`${program}: `));
    const hasRun = after !== "||" && !hasComplained && (outcome === "ok" || (!mayBeSkipped && part !== last));
    mayBeSkipped ||= hasComplained || (program !== "" && !RELIABLE.test(program));
    if (program === "cd") here = absolute(words[1] ?? "~", here);
    // In a test, `>` compares.
    if (!hasRun || program === "[[") return [];
    const written = outputs.map(
      ({ path, appends }): Change => (appends ? { path, how: "change", within: [] } : { path, how: "write" }),
    );
    return [...changesBy(words), ...written].map((change) => {
      const path = change.path && absolute(change.path, here);
      return { ...change, path: path && !/[$`{]/.test(path) ? path.replace(/(?<=.)\/$/, "") : undefined };
    });
  });
}

/** Whether a path that a command named stands for a file: as itself, as a folder above it, or as a glob. */
export function covers(named: string, file: string): boolean {
  if (!named.includes("*")) return file === named || file.startsWith(`${named}/`);
  const names = file.split("/");
  return named.split("/").every((glob, at) => fits(glob, names[at]));
}

function fits(glob: string, name: string | undefined): boolean {
  const [first = "", ...pieces] = glob.split("*");
  const last = pieces.pop();
  if (name === undefined || last === undefined) return name === glob;
  let at = first.length;
  for (const piece of pieces) {
    if (!name.includes(piece, at)) return false;
    at = name.indexOf(piece, at) + piece.length;
  }
  return name.startsWith(first) && name.slice(at).endsWith(last);
}
