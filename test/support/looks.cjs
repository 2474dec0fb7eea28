// Loaded into `evs claude` and `evs codex`, which write nothing while they decide to leave a session alone.
// Each of these steps is noted with its time in the file that LOOKS names.
const fs = require("node:fs");

function note(name, ending, step) {
  const original = fs[name];
  fs[name] = (path, ...rest) => {
    // `Store.remove` also asks for the file, in the middle of a reload.
    if (String(path).endsWith(ending) && !/\.remove /.test(new Error().stack))
      fs.appendFileSync(process.env.LOOKS, `${JSON.stringify({ step, at: Date.now() })}\n`);
    return original(path, ...rest);
  };
}

if (/evs\.cjs$/.test(process.argv[1] ?? "") && ["claude", "codex"].includes(process.argv[2])) {
  // The supervisor searches for Codex's thread from the moment that it has started Codex.
  note("readdirSync", "/thread-writer-locks", "search");
  // Once it has found a session, each decision begins with whether a reload was asked for.
  note("statSync", `/reload-${process.pid}.json`, "look");
}
