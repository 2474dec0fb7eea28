/** A count, or a share of something that is known only later. */
export type Size = { count: number } | { percent: number };

/** How much of a conversation to take out, as EverSession's flags and keys say it. */
export interface Amount {
  unit: "tokens" | "messages" | "keep-last";
  size: Size;
}

export const SIZE_PATTERN = /^\s*(\d[\d_]*(?:\.\d+)?)\s*([kKmM%]?)\s*$/;
export const MODEL_PATTERN = /^\w[\w.:/@[\]-]*$/;
export const DURATION_PATTERN = /^\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h|d|w)\s*$/;

const FACTORS: Readonly<Record<string, number>> = { "": 1, k: 1e3, m: 1e6 };
const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

/** `120k`, `1m`, `120000` or `70%`. */
export function parseSize(value: string | number): Size | undefined {
  const [, digits = "", unit = ""] = SIZE_PATTERN.exec(String(value)) ?? [];
  const amount = Number(digits.replaceAll("_", ""));
  if (!digits) return undefined;
  if (unit === "%") return amount > 0 && amount <= 100 ? { percent: amount } : undefined;
  const count = amount * (FACTORS[unit.toLowerCase()] ?? 1);
  // Without a unit a point can only be a mistake, or a separator for thousands.
  return unit === "" && digits.includes(".") ? undefined : { count: Math.round(count) };
}

/** `500ms`, `90s`, `15m`, `2h`, `30d` or `2w`. */
export function parseDurationMs(value: string): number | undefined {
  const [, digits, unit = ""] = DURATION_PATTERN.exec(value) ?? [];
  return digits ? Number(digits) * (MILLISECONDS[unit] ?? 1) : undefined;
}

export const tokensOf = (size: Size, whole: number): number =>
  "count" in size ? size.count : Math.floor((whole * size.percent) / 100);

/** The least that holds a brief's frame, a request and a little more. */
export const SMALLEST_TARGET = 1000;
