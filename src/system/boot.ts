import { compileBundle } from "./bytecode.ts";

// What `evs.cjs` is: it picks a bundle beside it by the command, and runs that.

const OLDEST_NODE = 26;

/** What agents start, many times a minute. All but `hook` are the names that EverSession installed. */
const HOOKS = /^(hook|statusline|session-start|auto-compact|hook-env)$/;

const modules = new Map<string, { exports: object }>();

function load(name: string): unknown {
  const known = modules.get(name);
  if (known) return known.exports;
  const loaded = { exports: {} };
  modules.set(name, loaded);
  const requireFrom = (id: string): unknown => (id.endsWith(".body.cjs") ? load(id.slice("./".length)) : require(id));
  compileBundle(__dirname, name).runInThisContext()(loaded, requireFrom);
  return loaded.exports;
}

/** Commands that have a bundle of their own. */
const APART = /^(loop|studio)$/;

const [command = "", next] = process.argv.slice(2);
// biome-ignore lint/plugin: `evs codex notify` is a command of EverSession's.
const isHook = HOOKS.test(command) || (command === "codex" && (next === "notify" || next === "auto-compact"));
if (Number.parseInt(process.versions.node, 10) < OLDEST_NODE) {
  console.error(`evs needs Node ${OLDEST_NODE} or later, and ${process.execPath} is ${process.version}.`);
  // A hook that fails would get in the agent's way.
  process.exitCode = isHook ? 0 : 1;
} else if (command === "help" && next && APART.test(next)) {
  process.argv = [...process.argv.toSpliced(2, 1), "--help"];
  load(`${next}.body.cjs`);
} else load(`${isHook ? "hook" : APART.test(command) ? command : "evs"}.body.cjs`);
