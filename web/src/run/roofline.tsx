// Hotspots under the roofs of the cores that they used.
import { scaleLog } from "d3-scale";
import type { JSX } from "preact";
import type { Hotspot } from "../report";
import { hotspotHref } from "../shell/route";
import { Label, useWidth, wishFor } from "../ui/drawing";
import * as format from "../ui/format";
import { around, placeLabels } from "../ui/labels";
import { HotspotLink, Name, Value } from "../ui/widgets";
import { chartOf, pointOf, type Chart } from "./chart";

const [WIDEST, HEIGHT] = [600, 340];
const MARGIN = { left: 52, right: 10, top: 10, bottom: 40 };
const MOST_LABELS = 10;
const MOST_UNPLACED = 5;

interface Frame {
  chart: Chart;
  right: number;
  x: (intensity: number) => number;
  y: (rate: number) => number;
}

function decades([low, high]: [number, number]): number[] {
  const first = Math.ceil(Math.log10(low));
  return Array.from({ length: Math.floor(Math.log10(high)) - first + 1 }, (_, i) => 10 ** (first + i));
}

function Axes({ chart, x, y, right, basis }: Frame & { basis: string }): JSX.Element {
  const bottom = HEIGHT - MARGIN.bottom;
  return (
    <g class="axes">
      {decades(chart.intensities).map((tick) => (
        <g key={tick} transform={`translate(${x(tick)} 0)`}>
          <line y1={MARGIN.top} y2={bottom} />
          <text y={bottom + 16} text-anchor="middle">{Number(tick.toPrecision(1))}</text>
        </g>
      ))}
      {decades(chart.rates).map((tick) => (
        <g key={tick} transform={`translate(0 ${y(tick)})`}>
          <line x1={MARGIN.left} x2={right} />
          <text x={MARGIN.left - 6} y={4} text-anchor="end">{Number((tick / 1e9).toPrecision(1))}</text>
        </g>
      ))}
      <text x={right} y={HEIGHT - 4} text-anchor="end">
        FLOPs per byte {basis === "dram" ? "of DRAM traffic" : "from the level that limits each"}
      </text>
      <text transform={`translate(12 ${bottom / 2}) rotate(-90)`} text-anchor="middle">GFLOP/s</text>
    </g>
  );
}

function Roofs({ chart, x, y, right, subject }: Frame & { subject: Hotspot }): JSX.Element {
  const { peak, level } = subject.roofline;
  const firstRidge = Math.min(...chart.roofs.map((roof) => roof.ridge.intensity));
  return (
    <g>
      {chart.roofs.map(({ label, bandwidth, estimated, from, ridge }) => (
        <g key={label} class={`roof ${label === level ? "own" : ""} ${estimated ? "dashed" : ""}`}>
          <title>{label}: {format.byteRate(bandwidth)}</title>
          <line x1={x(from.intensity)} y1={y(from.rate)} x2={x(ridge.intensity)} y2={y(ridge.rate)} />
        </g>
      ))}
      <g class={`roof own ${peak.quality === "estimated" ? "dashed" : ""}`}>
        <line x1={x(firstRidge)} x2={right} y1={y(chart.peak)} y2={y(chart.peak)} />
      </g>
    </g>
  );
}

/** The points, and the names of both points and roofs, which are placed together. */
function Points({ chart, x, y, right, shown, emphasised }: Frame & {
  shown: Hotspot[];
  emphasised?: Hotspot;
}): JSX.Element {
  const points = shown.map((hotspot) => {
    const { intensity = 1, rate = 1 } = pointOf(hotspot) ?? {};
    const text = format.shorten(hotspot.label, right < WIDEST / 1.5 ? 18 : 28);
    const radius = 4 + 6 * Math.sqrt(hotspot.share.value ?? 0);
    return { hotspot, text, radius, wish: wishFor(text, x(intensity), y(rate), radius + 3) };
  });
  const roofs = chart.roofs.map(({ label, ridge }) => (
    { text: label, wish: wishFor(label, x(ridge.intensity), y(ridge.rate), 4) }
  ));
  const underPeak = { x: 0, y: y(chart.peak) - 2, width: right, height: 4 };
  const boxes = placeLabels(
    [...roofs, ...points.slice(0, MOST_LABELS)].map(({ wish }) => wish),
    [underPeak, ...points.map(({ wish, radius }) => around(wish.x, wish.y, radius + 1))],
    { x: MARGIN.left, y: 0, width: right - MARGIN.left, height: HEIGHT - MARGIN.bottom },
  );
  return (
    <>
      {roofs.map((roof, i) => <Label key={roof.text} {...roof} box={boxes[i]} />)}
      {points.map(({ hotspot, text, radius, wish }, i) => (
        <a key={hotspot.id} href={hotspotHref(hotspot.id)}>
          <g class={`point ${hotspot.achieved.quality} ${emphasised && hotspot !== emphasised ? "pale" : ""}`}>
            <title>{hotspot.label}: {hotspot.placement_text}</title>
            <Label text={text} wish={wish} box={boxes[roofs.length + i]} />
            <circle cx={wish.x} cy={wish.y} r={radius} />
          </g>
        </a>
      ))}
    </>
  );
}

/** Points are comparable only under the same roofs, and with the same kind of byte. */
const sharesRoofs = (a: Hotspot, b: Hotspot): boolean =>
  a.intensity_basis === b.intensity_basis && a.roofline.peak.value === b.roofline.peak.value;

export const isPlaced = (hotspot: Hotspot): boolean =>
  pointOf(hotspot) !== null && hotspot.attainable.value !== null && chartOf(hotspot.roofline, []) !== null;

export function RooflineChart({ subject, hotspots, paleOthers = false }: {
  subject: Hotspot;
  hotspots: Hotspot[];
  paleOthers?: boolean;
}): JSX.Element {
  const [figure, width] = useWidth(WIDEST);
  const others = hotspots.filter((one) => one !== subject && sharesRoofs(one, subject) && isPlaced(one));
  const shown = [subject, ...others];
  const chart = isPlaced(subject) && chartOf(subject.roofline, shown.flatMap((one) => pointOf(one) ?? []));
  if (!chart) return <p class="notice">Not on the roofline: {subject.placement_text}.</p>;
  const right = width - MARGIN.right;
  const x = scaleLog(chart.intensities, [MARGIN.left, right]);
  const y = scaleLog(chart.rates, [HEIGHT - MARGIN.bottom, MARGIN.top]);
  const frame = { chart, x, y, right };
  const { cores, precision } = subject.roofline;
  return (
    <figure class="roofline drawing" ref={figure}>
      <svg height={HEIGHT} role="group" aria-label="Roofline">
        <Axes {...frame} basis={subject.intensity_basis} />
        <Roofs {...frame} subject={subject} />
        <Points {...frame} shown={shown} emphasised={paleOthers ? subject : undefined} />
      </svg>
      <figcaption class="quiet small">
        Roofs of {cores === 1 ? "one core" : `${cores} cores`}: {precision} {format.flopRate(chart.peak)},{" "}
        {chart.roofs.map(({ label, bandwidth }) => `${label} ${format.byteRate(bandwidth)}`).join(", ")}.
        A full disc is measured; a dashed ring or roof is estimated.
      </figcaption>
    </figure>
  );
}

function Unplaced({ hotspots }: { hotspots: Hotspot[] }): JSX.Element {
  const more = hotspots.length - MOST_UNPLACED;
  return (
    <div>
      <h3>Not on the roofline</h3>
      <ul class="lines" aria-label="Not on the roofline">
        {hotspots.slice(0, MOST_UNPLACED).map(({ id, label, share, placement_text: reason }) => (
          <li key={id}>
            <HotspotLink id={id}><Name text={label} /></HotspotLink> (<Value of={share} format={format.share} />):{" "}
            {reason}.
          </li>
        ))}
        {more > 0 && <li class="quiet">Each smaller hotspot gives its reason in its detail.</li>}
      </ul>
    </div>
  );
}

/** A chart for each set of roofs, since hotspots may differ in their precision or their number of cores. */
export function Rooflines({ hotspots }: { hotspots: Hotspot[] }): JSX.Element | null {
  const placed = hotspots.filter(isPlaced);
  const subjects = placed.filter((hotspot) => placed.find((one) => sharesRoofs(one, hotspot)) === hotspot);
  const unplaced = hotspots.filter((hotspot) => !isPlaced(hotspot) && !hotspot.runtime && !hotspot.language);
  if (!subjects.length && !unplaced.length) return null;
  return (
    <section class="card" aria-label="Rooflines">
      <h2>Roofline</h2>
      {subjects.length > 1 && (
        <p class="quiet">Hotspots that differ in precision or in their number of cores have roofs of their own.</p>
      )}
      <div class="pair">
        {subjects.map((subject) => <RooflineChart key={subject.id} subject={subject} hotspots={hotspots} />)}
        {unplaced.length > 0 && <Unplaced hotspots={unplaced} />}
      </div>
    </section>
  );
}
