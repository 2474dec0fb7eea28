import { lintSource } from "@secretlint/core";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { isPlaceholder } from "./placeholder.ts";

const hide = (secret: string): string => `[redacted]${secret.replace(/[^\n]/g, "")}`;

/** What the vendors' rules miss, and is a secret by its form alone. */
const SURE = [
  /\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}/g,
  /\b(?:sk-(?:ant|proj)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|[sr]k_live_\w{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|gh[pousr]_\w{30,}|github_pat_\w{30,}|AIza[\w-]{30,}|xox[a-z]-\d[\w-]{10,})/g,
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*(?:\\n)?[A-Za-z0-9+/]{40}/g,
  // A long value of letters and digits beside a telling name, which code and prose seldom have.
  /(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|Bearer)\w{0,20}["']?\s*[:= ]\s*["']?(?=[\w+/-]*\d)(?=[\w+/-]*[a-z])[A-Za-z0-9+/][\w+/-]*[A-Za-z0-9+/]{20}/gi,
];

/** Has a secret's form and is none: our own mark, a manual's sample, a local login, or a name such as `readSha256Key`. */
const HARMLESS =
  /:\[redacted\]@|EXAMPLE(?:KEY)?$|@(?:localhost|127\.0\.0\.1)(?![\w.-])|[:= ][A-Z]?[a-z]+\d{0,3}(?:(?:(?:V\d)?[A-Z]{1,2}|_)[a-z]{2,}\d{0,3}){2,}$/;

const LOGIN = /:\/\/([^\s:/@]*):([^\s/@]+)@/;
/** An address on a blockchain, a call to a contract (4 bytes, then words of 32), or the checksum, id or address of a token or key. */
const PUBLIC_HEX =
  /^\w*["']?\s*[:= ]\s*["']?0x(?:[\da-f]{40}|[\da-f]{8}(?:[\da-f]{64})+)$|^\w*(?:address|hash|digest|checksum|sha\d*|id|mint|program|contract)["']?\s*[:= ]/i;

function isHarmless(found: string): boolean {
  const [, user, password] = LOGIN.exec(found) ?? [];
  const value = password ?? /[:= ]\s*["']?([^\s"']+)$/.exec(found)?.[1] ?? "";
  return (
    HARMLESS.test(found) ||
    PUBLIC_HEX.test(found) ||
    isPlaceholder(value) ||
    (password !== undefined && password === user)
  );
}

/** What the vendors' rules miss. Where a pattern has a group, that part stays. */
const PATTERNS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]*-----|$)/g,
  // The body of a key whose first line was cut off.
  /(?:^.{0,12}[A-Za-z0-9+/]{60,76}={0,2}\r?\n){2,}|(?:^.{0,12}[A-Za-z0-9+/]{1,76}={0,2}\r?\n){1,2}(?=.{0,12}-----END [A-Z ]*PRIVATE)/gm,
  /\b((?:Bearer|Basic) +)[\w.~+/=-]{12,}/gi,
  /\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /\b(?:[spr]k[-_][\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|AIza[\w-]{30,}|xox[a-z]-[\w-]{10,})/g,
  /(:\/\/[^\s:/@]*:)[^\s/@]+(?=@)/g,
  /((?:secret|token|passw(?:or)?d|pwd|api[_-]?key|access[_-]?key|private[_-]?key|_key|credentials?|cookie)\w{0,20}["']?\s*[:=]\s*)(?:"[^"\n]{4,}"|'[^'\n]{4,}'|[^\s"'(),;]{6,}(?![^\s"'),;]*\())/gi,
];

/** A comment in the text could switch the other rules off through this one. */
const RULES = rules
  .filter(({ meta }) => !meta.id.includes("filter-comments"))
  .map((rule) => ({ id: rule.meta.id, rule }));

async function vendorRanges(text: string): Promise<[number, number][]> {
  const source = { content: text, filePath: "text", ext: ".txt", contentType: "text" } as const;
  const { messages } = await lintSource({ source, options: { config: { rules: RULES }, noPhysicFilePath: true } });
  // The rule for AWS gives the value's length from the start of its name, so a range can end inside the secret.
  return messages.map(({ range: [start, end] }): [number, number] => [
    start,
    end + text.slice(end, end + 100).search(/[^\w+/=-]|$/),
  ]);
}

/** Where a text has what is almost surely a secret. Unlike redaction, this must not take ordinary code for one. */
export async function secretsIn(text: string): Promise<[number, number][]> {
  const sure = SURE.flatMap((pattern) =>
    [...text.matchAll(pattern)].map(({ 0: match, index }): [number, number] => [index, index + match.length]),
  );
  return [...(await vendorRanges(text)), ...sure]
    .filter((range) => !isHarmless(text.slice(...range)))
    .sort((a, b) => a[0] - b[0]);
}

/**
 * A text without the keys, tokens and passwords that can be told by their form or by the name beside them, and with
 * each line still in its place. Redact before cutting a text, since a part of a secret has no form to be told by.
 */
export async function redact(text: string): Promise<string> {
  let result = "";
  let from = 0;
  for (const [start, end] of (await vendorRanges(text)).sort((a, b) => a[0] - b[0])) {
    if (start >= from) result += text.slice(from, start) + hide(text.slice(start, end));
    else result += text.slice(from, end).replace(/[^\n]/g, "");
    from = Math.max(from, end);
  }
  return [...PATTERNS, ...SURE].reduce(
    (clean, pattern) =>
      clean.replace(pattern, (all, kept: unknown) =>
        typeof kept === "string" ? kept + hide(all.slice(kept.length)) : hide(all),
      ),
    result + text.slice(from),
  );
}
