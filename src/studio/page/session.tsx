import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatTokens } from "../../history/tokens.ts";
import type { Outline, Presence } from "../../reports/outline.ts";
import { Chart } from "./chart.tsx";
import { type Answer, useAnswer } from "./data.ts";
import { Entries, PRESENCES } from "./entries.tsx";
import { Entry } from "./entry.tsx";
import { Empty, Trouble, timeOf, useTitle, Waiting } from "./parts.tsx";
import { go, Link, placeOf } from "./route.tsx";

const BY = { evs: "evs", agent: "native", packet: "native + packet", edit: "undo or edit" };

function Log({ events }: { events: Answer<"session">["log"] }): JSX.Element {
  if (events.length === 0)
    return <Empty title="Nothing logged">evs has not compacted this session, and nothing has failed.</Empty>;
  return (
    <article>
      <header>
        <b>Log</b>
      </header>
      <table>
        <tbody>
          {events.toReversed().map(({ ts, event, result, ...rest }) => (
            <tr key={ts + event}>
              <td class="dim">{timeOf(ts)}</td>
              <td>
                <span class={`tag ${result === "failed" ? "bad" : ""}`}>{event}</span>
              </td>
              <td class="wraps">
                {Object.entries(rest)
                  .filter(([key]) => key !== "format")
                  .map(([key, value]) => `${key} ${value}`)
                  .join(", ") || result}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </article>
  );
}

function Conversation({
  id,
  outline,
  line,
  children,
}: {
  id: string;
  outline: Outline;
  line?: string;
  children(note?: string): JSX.Element;
}): JSX.Element {
  const [only, setOnly] = useState<Presence>();
  const entries = useMemo(() => outline.entries.filter((entry) => !only || entry[3] === only), [outline, only]);
  const counts = useMemo(
    () => Object.keys(PRESENCES).map((presence) => outline.entries.filter((entry) => entry[3] === presence).length),
    [outline],
  );
  const selected = useMemo(() => entries.findIndex(([address]) => address === `#${line}`), [entries, line]);
  const presence = entries[selected]?.[3];
  const pickNear = (near: number): void => {
    const entry = entries.find(([address]) => Number(address.slice(1)) >= near) ?? entries.at(-1);
    if (entry) go(placeOf(entry[0], id));
  };
  return (
    <>
      <Chart outline={outline} at={Number(line) || undefined} onPick={pickNear} />
      <nav class="chips" aria-label="Compactions">
        <span class="dim">{outline.cuts.length > 0 ? "Compactions" : "No compaction yet"}</span>
        {outline.cuts.toReversed().map(({ line: at, address = `#${at}`, by, tokensBefore, tokensAfter }) => (
          <Link key={at} to={placeOf(address, id)} isCurrent={address === `#${line}`}>
            {formatTokens(tokensBefore)} → {formatTokens(tokensAfter)} <span class="dim">{BY[by]}</span>
          </Link>
        ))}
      </nav>
      <div class="panes">
        <section>
          <header class="chips">
            {Object.entries(PRESENCES).map(
              ([name, label], at) =>
                (counts[at] || name !== "removed") && (
                  <button
                    key={name}
                    type="button"
                    class={name}
                    aria-pressed={only === name}
                    onClick={() => setOnly(only === name ? undefined : (name as Presence))}
                  >
                    <i />
                    {label} <span class="dim">{counts[at]}</span>
                  </button>
                ),
            )}
            {outline.omitted > 0 && <span class="dim">{outline.omitted} older ones are left out</span>}
          </header>
          <Entries
            entries={entries}
            selected={selected}
            onPick={([address]) => go(placeOf(address, id), Boolean(line))}
          />
        </section>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it. */}
        <section class="detail" key={line} tabIndex={0}>
          {children(presence && PRESENCES[presence])}
        </section>
      </div>
    </>
  );
}

/** `part` is a line of the transcript, or `log`. Without one, the newest brief is shown. */
export function Session({ id: asked, part }: { id: string; part?: string }): JSX.Element {
  const { data, error } = useAnswer("session", { id: asked }, 1500);
  useTitle(data?.listing?.title || "Session");
  if (!data) return <Waiting error={error} />;
  const { id, listing, outline, log } = data;
  const line = part === "log" ? undefined : part;
  const shown = line ?? outline?.cuts.findLast(({ address }) => address)?.address?.slice(1);
  const detail = (note?: string): JSX.Element => {
    if (part === "log") return <Log events={log} />;
    return shown ? (
      <Entry id={asked} line={shown} note={note} />
    ) : (
      <Empty title="Pick an entry">
        Click one, or use the arrow keys. After a compaction, its brief is shown here.
      </Empty>
    );
  };
  return (
    <div class="session">
      <Trouble error={error} />
      <div class="bar">
        <h1 title={listing?.title}>
          {listing?.isLive && <span class="tag good">live</span>}
          {listing?.title || id}
        </h1>
        <span class="dim facts" title={listing?.path}>
          {[
            listing?.agent,
            id.slice(0, 13),
            outline ? `${formatTokens(outline.tokens)} tokens` : "only in the archive, where search finds its entries",
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
        <Link to={`/session/${encodeURIComponent(asked)}/log`} isCurrent={part === "log"}>
          Log
        </Link>
      </div>
      {outline ? (
        <Conversation id={asked} outline={outline} line={line}>
          {detail}
        </Conversation>
      ) : (
        <section class="detail">{detail()}</section>
      )}
    </div>
  );
}
