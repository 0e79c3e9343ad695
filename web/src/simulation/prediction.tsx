// A replay beside its measurement, and the curve of a sweep.
import { scaleLinear, scaleLog, scalePoint } from "d3-scale";
import type { JSX } from "preact";
import type { Quantity } from "../report";
import { Label, useWidth, wishFor } from "../ui/drawing";
import * as format from "../ui/format";
import { around, overlap, placeLabels, type Box } from "../ui/labels";
import { numbers, Table, type Column } from "../ui/table";
import { Sentence, Track, Value } from "../ui/widgets";

export interface SweepPoint {
  setting: string;
  value: string;
  number: number;
  last_node_seconds: number | null;
}

const [WIDEST, HEIGHT, MARGIN] = [600, 240, 36];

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
      <p class="quiet"><Sentence text={replay.text ?? ""} /></p>
    </section>
  );
}

/** Numbers lie on a logarithmic axis; topologies, and a list with a zero, are spaced evenly. */
function across(points: SweepPoint[], width: number): (point: SweepPoint) => number {
  const range = [MARGIN, width - MARGIN];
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

/** The values along the foot, without those that would run into the one before. */
function Values({ points, x, width }: {
  points: SweepPoint[];
  x: (point: SweepPoint) => number;
  width: number;
}): JSX.Element {
  const shown: (Box & { text: string })[] = [];
  for (const point of points) {
    const wish = wishFor(`${point.value} `, 0, 0, 0);
    const box = { ...wish, x: Math.max(0, Math.min(width - wish.width, x(point) - wish.width / 2)) };
    if (!shown.some((earlier) => overlap(earlier, box))) shown.push({ ...box, text: point.value });
  }
  return (
    <>{shown.map((one) => <text key={one.text} class="label" x={one.x} y={HEIGHT - 6}>{one.text}</text>)}</>
  );
}

function Curve({ points, measured }: { points: SweepPoint[]; measured: number | null }): JSX.Element {
  const [figure, width] = useWidth(WIDEST);
  const x = across(points, width);
  const ended = points.flatMap((point) =>
    point.last_node_seconds === null ? [] : [[point, point.last_node_seconds] as const]);
  const longest = Math.max(measured ?? 0, ...ended.map(([, time]) => time));
  const y = scaleLinear([0, longest || 1], [HEIGHT - 24, 24]);
  const dots = ended.map(([point, time]) => (
    { text: format.seconds(time), wish: wishFor(format.seconds(time), x(point), y(time), 6) }
  ));
  const boxes = placeLabels(
    dots.map(({ wish }) => wish),
    dots.map(({ wish }) => around(wish.x, wish.y, 5)),
    { x: 0, y: 0, width, height: y(0) },
  );
  const path = dots.map(({ wish }, i) => `${i ? "L" : "M"}${wish.x} ${wish.y}`).join("");
  return (
    <figure class="sweep drawing" ref={figure}>
      <svg height={HEIGHT} role="img" aria-label="The sweep's curve">
        <g class="axes"><line x1={0} x2={width} y1={y(0)} y2={y(0)} /></g>
        {measured !== null && (
          <g class="roof dashed"><line x1={0} x2={width} y1={y(measured)} y2={y(measured)} /></g>
        )}
        {points.some(({ number }) => number > 0) && <path class="line part-mpi" d={path} />}
        {dots.map((dot, i) => (
          <g key={i}>
            <Label {...dot} box={boxes[i]} />
            <circle cx={dot.wish.x} cy={dot.wish.y} r={4} />
          </g>
        ))}
        <Values points={points} x={x} width={width} />
      </svg>
    </figure>
  );
}

function sweepColumns([first]: SweepPoint[]): Column<SweepPoint>[] {
  const base = first?.last_node_seconds;
  return [
    { title: first?.setting ?? "", cell: ({ value }) => value },
    {
      title: "Time",
      key: (point) => point.last_node_seconds,
      cell: ({ last_node_seconds: time }) => (time === null ? "did not end" : format.seconds(time)),
    },
    numbers(
      `Against ${first?.value}`,
      ({ last_node_seconds: time }) => (base && time !== null ? time / base - 1 : null),
      format.change,
    ),
  ];
}

export function Sweep({ points, measured }: { points: SweepPoint[]; measured: number | null }): JSX.Element {
  const sorted = [...points].sort((a, b) => a.number - b.number);
  return (
    <section class="card" aria-label="Sweep">
      <h2>Time by {points[0]?.setting.toLowerCase()}</h2>
      <p class="quiet">
        The rest of this page shows the simulation with {points[0]?.value}.
        {measured !== null && ` The dashed line is the measured ${format.seconds(measured)}.`}
      </p>
      <div class="pair">
        <Curve points={sorted} measured={measured} />
        <Table label="Sweep" rows={sorted} columns={sweepColumns(points)} sortedBy="" pageSize={12} />
      </div>
    </section>
  );
}
