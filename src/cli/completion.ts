import { Argument, type Command } from "@commander-js/extra-typings";
import type { Environment } from "../system/environment.ts";
import { listSessions } from "../transcript/listing.ts";
import { pinsOf } from "../transcript/pins.ts";
import { FILES, type Offer, pathsOnly, type Values } from "./complete.ts";
import { print } from "./output.ts";

// Each script only hands the words to `evs __complete`, or to that of `loop` or `studio`, which are other bundles.

const BASH = `_evs() {
  local word about ask=(__complete) from=1 typed=\${COMP_WORDS[COMP_CWORD]}
  [[ \${COMP_WORDS[1]} =~ ^(loop|studio)$ && $COMP_CWORD -gt 1 ]] && ask=("\${COMP_WORDS[1]}" __complete) from=2
  local before=("\${COMP_WORDS[@]:from:COMP_CWORD-from}")
  [[ $typed == = ]] && typed=
  COMPREPLY=()
  while IFS=$'\\t' read -r word about; do
    if [[ $word == :files ]]; then
      compopt -o default 2>/dev/null
    else
      printf -v word %q "$word"
      COMPREPLY+=("$word")
    fi
  done < <(evs "\${ask[@]}" -- "\${before[@]}" "$typed" 2>/dev/null)
}
complete -F _evs evs`;

const ZSH = `#compdef evs
_evs() {
  local line from=2 files=0
  local -a ask=(__complete) offers
  [[ $words[2] == (loop|studio) && $CURRENT -gt 2 ]] && ask=($words[2] __complete) from=3
  for line in \${(f)"$(evs $ask -- "\${(@Q)words[from,CURRENT]}" 2>/dev/null)"}; do
    if [[ $line == :files$'\\t' ]]; then files=1; else offers+=("\${\${\${line//:/\\\\:}%$'\\t'}/$'\\t'/:}"); fi
  done
  _describe evs offers || { (( files )) && _files }
}
if [[ $funcstack[1] == _evs ]]; then _evs; else compdef _evs evs; fi`;

const FISH = `function __evs_offers
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l ask __complete
    set -e words[1]
    if contains -- "$words[1]" loop studio
        set ask $words[1] __complete
        set -e words[1]
    end
    for line in (evs $ask -- $words "$typed" 2>/dev/null)
        if test "$line" = :files\\t
            __fish_complete_path "$typed"
        else
            printf '%s\\n' $line
        end
    end
end
complete -c evs -f -a '(__evs_offers)'`;

const SCRIPTS = { bash: BASH, zsh: ZSH, fish: FISH };

/** Pins where a name is wanted, and pins and this project's sessions where a ref is. */
export const refsAndPaths =
  (env: Environment): Values =>
  async (name, command) => {
    const pins = (): Offer[] => pinsOf(env).map((pin) => [pin.name, `pin of ${pin.sessionId}`]);
    if (command === "pin" && name === "name") return pins();
    if (!/^(refs?|id)$/.test(name)) return pathsOnly(name, command);
    const sessions = (await listSessions(env)).map(({ id, title }): Offer => [id, title]);
    return [...pins(), ["last", "this project's newest session"], ...sessions, FILES];
  };

export function addCompletion(program: Command): void {
  program
    .command("completion")
    .description("print a script that makes Tab complete commands, flags, pins and session ids")
    .addArgument(new Argument("<shell>", "the shell that will read it").choices(["bash", "zsh", "fish"] as const))
    .action((shell) => print(SCRIPTS[shell]));
}
