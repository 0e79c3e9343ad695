// A replay beside its measurement, and the curve of a sweep.
import { scaleLinear, scaleLog, scalePoint } from "d3-scale";
import type { JSX } from "preact";
import * as format from "./format";
import type { Quantity } from "./report";
import { Track, Value } from "./widgets";

export interface SweepPoint {
  setting: string;
  value: string;
  number: number;
  last_node_seconds: number | null;
}

const [WIDTH, HEIGHT, MARGIN] = [720, 240, 44];

export function Prediction(replay: {
  text: string | null;
  predicted_seconds: Quantity;
  measured_seconds: Quantity;
}): JSX.Element {
  const rows = [
    ["Predicted", replay.predicted_seconds, "mpi"],
    ["Measured", replay.measured_seconds, "compute"],
  ] as const;
  const top = Math.max(...rows.map(([, { value }]) => value ?? 0)) || 1;
  return (
    <section class="card" aria-label="Prediction">
      <h2>Predicted beside measured</h2>
      <ul class="bars">
        {rows.map(([title, quantity, part]) => (
          <li key={title}>
            <span>{title}</span>
            <span />
            <b>
              <Value of={quantity} format={format.seconds} />
            </b>
            <Track share={(quantity.value ?? 0) / top} part={part} />
          </li>
        ))}
      </ul>
      <p class="quiet">{replay.text}</p>
    </section>
  );
}

/** Numbers lie on a logarithmic axis; topologies, and a list with a zero, are spaced evenly. */
function across(points: SweepPoint[]): (point: SweepPoint) => number {
  const range = [MARGIN, WIDTH - MARGIN];
  const all = points.map(({ number }) => number);
  const byNumber = scaleLog([Math.min(...all), Math.max(...all)], range);
  const byName = scalePoint(
    points.map(({ value }) => value),
    range,
  );
  return all.every((number) => number > 0)
    ? ({ number }) => byNumber(number)
    : ({ value }) => byName(value) ?? 0;
}

export function Sweep({ points, measured }: { points: SweepPoint[]; measured: number | null }): JSX.Element {
  const sorted = [...points].sort((a, b) => a.number - b.number);
  const x = across(sorted);
  const y = scaleLinear(
    [0, Math.max(measured ?? 0, ...points.map((point) => point.last_node_seconds ?? 0)) || 1],
    [HEIGHT - 24, 20],
  );
  const path = sorted
    .filter((point) => point.last_node_seconds !== null)
    .map((point, i) => `${i ? "L" : "M"}${x(point)} ${y(point.last_node_seconds ?? 0)}`)
    .join("");
  return (
    <section class="card" aria-label="Sweep">
      <h2>Time by {points[0]?.setting.toLowerCase()}</h2>
      <p class="quiet">
        The rest of this page is of {points[0]?.value}.
        {measured !== null && ` The dashed line is the measured ${format.seconds(measured)}.`}
      </p>
      <svg class="sweep" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="The sweep's curve">
        <g class="axes">
          <line x1={0} x2={WIDTH} y1={y(0)} y2={y(0)} />
        </g>
        {measured !== null && (
          <g class="roof dashed">
            <line x1={0} x2={WIDTH} y1={y(measured)} y2={y(measured)} />
          </g>
        )}
        {sorted.some(({ number }) => number > 0) && <path class="line part-mpi" d={path} />}
        {sorted.map((point, i) => (
          <g key={i} text-anchor="middle">
            {point.last_node_seconds === null ? (
              <text x={x(point)} y={12}>
                did not end
              </text>
            ) : (
              <>
                <circle cx={x(point)} cy={y(point.last_node_seconds)} r={4} />
                <text x={x(point)} y={y(point.last_node_seconds) - 8}>
                  {format.seconds(point.last_node_seconds)}
                </text>
              </>
            )}
            <text x={x(point)} y={HEIGHT - 6}>
              {point.value}
            </text>
          </g>
        ))}
      </svg>
    </section>
  );
}
