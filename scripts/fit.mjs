// `npm run fit -- TRANSCRIPT...` fits the coefficients of src/compaction/excerpts/weigh.ts, and prints them beside today's.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Staleness } from "../src/compaction/excerpts/stale.ts";
import { LEAST_CHARS_READ, Table } from "../src/compaction/excerpts/table.ts";
import { usageOf } from "../src/compaction/excerpts/usage.ts";
import { LINE_ODDS, LINE_SHARE, NAME_ODDS, weighLines, weighNames } from "../src/compaction/excerpts/weigh.ts";
import { flat } from "../src/reports/eval/needs.ts";
import { cutsOf } from "../src/reports/eval/replay.ts";
import { openSession } from "../src/transcript/open.ts";

/** A small budget gives many cuts. */
const TOKENS = 10_000;
const PROBE = 0.25;
const RIDGE = 1;

const chance = (odds) => 1 / (1 + Math.exp(-odds));
const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);

/** The log-odds are linear, so weighing with one coefficient alone shows that feature's values. */
function samplesOf(odds, weigh, labels) {
  const names = Object.keys(odds);
  const columns = names.map((one) => weigh(Object.fromEntries(names.map((name) => [name, name === one ? PROBE : 0]))));
  return labels.flatMap((isNeeded, at) =>
    isNeeded === undefined ? [] : { y: Number(isNeeded), x: columns.map((p) => Math.log(p[at] / (1 - p[at])) / PROBE) },
  );
}

/** Solves a symmetric system, given as rows that end in the right-hand side. */
function solve(rows) {
  for (const [at, pivot] of rows.entries())
    for (const row of rows) {
      const factor = row === pivot ? 0 : row[at] / pivot[at];
      for (const column of row.keys()) row[column] -= factor * pivot[column];
    }
  return rows.map((row, at) => row.at(-1) / row[at]);
}

/** Logistic regression by Newton's method. */
function regress(samples) {
  let weights = samples[0].x.map(() => 0);
  for (let round = 0; round < 15; round += 1) {
    const rows = weights.map((weight, at) => [
      ...weights.map((_, other) => (other === at ? RIDGE : 0)),
      -RIDGE * weight,
    ]);
    for (const { x, y } of samples) {
      const p = chance(dot(x, weights));
      for (let at = 0; at < x.length; at += 1) {
        for (let other = 0; other < x.length; other += 1) rows[at][other] += p * (1 - p) * x[at] * x[other];
        rows[at][x.length] += (y - p) * x[at];
      }
    }
    const step = solve(rows);
    weights = weights.map((weight, at) => weight + step[at]);
  }
  return weights;
}

const paths = process.argv.slice(2);
if (paths.length === 0) throw new Error("Name the transcripts to fit on.");
const home = mkdtempSync(join(tmpdir(), "evs-fit-"));
const env = { home, cwd: home, variables: {}, now: () => new Date() };
const [names, lines] = [[], []];
for (const path of paths)
  for (const { digest, needs } of cutsOf(openSession(path), TOKENS, env)) {
    const table = new Table(digest.evidence.sources, LEAST_CHARS_READ);
    const usage = usageOf(table, digest.step, new Staleness(table.sources).isSuperseded);
    const needed = { names: new Set(needs.names), lines: new Set(needs.lines) };
    const nameLabels = [...table.nameNumbers.keys()].map((name) => needed.names.has(name));
    const lineLabels = table.keys.map((key, at) =>
      key.length >= 24 && usage.source[at] >= 0 ? needed.lines.has(flat(key)) : undefined,
    );
    const lineChances = (by) => weighLines(table, usage, digest, Infinity, by).map((one) => one / LINE_SHARE.most);
    if (needed.names.size > 0) names.push(samplesOf(NAME_ODDS, (by) => weighNames(table, usage, by), nameLabels));
    if (needed.lines.size > 0) lines.push(samplesOf(LINE_ODDS, lineChances, lineLabels));
  }
rmSync(home, { recursive: true });

for (const [title, odds, cuts] of [
  ["Names", NAME_ODDS, names],
  ["Lines", LINE_ODDS, lines],
]) {
  const samples = cuts.flat();
  const [today, fitted] = [Object.values(odds), regress(samples)];
  const loss = (weights) =>
    -samples.reduce((sum, { x, y }) => sum + Math.log(chance((y ? 1 : -1) * dot(x, weights))), 0) / samples.length;
  console.log(
    `${title}: ${cuts.length} cuts, log loss ${loss(today).toFixed(4)} today and ${loss(fitted).toFixed(4)} fitted`,
  );
  console.table(
    Object.fromEntries(
      Object.keys(odds).map((name, at) => [name, { today: today[at], fitted: Number(fitted[at].toFixed(2)) }]),
    ),
  );
}
