// The timeline of streams, which zooms from the whole trace to single kernels.
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Streams } from "../report";
import { useRemembered } from "../shell/route";
import * as format from "../ui/format";
import { percent, positionOf } from "../ui/plots";
import { Name } from "../ui/widgets";
import { LANE_HEIGHT, lanesOf, moved, paint, spanAt, timeAt, wholeOf, type Lane, type Span, type View } from "./lanes";

const KINDS: Record<string, string | undefined> = {
  compute: "compute",
  communication: "transfer",
  waiting: "waiting for other ranks",
  copy: "copy",
  operator: "operator",
  input: "input",
  synchronising: "waiting for the GPU",
  step: "step",
  annotation: "annotation",
};
/** What a key does: the factor of the zoom, and the shift. */
const KEYS: Record<string, [number, number] | undefined> = {
  "+": [0.5, 0], "=": [0.5, 0], "-": [2, 0], "0": [Infinity, 0], ArrowLeft: [1, -0.25], ArrowRight: [1, 0.25],
  PageUp: [1, -1], PageDown: [1, 1], Home: [1, -Infinity], End: [1, Infinity],
};
const REACH_PIXELS = 3;

const seconds = (ns: number): string => format.seconds(ns / 1e9);

/** It paints again when its size or the theme changes. */
function usePainting(lanes: Lane[], view: View): { current: HTMLCanvasElement | null } {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const element = canvas.current;
    if (!element) return;
    const repaint = (): void => {
      const swatches = element.closest("section")?.querySelectorAll<HTMLElement>("[data-kind]") ?? [];
      const colours = new Map<string | undefined, string>();
      swatches.forEach((one) => colours.set(one.dataset.kind, getComputedStyle(one).backgroundColor));
      const context = element.getContext("2d");
      element.width = element.clientWidth * devicePixelRatio;
      element.height = element.clientHeight * devicePixelRatio;
      context?.scale(devicePixelRatio, devicePixelRatio);
      const ink = getComputedStyle(element).color;
      if (context) paint(context, lanes, view, element.clientWidth, (kind) => colours.get(kind) ?? ink);
    };
    const [sizes, themes] = [new ResizeObserver(repaint), new MutationObserver(repaint)];
    sizes.observe(element);
    themes.observe(document.documentElement, { attributes: true });
    return () => [sizes, themes].forEach((observer) => observer.disconnect());
  }, [lanes, view]);
  return canvas;
}

function Readout({ span, view }: { span?: Span; view: View }): JSX.Element {
  if (!span) return <>{seconds(view.to - view.from)} are in view. Point at a span to read it.</>;
  const { label, kind, operator } = span.name;
  return (
    <>
      <Name text={label} />: {KINDS[kind]}, {seconds(span.end - span.start)} from {seconds(span.start)} on
      {operator && <>, launched by <Name text={operator} /></>}.
    </>
  );
}

function Axis({ view: { from, to } }: { view: View }): JSX.Element {
  const ticks = format.timeTicks((to - from) / 1e9, from / 1e9);
  return (
    <div class="lane-axis quiet" aria-hidden="true">
      {ticks.filter(({ at }) => at < 0.9).map(({ at, text }) => (
        <span key={at} style={{ left: percent(at) }}>{text}</span>
      ))}
    </div>
  );
}

export function StreamsView({ streams }: { streams: Streams }): JSX.Element {
  const lanes = useMemo(() => lanesOf(streams), [streams]);
  const whole = useMemo(() => wholeOf(lanes), [lanes]);
  const [view, setView] = useRemembered("streams", whole);
  const [span, setSpan] = useState<Span>();
  const canvas = usePainting(lanes, view);
  const lastX = useRef(0);
  const latest = useRef(view); // events may come faster than renders
  const move = (factor: number, across?: number, shift?: number): void =>
    setView((latest.current = moved(latest.current, whole, factor, across, shift)));
  const point = (event: JSX.TargetedPointerEvent<HTMLElement>): void => {
    const [across, down] = positionOf(event);
    const width = event.currentTarget.clientWidth;
    const lane = lanes[Math.floor(down * lanes.length)];
    if (event.type === "pointermove" && event.buttons) move(1, 0.5, (lastX.current - event.clientX) / width);
    else setSpan(lane && spanAt(lane, timeAt(view, across), (REACH_PIXELS * (view.to - view.from)) / width));
    lastX.current = event.clientX;
  };
  const wheel = (event: JSX.TargetedWheelEvent<HTMLElement>): void => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    move(Math.exp(Math.max(-1, Math.min(1, event.deltaY / 200))), positionOf(event)[0]);
  };
  const press = (event: KeyboardEvent): void => {
    const key = event.ctrlKey || event.metaKey || event.altKey ? undefined : KEYS[event.key];
    if (!key) return;
    event.preventDefault();
    setSpan(undefined);
    move(key[0], 0.5, key[1]);
  };
  const hasRanks = lanes.some(({ rank }) => rank !== lanes[0]?.rank);
  return (
    <section class="card streams" aria-label="Streams">
      <h2>Streams</h2>
      <p>
        <button onClick={() => move(0.25)}>Zoom in</button> <button onClick={() => move(4)}>Zoom out</button>{" "}
        <button onClick={() => move(Infinity)}>Show all</button>{" "}
        <span class="quiet">Drag, or use the arrows, Home and End, to move. Double-click, Ctrl with the wheel, or + and − zoom.</span>
      </p>
      <ul class="legend">
        {Object.keys(KINDS).filter((kind) => streams.names.some((name) => name.kind === kind)).map((kind) => (
          <li key={kind}><span class={`swatch part-${kind}`} data-kind={kind} /> {KINDS[kind]}</li>
        ))}
      </ul>
      <p class="lane-readout" role="status"><Readout span={span} view={view} /></p>
      <Axis view={view} />
      <div class="lanes">
        <ol class="quiet">
          {lanes.map(({ rank, title }, i) => (
            <li key={i} class={rank === lanes[i - 1]?.rank ? "" : "first"} style={{ height: LANE_HEIGHT }}>
              {hasRanks && rank !== lanes[i - 1]?.rank && <b>rank {rank} </b>}{title}
            </li>
          ))}
        </ol>
        <canvas
          ref={canvas} role="img" aria-label="Timeline of streams" tabIndex={0}
          style={{ height: lanes.length * LANE_HEIGHT }}
          onPointerMove={point} onPointerDown={point} onPointerLeave={() => setSpan(undefined)}
          onWheel={wheel} onKeyDown={press} onDblClick={(event) => move(0.25, positionOf(event)[0])}
        />
      </div>
      {streams.grain > 0 && (
        <p class="quiet">Spans within {seconds(streams.grain)} are joined; --from and --to give a part in full.</p>
      )}
      {streams.hidden_ranks > 0 && <p class="quiet">--ranks shows the other {streams.hidden_ranks} ranks.</p>}
    </section>
  );
}
