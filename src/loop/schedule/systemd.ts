import { join } from "node:path";
import { ENDINGS, WAITING } from "../state/progress.ts";
import { calendarOf, listOf } from "./calendar.ts";
import { inexact, type Scheduler, STOP_SECONDS, type When } from "./job.ts";

const UNITS = ".config/systemd/user";
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
/** An ending, a wait for the API and a tick cut short by SIGTERM (143) are no failures of the unit. */
const EXPECTED = [...Object.values(ENDINGS).filter(Boolean), WAITING, 143];

// Every setting expands %, only some take quotes, and only a command line expands $.
const plain = (text: string): string => text.replaceAll("%", "%%");
const quoted = (text: string): string => `"${plain(text).replace(/["\\]/g, "\\$&")}"`;
const argument = (text: string): string => quoted(text).replaceAll("$", () => "$$");

function triggersOf(when: When): string[] {
  if (when.kind === "every") {
    if (when.ms % 1000 !== 0) throw inexact("systemd", when, "its timer is set in whole seconds");
    return ["OnActiveSec=1", `OnUnitActiveSec=${when.ms / 1000}`];
  }
  const { seconds, minutes, hours, months, dates } = calendarOf(when, "systemd");
  const time = [hours, minutes, seconds].map((values) => listOf(values, "..")).join(":");
  return dates.map(({ days, weekdays }) => {
    const names = weekdays ? `${weekdays.map((day) => WEEKDAYS[day]).join()} ` : "";
    return `OnCalendar=${names}*-${listOf(months, "..")}-${listOf(days, "..")} ${time}`;
  });
}

export const systemd: Scheduler = ({ name, root, home, node, evs, variables, when }, again) => {
  const unit = (kind: string, lines: string[]) => ({
    path: join(home, UNITS, `${name}.${kind}`),
    text: [`# ${name}.${kind}`, ...lines, ""].join("\n"),
  });
  const service = unit("service", [
    "[Unit]",
    `Description=One tick of ${name}`,
    "StartLimitIntervalSec=0",
    "",
    "[Service]",
    "Type=oneshot",
    // The slash keeps a space or a backslash from ending the line.
    `WorkingDirectory=${plain(join(root, "/"))}`,
    ...Object.entries(variables).map(([key, value]) => `Environment=${quoted(`${key}=${value}`)}`),
    // Through env, since systemd refuses a program with a quote in its path.
    `ExecStart=/usr/bin/env ${argument(node)} ${argument(evs)} loop tick`,
    `SuccessExitStatus=${EXPECTED.join(" ")}`,
    "TimeoutStartSec=infinity",
    // SIGTERM goes to evs alone, which ends the step and then commits.
    "KillMode=mixed",
    `TimeoutStopSec=${STOP_SECONDS}`,
  ]);
  const timer = unit("timer", [
    "[Unit]",
    `Description=The ticks of ${name}`,
    "",
    "[Timer]",
    ...triggersOf(when),
    "AccuracySec=1",
    "",
    "[Install]",
    "WantedBy=timers.target",
  ]);
  return {
    files: [service, timer],
    on: [
      `mkdir -p ~/${UNITS}`,
      `${again} | (cd ~/${UNITS} && awk '/^# evs-/ { file = $2 } { print > file }')`,
      "systemctl --user daemon-reload",
      `systemctl --user enable --now ${name}.timer`,
      "loginctl enable-linger",
    ],
    log: `journalctl --user -fu ${name}`,
    off: `systemctl --user disable --now ${name}.timer`,
  };
};
