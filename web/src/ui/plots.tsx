// Pictures of values over a grid: lines and heat maps. A click or a key picks a point.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Tick } from "./format";

export type Values = (number | null)[];

export interface Cell {
  row: number;
  column: number;
}

interface GridProps {
  label: string;
  rows: Values[];
  top: number;
  picked: Cell | null;
  pick: (cell: Cell, isClick: boolean) => void;
}

const HEAT = [48, 132, 220] as const;
const FAINTEST_HEAT = 20;
const NEAR_EDGE = 0.06;
const PAGES = 10;

/** How far a key moves along `columns` steps of time. */
export function stepOfKey(key: string, columns: number): number | undefined {
  const page = Math.ceil(columns / PAGES);
  return { ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page, Home: -columns, End: columns }[key];
}

export const clamp = (index: number, count: number): number =>
  Math.max(0, Math.min(count - 1, Math.floor(index)));
export const percent = (share: number): string => `${share * 100}%`;
export const largest = (rows: Values[]): number =>
  rows.reduce((most, row) => row.reduce<number>((a, b) => Math.max(a, b ?? 0), most), 0);

/** From 0 to 1, across and down. */
export function positionOf(event: JSX.TargetedMouseEvent<HTMLElement>): [number, number] {
  const box = event.currentTarget.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

/** Steps, with a gap where a value is missing, in a box that is 1 high and a bin wide for each. */
export function stepPath(values: Values, top: number): string {
  const step = (value: number | null, bin: number): string =>
    value === null ? "" : `${(values[bin - 1] ?? null) === null ? "M" : "L"}${bin} ${1 - value / top}h1`;
  return values.map(step).join("");
}

function Surface({
  label,
  rows,
  picked,
  pick,
  rowAt,
  children,
}: GridProps & {
  rowAt: (column: number, down: number) => number;
  children: ComponentChildren;
}): JSX.Element {
  const columns = rows[0]?.length ?? 0;
  const click = (event: JSX.TargetedMouseEvent<HTMLElement>): void => {
    const [across, down] = positionOf(event);
    const column = clamp(across * columns, columns);
    pick({ row: rowAt(column, down), column }, true);
  };
  const press = (event: KeyboardEvent): void => {
    const across = stepOfKey(event.key, columns) ?? 0;
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key] ?? 0;
    if ((!across && !down) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const { row, column } = picked ?? { row: -1, column: -1 };
    pick({ row: clamp(row + down, rows.length), column: clamp(column + across, columns) }, false);
  };
  return (
    <div class="surface" role="img" aria-label={label} tabIndex={0} onClick={click} onKeyDown={press}>
      {children}
    </div>
  );
}

/** `drawn` limits which rows get a line; `band` is shaded behind them, and the children lie on top. */
export function Lines(
  props: GridProps & { drawn?: number[]; band?: [Values, Values, Values]; children?: ComponentChildren },
): JSX.Element {
  const { rows, picked, band } = props;
  const top = props.top || 1;
  const columns = rows[0]?.length ?? 0;
  const distance = (row: Values, column: number, down: number): number =>
    Math.abs((row[column] ?? Infinity) - (1 - down) * top);
  const nearest = (column: number, down: number): number =>
    rows.reduce(
      (best, row, i) => (distance(row, column, down) < distance(rows[best] ?? [], column, down) ? i : best),
      0,
    );
  const value = picked && rows[picked.row]?.[picked.column];
  return (
    <Surface {...props} rowAt={nearest}>
      <svg aria-hidden viewBox={`0 0 ${columns} 1`} preserveAspectRatio="none">
        {band && (
          <path class="band" d={band[0].map((low, bin) => bar(bin, low, band[2][bin], top)).join("")} />
        )}
        {band && <path class="line mean" d={stepPath(band[1], top)} />}
        {(props.drawn ?? rows.map((_, i) => i)).map((row, i) => (
          <path key={row} class={`line series-${i}`} d={stepPath(rows[row] ?? [], top)} />
        ))}
      </svg>
      {props.children}
      {picked && typeof value === "number" && (
        <span
          class="dot"
          style={{ left: percent((picked.column + 0.5) / columns), top: percent(1 - value / top) }}
        />
      )}
    </Surface>
  );
}

export function bar(bin: number, low: number | null, high: number | null | undefined, top: number): string {
  return low === null || !high ? "" : `M${bin} ${1 - low / top}h1V${1 - high / top}h-1z`;
}

/** One colour at rising opacity, which suits both themes. A missing value stays blank. */
export function HeatMap(props: GridProps): JSX.Element {
  const { rows, top, picked } = props;
  const columns = rows[0]?.length ?? 0;
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const image = new ImageData(columns, rows.length);
    rows.forEach((row, y) =>
      row.forEach((value, x) => {
        if (value !== null)
          image.data.set(
            [...HEAT, FAINTEST_HEAT + ((255 - FAINTEST_HEAT) * value) / (top || 1)],
            4 * (y * columns + x),
          );
      }),
    );
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [rows, top, columns]);
  const frame = picked && {
    left: percent(picked.column / columns),
    width: percent(1 / columns),
    top: percent(picked.row / rows.length),
    height: percent(1 / rows.length),
  };
  return (
    <Surface {...props} rowAt={(_, down) => clamp(down * rows.length, rows.length)}>
      <canvas ref={canvas} width={columns} height={rows.length} />
      {frame && <span class="frame" style={frame} />}
    </Surface>
  );
}

/** The key to a heat map. It shows the colours, since "pale" is the other end in a dark theme. */
export function ColourBar({ low, high, of }: { low: string; high: string; of?: string }): JSX.Element {
  const colour = (opacity: number): string => `rgba(${HEAT.join()},${opacity / 255})`;
  return (
    <div class="colour-bar">
      {of && <span>{of}:</span>}
      <span>{low}</span>
      <i style={{ background: `linear-gradient(to right, ${colour(FAINTEST_HEAT)}, ${colour(255)})` }} />
      <span>{high}</span>
    </div>
  );
}

export const ends = (first: string, last: string): Tick[] => [
  { at: 0, text: first },
  { at: 1, text: last },
];

export const Ticks = ({ ticks }: { ticks: Tick[] }): JSX.Element => (
  <div class="below">
    {ticks.map(({ at, text }, i) => (
      <span key={i} class={at === 0 ? "first" : at > 1 - NEAR_EDGE ? "last" : ""} style={{ left: percent(at) }}>
        {text}
      </span>
    ))}
  </div>
);

/** Plots that would show nothing share one line. */
export const Zeros = ({ names }: { names: string[] }): JSX.Element | null =>
  names.length ? <p class="quiet">Zero throughout: {names.join(", ")}.</p> : null;

/** Labels at the top and the foot of the left edge, and at their places along the foot. */
export function Axes({
  left,
  below,
  children,
}: {
  left: [string, string];
  below: Tick[];
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="plot">
      <div class="left">
        {left.map((text, i) => (
          <span key={i}>{text}</span>
        ))}
      </div>
      {children}
      <Ticks ticks={below} />
    </div>
  );
}
