// Hotspots under the roofs of the cores that they used.
import { scaleLog } from "d3-scale";
import type { JSX } from "preact";
import { chartOf, pointOf, type Chart } from "./chart";
import * as format from "./format";
import type { Hotspot } from "./report";
import { hotspotHref } from "./route";

const [WIDTH, HEIGHT] = [560, 340];
const MARGIN = { left: 52, right: 10, top: 10, bottom: 40 };

/** L2 and L3 are often close, so their labels turn away from each other. */
const LABEL_SIDE: Record<string, "start" | "end"> = { L1: "end", L2: "end", L3: "start", DRAM: "start" };

interface Scales {
  x: (intensity: number) => number;
  y: (rate: number) => number;
}

function decades([low, high]: [number, number]): number[] {
  const first = Math.ceil(Math.log10(low));
  return Array.from({ length: Math.floor(Math.log10(high)) - first + 1 }, (_, i) => 10 ** (first + i));
}

function Axes({ chart, x, y, basis }: Scales & { chart: Chart; basis: string }): JSX.Element {
  const [bottom, right] = [HEIGHT - MARGIN.bottom, WIDTH - MARGIN.right];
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
      <text x={(MARGIN.left + right) / 2} y={HEIGHT - 4} text-anchor="middle">
        FLOPs per byte {basis === "dram" ? "of DRAM traffic" : "from the level that limits each"}
      </text>
      <text transform={`translate(12 ${bottom / 2}) rotate(-90)`} text-anchor="middle">GFLOP/s</text>
    </g>
  );
}

function Roofs({ chart, x, y, subject }: Scales & { chart: Chart; subject: Hotspot }): JSX.Element {
  const { peak, precision, level } = subject.roofline;
  const firstRidge = Math.min(...chart.roofs.map((roof) => roof.ridge.intensity));
  const right = WIDTH - MARGIN.right;
  return (
    <g>
      {chart.roofs.map(({ label, bandwidth, estimated, from, ridge }) => (
        <g key={label} class={`roof ${label === level ? "own" : ""} ${estimated ? "dashed" : ""}`}>
          <title>{label}: {format.byteRate(bandwidth)}</title>
          <line x1={x(from.intensity)} y1={y(from.rate)} x2={x(ridge.intensity)} y2={y(ridge.rate)} />
          <text x={x(ridge.intensity)} y={y(ridge.rate) - 5} text-anchor={LABEL_SIDE[label]}>{label}</text>
        </g>
      ))}
      <g class={`roof own ${peak.quality === "estimated" ? "dashed" : ""}`}>
        <line x1={x(firstRidge)} x2={right} y1={y(chart.peak)} y2={y(chart.peak)} />
        <text x={right} y={y(chart.peak) + 16} text-anchor="end">{format.flopRate(chart.peak)}</text>
        <text x={right} y={y(chart.peak) + 30} text-anchor="end">{precision}</text>
      </g>
    </g>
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
  const shown = hotspots.flatMap((hotspot) => {
    const point = sharesRoofs(hotspot, subject) && isPlaced(hotspot) && pointOf(hotspot);
    return point ? [{ hotspot, point }] : [];
  });
  const chart = isPlaced(subject) && chartOf(subject.roofline, shown.map(({ point }) => point));
  if (!chart) return <p class="notice">Not on the roofline: {subject.placement_text}.</p>;
  const x = scaleLog(chart.intensities, [MARGIN.left, WIDTH - MARGIN.right]);
  const y = scaleLog(chart.rates, [HEIGHT - MARGIN.bottom, MARGIN.top]);
  const { cores } = subject.roofline;
  return (
    <figure class="roofline">
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="group" aria-label="Roofline">
        <Axes chart={chart} x={x} y={y} basis={subject.intensity_basis} />
        <Roofs chart={chart} x={x} y={y} subject={subject} />
        {shown.map(({ hotspot, point }, i) => (
          <a key={hotspot.id} href={hotspotHref(hotspot.id)}>
            <g
              class={`point ${hotspot.achieved.quality} ${paleOthers && hotspot !== subject ? "pale" : ""}`}
              transform={`translate(${x(point.intensity)} ${y(point.rate)})`}
            >
              <title>{hotspot.label}: {hotspot.placement_text}</title>
              <circle r={4 + 6 * Math.sqrt(hotspot.share.value ?? 0)} />
              <text x={12} y={i % 2 ? 20 : 6}>{format.shorten(hotspot.label, 28)}</text>
            </g>
          </a>
        ))}
      </svg>
      <figcaption class="quiet small">
        Roofs of {cores === 1 ? "one core" : `${cores} cores`}:{" "}
        {chart.roofs.map(({ label, bandwidth }) => `${label} ${format.byteRate(bandwidth)}`).join(", ")}.
        A full disc is measured; a dashed ring or roof is estimated.
      </figcaption>
    </figure>
  );
}
