// Makes a checkout ready to run: installs what is missing, and builds if the source has changed.
//   --force      build in any case
//   --no-build   only install
//   --agents     also install the pinned Claude Code, Codex and pm2 that the tests drive
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");

/** Runs `npm ci` unless the folder's packages are those of its lock file. */
export function install(folder, ...flags) {
  const modules = join(folder, "node_modules");
  const installed = JSON.parse(read(join(modules, ".package-lock.json")) || "{}").packages ?? {};
  const locked = Object.entries(JSON.parse(read(join(folder, "package-lock.json"))).packages);
  if (locked.every(([path, { version, optional }]) => !path || optional || installed[path]?.version === version))
    return;
  console.error(`Installing packages in ${folder}`);
  // A global install from a git URL passes its own flags down, and they must not apply here.
  const command = ["npm ci --global=false --include=dev --no-audit --no-fund", ...flags].join(" ");
  const { status } = spawnSync(command, { cwd: folder, shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

install(root, "--ignore-scripts");
if (process.argv.includes("--agents")) {
  install(join(root, "test", "agents"));
  install(join(root, "test", "pm2"), "--ignore-scripts");
}

if (!process.argv.includes("--no-build")) {
  const { build, sourceHash } = await import("./build.mjs");
  const stamp = join(root, "dist", ".source-hash");
  if (process.argv.includes("--force") || read(stamp) !== sourceHash) {
    await build();
    writeFileSync(stamp, sourceHash);
  }
}
