// Bundles the command, the hook entry point and the Claude Code mod into dist/, and writes the config's JSON Schema.
import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const { version, description } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const sources = readdirSync(join(root, "src"), { recursive: true })
  .filter((path) => /(?<!\.test)\.(tsx?|css|md)$/.test(path))
  .map((path) => join("src", path));

export const sourceHash = [...sources.sort(), "package-lock.json", "scripts/build.mjs"]
  .reduce((hash, path) => hash.update(readFileSync(join(root, path))), createHash("sha256"))
  .digest("hex")
  .slice(0, 16);

function writeJson(path, value) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), `${JSON.stringify(value, undefined, 2)}\n`);
}

const shared = { absWorkingDir: root, bundle: true, logLevel: "warning", loader: { ".md": "text" } };
// CommonJS starts faster than ES modules. jsonc-parser's own CommonJS build cannot be bundled.
const forNode = { ...shared, platform: "node", target: "node26", format: "cjs", mainFields: ["module", "main"] };

/** Modules that most runs never need are bundles of their own, so that Node does not even load them. */
const APART = {
  "src/config/parse.ts": "config-parse",
  "src/models/jev.ts": "jev",
  "src/models/redact.ts": "redact",
  "src/system/syntax-json.ts": "json",
  "src/system/syntax-toml.ts": "toml",
  "src/mcp/server.ts": "mcp",
  "src/hooks/work.ts": "hook-work",
  "src/agents/codex/server.ts": "codex-server",
  "src/cli/loop/cluster/main.ts": "cluster",
};
const keepApart = {
  name: "keep-apart",
  setup(build) {
    build.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) => {
      const name = Object.entries(APART).find(([source]) => join(root, source) === join(resolveDir, path))?.[1];
      return kind === "dynamic-import" && name ? { path: `./${name}.body.cjs`, external: true } : undefined;
    });
  },
};

export async function buildCommands(outdir = join(root, "dist"), plugins = []) {
  const bodies = {
    hook: "src/hooks/main.ts",
    evs: "src/cli/main.ts",
    loop: "src/cli/loop/main.ts",
    studio: "src/cli/studio.ts",
    ...Object.fromEntries(Object.entries(APART).map(([source, name]) => [name, source])),
  };
  await esbuild.build({
    ...forNode,
    entryPoints: bodies,
    outdir,
    outExtension: { ".js": ".body.cjs" },
    supported: { "dynamic-import": false },
    // Optional speed-ups of ws, which it does without.
    external: ["bufferutil", "utf-8-validate"],
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    // Each is one function, which src/system/boot.ts calls.
    banner: { js: "(function (module, require) {" },
    footer: { js: "})" },
    define: { SOURCE_HASH: JSON.stringify(sourceHash) },
    plugins: [...plugins, keepApart],
  });
  await esbuild.build({
    ...forNode,
    entryPoints: { evs: "src/system/boot.ts" },
    // An older Node must get as far as being told that it is too old.
    target: "node14",
    outdir,
    outExtension: { ".js": ".cjs" },
    banner: { js: "#!/usr/bin/env node" },
    define: { SOURCE_HASH: JSON.stringify(sourceHash) },
  });
  chmodSync(join(outdir, "evs.cjs"), 0o755);
}

export async function build() {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  await buildCommands();

  await esbuild.build({
    ...shared,
    entryPoints: ["src/agents/claude/mod/register.ts"],
    format: "esm",
    outdir: "dist/mod/hooks",
  });
  await esbuild.build({
    ...shared,
    entryPoints: ["src/studio/page/app.tsx", "src/studio/page/app.css"],
    outdir: "dist/studio",
    minify: true,
    target: "es2023",
  });
  writeJson("dist/mod/hooks/hooks.json", { modules: ["./register.js"] });
  writeJson("dist/mod/.claude-plugin/plugin.json", { name: "evs", version, description });

  const { outputFiles } = await esbuild.build({
    ...forNode,
    stdin: {
      contents: 'export { jsonSchema } from "./config/schema.ts"; export { ADAPTERS } from "./agents/registry.ts";',
      resolveDir: join(root, "src"),
    },
    external: ["*/server.ts", "*/syntax-toml.ts"],
    format: "esm",
    write: false,
  });
  const { jsonSchema, ADAPTERS } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  writeJson("config.schema.json", jsonSchema(ADAPTERS));
}
