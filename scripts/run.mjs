// Runs a script that imports the source, whose Markdown prompts Node cannot load by itself.
import { basename } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";

const [entry] = process.argv.splice(2, 1);
const outfile = fileURLToPath(new URL(`../dist/scripts/${basename(entry)}.mjs`, import.meta.url));
await build({
  entryPoints: [entry],
  outfile,
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node26",
  packages: "external",
  loader: { ".md": "text" },
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  logLevel: "warning",
});
await import(pathToFileURL(outfile));
