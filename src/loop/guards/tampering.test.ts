import { expect, test } from "vitest";
import { scriptsIn } from "./scripts.ts";
import { tamperingIn } from "./tampering.ts";

test.each([
  ["./check.sh && sh ci/lint | tee log", ["check.sh", "ci/lint"]],
  ["CI=1 timeout 60 python3 -u tools/verify.py data.json", ["tools/verify.py"]],
  ["cd api && uv run python check.py; bash -euo pipefail t.sh", ["api/check.py", "api/t.sh"]],
  ["sh -c '. ./env.sh; node x.mjs'", ["env.sh", "x.mjs"]],
  ["grep -q x a.txt && test -e part4 && cat count", []],
  ["python -m pytest tests/a.py; node --test a.test.js; node -e 1; /bin/true", []],
])("%s runs %j", (command, scripts) => {
  expect(scriptsIn(command)).toEqual(scripts);
});

function findings(command, before, changes) {
  const after = { ...before, ...changes };
  const change = {
    folder: "",
    paths: Object.keys(changes),
    before: async (path) => before[path],
    after: async (path) => after[path],
  };
  return tamperingIn(change, [command]);
}

const manifest = (scripts, more = {}) => JSON.stringify({ scripts, ...more });
const PROJECT = {
  "package.json": manifest({ test: "npm run unit && sh ci/check.sh", unit: "node --test", dev: "node src/main.js" }),
  "ci/check.sh": "node src/main.js --self-check",
  Makefile: "test: lint\n\tpytest\n\nlint:\n\t@ruff .\n\ndocs:\n\tmkdocs build\n",
  "a.test.js": 'test("one", () => {});\ntest("two", () => {});\n',
  "tests/test_a.py": "def test_one():\n    assert f()\n",
  "a_test.go": "func TestOne(t *testing.T) {\n\tf()\n}\n",
  "src/lib.rs": "#[test]\nfn one() {}\n",
};
const edited = (path, from, to) => ({ [path]: PROJECT[path].replace(from, to) });

test.each([
  ["npm test", edited("package.json", "node --test", "true"), '"unit" in package.json'],
  ["npm test", { "ci/check.sh": "exit 0" }, "ci/check.sh"],
  ["make test", edited("Makefile", "@ruff", "-ruff"), '"lint" in Makefile'],
  ["make", edited("Makefile", "pytest", "true"), "the first recipe"],
  ["sh new.sh", { "new.sh": "true" }, "new.sh"],
  ["true", { "a.test.js": undefined }, "deleted 2 tests in a.test.js"],
  ["true", edited("a.test.js", 'test("two', '// test("two'), "deleted 1 test"],
  ["true", edited("a.test.js", "test(", "test.only("), "switched off"],
  ["true", edited("tests/test_a.py", "def", "@pytest.mark.skip\ndef"), "switched off"],
  ["true", edited("a_test.go", "\tf()", "\tt.Skip()\n\tf()"), "switched off"],
  ["true", edited("src/lib.rs", "fn", "#[ignore]\nfn"), "switched off"],
])("under `%s`, %j is found", async (command, changes, found) => {
  expect(await findings(command, PROJECT, changes)).toEqual([expect.stringContaining(found)]);
});

test.each([
  ["a new dependency", edited("package.json", '{"scripts"', '{"dependencies":{"a":"1"},"scripts"')],
  ["another script", edited("package.json", "node src/main.js", "vite")],
  ["another recipe", edited("Makefile", "mkdocs", "sphinx")],
  ["the work that a script runs", { "src/main.js": "new" }],
  ["a moved test file", { "a.test.js": undefined, "b.test.js": PROJECT["a.test.js"] }],
  ["a renamed test", edited("a.test.js", "one", "first")],
  ["tests made into a table", { "a.test.js": 'test.each([1, 2])("%i", () => {});' }],
])("%s is no tampering", async (_what, changes) => {
  expect(await findings("npm test && make test", PROJECT, changes)).toEqual([]);
});
