import type { Fact, Message, Prompt } from "../history/entry.ts";
import { fields, items, parseJson, string } from "../system/json.ts";

// Hosts put more in the user's role than the user's words: an editor's selection, a page, an event that quotes a stranger.
// They mark it off by a tag or a heading, and new ones appear all the time. So it is the form that counts, not the name.

/** What the client tells the model for this one request. It is not worth keeping. */
const REMARKS = /^(system[-_](instruction|reminder)|local-command-\w+|bash-\w+|user-prompt-submit-hook|tick|image)$/;
/** What the user had open or attached, which is what "this" means. */
const CONTEXT = /^(ide_\w+|in-app-browser-context)$/;
const ATTACHED = /^<system_instruction>\s*The user has attached/;
/** A fence, in which tags are only quoted, or a tag that opens a line. */
const OPENING = /^ *(`{3,})(?!`)[^\n]*\n[\s\S]*?^ *\1|^[ \t]*<([A-Za-z][\w:-]*)((?:\s[^<>]*)?)>/gm;
const REQUEST_HEADING = /^#+ (?:My|User|The user's) (?:request|message|prompt)\b[^\n]{0,30}:[ \t]*$\n?/gim;
const SENDER = /\b(?:teammate_id|user|from|sender|author)="([^"]{1,80})"/;
const PATHS =
  /(?:Active file: |opened the file |selected the lines \d+ to \d+ from |^File: |^## [^\n:]+: (?=[/~]|[A-Z]:\\)|^- (?=\/))([^\n]+?)(?= in the IDE|:?$)/gm;
const MOST_PATHS = 4;

export function foreign(text: string, source: string, isRequest = false): Message {
  return { kind: "notice", topic: "message", source, isRequest, text };
}

/** A message that is all someone else's, under the name that its first tag gives. */
export function sentBy(message: string, fallback: string, isRequest = false): Message {
  const [, tag, attributes = ""] = /<([A-Za-z][\w:-]*)((?:\s[^<>]*)?)>/.exec(message.slice(0, 600)) ?? [];
  const sender = SENDER.exec(attributes)?.[1];
  const whole = tag && new RegExp(`^\\s*<${tag}(?:\\s[^<>]*)?>\\s*([\\s\\S]*?)\\s*</${tag}>\\s*$`).exec(message)?.[1];
  const text = whole && !whole.includes(`</${tag}>`) ? whole : message;
  return foreign(text, sender ? `${sender} (${tag})` : (tag ?? fallback), isRequest);
}

/** The end of an envelope. What it quotes may hold its closing tag, so for a stranger's it is the last one. */
function endOf(message: string, tag: string, from: number): number | undefined {
  const close = `</${tag}>`;
  let end = message.indexOf(close, from);
  if (!REMARKS.test(tag) && end >= 0) end = message.lastIndexOf(close);
  for (let next = message.indexOf(close, end + 1); end >= 0 && next >= 0; next = message.indexOf(close, end + 1)) {
    if (message.slice(end, next).includes(`<${tag}`)) break;
    end = next;
  }
  return end < 0 ? undefined : end + close.length;
}

function withoutEnvelopes(
  message: string,
  isTyped: boolean,
): { rest: string; envelopes: [tag: string, text: string][] } {
  const envelopes: [string, string][] = [];
  let [rest, from] = ["", 0];
  const opening = new RegExp(OPENING);
  const unclosed = new Set<string>();
  for (let found = opening.exec(message); found; found = opening.exec(message)) {
    const tag = found[2];
    if (!tag || unclosed.has(tag)) continue;
    const isKnown = REMARKS.test(tag) || CONTEXT.test(tag);
    const isFirst = !/\S/.test(rest) && !/\S/.test(message.slice(from, found.index));
    // Further down, a plain name such as `div` is far more likely to be pasted markup.
    if (!isKnown && (isTyped || !(isFirst || /[-_:]/.test(tag)))) continue;
    const end = endOf(message, tag, found.index) ?? (isKnown && isFirst ? message.length : undefined);
    if (end === undefined) {
      unclosed.add(tag);
      continue;
    }
    rest += message.slice(from, found.index);
    envelopes.push([tag, message.slice(found.index, end).trim()]);
    opening.lastIndex = from = end;
  }
  if (envelopes.length === 0) return { rest: message, envelopes };
  return { rest: (rest + message.slice(from)).replace(/^\s*\n/, "").trimEnd(), envelopes };
}

/** What the user wrote inside a host's context: comments on a diff or a page, and notes on a reply. */
function commentsIn(context: string): string[] {
  const [prose = ""] = context
    .replace(/^(`{3,})(?!`)[^\n]*\n[\s\S]*?^\1$/gm, "")
    .split(/^#+ (?:Active selection|Selected text)/m);
  const comments = prose
    .split(/^(?=# )/m)
    .filter((section) => /^# (Diff|Browser) comments:/.test(section))
    .flatMap((section) => section.split(/^(?=## )/m))
    .flatMap((comment) => /[\s\S]*^Comment:\s*([\s\S]*)/m.exec(comment)?.[1]?.trim() || []);
  const annotated = /^<response-annotations>\n(.*)\n<\/response-annotations>$/m.exec(prose)?.[1];
  return [...comments, ...items(parseJson(annotated ?? "")).flatMap((one) => string(fields(one).annotation) || [])];
}

/** Context under headings, up to the one that announces the request. */
function headedContext(message: string): string {
  const last = /^\s*#+ /.test(message) ? [...message.matchAll(REQUEST_HEADING)].at(-1) : undefined;
  return last && message.slice(0, last.index).trim() ? message.slice(0, last.index + last[0].length) : "";
}

const pathsIn = (texts: readonly string[]): string[] =>
  [...new Set(texts.flatMap((text) => [...text.slice(0, 20_000).matchAll(PATHS)].map(([, path = ""]) => path)))].slice(
    0,
    MOST_PATHS,
  );

/**
 * Tells the user's own words from what a host put around them. `isTyped`: the client says that a person typed this very
 * text, so only the client's own tags are not theirs.
 */
export function promptIn(message: string, via: Prompt["via"], isTyped = false): Fact[] {
  const unwrapped = withoutEnvelopes(message, isTyped);
  // A host's tags can come before its headings, or among them.
  const isHeadedFirst = !isTyped && headedContext(message) !== "";
  const context = isTyped ? "" : headedContext(isHeadedFirst ? message : unwrapped.rest);
  const { rest, envelopes } = isHeadedFirst
    ? withoutEnvelopes(message.slice(context.length), false)
    : { ...unwrapped, rest: unwrapped.rest.slice(context.length) };
  const text = [...commentsIn(context), rest].filter((part) => part.trim()).join("\n\n");

  const others = envelopes.map(([tag, whole]): Fact => {
    if (CONTEXT.test(tag) || ATTACHED.test(whole)) return { kind: "notice", topic: "attached", text: whole };
    if (REMARKS.test(tag)) return { kind: "notice", topic: "other", text: whole };
    // A prompt that is all in a bare tag, such as `<task>`, may be the user's. It is then a request, though one in doubt.
    return sentBy(whole, tag, !text && /^<[A-Za-z]+>/.test(whole));
  });
  if (context) others.push({ kind: "notice", topic: "attached", text: context });
  return text ? about([{ kind: "prompt", via, text }, ...others]) : others;
}

/** Names on a message's prompt the files that came with it, and puts it first. */
export function about(facts: readonly Fact[]): Fact[] {
  const files = pathsIn(
    facts.flatMap((fact) => (fact.kind === "notice" && fact.topic === "attached" ? fact.text : [])),
  );
  if (files.length === 0) return [...facts];
  const prompts = facts.flatMap((fact) => (fact.kind === "prompt" ? { ...fact, files } : []));
  return [...prompts, ...facts.filter(({ kind }) => kind !== "prompt")];
}
