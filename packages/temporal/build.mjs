// Installs what is missing, and bundles the package and its workflow into dist/. It uses the checkout's esbuild.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { install } from "../../scripts/setup.mjs";

const root = fileURLToPath(new URL(".", import.meta.url));
install(root, "--ignore-scripts");
const { build } = await import("esbuild");
const { bundleWorkflowCode, DefaultLogger } = await import("@temporalio/worker");

const { code } = await bundleWorkflowCode({
  workflowsPath: join(root, "src/workflow.ts"),
  logger: new DefaultLogger("WARN"),
  // Modules are named from here, so that no path of this machine is shipped.
  webpackConfigHook: (config) => ({ ...config, context: root }),
});
mkdirSync(join(root, "dist"), { recursive: true });
writeFileSync(join(root, "dist/workflow.js"), code);

await build({
  absWorkingDir: root,
  entryPoints: ["src/main.ts"],
  outfile: "dist/main.cjs",
  bundle: true,
  packages: "external",
  platform: "node",
  target: "node26",
  format: "cjs",
  supported: { "dynamic-import": false },
  logLevel: "warning",
});
