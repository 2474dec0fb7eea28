import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatTokens } from "../../history/tokens.ts";
import { LAYERS } from "../../reports/curve.ts";
import type { Outline } from "../../reports/outline.ts";

const NAMES: Readonly<Record<string, string>> = { brief: "brief or summary", thinking: "thinking, framing" };
const SIZE = 1000;

const sumOf = (point: readonly number[], layers: number): number =>
  point.slice(1, layers + 1).reduce((sum, value) => sum + value, 0);

/** The context's size along the transcript, stacked by kind. A click picks the entry under the pointer. */
export function Chart({
  outline,
  at,
  onPick,
}: {
  outline: Outline;
  at?: number;
  onPick(line: number): void;
}): JSX.Element {
  const { points, cuts, threshold } = outline;
  const [hovered, setHovered] = useState<number>();
  const last = Math.max(1, points.at(-1)?.[0] ?? 1) * 1.01;
  const top = Math.max(threshold, ...points.map((point) => sumOf(point, LAYERS.length))) * 1.08;
  const x = (line = 0): number => (SIZE * line) / last;
  const y = (tokens: number): number => SIZE * (1 - tokens / top);
  const lineAt = (event: MouseEvent): number => {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    return Math.round(((event.clientX - left) / width) * last);
  };
  const shown = points.findLast(([line = 0]) => line <= (hovered ?? at ?? Infinity)) ?? [];
  const rule = (line: number, kind: string): JSX.Element => (
    <line key={`${kind}${line}`} class={kind} x1={x(line)} x2={x(line)} y1={0} y2={SIZE} />
  );
  return (
    <figure class="chart">
      <div class="plot">
        {/* biome-ignore lint/a11y/useKeyWithClickEvents: the list below picks the same entries by keyboard. */}
        <svg
          viewBox={`0 0 ${SIZE} ${SIZE}`}
          preserveAspectRatio="none"
          role="img"
          aria-label="Tokens in the context along the session, by kind"
          onMouseMove={(event) => setHovered(lineAt(event))}
          onMouseLeave={() => setHovered(undefined)}
          onClick={(event) => onPick(lineAt(event))}
        >
          {LAYERS.map((layer, index) => {
            const edge = points.map((point) => `${x(point[0])},${y(sumOf(point, index + 1))}`);
            return (
              <polygon
                key={layer}
                class={layer}
                points={`0,${SIZE} ${edge.join(" ")} ${SIZE},${y(sumOf(points.at(-1) ?? [], index + 1))} ${SIZE},${SIZE}`}
              />
            );
          }).reverse()}
          <line class="threshold" x1={0} x2={SIZE} y1={y(threshold)} y2={y(threshold)} />
          {cuts.map(({ line }) => rule(line, "cut"))}
          {(hovered ?? at) !== undefined && rule(hovered ?? at ?? 0, "cursor")}
        </svg>
        <span class="level" style={{ top: `${y(threshold) / 10}%` }}>
          threshold {formatTokens(threshold)}
        </span>
      </div>
      <figcaption>
        <b>
          {(hovered ?? at) === undefined ? "Now" : `At #${hovered ?? at}`}: about{" "}
          {formatTokens(sumOf(shown, LAYERS.length))}
        </b>
        {LAYERS.map((layer, index) => (
          <span key={layer}>
            <i class={layer} />
            {NAMES[layer] ?? layer} {formatTokens(shown[index + 1] ?? 0)}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
