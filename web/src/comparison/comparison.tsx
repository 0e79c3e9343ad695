// Two runs side by side.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useVisit } from "../shell/route";
import { Main, Masthead } from "../shell/shell";
import { Flames, layOut } from "../ui/flame";
import * as format from "../ui/format";
import { numbers, Table, type Column } from "../ui/table";
import { Name, Sentence } from "../ui/widgets";

interface Pair {
  base: number;
  new: number;
  change: number | null;
}

interface Difference extends Pair {
  name: string;
  unit: string;
}

interface HotspotChange {
  function: string | null;
  activity: string | null;
  file: string | null;
  seconds: Pair;
  share: Pair;
  time_changed: boolean;
  share_changed: boolean;
}

interface ChangedCall extends Pair {
  name: string;
  parent: number | null;
}

export interface Comparison {
  base: { name: string; text: string };
  new: { name: string; text: string };
  scaling: { text: string } | null;
  advice: { text: string } | null;
  text: string;
  hotspots_text: string | null;
  warnings: string[];
  totals: Difference[];
  hotspots: HotspotChange[];
  ranks: Difference[];
  mpi: Difference[];
  collectives: Difference[];
  kernels: Difference[];
  call_tree: ChangedCall[];
}

const FULL_COLOUR_CHANGE = 0.3;

const changeOf = ({ change }: Pair): string => (change === null ? "new" : format.change(change));

const DIFFERENCES: Column<Difference>[] = [
  { title: "", cell: (row) => row.name },
  { title: "Base", key: (row) => row.base, cell: (row) => format.inUnit(row.unit)(row.base) },
  { title: "New", key: (row) => row.new, cell: (row) => format.inUnit(row.unit)(row.new) },
  { title: "Change", key: (row) => row.change, cell: changeOf },
];

function verdict({
  seconds,
  time_changed: timeChanged,
  share_changed: shareChanged,
}: HotspotChange): JSX.Element {
  if (!timeChanged && !shareChanged) return <span class="quiet">within the error</span>;
  const time = seconds.new > seconds.base ? "slower" : "faster";
  return <b>{timeChanged ? `${time}${shareChanged ? "" : ", same share"}` : "share only"}</b>;
}

const HOTSPOTS: Column<HotspotChange>[] = [
  {
    title: "Cost",
    cell: (row) => (
      <>
        {row.activity}
        {row.activity && row.function && " under "}
        {row.function && <Name text={row.function} />} <span class="quiet">{row.file}</span>
      </>
    ),
  },
  numbers("Base", (row) => row.seconds.base, format.seconds),
  numbers("New", (row) => row.seconds.new, format.seconds),
  { title: "Change", key: (row) => row.seconds.change, cell: (row) => changeOf(row.seconds) },
  numbers("Base share", (row) => row.share.base, format.share),
  numbers("New share", (row) => row.share.new, format.share),
  { title: "Verdict", cell: verdict },
];

function paint({ change }: ChangedCall): [string, JSX.CSSProperties] {
  const strength = Math.min(1, Math.abs(change ?? 1) / FULL_COLOUR_CHANGE);
  return [(change ?? 1) > 0 ? "slower" : "faster", { "--strength": `${60 * strength}%` }];
}

function DifferentialFlames({ calls }: { calls: ChangedCall[] }): JSX.Element {
  const [side, setSide] = useState<"base" | "new">("new");
  const root = useMemo(() => layOut(calls.map((call) => ({ ...call, seconds: call[side] }))), [calls, side]);
  return (
    <section class="card" aria-label="Differential flame graph">
      <header>
        <h2>Differential flame graph</h2>
        <button onClick={() => setSide(side === "new" ? "base" : "new")}>Widths of the {side} run</button>
      </header>
      <p class="quiet">
        <span class="swatch slower" /> takes longer, <span class="swatch faster" /> less long. Colours are not
        tested against the sampling error. Switch the widths to see what has gone.
      </p>
      <Flames
        key={side}
        root={root}
        paint={paint}
        tell={(call) => `${format.seconds(call.base)} → ${format.seconds(call.new)}, ${changeOf(call)}`}
        caption={({ name }) => <Name text={name} />}
      />
    </section>
  );
}

function Differences({ title, rows }: { title: string; rows: Difference[] }): JSX.Element | null {
  if (!rows.length) return null;
  return (
    <section class="card">
      <h2>{title}</h2>
      <Table label={title} rows={rows} columns={DIFFERENCES} sortedBy="" pageSize={8} />
    </section>
  );
}

function ComparisonView({ comparison }: { comparison: Comparison }): JSX.Element {
  const { text, hotspots_text: hotspotsText, warnings, hotspots, call_tree: calls } = comparison;
  return (
    <>
      <div class="pair">
        <section class="card" aria-label="Verdict">
          <h2>What has changed</h2>
          <p>
            <Sentence text={text} />
          </p>
          <ul class="quiet">
            {[comparison.base, comparison.new].map((run) => (
              <li key={run.text}>
                <Sentence text={run.text} />
              </li>
            ))}
          </ul>
          {comparison.advice && <p>{comparison.advice.text}</p>}
          {comparison.scaling && <p>{comparison.scaling.text}</p>}
          {hotspotsText && (
            <p>
              <Sentence text={hotspotsText} />
            </p>
          )}
          {warnings.map((warning) => (
            <p key={warning} class="notice">
              <Sentence text={warning} />
            </p>
          ))}
        </section>
        <Differences title="Totals, of one run each" rows={comparison.totals} />
      </div>
      {hotspots.length > 0 && (
        <section class="card">
          <h2>Costs</h2>
          <Table label="Costs" rows={hotspots} columns={HOTSPOTS} sortedBy="" pageSize={12} />
        </section>
      )}
      {calls.length > 1 && <DifferentialFlames calls={calls} />}
      <div class="pair">
        <Differences title="Ranks' time outside communication" rows={comparison.ranks} />
        <Differences title="MPI, summed over ranks" rows={comparison.mpi} />
        <Differences title="Kernels, for the mean rank" rows={comparison.kernels} />
        <Differences title="Collectives" rows={comparison.collectives} />
      </div>
    </>
  );
}

export function ComparisonPage({ comparison }: { comparison: Comparison }): JSX.Element {
  return (
    <>
      <Masthead title={`${comparison.base.name} → ${comparison.new.name}`} />
      <Main visit={useVisit()}><ComparisonView comparison={comparison} /></Main>
    </>
  );
}
