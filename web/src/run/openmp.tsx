// The serial part of an OpenMP program, and where the threads of each region work and wait.
import type { JSX } from "preact";
import type { OpenMp, Region } from "../report";
import * as format from "../ui/format";
import { placeColumns } from "../ui/place";
import { numbers, quantities, Table, type Column } from "../ui/table";
import { Value } from "../ui/widgets";

const COLUMNS: Column<Region>[] = [
  ...placeColumns("Region"),
  quantities("Work", (region) => region.work_seconds, format.seconds),
  quantities("At barriers", (region) => region.barrier_seconds, format.seconds),
  quantities("For critical sections", (region) => region.critical_seconds, format.seconds),
  numbers("Imbalance", (region) => region.imbalance, format.times),
];

export function OpenMpView({ openmp }: { openmp: OpenMp }): JSX.Element {
  return (
    <section class="card" aria-label="OpenMP">
      <h2>OpenMP</h2>
      <p>
        The largest team has {openmp.threads} threads, and{" "}
        <b><Value of={openmp.serial_share} format={format.share} /></b> of the time is serial.
        {Boolean(openmp.idle_seconds.value) && (
          <> Meanwhile the others wait <Value of={openmp.idle_seconds} format={format.seconds} /> in all.</>
        )}
      </p>
      {openmp.regions.length > 0 && (
        <>
          <p class="quiet">
            Work and waiting are summed over threads. Imbalance is the busiest thread's work over the mean.
          </p>
          <Table label="Regions" rows={openmp.regions} columns={COLUMNS} sortedBy="Work" pageSize={10} />
        </>
      )}
    </section>
  );
}
