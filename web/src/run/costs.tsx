// The costs over time. Selecting a span shows where its time went.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Report, Timeline, TimelineCost } from "../report";
import { parameter, setParameters } from "../shell/route";
import * as format from "../ui/format";
import { Axes, bar, clamp, largest, percent, positionOf, stepOfKey } from "../ui/plots";
import { CostName } from "../ui/widgets";
import { PhaseLanes } from "./phases";
import { reportCommand } from "./selection";

/** These differ from the colours of waiting. */
const COLOURS = ["series-0", "series-1", "series-2", "series-3", "series-8", "series-9"];
const LISTED_COSTS = 6;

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
  const working = costs.filter((cost) => !WAITING[cost.part]).slice(0, COLOURS.length);
  const waiting = Object.entries(WAITING).flatMap(([part, activity]) => {
    const seconds = total(costs.filter((cost) => cost.part === part));
    const cost = { name: null, activity: activity ?? null, part, hotspot_id: null, seconds };
    return seconds.some(Boolean) ? [{ cost, colour: `part-${part}`, seconds }] : [];
  });
  const named = total([...working, ...waiting.map((layer) => layer.cost)]);
  return [
    ...working.map((cost, i) => ({ cost, colour: COLOURS[i] ?? "", seconds: cost.seconds })),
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

/** Each row has the colour of its layer. A cost without a layer of its own is a part of the grey one. */
function Culprits({ timeline, layers, span }: {
  timeline: Timeline;
  layers: Layer[];
  span: Span;
}): JSX.Element {
  const within = (seconds: number[]): number =>
    seconds.slice(span[0], span[1] + 1).reduce((a, b) => a + b, 0);
  const whole = within(timeline.sampled_seconds);
  if (!whole) return <p class="quiet">Nothing was sampled in this span.</p>;
  const working = timeline.costs.filter((cost) => !WAITING[cost.part]);
  working.sort((a, b) => within(b.seconds) - within(a.seconds));
  const waiting = layers.flatMap(({ cost }) => (cost && WAITING[cost.part] ? [cost] : []));
  const listed = [...working.slice(0, LISTED_COSTS), ...waiting].filter((cost) => within(cost.seconds) > 0);
  return (
    <ul class="bars" aria-label="Costs in the span">
      {listed.map((cost, i) => (
        <li key={i} class={layers.find((layer) => layer.cost === cost)?.colour ?? "module-other"}>
          <span><span class="swatch" /> <CostName cost={cost} /></span>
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

const edgeOf = (timeline: Timeline, bin: number): number =>
  timeline.start_seconds + bin * timeline.bin_seconds;

/** The address has the span in seconds, as `from` and `to`. */
function spanInAddress({ bins, bin_seconds: each, start_seconds: start }: Timeline): Span {
  const edge = (name: string): number => Math.round((parseFloat(parameter(name)) - start) / each);
  const first = clamp(edge("from") || 0, bins);
  return [first, Math.max(first, clamp((edge("to") || bins) - 1, bins))];
}

function putInAddress(timeline: Timeline, [first, last]: Span): void {
  const isWhole = first === 0 && last === timeline.bins - 1;
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(timeline.bin_seconds)));
  const edge = (bin: number): string => (isWhole ? "" : String(Number(edgeOf(timeline, bin).toFixed(decimals))));
  setParameters({ from: edge(first), to: edge(last + 1) });
}

/** A key moves the span. The whole run cannot move, so a key first shrinks it to a page. */
function movedSpan([first, last]: Span, step: number, bins: number): Span {
  const length = last - first === bins - 1 ? (stepOfKey("PageDown", bins) ?? 1) : last - first + 1;
  const start = clamp(first + step, bins - length + 1);
  return [start, start + length - 1];
}

export function CostsOverTime({ report }: { report: Report }): JSX.Element {
  const { timeline, phases, selection } = report;
  const { bins, bin_seconds: binSeconds } = timeline;
  // A drag changes the address only at its end.
  const [dragged, setDragged] = useState<Span | null>(null);
  const anchor = useRef(0);
  const span = dragged ?? spanInAddress(timeline);
  const layers = layersOf(timeline);
  const top = format.axisTop(largest([timeline.sampled_seconds]) / binSeconds, "count");
  const ordered = (a: number, b: number): Span => [Math.min(a, b), Math.max(a, b)];
  const settle = (chosen: Span): void => {
    putInAddress(timeline, chosen);
    setDragged(null);
  };
  const spanTo = (event: JSX.TargetedPointerEvent<HTMLElement>): Span =>
    ordered(anchor.current, clamp(positionOf(event)[0] * bins, bins));
  const begin = (event: JSX.TargetedPointerEvent<HTMLElement>): void => {
    anchor.current = clamp(positionOf(event)[0] * bins, bins);
    event.currentTarget.setPointerCapture(event.pointerId);
    setDragged(spanTo(event));
  };
  const finish = (event: JSX.TargetedPointerEvent<HTMLElement>): void => {
    if (event.currentTarget.hasPointerCapture(event.pointerId)) settle(spanTo(event));
  };
  const press = (event: KeyboardEvent): void => {
    const step = event.altKey ? undefined : stepOfKey(event.key, bins);
    if (!step) return;
    event.preventDefault();
    settle(movedSpan(spanInAddress(timeline), step, bins));
  };
  const slider = (label: string, end: 0 | 1): JSX.Element => {
    const spanOf = ({ currentTarget }: JSX.TargetedEvent<HTMLInputElement>): Span =>
      ordered(Number(currentTarget.value), span[end ? 0 : 1]);
    return (
      <label>
        {label}{" "}
        <input
          type="range" min={0} max={bins - 1} value={span[end]}
          onInput={(event) => setDragged(spanOf(event))} onChange={(event) => settle(spanOf(event))}
        />
      </label>
    );
  };
  const [from, to] = [parameter("from"), parameter("to")];
  return (
    <div class="columns costs">
      <div>
        <h3>Busy CPUs. Drag across the plot to see the costs of a span of time.</h3>
        <Axes left={[top.text, "0"]} below={format.ticksOf(timeline)}>
          <div
            class="surface" role="img" aria-label="Costs over time" tabIndex={0} onKeyDown={press}
            onPointerDown={begin} onPointerCancel={() => setDragged(null)}
            onPointerMove={(event) => dragged && setDragged(spanTo(event))}
            onPointerUp={finish}
          >
            <Stack layers={layers} top={top.value * binSeconds} />
            <span class="veil" style={{ left: 0, width: percent(span[0] / bins) }} />
            <span class="veil" style={{ right: 0, width: percent(1 - (span[1] + 1) / bins) }} />
          </div>
        </Axes>
        {phases.length > 0 && <PhaseLanes phases={phases} />}
        <div class="filters">
          {slider("From", 0)} {slider("Until", 1)}
          <button onClick={() => settle([0, bins - 1])}>All the time</button>
        </div>
      </div>
      <div>
        <h3>
          From {format.seconds(edgeOf(timeline, span[0]))} to {format.seconds(edgeOf(timeline, span[1] + 1))}
        </h3>
        <Culprits timeline={timeline} layers={layers} span={span} />
        <p class="quiet small"><span class="swatch module-other" /> All smaller costs are grey.</p>
        {from && to && (
          <p class="quiet small">
            <code>{reportCommand({ phase: selection?.phase, ranks: selection?.rank_list, from, to })}</code>{" "}
            writes a whole report of this span.
          </p>
        )}
      </div>
    </div>
  );
}
