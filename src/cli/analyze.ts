import type { Command } from "@commander-js/extra-typings";
import { plural } from "../history/text.ts";
import { formatTokens } from "../history/tokens.ts";
import { type Analysis, analyze } from "../reports/analyze.ts";
import type { Share } from "../reports/shares.ts";
import type { Environment } from "../system/environment.ts";
import { shellWord } from "../system/terminal.ts";
import { count } from "./finding.ts";
import { type Look, lookFor, within } from "./look.ts";
import { printJson, writeBytes } from "./output.ts";
import { agentOption, handleFor, warnOfDamage } from "./session-argument.ts";

const BAR_CELLS = 20;
const NAME_CELLS = 34;
const CHART_CELLS = 60;
const EIGHTHS = " ▏▎▍▌▋▊▉";
const LEVELS = "▁▂▃▄▅▆▇█";

const size = (tokens: number): string => formatTokens(tokens).padStart(5);
const minuteOf = (time: string): string =>
  Date.parse(time) ? `${new Date(time).toISOString().slice(0, 16).replace("T", " ")}Z` : "";

function barOf(share: number): string {
  const eighths = Math.max(1, Math.round(share * BAR_CELLS * 8));
  return ("█".repeat(eighths >> 3) + EIGHTHS.charAt(eighths % 8).trim()).padEnd(BAR_CELLS);
}

function chartOf({ growth, requests }: Analysis, { paint, columns }: Look): string[] {
  if (growth.length < 2) return [];
  const cells = Math.min(growth.length, CHART_CELLS, columns - 2);
  const heights = Array.from({ length: cells }, (_, cell) => {
    const [from, to] = [cell, cell + 1].map((edge) => Math.floor((edge * growth.length) / cells));
    return Math.max(...growth.slice(from, to).map(({ tokens }) => tokens));
  });
  const peak = Math.max(1, ...heights);
  const span = [growth[0], growth.at(-1)].map((point) => minuteOf(point?.time ?? "")).filter(Boolean);
  return [
    paint("cyan", heights.map((tokens) => LEVELS[Math.round((tokens / peak) * (LEVELS.length - 1))]).join("")),
    paint(
      "dim",
      [plural(requests, "request"), `peak ${formatTokens(peak)}`, span.join(" to ")].filter(Boolean).join(", "),
    ),
  ];
}

function reportOf(analysis: Analysis, ref: string, most: number, look: Look): string {
  const { tokens, overheadTokens, compactions, heaviest, tokensIfCompacted, directory } = analysis;
  const { paint, columns } = look;
  const local = (text: string): string => (directory ? text.replaceAll(`${directory}/`, "") : text);
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : ["", paint("bold", title), ...lines.map((line) => `  ${line}`)];
  const bars = (shares: readonly Share[], noun: string, shown = most): string[] => [
    ...shares.slice(0, shown).map((share) => {
      const part = share.tokens / (tokens || 1);
      const figures = `${size(share.tokens)} ${`${Math.round(part * 100)}%`.padStart(4)}`;
      // A path's end says the most.
      const name = local(share.name).replace(new RegExp(`^.{2,}(?=.{${NAME_CELLS - 1}}$)`, "su"), "…");
      const uses = share.count > 0 ? paint("dim", `  ${plural(share.count, noun)}`) : "";
      return `${figures} ${paint("cyan", barOf(part))} ${within(name, NAME_CELLS)}${uses}`;
    }),
    ...(shares.length > shown ? [paint("dim", `and ${shares.length - shown} more`)] : []),
  ];
  const addressCells = Math.max(0, ...heaviest.map(({ address }) => address.length));
  const kindCells = Math.max(0, ...heaviest.map(({ kind }) => kind.length));
  const heavy = heaviest.map(({ address, kind, tokens, gist }) => {
    const start = `${size(tokens)}  ${address.padEnd(addressCells)}  ${kind.padEnd(kindCells)}  `;
    return paint(undefined, start) + within(local(gist), Math.max(12, columns - start.length - 2));
  });
  const past = compactions.slice(-most).map(({ address, time, by, tokensBefore, tokensAfter }) => {
    const who = by === "evs" ? "by evs      " : "by the agent";
    return paint(undefined, `${size(tokensBefore)} → ${size(tokensAfter)}  ${who}  ${minuteOf(time)}  ${address}`);
  });
  const besides = overheadTokens ? `, and ${formatTokens(overheadTokens)} of system prompt and tools` : "";
  const forecast =
    tokensIfCompacted === undefined
      ? "There is nothing to compact."
      : `Compacting now would give ${formatTokens(tokens)} → ${formatTokens(tokensIfCompacted)} tokens: evs compact ${ref}`;
  return [
    `${paint("bold", `${formatTokens(tokens)} tokens`)} in ${plural(analysis.messages, "message")}${besides}.`,
    ...section("By kind", bars(analysis.kinds, "message", Infinity)),
    ...section("By tool", bars(analysis.tools, "call")),
    ...section("By file", bars(analysis.files, "call")),
    ...section("Heaviest", heavy),
    ...section("Growth", chartOf(analysis, look)),
    ...section(compactions.length > most ? `Last ${most} of ${compactions.length} compactions` : "Compactions", past),
    "",
    paint(undefined, forecast),
    "",
  ].join("\n");
}

export function addAnalyze(program: Command, env: Environment): void {
  program
    .command("analyze")
    .description("show what fills a session's context, and how it grew")
    .argument("[ref]", "the session")
    .option("--top <n>", "how many lines each list gets", (text) => count(text), 5)
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .action(async (ref, flags) => {
      const analysis = analyze(await handleFor(ref, flags, env), flags.top);
      warnOfDamage({ unreadable: analysis.unreadableLines });
      if (flags.json) printJson(analysis);
      else writeBytes(reportOf(analysis, shellWord(ref ?? analysis.id), flags.top, lookFor(env)));
    });
}
