import { posix } from "node:path";
import { commandsIn } from "../../compaction/shell/parse.ts";

/** What a command runs: a file, a script of a package.json, or a recipe of make or just. Paths are relative. */
export type Run = { kind: "file"; path: string } | { kind: "package" | "make" | "just"; folder: string; name: string };

/** These run the command that follows them. */
const WRAPPER = /^(?:if|elif|while|until|!|time|exec|env|nice|nohup|timeout|xvfb-run|npx|bunx|-.*|\d+[smh]?|\w+=.*)$/;
const MANAGER = /^(?:uv|poetry|pipenv|pdm|hatch|pixi|bundle|deno|go)$/;
const SHELL = /^(?:ba|da|z|k)?sh$/;
const INTERPRETER = /^(?:\.|source|(?:ba|da|z|k)?sh|python[\d.]*|node|tsx|ts-node|bun|ruby|perl|php|lua|Rscript)$/;
/** After one of these an interpreter's arguments are code, a module's or a test runner's. */
const NO_SCRIPT = /^(?:-[mpc]|--test|--eval|--check)$/;

function withoutWrappers(words: readonly string[]): readonly string[] {
  const [first = "", second = ""] = words;
  if (MANAGER.test(first) && /^(?:run|exec)$/.test(second)) return withoutWrappers(words.slice(2));
  return WRAPPER.test(first) ? withoutWrappers(words.slice(1)) : words;
}

function runsOf([program = "", ...args]: readonly string[], folder: string): Run[] {
  const name = posix.basename(program);
  const operands = args.filter((arg) => !/^-|=/.test(arg));
  const file = (path = ""): Run[] =>
    /^$|^[/~]|[$*`]/.test(path) ? [] : [{ kind: "file", path: posix.join(folder, path) }];
  if (/^(?:npm|pnpm|yarn|bun)$/.test(name) && !/\.\w+$/.test(operands.at(-1) ?? "")) {
    const script = /^run(?:-script)?$/.test(operands[0] ?? "") ? operands[1] : operands[0];
    return script ? [{ kind: "package", folder, name: script === "t" ? "test" : script }] : [];
  }
  if (name === "make" || name === "just")
    return (operands.length > 0 ? operands : [""]).map((recipe) => ({ kind: name, folder, name: recipe }));
  if (!INTERPRETER.test(name))
    return program.includes("/") || /\.(?:py|[cm]?[jt]s|go)$/.test(program) ? file(program) : [];
  const flags = args.slice(0, args.indexOf(operands[0] ?? "") + 1 || undefined);
  if (SHELL.test(name) && flags.some((flag) => /^-\w*c$/.test(flag)))
    return runsIn(args.find((arg) => arg[0] !== "-") ?? "", folder);
  if (flags.some((flag) => NO_SCRIPT.test(flag) || (flag === "-e" && !SHELL.test(name)))) return [];
  return file(operands.find((arg) => !/^(?:pipefail|run|tsx)$/.test(arg)));
}

/** Not the files that it only reads, nor tests that it hands to a runner. */
export function runsIn(command: string, start = "."): Run[] {
  let folder = start;
  return commandsIn(command).flatMap((all) => {
    const words = withoutWrappers(all);
    if (words[0] === "cd" && words[1] && !/^[/~]|\$/.test(words[1])) folder = posix.join(folder, words[1]);
    return runsOf(words, folder);
  });
}

export const scriptsIn = (command: string): string[] =>
  runsIn(command).flatMap((run) => (run.kind === "file" ? run.path : []));
