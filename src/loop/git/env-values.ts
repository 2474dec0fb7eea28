import { unescape as unescapeUrl } from "node:querystring";
import { parseEnv } from "node:util";
import { isPlaceholder } from "../../models/placeholder.ts";

const TELLING = /secret|token|pass(?:w|phrase|$|_)|pwd|key(?:$|_)|credential|salt|private|auth(?:$|_)|dsn|webhook/i;
/** What these hold is sent to browsers, or only names something. */
const PUBLIC =
  /PUBLIC|PUBLISHABLE|^(?:VITE|REACT_APP)_|_(?:ID|FILE|PATH|DIR|NAME|HEADER|ALGORITHM|TYPE|MODEL|ADDRESS|USER|USERNAME|HOST)$/i;
const SHORTEST = 6;

/** It has a long run of letters and digits mixed, as no name or word has. */
const isOpaque = (value: string): boolean =>
  (value.match(/[A-Za-z0-9+]{16,}/g) ?? []).some((run) => (run.match(/\d+[A-Za-z]/g)?.length ?? 0) >= 2);

function secretsOf(name: string, value: string): string[] {
  const url = URL.parse(value);
  if (url?.host)
    return [
      url.password,
      unescapeUrl(url.password),
      ...[url.username, ...`${url.pathname}&${url.search}`.split(/[/&?=]/)].filter(isOpaque),
    ];
  if (/^(?:[~.]?\.?\/|\d+$)/.test(value) && !isOpaque(value)) return [];
  if (PUBLIC.test(name) && !/secret|passw/i.test(name)) return [];
  // Of a key over several lines, any one line gives it away.
  if (value.includes("\n")) return value.split("\n").filter(isOpaque);
  // A short plain word would be found in any text.
  return (TELLING.test(name) && !/^[A-Za-z][a-z]{0,10}$/.test(value)) || isOpaque(value) ? [value] : [];
}

/** The values of an env file that are secrets wherever they turn up. Hosts, ports, modes and placeholders are none. */
export function secretValuesIn(text: string): string[] {
  const values = Object.entries(parseEnv(text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n")))
    .flatMap(([name, value = ""]) => secretsOf(name, value))
    .filter((value) => value.length >= SHORTEST && !isPlaceholder(value));
  return [...new Set(values)];
}
