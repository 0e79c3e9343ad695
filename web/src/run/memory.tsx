// The job's peak, its growth, and its page faults by function.
import type { JSX } from "preact";
import type { Faults, Memory } from "../report";
import * as format from "../ui/format";
import { placeColumns } from "../ui/place";
import { quantities, Table, type Column } from "../ui/table";
import { Value } from "../ui/widgets";

const LEAST_FAULT_SECONDS = 0.02;

const COLUMNS: Column<Faults>[] = [
  ...placeColumns("Function"),
  quantities("Page faults", (row) => row.page_faults, format.count),
  quantities("Time", (row) => row.seconds, format.seconds),
];

export function Peak({ memory: { peak_bytes: peak } }: { memory: Memory }): JSX.Element | null {
  if (peak.value === null) return null;
  return <p>The job holds <b><Value of={peak} format={format.bytes} /></b> of memory at its peak.</p>;
}

export function MemoryView({ memory }: { memory: Memory }): JSX.Element | null {
  const { page_faults: faults, fault_seconds: seconds, growth_bytes_per_second: growth, functions } = memory;
  if ((seconds.value ?? 0) < LEAST_FAULT_SECONDS && !growth) return null;
  return (
    <section class="card" aria-label="Memory">
      <h2>Memory</h2>
      <Peak memory={memory} />
      {growth !== null && (
        <p title="in the rank that grows most">
          Its memory keeps growing, by <b>{format.byteRate(growth)}</b>.
        </p>
      )}
      {faults.value !== null && (
        <p>
          <Value of={faults} format={format.count} /> page faults take{" "}
          <b><Value of={seconds} format={format.seconds} /></b>, summed over threads.
        </p>
      )}
      {functions.length > 0 && (
        <Table label="Page faults" rows={functions} columns={COLUMNS} sortedBy="Time" pageSize={8} />
      )}
    </section>
  );
}
