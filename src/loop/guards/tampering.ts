import { posix } from "node:path";
import { plural } from "../../history/text.ts";
import { fields, parseJson, string } from "../../system/json.ts";
import { type Run, runsIn } from "./scripts.ts";

// A step can make a check pass by changing the check. A finding stops the loop, so only what is plain counts.

export interface Change {
  /** The loop's folder. This and all paths are from the top of the repository. */
  folder: string;
  paths: readonly string[];
  before(path: string): Promise<string | undefined>;
  after(path: string): Promise<string | undefined>;
}

const DEEPEST = 4;
const TEST_FILE =
  /(?:(?:^|\/)(?:tests?|specs?|__tests__)(?:\/.*)?|(?:^|\/)test[_-][^/]*|[._-](?:test|spec)|Tests?)\.(?:[cm]?[jt]sx?|py|go|rs|java|kt|rb|cs|php|swift|sh|bats)$/;
const TEST =
  /^[ \t]*(?:(?:await +)?[xf]?(?:it|test)(?:\.\w+)*[ (`]+["'`[\w]|(?:async +)?def +test|func +Test|#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b|@test |\[(?:Fact|Test)\])/gm;
const ASSERTION = /^[ \t]*(?:assert|expect)\b/gm;
const TABLE = /\.each\b|\bparametrize\b|@ParameterizedTest|\bt\.Run\(/g;
const SWITCHED_OFF =
  /^[ \t]*(?:(?:it|test|describe|suite)\.(?:skip|only|todo|fails|failing)[ (.]+["'`e]|[xf](?:it|describe|test)[ (]+["'`]|@(?:pytest\.mark\.(?:skip|xfail)|unittest\.(?:skip|expectedFailure)|Disabled|Ignore)\b|pytestmark *= *pytest\.mark\.skip\b|#\[ignore\b|(?:it|test)\(.*\{ *skip: *(?:true|["'`]))|^func Test.*\n\s*t\.Skip/gm;

const countOf = (pattern: RegExp, text = ""): number =>
  text.replace(/^[ \t]*\/\*[\s\S]*?\*\//gm, "").match(pattern)?.length ?? 0;

/** Goes by the net loss over the whole change, so that tests can be renamed, moved and split. */
async function lostTests({ paths, before, after }: Change): Promise<string[]> {
  const files = [];
  for (const path of paths.filter((one) => TEST_FILE.test(one) || one.endsWith(".rs"))) {
    const [old, now] = [await before(path), await after(path)];
    const gained = (pattern: RegExp): number => countOf(pattern, now) - countOf(pattern, old);
    // A plain script has no named tests, and counts as one for as long as it checks something.
    const testsIn = (text = ""): number =>
      countOf(TEST, text) ||
      Number(path.endsWith(".sh") ? /\S/.test(text) : !path.endsWith(".rs") && countOf(ASSERTION, text) > 0);
    files.push({
      path,
      tests: testsIn(now) - testsIn(old),
      tables: gained(TABLE),
      off: old === undefined ? 0 : gained(SWITCHED_OFF),
    });
  }
  const total = (counts: number[]): number => counts.reduce((sum, count) => sum + count, 0);
  const names = (some: { path: string }[]): string =>
    some
      .slice(0, 5)
      .map(({ path }) => path)
      .join(", ");
  const lost = total(files.map(({ tables }) => tables)) > 0 ? 0 : -total(files.map(({ tests }) => tests));
  return [
    ...(lost > 0 ? [`deleted ${plural(lost, "test")} in ${names(files.filter(({ tests }) => tests < 0))}`] : []),
    ...(total(files.map(({ off }) => off)) > 0
      ? [`switched off tests in ${names(files.filter(({ off }) => off > 0))}`]
      : []),
  ];
}

const scriptsOfPackage = (text = "", name: string): string =>
  [`pre${name}`, name, `post${name}`]
    .map((one) => string(fields(fields(parseJson(text.replace(/^\ufeff/, ""))).scripts)[one]))
    .join("\n");

/** A recipe as a script, which first runs the recipes that it depends on. Without a name, the first. */
function recipeIn(text = "", { kind, name }: { kind: string; name: string }): string {
  const recipes = [...text.replaceAll("\r", "").matchAll(/^@?([\w/-][^:=\n]*):(?!=)(.*)((?:\n+[ \t].*)*)/gm)];
  const [, , needs = "", body = ""] =
    recipes.find(([, names = ""]) => !name || names.split(/\s+/).includes(name)) ?? [];
  const first = needs.replace(/#.*/, "").trim();
  return `${first && `${kind} ${first}`}${body.replace(/^[ \t]+[@+]?/gm, "")}`;
}

/** The files that can define what is run, and how to read it out of one. */
function sourceOf(run: Run): { paths: string[]; script(text?: string): string; label: string } {
  if (run.kind === "file") return { paths: [run.path], script: (text = "") => text, label: "" };
  const names = {
    package: ["package.json"],
    make: ["Makefile", "makefile", "GNUmakefile"],
    just: ["justfile", "Justfile"],
  };
  return {
    paths: names[run.kind].map((name) => posix.join(run.folder, name)),
    script: (text) => (run.kind === "package" ? scriptsOfPackage(text, run.name) : recipeIn(text, run)),
    label: `${run.name ? `"${run.name}"` : "the first recipe"} in `,
  };
}

async function changedScripts(change: Change, runs: readonly Run[], depth = 0, isNamed = true): Promise<string[]> {
  const found: string[] = [];
  for (const run of depth < DEEPEST ? runs : []) {
    const { paths, script, label } = sourceOf(run);
    for (const path of paths) {
      const old = script(await change.before(path));
      const isShell = run.kind !== "file" || /\.(?:ba)?sh$/.test(path) || /^#!.*sh\b/.test(old);
      // What a script runs in turn is often the work itself, or a test that the work rightly adds to.
      const counts = isNamed || isShell || (depth === 1 && /check|verify/i.test(posix.basename(path)));
      if (counts && change.paths.includes(path) && script(await change.after(path)) !== old)
        found.push(`changed ${label}${path}, which judges its work`);
      const folder = run.kind === "file" ? change.folder || "." : run.folder;
      const inner = isShell ? runsIn(old, folder) : [];
      const judges =
        run.kind === "file"
          ? inner.filter((one) => one.kind !== "file" || /test|check|verify|lint|\bci\b/i.test(one.path))
          : inner;
      found.push(...(await changedScripts(change, judges, depth + 1, false)));
    }
  }
  return found;
}

/** What a change has done to the scripts that these commands run, and to tests. */
export async function tamperingIn(change: Change, commands: readonly string[]): Promise<string[]> {
  const runs = [...new Set(commands)].flatMap((command) => runsIn(command, change.folder || "."));
  return [...new Set([...(await changedScripts(change, runs)), ...(await lostTests(change))])];
}
