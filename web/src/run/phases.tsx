// The phases that the application has marked: as a table, and over time.
import type { JSX } from "preact";
import type { Phase, Timeline } from "../report";
import * as format from "../ui/format";
import { Ticks } from "../ui/plots";
import { numbers, Table, type Column } from "../ui/table";
import { CostName, Name, Value } from "../ui/widgets";
import { PartLink } from "./selection";

const INDENT_EM = 1.2;

const PhaseName = ({ name, depth }: Phase): JSX.Element => (
  <span style={{ marginLeft: `${INDENT_EM * depth}em` }}>
    <PartLink phase={name}><Name text={name} /></PartLink>
  </span>
);

const TIMES: Column<Phase>[] = [
  { title: "Phase", cell: (phase) => <PhaseName {...phase} /> },
  numbers("First start", (row) => row.start_seconds, format.seconds),
  numbers("Count", (row) => row.count, format.count),
  numbers("Wall time", (row) => row.seconds.value, format.seconds),
];

const WITH_COSTS: Column<Phase>[] = [
  ...TIMES,
  {
    title: "Of its CPU time",
    key: (row) => row.largest_cost?.share.value ?? null,
    cell: ({ largest_cost: cost }) => cost && <Value of={cost.share} format={format.share} />,
  },
  {
    title: "Largest cost",
    cell: ({ largest_cost: cost }) => <div class="phase-cost">{cost && <CostName cost={cost} />}</div>,
  },
];

export function Phases({ phases }: { phases: Phase[] }): JSX.Element {
  const columns = phases.some((phase) => phase.largest_cost) ? WITH_COSTS : TIMES;
  return (
    <section class="card" aria-label="Phases">
      <h2>Phases</h2>
      <Table label="Phases" rows={phases} columns={columns} sortedBy="" pageSize={8} />
    </section>
  );
}

/** A run of equal digits is one box. A phase that comes and goes within a bin is fainter there. */
function Course({ digits }: { digits: string }): JSX.Element {
  return (
    <svg aria-hidden viewBox={`0 0 ${digits.length} 1`} preserveAspectRatio="none">
      {[...digits.matchAll(/([1-9])\1*/g)].map(({ 0: run, index }) => (
        <rect key={index} x={index} width={run.length} height={1} opacity={0.25 + Number(run[0]) / 12} />
      ))}
    </svg>
  );
}

/** The lanes line up with the plots of the same timeline. */
export function PhaseLanes({ phases, timeline }: { phases: Phase[]; timeline?: Timeline }): JSX.Element {
  const drawn = phases.filter(({ course }) => course);
  return (
    <div class="plot phase-lanes" role="group" aria-label="Phases over time">
      {drawn.map((phase) => (
        <div key={phase.name} class="phase-lane">
          <PhaseName {...phase} />
          <Course digits={phase.course ?? ""} />
        </div>
      ))}
      {timeline && <Ticks ticks={format.ticksOf(timeline)} />}
      <p>
        {drawn.length < phases.length && `These are the longest ${drawn.length} of ${phases.length} phases. `}
        {phases.some(({ ranks }) => ranks > 1) && "Each phase is drawn for the first rank that has it."}
      </p>
    </div>
  );
}
