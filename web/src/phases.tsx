// The phases that the application has marked.
import type { JSX } from "preact";
import * as format from "./format";
import type { Phase } from "./report";
import { numbers, Table, type Column } from "./table";
import { CostName, Value } from "./widgets";

const INDENT_EM = 1.2;

const COLUMNS: Column<Phase>[] = [
  { title: "Phase", cell: (row) => <code style={{ marginLeft: `${INDENT_EM * row.depth}em` }}>{row.name}</code> },
  numbers("First start", (row) => row.start_seconds, format.seconds),
  numbers("Count", (row) => row.count, format.count),
  numbers("Wall time", (row) => row.seconds.value, format.seconds),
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
  return (
    <section class="card" aria-label="Phases">
      <h2>Phases</h2>
      <p class="quiet">
        <code>firn report --phase NAME</code> writes this page for one of them alone.
      </p>
      <Table label="Phases" rows={phases} columns={COLUMNS} sortedBy="nothing" pageSize={12} />
    </section>
  );
}
