import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatTokens } from "../../history/tokens.ts";
import type { Line, Presence } from "../../reports/outline.ts";

/** As in the style sheet. Rows of one height let only those in view be drawn. */
const ROW_PX = 26;
const SPARE_ROWS = 15;

export const PRESENCES: Readonly<Record<Presence, string>> = {
  context: "in context",
  excerpted: "excerpted",
  archived: "archived",
  removed: "removed",
};

export function Entries({
  entries,
  selected,
  onPick,
}: {
  entries: readonly Line[];
  selected: number;
  onPick(entry: Line): void;
}): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const [top, setTop] = useState(0);
  // With nothing picked it follows a growing session, unless the reader has scrolled up.
  useLayoutEffect(() => {
    const element = box.current;
    if (element && selected < 0 && isAtEnd.current) element.scrollTop = entries.length * ROW_PX;
    setTop(element?.scrollTop ?? 0);
  }, [entries.length, selected]);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element || selected < 0) return;
    const offset = selected * ROW_PX - element.scrollTop;
    if (offset < 0 || offset > element.clientHeight - ROW_PX)
      element.scrollTop = selected * ROW_PX - element.clientHeight / 2;
    setTop(element.scrollTop);
  }, [selected]);

  const move = (event: KeyboardEvent): void => {
    const steps: Record<string, number> = {
      ArrowDown: 1,
      j: 1,
      ArrowUp: -1,
      k: -1,
      PageDown: 20,
      PageUp: -20,
      End: Infinity,
      Home: -Infinity,
    };
    const step = event.ctrlKey || event.metaKey ? undefined : steps[event.key];
    const entry =
      step && entries[Math.max(0, Math.min(entries.length - 1, (selected < 0 ? entries.length : selected) + step))];
    if (!entry) return;
    event.preventDefault();
    onPick(entry);
  };
  const scrolled = ({
    currentTarget: { scrollTop, scrollHeight, clientHeight },
  }: {
    currentTarget: HTMLDivElement;
  }): void => {
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < ROW_PX;
    setTop(scrollTop);
  };
  const first = Math.max(0, Math.floor(top / ROW_PX) - SPARE_ROWS);
  return (
    <div
      class="entries"
      ref={box}
      role="listbox"
      aria-label="The conversation"
      tabIndex={0}
      aria-activedescendant={selected < 0 ? undefined : `entry-${selected}`}
      onKeyDown={move}
      onScroll={scrolled}
    >
      <div style={{ height: `${entries.length * ROW_PX}px`, paddingTop: `${first * ROW_PX}px` }}>
        {entries.slice(first, first + Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS).map((entry, at) => {
          const [address, kind, tokens, presence, gist] = entry;
          return (
            // biome-ignore lint/a11y/useKeyWithClickEvents: the list has the keys.
            <div
              key={first + at}
              id={`entry-${first + at}`}
              class={`entry ${presence} is-${kind}`}
              role="option"
              tabIndex={-1}
              aria-selected={first + at === selected}
              onClick={() => {
                box.current?.focus();
                onPick(entry);
              }}
            >
              <i title={PRESENCES[presence]} role="img" aria-label={PRESENCES[presence]} />
              <span class="address">{address.slice(address.indexOf("#"))}</span>
              <span class="kind">{kind}</span>
              <span class="gist">{gist || "(nothing)"}</span>
              <span class="number dim">{formatTokens(tokens)}</span>
            </div>
          );
        })}
      </div>
    </div>
  );
}
