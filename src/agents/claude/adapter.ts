import type { Adapter } from "../adapter.ts";
import { claude } from "./agent.ts";
import { claudeDriver } from "./driver.ts";
import { claudeSetup } from "./install.ts";

export const claudeAdapter: Adapter = { agent: claude, driver: claudeDriver, setup: claudeSetup };
