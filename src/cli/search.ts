import { type Command, Option } from "@commander-js/extra-typings";
import { plural } from "../history/text.ts";
import { enclosingAccounts } from "../recall/enclosing.ts";
import { listHits } from "../recall/print.ts";
import type { Scope } from "../recall/scope.ts";
import { type Found, search } from "../recall/search.ts";
import { resolveSubject } from "../recall/subject.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { accountsOfShell } from "../transcript/account.ts";
import { withLibrary } from "../transcript/archived/library.ts";
import { lookFor } from "./look.ts";
import { isTerminal, print, printJson, warn, writeBytes } from "./output.ts";
import { agentOption } from "./session-argument.ts";
import { watcher } from "./watcher.ts";

const MOST_HITS = 1000;

function printFound({ hits, hasMore, isPartial, sessions }: Found, scope: Scope, env: Environment): void {
  if (hits.length === 0) {
    const where =
      scope.kind === "project"
        ? `the ${plural(sessions, "session")} of this project. --all searches every project`
        : plural(sessions, "session");
    print(`Nothing found in ${where}.`);
    return;
  }
  if (isPartial) warn("No entry has all of these words. These have some.");
  // Piped, the lines stay exact, so that they can be searched and copied.
  const { paint } = lookFor(env);
  writeBytes(`${listHits(hits, (piece, isMatch) => paint(isMatch ? "match" : undefined, piece))}\n`);
  if (isTerminal())
    print(`\n${hasMore ? "There are more: raise --limit. " : ""}To read one: evs show ${hits[0]?.address}`);
}

export function addSearch(program: Command, env: Environment): void {
  program
    .command("search")
    .description("find anything that was said or done in this project's sessions")
    .argument("<words...>", "names, paths, error text or any other words; put -- before any that start with a dash")
    .addOption(new Option("--session <ref>", "only this session, with its subagents").conflicts("all"))
    .option("--all", "every project and, outside an agent's shell, every account")
    .option("--all-accounts", "also the sessions of other config folders of the agents")
    .option("--limit <n>", "how many hits", "10")
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .action(async (words, flags) => {
      const limit = Number(flags.limit);
      if (!Number.isInteger(limit) || limit < 1 || limit > MOST_HITS)
        throw usageError(`--limit is "${flags.limit}", but must be a number from 1 to ${MOST_HITS}.`);
      const enclosing = enclosingAccounts(env);
      if (enclosing && flags.allAccounts)
        throw usageError("An agent can search only the account that it runs in.", "Run this in a shell of your own.");
      const isWide = flags.all || flags.allAccounts || flags.session !== undefined;
      const accounts = enclosing ?? (isWide ? undefined : accountsOfShell(env));
      const scope: Scope =
        flags.session !== undefined
          ? { kind: "session", subject: await resolveSubject(flags.session, env, flags.agent), accounts }
          : flags.all
            ? { kind: "all", accounts }
            : { kind: "project", directory: env.cwd, accounts };
      const found = withLibrary(env, (library) => {
        using shown = watcher();
        return search(library, { words: words.join(" "), scope, limit, agent: flags.agent }, shown);
      });
      if (flags.json) printJson(found);
      else printFound(found, scope, env);
    });
}
