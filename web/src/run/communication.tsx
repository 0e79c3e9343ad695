// MPI calls by function and by place, and who sends to whom.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Mpi, MpiTotal, Report } from "../report";
import * as format from "../ui/format";
import { Axes, ColourBar, ends, HeatMap, largest, type Cell, type Values } from "../ui/plots";
import { Table, type Column } from "../ui/table";
import { Name, Value } from "../ui/widgets";

const PAGE_SIZE = 8;
const MEASURES = { bytes: "bytes sent", messages: "messages sent", seconds: "time spent on the peer" };

const NAME: Column<MpiTotal> = { title: "Function", cell: ({ name }) => <Name text={name} /> };
const NUMBERS: Column<MpiTotal>[] = [
  {
    title: "Time",
    key: ({ seconds }) => seconds.value,
    cell: ({ seconds }) => <Value of={seconds} format={format.seconds} />,
  },
  {
    title: "Share",
    key: ({ share }) => share.value,
    cell: ({ share }) => <Value of={share} format={format.share} />,
  },
  { title: "Calls", key: ({ count }) => count, cell: ({ count }) => format.count(count) },
  {
    title: "Sent",
    key: ({ bytes }) => bytes,
    cell: ({ bytes }) => (bytes === null ? "" : format.bytes(bytes)),
  },
  {
    title: "Longest (rank)",
    key: ({ slowest_seconds }) => slowest_seconds,
    cell: (total) => `${format.seconds(total.slowest_seconds)} (${total.slowest_rank})`,
  },
];
const FUNCTIONS = [NAME, ...NUMBERS];
const SITES = [
  NAME,
  {
    title: "Called from",
    cell: ({ caller, place }: MpiTotal) => (
      <>
        <Name text={caller} /> <span class="quiet">{place}</span>
      </>
    ),
  },
  ...NUMBERS,
];

function Matrix({ mpi, ranks }: { mpi: Mpi; ranks: number }): JSX.Element {
  const [measure, setMeasure] = useState<keyof typeof MEASURES>("bytes");
  const [picked, pick] = useState<Cell | null>(null);
  const group = mpi.ranks_per_group;
  const rows = useMemo(() => {
    const size = Math.ceil(ranks / group);
    const grid: Values[] = Array.from({ length: size }, () => Array<null>(size).fill(null));
    for (const cell of mpi.matrix) grid[cell.from / group]?.splice(cell.to / group, 1, cell[measure] || null);
    return grid;
  }, [mpi, ranks, group, measure]);
  const name = (index: number): string =>
    group > 1 ? `ranks ${index * group}-${Math.min(ranks, (index + 1) * group) - 1}` : `rank ${index}`;
  const tell = ({ row, column }: Cell): string => {
    const cell = mpi.matrix.find(({ from, to }) => from === row * group && to === column * group);
    const traffic = cell
      ? `${format.bytes(cell.bytes)} in ${format.count(cell.messages)} messages; ` +
        `${format.seconds(cell.seconds)} spent on it`
      : "nothing";
    return `${name(row)} to ${name(column)}: ${traffic}`;
  };
  return (
    <div class="matrix">
      <h3>
        Point to point:{" "}
        <select
          aria-label="Measure"
          onChange={(event) => setMeasure(event.currentTarget.value as typeof measure)}
        >
          {Object.entries(MEASURES).map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      </h3>
      <Axes left={["from 0", String(ranks - 1)]} below={ends("to 0", String(ranks - 1))}>
        <HeatMap label="Communication matrix" rows={rows} top={largest(rows)} picked={picked} pick={pick} />
      </Axes>
      <ColourBar low="0" high={(measure === "messages" ? format.count : format[measure])(largest(rows))} />
      <output class={picked ? "" : "quiet"}>{picked ? tell(picked) : "Choose a cell to read it."}</output>
    </div>
  );
}

export function Communication({ report: { mpi, ranks, selection } }: { report: Report }): JSX.Element {
  return (
    <section class="card" aria-label="Communication">
      <header>
        <h2>Communication</h2>
        <span class="quiet">{mpi.library}</span>
      </header>
      <div class="columns">
        <div>
          <h3>Functions, summed over ranks; shares are of all ranks' wall time</h3>
          <Table
            label="MPI functions"
            rows={mpi.calls}
            columns={FUNCTIONS}
            sortedBy="Time"
            pageSize={PAGE_SIZE}
          />
        </div>
        {mpi.matrix.length > 0 && <Matrix mpi={mpi} ranks={selection?.run_ranks ?? ranks.length} />}
      </div>
      <h3>Call sites</h3>
      <Table label="Call sites" rows={mpi.sites} columns={SITES} sortedBy="Time" pageSize={PAGE_SIZE} />
    </section>
  );
}
