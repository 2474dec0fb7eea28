import { describe, expect, test } from "vitest";
import { briefOf, parse } from "../../../test/support/briefs.ts";
import { browse, codeMode, DIALECTS, moduleOf, patchOf } from "../../../test/support/dialects.ts";
import { script } from "../../../test/support/transcripts-codex.ts";

const OLD = "const retryLimit = readSetting(settingsFile, 'old_default');";
const NEW = "const retryLimit = readSetting(settingsFile, 'new_default');";
const OTHER = "export const backoffMs = scaleDelay(retryLimit, baseDelay);";
const FAILURE = "src/retry.ts(3,7): error TS2304: Cannot find name 'scaleDelay'.";

function expectOnlyAsPast(brief) {
  const lines = brief.split("\n").filter((line) => /TS2304|Errors that|Failed run/.test(line));
  expect(lines).toEqual([expect.stringMatching(/^Ran `npm run check` .*, which failed then and passed later: /)]);
}

describe.each(DIALECTS)("%s", (_name, begin) => {
  function begun() {
    const agent = begin();
    agent.t.prompt("Fix the retries.");
    return { ...agent, seen: agent.read("src/retry.ts", [OLD, OTHER]) };
  }

  test("lines stand whole and in order under their file, address and line number", () => {
    const { t, seen } = begun();
    expect(parse(briefOf(t)).blocks).toContainEqual({
      label: "File `src/retry.ts`:",
      text: `@@${seen.at}:1\n${OLD}\n${OTHER}`,
    });
  });

  test.each([
    ["whole", OLD, NEW],
    ["in part", "old_default", "new_default"],
  ])("a line that an edit replaced %s is gone, from a search's output too", (_how, before, after) => {
    const { t, run, edit } = begun();
    run("rg -n retryLimit src", `src/retry.ts:1:${OLD}`);
    edit("src/retry.ts", OLD, before, after);
    const brief = briefOf(t, 20_000, { focus: "retryLimit" });
    expect(brief).not.toContain("old_default");
    expect(brief).toContain("new_default");
    expect(brief).toContain(OTHER);
  });

  test("a line that a second edit put back is current again", () => {
    const { t, edit } = begun();
    edit("src/retry.ts", OLD, OLD, NEW);
    edit("src/retry.ts", NEW, NEW, OLD);
    expect(briefOf(t)).toContain(OLD);
    expect(briefOf(t)).not.toContain(NEW);
  });

  test("an edit to another file leaves the same line standing here", () => {
    const { t, edit } = begun();
    edit("src/upload.ts", OLD, OLD, NEW);
    expect(briefOf(t)).toContain(OLD);
  });

  test("nothing is shown of a file as it was before it was written anew", () => {
    const { t, write } = begun();
    write("src/retry.ts", [NEW]);
    expect(briefOf(t)).toContain(NEW);
    expect(briefOf(t)).not.toMatch(/old_default|backoffMs/);
  });

  test.each([
    `cat > src/retry.ts <<'EOF'\n${NEW}\nEOF`,
    `cat <<EOF >src/retry.ts\n${NEW}\nEOF`,
    "rm -f src/retry.ts",
    "rm -r src",
    "rm src/*.ts",
    "git mv src/retry.ts src/again.ts",
    "cp /tmp/fixed.ts src/retry.ts",
    "git checkout main -- src/retry.ts",
    "sed -i 1,2d src/retry.ts",
    "sed -Ei 's/old_\\w+|x/y/' src/retry.ts",
  ])("nor before the shell replaced it with %j", (command) => {
    const { t, run } = begun();
    run(command, "");
    expect(briefOf(t)).not.toMatch(/old_default|backoffMs/);
  });

  test.each([
    ["sed -i 's/old_default/new_default/g' src/retry.ts", 0],
    ["cd src && sed -i '' -e 's|a_b|c|' -e \"s/\\bold_default\\b/new_default/\" retry.ts", 0],
    ["perl -pi -e 's/old_default/new_default/' src/*.ts", 0],
    ["rg -l retryLimit | xargs sed -i.bak 's/old_default/new_default/'", 0],
    ["sed -i 's/old_default/new_default/' src/retry.ts && npm test", 1],
  ])("%j, ending with %i, takes out the lines that it matched and no others", (command, exitCode) => {
    const { t, run } = begun();
    run("rg -n retryLimit src", `src/retry.ts:1:${OLD}`);
    run(command, "", exitCode);
    const brief = briefOf(t, 20_000, { focus: "retryLimit" });
    expect(brief).not.toContain(OLD);
    expect(brief).toContain(OTHER);
  });

  test.each([
    ["sed 's/old_default/new_default/' src/retry.ts", 0],
    ["sed -i 's/old_default/new_default/' src/upload.ts", 0],
    ["git rm --cached src/retry.ts", 0],
    ["rm -r project", 0],
    ["npm test && rm src/retry.ts && ls", 1],
    ["cat >> src/retry.ts <<'EOF'\nrm src/retry.ts\nEOF", 0],
    ["echo 'a; rm src/retry.ts '", 0],
    ["rm test/retry.ts", 0],
    ["cat log 2> src/retry.ts.log", 0],
    ["rm src/retry.ts", 1],
  ])("%j, ending with %i, replaces nothing", (command, exitCode) => {
    const { t, run } = begun();
    run(command, "", exitCode);
    expect(briefOf(t)).toContain(OLD);
  });

  test("a failure stands until a later run clears it", () => {
    const { t, run } = begun();
    run("npm run check", FAILURE, 1);
    run("npm run format", "Formatted 3 files.");
    expect(briefOf(t)).toMatch(/Errors that no later run cleared:\n- `npm run check` failed/);
    expect(briefOf(t)).toContain(FAILURE);
  });

  test.each([
    ["the same command", "npm run check", "All good."],
    ["a run that prints nothing", "npm run check", ""],
    ["a run through a pipe", "npm run check 2>&1 | tail -5", "All good."],
    ["a wider run that counts no errors", "npm run check -- --all", "Found 0 errors."],
  ])("a failure that %s cleared is told only as past", (_how, command, output) => {
    const { t, run } = begun();
    run("npm run check", FAILURE, 1);
    run(command, output);
    expectOnlyAsPast(briefOf(t, 20_000, { focus: "scaleDelay" }));
  });

  test("so is one that a run in the background cleared", () => {
    const { t, run, startJob, endJob } = begun();
    run("npm run check", FAILURE, 1);
    startJob("npm run check", 7);
    expect(briefOf(t, 20_000, { focus: "scaleDelay" })).toContain(FAILURE);
    endJob(7, "");
    expectOnlyAsPast(briefOf(t, 20_000, { focus: "scaleDelay" }));
  });

  test("a focus brings in old lines, by a word in them or by their file's name", () => {
    const agent = begun();
    agent.read("src/billing.ts", moduleOf("invoice"));
    browse(agent, 40);
    const wanted = moduleOf("invoice")[17];
    expect(briefOf(agent.t, 8000)).not.toContain(wanted);
    for (const focus of ["what about invoice_value17?", "keep billing.ts.", "the billing code"])
      expect(briefOf(agent.t, 8000, { focus }), focus).toContain(wanted);
  });
});

test.each([
  ["FAIL retry.test.ts", NEW, OLD],
  ["Script error:\napply_patch verification failed: no such line", OLD, NEW],
])("a script that patches, tests and prints %j leaves the line that is in the file", (output, current, stale) => {
  const { t, read } = codeMode();
  t.prompt("Fix the retries.");
  read("src/retry.ts", [OLD, OTHER]);
  const patch = patchOf("Update File: src/retry.ts", ["@@", `-${OLD}`, `+${NEW}`]);
  const testing = script("npm test", output, 1);
  t.call({ ...testing, input: `await tools.apply_patch(${JSON.stringify(patch)});\n${testing.input}` });
  expect(briefOf(t)).toContain(current);
  expect(briefOf(t)).not.toContain(stale);
});
