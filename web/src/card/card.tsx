// The job card: its first facts, a map of all GPUs, each gauge over time, and the tables.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Block, Card, CardAlarm, CardMap, CardPlot } from "../report";
import { Masthead } from "../shell/shell";
import * as format from "../ui/format";
import {
  Axes, clamp, ColourBar, ends, HeatMap, largest, Lines, percent, Zeros, type Cell, type Values,
} from "../ui/plots";
import { Fold } from "../ui/widgets";

const MOST_ALARMS = 5;
const MOST_NOTABLE = 4;
const SNAP_PARTS = 100;
const LEAST_RANGE = 0.1;
const STATISTICS = ["max", "mean", "min"] as const;

const withUnit = (value: number | null | undefined, unit: string): string =>
  typeof value === "number" ? `${Number(value.toPrecision(4))} ${unit}` : "no sample";

function BlockView({ block }: { block: Block }): JSX.Element {
  const { heading, text, list, head, rows = [], first_number = 0 } = block;
  const kind = (column: number): string => (column >= first_number ? "number" : "");
  if (heading) return <h3>{heading}</h3>;
  if (list)
    return (
      <ul class="lines">
        {list.map((line, i) => (
          <li key={i}>{line}</li>
        ))}
      </ul>
    );
  if (!head) return <p>{text}</p>;
  return (
    <div class="scroll">
      <table class="listing snug">
        <thead>
          <tr>
            {head.map((cell, i) => (
              <th key={i} scope="col" class={kind(i)}>
                {cell}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={i}>
              {row.map((cell, j) => (
                <td key={j} class={kind(j)}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Nodes run across, as there are many more of them. The colours span the values that occur. */
function GpuMap({ map, asPeak }: { map: CardMap; asPeak: boolean }): JSX.Element {
  const [picked, pick] = useState<Cell | null>(null);
  const { cards, values, rows, least, most } = useMemo(() => {
    const all = [...new Set(map.nodes.flatMap((node) => Object.keys(node.cards)))];
    all.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    const shown = all.map(
      (card): Values => map.nodes.map((node) => (asPeak ? node.peaks : node.cards)?.[card] ?? null),
    );
    const high = largest(shown);
    // Trifling differences must not take up the whole range of colours.
    const low = shown.flat().reduce<number>((a, b) => Math.min(a, b ?? a), (1 - LEAST_RANGE) * high);
    return {
      cards: all,
      values: shown,
      least: low,
      most: high,
      rows: shown.map((row) => row.map((value) => (value === null ? null : value - low))),
    };
  }, [map, asPeak]);
  const statistic = asPeak ? "maximum" : map.statistic;
  const tell = ({ row, column }: Cell): string =>
    `${map.nodes[column]?.name} GPU ${cards[row]}: ${statistic} ${withUnit(values[row]?.[column], map.unit)}`;
  return (
    <>
      <Axes
        left={[`GPU ${cards[0]}`, cards.at(-1) ?? ""]}
        below={ends(map.nodes[0]?.name ?? "", map.nodes.at(-1)?.name ?? "")}
      >
        <HeatMap label="Nodes by GPUs" rows={rows} top={most - least} picked={picked} pick={pick} />
      </Axes>
      <ColourBar
        of={`Each GPU's ${statistic}`}
        low={withUnit(least, map.unit)}
        high={withUnit(most, map.unit)}
      />
      <output>{picked && tell(picked)}</output>
    </>
  );
}

function GpuMaps({ card: { maps, has_gaps } }: { card: Card }): JSX.Element {
  const telling = maps.filter((map) => map.has_outlier);
  const first =
    (telling.length ? telling : maps).find((map) => map.title === "Utilization") ?? telling[0] ?? maps[0];
  const [title, setTitle] = useState(first?.title);
  const [wantsPeak, setWantsPeak] = useState(false);
  const shown = maps.find((map) => map.title === title);
  const asPeak = wantsPeak && shown?.statistic === "mean";
  return (
    <section class="card gpu-map">
      <header>
        <h2>Every GPU</h2>
        <select
          aria-label="Measure of the map"
          value={title}
          onChange={(event) => setTitle(event.currentTarget.value)}
        >
          {maps.map((map) => (
            <option key={map.title}>{map.title}</option>
          ))}
        </select>
        {shown?.statistic === "mean" && (
          <select
            aria-label="Statistic of the map"
            value={asPeak ? "maximum" : "mean"}
            onChange={(event) => setWantsPeak(event.currentTarget.value === "maximum")}
          >
            <option>mean</option>
            <option>maximum</option>
          </select>
        )}
      </header>
      {shown && <GpuMap key={title} map={shown} asPeak={asPeak} />}
      {has_gaps && !asPeak && (
        <p class="quiet small">A GPU with a gap is judged beside the others over the times that it has.</p>
      )}
    </section>
  );
}

/** The alarms of each of a plot's columns, the worst first. */
function alarmsByColumn({ alarms, seconds, plots }: Card): Map<number, CardAlarm[]> {
  const columns = plots[0]?.mean.length ?? 1;
  const found = new Map<number, CardAlarm[]>();
  for (const alarm of alarms) {
    const column = clamp((alarm.at / (seconds || 1)) * columns, columns);
    found.set(column, found.get(column) ?? []);
    found.get(column)?.push(alarm);
  }
  return found;
}

const firstAndCount = (alarms: CardAlarm[]): string =>
  `${alarms[0]?.text}${alarms.length > 1 ? `; and ${alarms.length - 1} more` : ""}.`;

function Plot({
  plot,
  card: { seconds, start_seconds: start = 0, devices },
  alarms,
}: {
  plot: CardPlot;
  card: Card;
  alarms: Map<number, CardAlarm[]>;
}): JSX.Element {
  const [picked, pick] = useState<Cell | null>(null);
  const rows = STATISTICS.map((name) => plot[name]);
  const top = format.axisTop(largest(rows), "");
  const tell = ({ column }: Cell): string => {
    const whose = { max: plot.highest, mean: [], min: plot.lowest };
    const values = STATISTICS.map((name) => {
      const device = devices[whose[name][column] ?? -1];
      return `${name} ${withUnit(plot[name][column], plot.unit)}${device ? ` (${device})` : ""}`;
    });
    const raised = alarms.get(column);
    const time = format.seconds(start + ((column + 0.5) / plot.mean.length) * seconds);
    return `at ${time}: ${values.join(", ")}${raised ? `. ${firstAndCount(raised)}` : ""}`;
  };
  // A spike is a pixel or two wide, so a click near one goes to it.
  const snap = ({ row, column }: Cell, isClick: boolean): Cell => {
    const reach = isClick && row !== 1 ? Math.floor(plot.mean.length / SNAP_PARTS) : 0;
    const height = (at: number): number => (row ? -1 : 1) * (rows[row]?.[at] ?? NaN);
    let best = column;
    for (let at = column - reach; at <= column + reach; at++) best = height(at) > height(best) ? at : best;
    return { row, column: best };
  };
  return (
    <figure>
      <figcaption>{plot.title}</figcaption>
      <Axes left={[`${top.text} ${plot.unit}`, "0"]} below={format.timeTicks(seconds, start)}>
        <Lines
          label={`${plot.title} over time`}
          rows={rows}
          top={top.value}
          picked={picked}
          pick={(cell, isClick) => pick(snap(cell, isClick))}
          drawn={[1]}
          band={[plot.min, plot.mean, plot.max]}
        >
          {[...alarms].map(([column, raised]) => (
            <span
              key={column}
              class={`alarm status-${raised[0]?.severity}`}
              title={firstAndCount(raised)}
              style={{ left: percent((column + 0.5) / plot.mean.length) }}
            />
          ))}
        </Lines>
      </Axes>
      <output>{picked && tell(picked)}</output>
    </figure>
  );
}

function Annotations({ card }: { card: Card }): JSX.Element {
  const names = [...new Set(card.annotations.map(({ text }) => text))];
  return (
    <figure>
      <figcaption>Annotations</figcaption>
      <Axes left={["", ""]} below={format.timeTicks(card.seconds, card.start_seconds)}>
        <div class="surface annotations">
          {card.annotations.map(({ text, from, until }, i) => (
            <span
              key={i}
              class={`fill series-${names.indexOf(text) % 8}`}
              title={text}
              style={{ left: percent(from / card.seconds), width: percent((until - from) / card.seconds) }}
            >
              {text}
            </span>
          ))}
        </div>
      </Axes>
    </figure>
  );
}

function FirstFacts({ card }: { card: Card }): JSX.Element {
  const more = card.notable.length - MOST_NOTABLE;
  const [showsAll, setShowsAll] = useState(false);
  const hidden = showsAll ? 0 : card.alarms.length - MOST_ALARMS;
  return (
    <section class="card" aria-label="Job card">
      <h2>Job card</h2>
      <dl class="metrics">
        {card.tiles.map(({ title, value }) => (
          <div key={title}>
            <dt>{title}</dt>
            <dd class={`big status-${value}`}>{value}</dd>
          </div>
        ))}
      </dl>
      <ul class="lines">
        {card.alarms.slice(0, showsAll ? undefined : MOST_ALARMS).map(({ severity, text }, i) => (
          <li key={i} class="notice">
            <b class={`status-${severity}`}>{severity}:</b> {text}.
          </li>
        ))}
        {hidden > 0 && (
          <li>
            <button onClick={() => setShowsAll(true)}>
              Show {hidden} more {hidden > 1 ? "alarms" : "alarm"}
            </button>
          </li>
        )}
        {card.notable.slice(0, MOST_NOTABLE).map((line) => (
          <li key={line}>{line}</li>
        ))}
        {more > 0 && <li class="quiet">{more} more under Variance.</li>}
      </ul>
    </section>
  );
}

const isZero = ({ min, max }: CardPlot): boolean => ![...min, ...max].some(Boolean);

/** Within a run's page the tables are `folded` away. */
export function CardView({ card, folded }: { card: Card; folded?: boolean }): JSX.Element {
  const alarms = useMemo(() => alarmsByColumn(card), [card]);
  const tables = card.sections.map(({ title, blocks }) => (
    <section class="card" key={title} aria-label={title}>
      <h2>{title}</h2>
      {blocks.map((block, i) => (
        <BlockView key={i} block={block} />
      ))}
    </section>
  ));
  return (
    <>
      <FirstFacts card={card} />
      {card.maps.length > 0 && <GpuMaps card={card} />}
      <section class="card" aria-label="Gauges over time">
        <h2>Over time</h2>
        <p class="quiet">
          The line is the mean, and the band spans all nodes{card.maps.length > 0 && " or GPUs"}.
          {alarms.size > 0 && " Upright lines mark the alarms."} Choose a point to read it. Figures of a
          node include any other jobs on it.
        </p>
        <div class="counters">
          {card.annotations.length > 0 && <Annotations card={card} />}
          {card.plots.filter((plot) => !isZero(plot)).map((plot) => (
            <Plot key={plot.title} plot={plot} card={card} alarms={alarms} />
          ))}
        </div>
        <Zeros names={card.plots.filter(isZero).map(({ title }) => title)} />
      </section>
      {folded ? (
        <div class="card-tables">
          <Fold name="tables" summary="The job card's tables">{tables}</Fold>
        </div>
      ) : (
        tables
      )}
    </>
  );
}

export const CardPage = ({ card }: { card: Card }): JSX.Element => (
  <>
    <Masthead title={`job ${card.jobid}`} />
    <main class="view"><CardView card={card} /></main>
  </>
);
