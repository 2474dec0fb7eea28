import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeSession } from "../examples/synthetic.mjs";
import { claude } from "./support/claude.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { REPO } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";
import { briefIn, rounds, say } from "./support/work.ts";

/** npm and git run with the developer's own registry settings. evs and the agent only ever run in the scratch. */
const tool = (command, args, cwd) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });

/** A repository of the working tree as it is now, with nothing installed or built. */
function freshClone(box) {
  const clone = join(box.root, "clone");
  for (const file of tool("git", ["ls-files", "-co", "--exclude-standard", "-z"], REPO).split("\0")) {
    if (file && existsSync(join(REPO, file))) cpSync(join(REPO, file), join(clone, file));
  }
  const git = (...args) => tool("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], clone);
  git("init", "--quiet");
  git("add", ".");
  git("commit", "--quiet", "--no-gpg-sign", "--no-verify", "-m", "test");
  return clone;
}

const ROUTES = {
  "a tarball": (clone) => {
    tool("npm", ["pack"], clone);
    return [
      join(
        clone,
        readdirSync(clone).find((name) => name.endsWith(".tgz")),
      ),
    ];
  },
  "a git URL": (clone) => ["--install-links", `git+file://${clone}`],
};

test.each(Object.keys(ROUTES))(
  "installed from %s, evs compacts a session and loads its mod",
  { timeout: 400_000 },
  async (route) => {
    const box = scratch();
    const prefix = join(box.root, "a prefix");
    tool(
      "npm",
      ["install", "--global", "--prefix", prefix, "--prefer-offline", ...ROUTES[route](freshClone(box))],
      box.root,
    );
    const evs = join(prefix, "bin", "evs");

    box.writeConfig({ claude: { autoCompact: { threshold: "10k", model: "none" } } });
    writeSession(join(box.project, "example.jsonl"), { bytes: 500_000 });
    expect((await box.run(evs, ["compact", "example.jsonl"])).stdout).toMatch(/^\d+k → \d+k tokens/);

    const { mock } = await claude(box, { reply: sequence([...rounds(4, 4000), say("Done.")]) });
    expect((await box.run(evs, ["claude", "-p", "Count the items."])).stdout).toContain("Done.");
    expect(briefIn(mock.requests.at(-1))).toContain("Count the items.");
  },
);

test("bytecode is not packed, and a Node reads only what it made itself", async () => {
  const box = scratch({ agents: false });
  const [{ files }] = JSON.parse(tool("npm", ["pack", "--json"], freshClone(box)));
  const dist = join(box.root, "clone", "dist");
  expect(files.map(({ path }) => path).filter((path) => /^dist\/(?!mod|studio|[\w.-]+\.cjs$)/.test(path))).toEqual([]);

  const posing = box.write("posing.cjs", 'Object.defineProperty(process, "version", { value: "v99.0.0" });');
  for (const flags of [[], [], ["--require", posing]])
    expect(await box.run(process.execPath, [...flags, join(dist, "evs.cjs"), "--version"])).toMatchObject({ code: 0 });
  expect(readdirSync(join(dist, "bytecode"))).toEqual(
    [process.version, "v99.0.0"].map((one) => expect.stringContaining(`${one}-${process.platform}-${process.arch}`)),
  );
});

test("in a fresh clone, npm start sets itself up and shows a compaction", { timeout: 400_000 }, () => {
  const output = tool("npm", ["start"], freshClone(scratch({ agents: false })));
  expect(output).toContain("synthetic");
  expect(output).toContain("Never edit anything under migrations/.");
  expect(output).toMatch(/Before: .* 1\d\dk tokens[\s\S]*After: .* [34]\.\dk tokens/);
});
