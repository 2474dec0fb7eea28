import {
  appendFileSync,
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { isPluginInstalled } from "../src/agents/codex/settings.ts";
import { json } from "../src/system/syntax-json.ts";
import { toml } from "../src/system/syntax-toml.ts";
import type { Scratch } from "./support/open-scratch.ts";
import { EVS, REPO } from "./support/paths.ts";
import { scratch } from "./support/scratch.ts";

const crlf = (text: string) => text.replaceAll("\n", "\r\n");
const read = (path: string) => readFileSync(path, "utf8");

const TEAM = `{
  "$schema": "https://json.schemastore.org/claude-code-settings.json",
  "permissions": { "allow": ["Bash(npm test:*)"], "deny": [] },
  "enabledPlugins": {
    "review@team": true
  },
  "hooks": {
    "Stop": [{ "hooks": [{ "type": "prompt", "prompt": "Are the tests green?" }] }]
  }
}
`;
const COMMENTED = `// Shared by the team.
{
    /* Keep this first. */
    "model": "opus", // Not sonnet: see the wiki.
    "enabledPlugins": {
        // None yet.
    },
    "env": { "NAME": "Zoë 日本語" }, // The last word.
}
`;
const STATUS_LINE = `{\n\t"statusLine": {"type":"command",   "command":"~/bin/line.sh"},\n\t"enabledPlugins": {"evs@skills-dir": false}\n}`;
const CONFIG = `# My Codex.
model = "gpt-5.5"   # for now
features.hooks = true

[mcp_servers.docs]
command = 'npx'
args = [
  "-y", # quietly
  "docs-mcp",
]

[plugins."github@openai-curated"]
enabled = true

# The end.
`;
const NOTIFIER = `model = "gpt-5.5"\n\n# Rings the bell.\nnotify = [\n  'python3',\n  '/opt/ring.py', # loud\n]\n\n[tui]\ntheme = "dark"\n`;

const FILES = {
  "a team's settings with other hooks and plugins": ["claude", TEAM],
  "settings with comments and a trailing comma": ["claude", COMMENTED],
  "settings with a BOM and CRLF": ["claude", `\ufeff${crlf(TEAM)}`],
  "settings on one line": ["claude", '{"model":"opus","enabledPlugins":{}}'],
  "settings with another status line, tabs and no last line break": ["claude", STATUS_LINE],
  "an empty object": ["claude", "{ }\n"],
  "an empty file": ["claude", ""],
  "a config with comments and other plugins": ["codex", CONFIG],
  "a config with a BOM and CRLF": ["codex", `\ufeff${crlf(CONFIG)}`],
  "a config with another notifier": ["codex", NOTIFIER],
  "a config with inline plugins and no last line break": ["codex", 'plugins = { "a@b" = { enabled = true } }'],
  "a config that has the plugin off": ["codex", '[plugins]\n"evs@evs".enabled = false # later\n'],
} as const;

const AGENTS = {
  claude: { file: ".claude/settings.json", syntax: json, flags: [], id: "evs@skills-dir" },
  codex: { file: ".codex/config.toml", syntax: toml, flags: ["--hooks", "--notify"], id: "evs@evs" },
};

/** Every file, link and folder of the home and the project, with its mode and bytes. */
function snapshot({ home, project }: Scratch) {
  const paths = [home, project].flatMap((root) => readdirSync(root, { recursive: true }).map((one) => join(root, one)));
  return Object.fromEntries(
    paths.map((path) => {
      const stats = lstatSync(path);
      const content = stats.isSymbolicLink() ? readlinkSync(path) : stats.isFile() && readFileSync(path, "latin1");
      return [path, [stats.mode, content]];
    }),
  );
}

async function succeed(box: Scratch, args: string[], options = {}) {
  const { code, stdout, stderr } = await box.evs(args, options);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return stdout;
}

describe.each(Object.entries(FILES))("%s", (_name, [agent, text]) => {
  const { file, syntax, flags, id } = AGENTS[agent];
  const install = ["install", "-g", "--force", "--agent", agent, ...flags];
  const parse = (content: string) => structuredClone(syntax.parse(content.replace("\ufeff", "")));

  test("is the same after install, install and uninstall, also behind a link", async () => {
    const box = scratch();
    const target = box.write(join(box.home, "dotfiles/file"), text);
    chmodSync(target, 0o640);
    mkdirSync(dirname(join(box.home, file)));
    symlinkSync("../dotfiles/file", join(box.home, file));
    const before = snapshot(box);

    await succeed(box, [...install, "--dry-run"]);
    expect(snapshot(box)).toEqual(before);
    await succeed(box, install);
    const { enabledPlugins, plugins } = parse(read(target));
    expect(enabledPlugins?.[id] ?? plugins[id].enabled).toBe(true);
    expect(read(target).includes("\r\n") && /(?<!\r)\n/.test(read(target))).toBe(false);
    const installed = snapshot(box);
    await succeed(box, install);
    await succeed(box, ["uninstall", "-g", "--dry-run"]);
    expect(snapshot(box)).toEqual(installed);
    await succeed(box, ["uninstall", "-g"]);
    expect(snapshot(box)).toEqual(before);
  });

  test("keeps an edit made in between, and its comments", async () => {
    const box = scratch();
    const path = box.write(join(box.home, file), text);
    const edit = (content: string) =>
      agent === "codex"
        ? `${content}\n[hooks.state."other:stop:0:0"]\ntrusted_hash = "sha256:1"\n`
        : (content || "{}").replace("{", '{"theme": "dark",').replace(/,\s*}/, (end) => (text.length > 9 ? end : "}"));
    await succeed(box, install);
    writeFileSync(path, edit(read(path)));
    await succeed(box, ["uninstall", "-g"]);
    const withoutEmpty = ({ enabledPlugins = {}, ...rest }) => ({ enabledPlugins, ...rest });
    expect(withoutEmpty(parse(read(path)))).toEqual(withoutEmpty(parse(edit(text))));
    for (const [comment] of text.matchAll(/(\/\/|#|\/\*) [A-Z][^\r\n]*/g)) expect(read(path)).toContain(comment);
  });
});

test("where there was nothing, uninstall leaves nothing, and the project's files name no path", async () => {
  const box = scratch();
  const said = await succeed(box, ["install"]);
  for (const words of ["120k tokens", "30k tokens", "~/.evs/archive", "trust the hooks"]) expect(said).toContain(words);
  expect(said).not.toContain("quota");
  const written = Object.values(AGENTS).map(({ file }) => read(join(box.project, file)));
  expect(written.join()).not.toMatch(new RegExp(`${box.root}|${dirname(EVS)}|notify|trust`));
  await succeed(box, ["uninstall"]);
  expect(snapshot(box)).toEqual({});
});

test("install writes no config, so a later change to the user's reaches the project", async () => {
  const box = scratch();
  await succeed(box, ["install"]);
  box.writeConfig({ claude: { autoCompact: { threshold: "90k" } } });
  const { config, files } = JSON.parse(await succeed(box, ["config", "show"]));
  expect([config.claude.autoCompact.threshold, files.local.exists]).toEqual(["90k", false]);
});

test("CLAUDE_CONFIG_DIR and CODEX_HOME take the place of the usual folders", async () => {
  const box = scratch();
  Object.assign(box.env, { CLAUDE_CONFIG_DIR: join(box.home, "a"), CODEX_HOME: join(box.home, "b") });
  const env = { home: box.home, cwd: box.project, variables: box.env, now: () => new Date() };
  await succeed(box, ["install", "-g"]);
  expect([readdirSync(box.home), await isPluginInstalled(env)]).toEqual([[".evs", "a", "b"], true]);
  await succeed(box, ["uninstall", "-g"]);
  expect([snapshot(box), await isPluginInstalled(env)]).toEqual([{}, false]);
});

test.each([
  [".claude/settings.json", '{\n  "model": "opus"\n  "env": {}\n}', "line 3: not valid JSON (comma expected)"],
  [".claude/settings.json", '{"enabledPlugins": []}', "enabledPlugins is not an object"],
  [".claude/settings.json", Buffer.from("\ufeff{}", "utf16le"), "not UTF-8"],
  [".codex/config.toml", 'model = "a"\nmodel = = 1\n', "line 2: not valid TOML"],
  ["../home/.claude/skills/evs/SKILL.md", "Mine.", "not evs's plugin"],
])("install changes nothing and says why, given %s with %j", async (file, content, why) => {
  const box = scratch();
  box.write(file, content);
  const before = snapshot(box);
  expect(await box.evs(["install"])).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
  expect(snapshot(box)).toEqual(before);
});

test("without --force another notifier is refused, and another status line is neither replaced nor hidden", async () => {
  const box = scratch();
  const config = box.write(join(box.home, ".codex/config.toml"), NOTIFIER);
  const settings = box.write(join(box.home, ".claude/settings.json"), STATUS_LINE);
  expect(await box.evs(["install", "--notify"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") });
  for (const scope of [[], ["-g"]])
    expect(await succeed(box, ["install", "--statusline", ...scope])).toContain("Your own status line was kept");
  expect([read(config), read(settings), readdirSync(box.project)]).toEqual([NOTIFIER, STATUS_LINE, []]);
});

test("components go one at a time, and a status line set since is left", async () => {
  const box = scratch();
  const path = box.write(".claude/settings.json", TEAM);
  await succeed(box, ["install", "--agent", "claude"]);
  await succeed(box, ["uninstall", "--hooks"]);
  expect(Object.keys(JSON.parse(read(path)).enabledPlugins)).toEqual(["review@team"]);
  expect([".claude/skills", ".evs/bin/evs"].map((one) => existsSync(join(box.home, one)))).toEqual([false, true]);
  writeFileSync(path, read(path).replace(/PATH=.*statusline/, "my-line"));
  await succeed(box, ["uninstall"]);
  expect(JSON.parse(read(path)).statusLine.command).toBe("my-line");
  expect(readdirSync(box.home)).toEqual([]);
});

test("EverSession's entries stay through install and go with uninstall", async () => {
  const box = scratch();
  const hook = (command: string) => ({ type: "command", command });
  const statusLine = { ...hook("evs statusline"), padding: 0 };
  const kept = [hook("make lint"), hook("evs auto-compact start --threshold 90k")];
  const hooks = {
    SessionStart: [{ matcher: "*", hooks: [hook("evs session-start")] }],
    Stop: [{ hooks: [hook("evs auto-compact start")] }, { hooks: [hook("evs auto-compact start"), ...kept] }],
  };
  const path = box.write(".claude/settings.json", JSON.stringify({ hooks, statusLine }, undefined, 2));
  const config = box.write(join(box.home, ".codex/config.toml"), `notify = ["evs", "codex", "notify"]\n${CONFIG}`);
  await succeed(box, ["install"]);
  expect(JSON.parse(read(path))).toMatchObject({ hooks, statusLine });
  await succeed(box, ["uninstall"]);
  expect([read(path), read(config)]).toEqual([JSON.stringify({ hooks: { Stop: [{ hooks: kept }] } }, null, 2), CONFIG]);
});

test("what another project needs stays, and --purge deletes data only after saying so", async () => {
  const box = scratch();
  const other = { cwd: dirname(box.write(join(box.root, "other/README"), "")) };
  box.write(join(box.home, ".evs/archive/archive.db"), "data");
  await succeed(box, ["install"], other);
  const before = snapshot(box);
  await succeed(box, ["install"]);
  const refused = await box.evs(["uninstall", "--purge"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(`${other.cwd}/.claude/settings.json`) });
  expect(await succeed(box, ["uninstall"])).toMatch(/Still installed.*other.*Kept.*the archive/s);
  expect(snapshot(box)).toEqual(before);
  expect(await succeed(box, ["uninstall", "--purge"], other)).toMatch(/Deleted:\s+the archive/);
  expect(snapshot(box)).toEqual({});
});

test("with no agent on the machine install says so, and a component must fit its agent", async () => {
  const box = scratch({ agents: false });
  expect((await box.evs(["install"])).code).toBe(127);
  expect((await box.evs(["install", "--agent", "codex", "--statusline"])).code).toBe(2);
  expect(snapshot(box)).toEqual({});
});

test("the launcher falls back to the evs on PATH, never to itself, and a refresh points it there", async () => {
  const box = scratch();
  const old = join(box.root, "it's an old evs");
  cpSync(dirname(EVS), old, { recursive: true });
  symlinkSync(join(REPO, "node_modules"), join(box.root, "node_modules"));
  appendFileSync(join(old, "mod/hooks/register.js"), "// Old.");
  await box.run("node", [join(old, "evs.cjs"), "install"]);
  const viaPath = (words: string) => box.run("sh", ["-c", `PATH="$HOME/.evs/bin:$PATH" evs ${words}`]);
  expect((await viaPath("--version")).stdout).toMatch(/^\d+\./);
  rmSync(old, { recursive: true });
  expect(await viaPath("--version")).toMatchObject({ code: 127, stderr: expect.stringContaining("evs install") });
  symlinkSync(EVS, join(box.root, "bin/evs"));
  expect(JSON.parse((await viaPath("install --refresh --json")).stdout).updated).toEqual(
    [".evs/bin/evs", ".claude/skills/evs/hooks/register.js"].map((path) => join(box.home, path)),
  );
  expect(read(join(box.home, ".evs/bin/evs"))).toContain(EVS);
});
