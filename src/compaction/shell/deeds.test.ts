import { expect, test } from "vitest";
import { deedsOf, subjectsOf } from "./deeds.ts";

test.each([
  ["cd app && CI=1 npm run lint 2>&1 | tail -5", ["npm run lint"]],
  ["cat $(go env GOMODCACHE)/list", []],
  ["NEW=$(ls -t | head -1)\npython3 compare.py $NEW", ["python3"]],
  ["for name in a b; do git -C repo checkout $name; done", ["git checkout"]],
  ["echo 'make; make install' > notes.txt", []],
  ["cat > run.sh <<EOF\nmake\nEOF\nsed -i s/a/b/ run.sh", ["sed"]],
])("%j does %j", (command, deeds) => {
  expect(deedsOf(command)).toEqual(deeds);
});

test("each commit of a command has its subject", () => {
  const command = `git -C app commit -qm 'Add the lexer' && git commit -m "$(cat <<'EOF'\nDocument it\n\nAt length.\nEOF\n)"`;
  expect(subjectsOf(command)).toEqual(["Add the lexer", "Document it"]);
});
