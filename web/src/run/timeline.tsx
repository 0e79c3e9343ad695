// The run over time: its costs, and each counter for each rank.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Counter, Report, Series } from "../report";
import { useRemembered } from "../shell/route";
import * as format from "../ui/format";
import { Axes, ColourBar, HeatMap, largest, Lines, Zeros, type Cell } from "../ui/plots";
import { Name, Value } from "../ui/widgets";
import { CostsOverTime } from "./costs";
import { PhaseLanes } from "./phases";

const MOST_LINES = 8;

function Totals({ counter, parallel }: { counter: Counter; parallel: boolean }): JSX.Element {
  const show = format.inUnit(counter.total.unit);
  if (counter.total.value === null) return <>unavailable: {counter.total.reason}</>;
  return (
    <>
      {counter.kind === "gauge" ? "peak" : "total"} <Value of={counter.total} format={show} />
      {counter.rate.value !== null && !(parallel && counter.rate.unit === "ratio") && (
        <>
          {" "}
          at <Value of={counter.rate} format={format.inUnit(counter.rate.unit)} />
        </>
      )}
      {parallel &&
        `; least ${show(counter.min.value)} (rank ${counter.min.rank}), mean ${show(counter.mean)}, ` +
          `most ${show(counter.max.value)} (rank ${counter.max.rank})`}
    </>
  );
}

function SeriesPlot({
  report,
  series,
  asHeat,
}: {
  report: Report;
  series: Series;
  asHeat: boolean;
}): JSX.Element {
  const [picked, pick] = useState<Cell | null>(null);
  const { bin_seconds, start_seconds } = report.timeline;
  const rows = useMemo(() => series.rows.map((row) => row.values), [series]);
  const show = format.inUnit(series.unit);
  const top = format.axisTop(largest([series.max]), series.unit);
  const grid = { label: `${series.event} over time`, rows, top: top.value, picked, pick };
  const tell = ({ row, column }: Cell): string => {
    const rank = series.rows[row]?.ranks[column] ?? row;
    const value = rows[row]?.[column] ?? null;
    return (
      `host ${report.ranks.find((one) => one.rank === rank)?.host ?? "unknown"}, rank ${rank}, ` +
      `time ${format.seconds(start_seconds + (column + 0.5) * bin_seconds)}, value ${value === null ? "not read" : show(value)}`
    );
  };
  return (
    <>
      <Axes
        left={asHeat ? [`rank ${report.ranks[0]?.rank}`, String(report.ranks.at(-1)?.rank)] : [top.text, "0"]}
        below={format.ticksOf(report.timeline)}
      >
        {asHeat && <HeatMap {...grid} />}
        {!asHeat && rows.length <= MOST_LINES && <Lines {...grid} />}
        {!asHeat && rows.length > MOST_LINES && (
          <Lines {...grid} drawn={picked ? [picked.row] : []} band={[series.min, series.mean, series.max]} />
        )}
      </Axes>
      {asHeat && <ColourBar low="0" high={top.text} />}
      <output>{picked && tell(picked)}</output>
    </>
  );
}

function Counters({ report }: { report: Report }): JSX.Element {
  const { ranks, counters, ratios, timeline } = report;
  const [asHeat, setAsHeat] = useRemembered("heat map", ranks.length > MOST_LINES);
  const shared = timeline.series[0]?.ranks_per_row ?? 1;
  const isZero = (counter: Counter): boolean => counter.total.value === 0;
  return (
    <section class="card" aria-label="Counters">
      <h2>Counters</h2>
      <p class="quiet">Click a plot to read a point. The arrows, Home, End, Page Up and Page Down move it.</p>
      <div class="filters">
        {ranks.length > 1 && (
          <label>
            <input type="checkbox" checked={asHeat} onChange={() => setAsHeat(!asHeat)} /> Heat map of ranks
          </label>
        )}
        {!asHeat &&
          ranks.length > 1 &&
          ranks.length <= MOST_LINES &&
          ranks.map(({ rank }, row) => (
            <span key={rank}>
              <span class={`swatch series-${row}`} /> rank {rank}
            </span>
          ))}
        {!asHeat && ranks.length > MOST_LINES && (
          <span class="quiet">The band spans all ranks; the line is their mean.</span>
        )}
        {asHeat && shared > 1 && (
          <span class="quiet">
            {shared} ranks share a row, and each cell shows the one that is farthest from the mean.
          </span>
        )}
        {ratios.map(({ name, value }) => (
          <span key={name}>
            {name}:{" "}
            <b>
              <Value of={value} format={format.ratio} />
            </b>
          </span>
        ))}
      </div>
      <div class="counters">
        {counters.filter((counter) => !isZero(counter)).map((counter) => {
          const series = timeline.series.find(({ event }) => event === counter.event);
          return (
            <figure key={counter.event}>
              <figcaption>
                <Name text={counter.event} />{" "}
                <span class="quiet small">
                  <Totals counter={counter} parallel={ranks.length > 1} />
                </span>
              </figcaption>
              {series && <SeriesPlot report={report} series={series} asHeat={asHeat} />}
            </figure>
          );
        })}
      </div>
      <Zeros names={counters.filter(isZero).map(({ event }) => event)} />
    </section>
  );
}

export function TimelineView({ report }: { report: Report }): JSX.Element {
  const { timeline, phases, counters } = report;
  const hasCosts = timeline.costs.length > 0 && timeline.bins > 1;
  return (
    <>
      {(hasCosts || phases.length > 0) && (
        <section class="card" aria-label="Timeline">
          <h2>Timeline</h2>
          {hasCosts ? <CostsOverTime report={report} /> : <PhaseLanes phases={phases} timeline={timeline} />}
        </section>
      )}
      {counters.length > 0 && <Counters report={report} />}
    </>
  );
}
