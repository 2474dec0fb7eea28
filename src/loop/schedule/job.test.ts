import { expect, onTestFinished, test } from "vitest";
import { caveatsOf, jobOf } from "./job.ts";

function caveatsOn(platform: string, root: string, scheduler: string): string[] {
  const real = process.platform;
  Object.defineProperty(process, "platform", { value: platform });
  onTestFinished(() => void Object.defineProperty(process, "platform", { value: real }));
  const places = { root, home: "/Users/a", node: "/opt/node", dist: "/opt/evs" };
  return caveatsOf(jobOf(places, {}, { kind: "every", text: "1m", ms: 60_000 }), scheduler);
}

test.each([
  ["darwin", "/Users/a/Documents/app", "launchd", [/setup-token/, /Full Disk Access to \/opt\/node/]],
  ["darwin", "/Volumes/disk/app", "cron", [/setup-token/, /Full Disk Access to \/usr\/sbin\/cron/]],
  ["darwin", "/Users/a/Documents2/app", "launchd", [/setup-token/]],
  ["linux", "/Users/a/Documents/app", "cron", []],
])("on %s in %s, %s is told what works", (platform, root, scheduler, lines) => {
  expect(caveatsOn(platform, root, scheduler)).toEqual(lines.map((line) => expect.stringMatching(line)));
});
