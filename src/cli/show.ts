import { type Command, Option } from "@commander-js/extra-typings";
import { plural } from "../history/text.ts";
import { enclosingAccounts } from "../recall/enclosing.ts";
import { archivedFile, parseAddress, rangeOf, type Shown, show } from "../recall/show.ts";
import { addressee, resolveSubject, type Subject } from "../recall/subject.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { withLibrary } from "../transcript/archived/library.ts";
import { isTerminal, print, printJson, warn, writeBytes } from "./output.ts";
import { agentOption } from "./session-argument.ts";
import { watcher } from "./watcher.ts";

/** Byte for byte, except that a terminal is sent no control character. */
function emit(content: string | Buffer): void {
  if (isTerminal()) print(content.toString().replace(/\n$/, ""));
  else writeBytes(content);
}

function emitTranscript(subject: Subject, env: Environment): void {
  const accounts = enclosingAccounts(env);
  withLibrary(env, (library) => {
    using shown = watcher();
    const { file } = archivedFile(library, subject, shown, accounts);
    for (const piece of library.archive.contentOf(file)) emit(piece);
  });
}

function emitImage({ images }: Shown, number: string): void {
  const image = images[Number(number) - 1];
  if (!image) throw usageError(`There is no image ${number}: the entry has ${plural(images.length, "image")}.`);
  if (isTerminal())
    throw usageError(`The image is ${image.mediaType}, which a terminal cannot show.`, "Send it to a file with >.");
  writeBytes(Buffer.from(image.data, "base64"));
}

export function addShow(program: Command, env: Environment): void {
  program
    .command("show")
    .description("print an entry exactly as it was, even if its transcript is gone")
    .argument("[ref]", "the session, unless the address names one")
    .argument("[address]", "412, '#412' or a3f9c2d1#412")
    .option("--lines <range>", "only these lines of it: 40-80")
    .addOption(
      new Option("--raw", "its line of the transcript; without an address, the whole transcript").conflicts([
        "lines",
        "json",
        "image",
      ]),
    )
    .addOption(new Option("--image <n>", "the bytes of its nth image").conflicts(["lines", "json"]))
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .action(async (first, second, flags) => {
      // An id's first characters may all be digits, so alone with --raw they are a session.
      const isAlone = second === undefined && parseAddress(first ?? "") && (first?.includes("#") || !flags.raw);
      const [ref, word] = isAlone ? [undefined, first] : [first, second];
      if (word === undefined && flags.raw) return emitTranscript(await resolveSubject(ref, env, flags.agent), env);
      const address = parseAddress(word ?? "");
      if (!address)
        throw usageError(
          word === undefined ? "Which entry?" : `"${word}" is not an address.`,
          "Pass one such as 412 or a3f9c2d1#412. A shell drops a word that starts with #, unless it is in quotes.",
        );

      const named = await resolveSubject(address.label || ref, env, flags.agent);
      // Without a session, the address is one that the agent read in its brief.
      const subject = address.label ? { ...named, isLabel: true } : ref ? named : addressee(named, address.line, env);
      const accounts = enclosingAccounts(env);
      const shown = withLibrary(env, (library) => {
        using progress = watcher();
        return show(library, subject, address.line, progress, accounts);
      });
      if (flags.raw) return emit(shown.record);
      if (flags.image !== undefined) return emitImage(shown, flags.image);
      const { file, record: _record, ...entry } = shown;
      const { text } = rangeOf(shown.text, flags.lines);
      if (flags.json) return printJson({ ...entry, session: file.session, agent: file.agent, text });
      emit(text);
      if (shown.images.length > 0)
        warn(`It holds ${plural(shown.images.length, "image")}. To save the first, add: --image 1 > FILE`);
    });
}
