// A rough reading of shell commands, which never fails: a transcript holds broken ones too.

/** One simple command. */
export interface Part {
  /** The operator before it. */
  after: string;
  words: string[];
  /** The files that its output is sent to. */
  outputs: { path: string; appends: boolean }[];
}

const HERE_DOCUMENT = /(?<!<)<<-?[ \t]*['"]?(\w+)['"]?(.*)[\s\S]*?(?:\n[ \t]*\1(?=\r?\n|\)|$)|$)/g;
const TOKEN = /#.*|&&|\|\||[\d&]?>[>&]?|<+|[;|&\n()]|(?:'[^']*'|"(?:\\[\s\S]|[^"\\])*"|\\.|[^\s;|&<>()'"\\])+/g;
const LONGEST_COMMAND = 8000;

const unquoted = (word: string): string =>
  word.replace(
    /'([^']*)'|"((?:\\[\s\S]|[^"\\])*)"|\\(.)/g,
    (_all, single?: string, double?: string, escaped?: string) =>
      single ?? escaped ?? (double ?? "").replace(/\\(["\\$`])/g, "$1"),
  );

export function partsOf(command: string): Part[] {
  const text = command.replace(HERE_DOCUMENT, "$2").slice(0, LONGEST_COMMAND).replaceAll("\\\n", " ");
  let part: Part = { after: "", words: [], outputs: [] };
  const parts = [part];
  let redirect = "";
  for (const token of text.match(TOKEN) ?? []) {
    if (/^[;|\n()]|^&&?$/.test(token)) {
      if (token === "\n" && part.words.length === 0 && part.after !== ")") continue;
      part = { after: token, words: [], outputs: [] };
      parts.push(part);
    } else if (/^[\d&]?[<>]/.test(token)) redirect = token;
    else if (redirect) {
      const path = unquoted(token);
      if (/^[1&]?>>?$/.test(redirect) && !path.startsWith("/dev/"))
        part.outputs.push({ path, appends: redirect.endsWith(">>") });
      redirect = "";
    } else if (token[0] !== "#" && (part.words.length > 0 || !/^(?:\w+=|(?:do|then|else|sudo|\{)$)/.test(token)))
      part.words.push(unquoted(token));
  }
  return parts;
}

/** The words of each simple command in a command line or a script. */
export const commandsIn = (script: string): string[][] => partsOf(script).map(({ words }) => words);
