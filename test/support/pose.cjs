// Loaded into an evs process on Linux, to take away what another system lacks. It is no stand-in for that system.
const fs = require("node:fs");

const { POSE } = process.env;

// Neither macOS nor Windows has /proc.
for (const name of ["existsSync", "readFileSync", "readdirSync", "readlinkSync"]) {
  const original = fs[name];
  fs[name] = (path, ...rest) => original(String(path).startsWith("/proc/") ? `/no${path}` : path, ...rest);
}

// Not in the agents, whose launchers would look for another system's binary.
if (/evs(\.cjs)?$/.test(process.argv[1] ?? "")) Object.defineProperty(process, "platform", { value: POSE });

if (POSE === "win32") {
  // Each file is held by a reader at first.
  const [{ renameSync }, tried] = [fs, new Set()];
  fs.renameSync = (from, to) => {
    if (tried.has(to)) return renameSync(from, to);
    tried.add(to);
    throw Object.assign(new Error(`EPERM: rename '${to}'`), { code: "EPERM", syscall: "rename", path: to });
  };
}
