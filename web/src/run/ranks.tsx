// Every rank's time, and the balance between them.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Balance, Rank, Report } from "../report";
import { parameter, setParameters } from "../shell/route";
import * as format from "../ui/format";
import { percent } from "../ui/plots";
import { Table, type Column } from "../ui/table";
import { Sentence, Value } from "../ui/widgets";
import { RANK_COLUMN } from "./selection";

const PAGE_SIZE = 12;

type Measure = Exclude<keyof Rank, "rank" | "host" | "sampled" | "exit_code">;

/** Where ranks wait for each other. */
interface Waiting {
  name: string;
  measure: Measure;
  part: string;
  work: string;
}

const IN_MPI: Waiting = {
  name: "MPI",
  measure: "mpi_seconds",
  part: "mpi",
  work: "Work is the time between MPI_Init and MPI_Finalize that is spent outside MPI.",
};

const IN_COLLECTIVES: Waiting = {
  name: "collectives",
  measure: "collective_seconds",
  part: "collective",
  work: "Work is the wall time that is spent outside collectives.",
};

function Efficiencies({ balance }: { balance: Balance }): JSX.Element {
  const tiles = [
    ["Parallel efficiency", balance.parallel_efficiency, format.share, "mean work over the time in all"],
    ["Load balance", balance.load_balance, format.share, "mean work over the busiest rank's"],
    [
      "Communication efficiency",
      balance.communication_efficiency,
      format.share,
      "the busiest rank's work over the time",
    ],
    ["To gain by even work", balance.gain_seconds, format.seconds, "at most"],
  ] as const;
  return (
    <dl class="metrics wide">
      {tiles.map(([title, quantity, show, meaning]) => (
        <div key={title}>
          <dt>{title}</dt>
          <dd class="big">
            {quantity.value === null ? "unavailable" : <Value of={quantity} format={show} />}
          </dd>
          <dd class="quiet small">{quantity.value === null ? quantity.reason : meaning}</dd>
        </div>
      ))}
    </dl>
  );
}

function remark(rank: Rank): string {
  if (rank.host === null) return "left nothing";
  if (rank.exit_code === null) return "end not seen";
  return rank.exit_code ? `exit code ${rank.exit_code}` : rank.sampled ? "" : "not sampled";
}

function columnsFor(span: number, waiting: Waiting): Column<Rank>[] {
  const measure = (title: string, name: Measure, show = format.seconds): Column<Rank> => ({
    title,
    key: (rank) => rank[name].value,
    cell: (rank) => <Value of={rank[name]} format={show} />,
  });
  const part = (rank: Rank, name: Measure, colour: string): JSX.Element => (
    <span class={`fill part-${colour}`} style={{ width: percent((rank[name].value ?? 0) / span) }} />
  );
  return [
    RANK_COLUMN,
    {
      title: "Host",
      cell: (rank) => (
        <>
          <span class="whole">{rank.host}</span> {remark(rank) && <span class="tag">{remark(rank)}</span>}
        </>
      ),
    },
    {
      title: `Work, then ${waiting.name}`,
      cell: (rank) => (
        <span class="track long">
          {part(rank, "useful_seconds", "compute")}
          {part(rank, waiting.measure, waiting.part)}
        </span>
      ),
    },
    measure("Work", "useful_seconds"),
    measure(`In ${waiting.name}`, waiting.measure),
    measure("CPU time", "cpu_seconds"),
    measure("Wall time", "wall_seconds"),
    ...(waiting === IN_MPI ? [measure("Sent", "sent_bytes", format.bytes)] : []),
  ];
}

export function Ranks({ report }: { report: Report }): JSX.Element {
  const { balance } = report;
  const filter = parameter("find").trim();
  const span = balance?.span_seconds.value || report.run.wall_seconds || 1;
  const hasCollectives = report.ranks.some((rank) => rank.collective_seconds.value);
  const waiting = hasCollectives && !report.mpi.calls.length ? IN_COLLECTIVES : IN_MPI;
  const columns = useMemo(() => columnsFor(span, waiting), [span, waiting]);
  const rows = useMemo(
    () => report.ranks.filter(({ rank, host }) => String(rank) === filter || (host ?? "").includes(filter)),
    [report, filter],
  );
  return (
    <section class="card" aria-label="Ranks">
      <header>
        <h2>Ranks</h2>
        {(report.ranks.length > PAGE_SIZE || filter) && (
          <input
            type="search"
            aria-label="Find a rank or host"
            placeholder="Rank or host"
            value={parameter("find")}
            onInput={(event) => setParameters({ find: event.currentTarget.value })}
          />
        )}
      </header>
      <p class="quiet">{waiting.work}</p>
      {report.mpi.last_seen_text && (
        <p class="notice">
          <Sentence text={report.mpi.last_seen_text} />
        </p>
      )}
      {balance && <Efficiencies balance={balance} />}
      <Table label="Ranks" rows={rows} columns={columns} sortedBy="Work" pageSize={PAGE_SIZE} />
    </section>
  );
}
