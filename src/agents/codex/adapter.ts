import type { Adapter } from "../adapter.ts";
import { codex } from "./agent.ts";
import { codexDriver } from "./driver.ts";
import { codexSetup } from "./install.ts";

export const codexAdapter: Adapter = { agent: codex, driver: codexDriver, setup: codexSetup };
