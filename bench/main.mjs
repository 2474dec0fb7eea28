// `npm run bench [-- PART...]` times evs on synthetic sessions, and on the recorded ones that EVS_CORPUS names.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { age } from "./age.mjs";
import { archive } from "./archive.mjs";
import { corpus } from "./corpus.mjs";
import { hooks } from "./hooks.mjs";
import { live } from "./live.mjs";
import { loop } from "./loop.mjs";
import { loopRepository } from "./loop-repository.mjs";
import { sessions } from "./sessions.mjs";
import { sizes } from "./sizes.mjs";

const PARTS = { live, age, corpus, sizes, archive, sessions, hooks, loop, repository: loopRepository };
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (names.some((name) => !PARTS[name])) throw new Error(`The parts are: ${Object.keys(PARTS).join(", ")}`);

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of names) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "evs-bench-")));
  try {
    console.log(`\n## ${name}`);
    await PARTS[name](home);
  } finally {
    rmSync(home, { recursive: true });
  }
}
