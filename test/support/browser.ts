import { type Browser, chromium } from "playwright-core";
import { lacks, onPath } from "./programs.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

/** The machine's own Chromium, from `EVS_CHROMIUM` or PATH, with a fresh profile. */
export function launchChromium(): Promise<Browser> {
  const executablePath = process.env.EVS_CHROMIUM ?? NAMES.map(onPath).find(Boolean) ?? lacks("chromium");
  return chromium.launch({ executablePath });
}
