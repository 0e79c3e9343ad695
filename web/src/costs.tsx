// The costs over time. Selecting a span shows where its time went.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import * as format from "./format";
import { Axes, bar, clamp, largest, percent, positionOf } from "./plots";
import type { Timeline, TimelineCost } from "./report";
import { CostName } from "./widgets";

const COLOURED_COSTS = 6;
const LISTED_COSTS = 5;

/** The first and the last bin. */
type Span = [number, number];

interface Layer {
  cost: TimelineCost | null;
  colour: string;
  seconds: number[];
}

const WAITING: Record<string, string | undefined> = {
  mpi: "in MPI",
  collective: "in collectives",
  openmp_wait: "waiting in OpenMP",
};

/** Waiting is the effect of other work, so it is one layer, on top, and never the culprit. */
function layersOf({ costs, sampled_seconds }: Timeline): Layer[] {
  const total = (some: TimelineCost[]): number[] =>
    sampled_seconds.map((_, bin) => some.reduce((sum, cost) => sum + (cost.seconds[bin] ?? 0), 0));
  const working = costs.filter((cost) => !WAITING[cost.part]).slice(0, COLOURED_COSTS);
  const waiting = Object.entries(WAITING).flatMap(([part, activity]) => {
    const seconds = total(costs.filter((cost) => cost.part === part));
    const cost = { name: null, activity: activity ?? null, part, hotspot_id: null, seconds };
    return seconds.some(Boolean) ? [{ cost, colour: `part-${part}`, seconds }] : [];
  });
  const named = total([...working, ...waiting.map((layer) => layer.cost)]);
  return [
    ...working.map((cost, i) => ({ cost, colour: `series-${i}`, seconds: cost.seconds })),
    {
      cost: null,
      colour: "module-other",
      seconds: sampled_seconds.map((all, bin) => Math.max(0, all - (named[bin] ?? 0))),
    },
    ...waiting,
  ];
}

function Stack({ layers, top }: { layers: Layer[]; top: number }): JSX.Element {
  const heights: number[] = [];
  const raise = (seconds: number, bin: number): string => {
    const floor = heights[bin] ?? 0;
    return bar(bin, floor, (heights[bin] = floor + seconds), top);
  };
  return (
    <svg viewBox={`0 0 ${layers[0]?.seconds.length} 1`} preserveAspectRatio="none">
      {layers.map(({ colour, seconds }) => (
        <path key={colour} class={`area ${colour}`} d={seconds.map(raise).join("")} />
      ))}
    </svg>
  );
}

function Culprits({
  timeline,
  layers,
  span,
}: {
  timeline: Timeline;
  layers: Layer[];
  span: Span;
}): JSX.Element {
  const within = (seconds: number[]): number =>
    seconds.slice(span[0], span[1] + 1).reduce((a, b) => a + b, 0);
  const whole = within(timeline.sampled_seconds);
  const working = timeline.costs.filter((cost) => !WAITING[cost.part] && within(cost.seconds) > 0);
  working.sort((a, b) => within(b.seconds) - within(a.seconds));
  const waiting = layers.flatMap(({ cost }) => (cost && WAITING[cost.part] ? [cost] : []));
  if (!whole) return <p class="quiet">Nothing was sampled in this span.</p>;
  return (
    <ul class="bars" aria-label="Costs in the span">
      {[...working.slice(0, LISTED_COSTS), ...waiting].map((cost, i) => (
        <li key={i} class={layers.find((layer) => layer.cost === cost)?.colour ?? "module-other"}>
          <CostName cost={cost} />
          <span class="quiet">{format.seconds(within(cost.seconds))}</span>
          <b>{format.share(within(cost.seconds) / whole)}</b>
          <span class="track">
            <span class="fill" style={{ width: percent(within(cost.seconds) / whole) }} />
          </span>
        </li>
      ))}
    </ul>
  );
}

export function CostsOverTime({ timeline }: { timeline: Timeline }): JSX.Element {
  const { bins, bin_seconds, start_seconds } = timeline;
  const timeOf = (bin: number): string => format.seconds(start_seconds + bin * bin_seconds);
  const [span, setSpan] = useState<Span>([0, bins - 1]);
  const anchor = useRef<number | null>(null);
  const layers = layersOf(timeline);
  const top = largest([timeline.sampled_seconds]);
  const select = (a: number, b: number): void => setSpan([Math.min(a, b), Math.max(a, b)]);
  const drag = (event: JSX.TargetedPointerEvent<HTMLElement>): void => {
    const bin = clamp(positionOf(event)[0] * bins, bins);
    if (event.type === "pointerdown") {
      anchor.current = bin;
      event.currentTarget.setPointerCapture(event.pointerId);
    }
    if (anchor.current !== null) select(anchor.current, bin);
  };
  const slider = (label: string, end: 0 | 1): JSX.Element => (
    <label>
      {label}{" "}
      <input
        type="range"
        min={0}
        max={bins - 1}
        value={span[end]}
        onInput={(event) => select(Number(event.currentTarget.value), span[end ? 0 : 1])}
      />
    </label>
  );
  return (
    <div class="columns phases">
      <div>
        <h3>Busy CPUs over time. Drag to select a range of time.</h3>
        <Axes left={[format.ratio(top / bin_seconds), "0"]} below={format.timeTicks(bins * bin_seconds, start_seconds)}>
          <div
            class="surface"
            role="img"
            aria-label="Costs over time"
            onPointerDown={drag}
            onPointerMove={drag}
            onLostPointerCapture={() => (anchor.current = null)}
          >
            <Stack layers={layers} top={top || 1} />
            <span class="veil" style={{ left: 0, width: percent(span[0] / bins) }} />
            <span class="veil" style={{ right: 0, width: percent(1 - (span[1] + 1) / bins) }} />
          </div>
        </Axes>
        <div class="filters">
          {slider("From", 0)} {slider("Until", 1)}
          <button onClick={() => select(0, bins - 1)}>Whole run</button>
        </div>
      </div>
      <div>
        <h3>
          From {timeOf(span[0])} to {timeOf(span[1] + 1)}
        </h3>
        <Culprits timeline={timeline} layers={layers} span={span} />
      </div>
    </div>
  );
}
