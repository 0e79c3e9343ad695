// A simulated run: its critical path, its course, its collectives, links and ranks.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Quantity, Report, Timing } from "../report";
import { SimulationProvenance } from "../shell/provenance";
import { useVisit } from "../shell/route";
import { Main, Masthead, ViewBar, viewInAddress, type View } from "../shell/shell";
import * as format from "../ui/format";
import { Axes, ColourBar, HeatMap, Lines, percent, type Cell, type Values } from "../ui/plots";
import { numbers, Table, type Column } from "../ui/table";
import { Timings } from "../ui/timings";
import { Sentence, Track } from "../ui/widgets";
import { Prediction, Sweep, type SweepPoint } from "./prediction";

interface Course {
  name: string;
  shares: Values;
}

interface Link {
  from: string;
  to: string;
  bytes: number;
  load: number | null;
  full_seconds: number;
  most_flows: number;
}

interface Rank {
  rank: number;
  ended: boolean;
  seconds: number;
  compute_seconds: number;
  sent_bytes: number;
}

export interface Simulation extends Pick<Report, "settings" | "provenance" | "gaps" | "degradations"> {
  simulated: true;
  name: string;
  command: string[];
  started: string;
  shards: number;
  text: string;
  ranks: number;
  last_node_seconds: number;
  critical_path: { rank: number; compute_seconds: Quantity; communication_seconds: Quantity };
  findings: { text: string }[];
  notes: { kind: string; text: string }[];
  collectives: Timing[];
  messages: Timing[];
  replay: { text: string | null; predicted_seconds: Quantity; measured_seconds: Quantity } | null;
  sweep: SweepPoint[];
  link_count: number;
  links: Link[];
  by_rank: Rank[];
  pictures: {
    bin_seconds: number;
    ranks_in_a_row: number;
    progress: Course[];
    layers: Course[];
    computing: Values[];
  };
}

interface Props {
  simulation: Simulation;
}

const MOST_NOTES = 100;

const LINKS: Column<Link>[] = [
  { title: "Link", cell: (row) => <span class="whole">{row.from} → {row.to}</span> },
  numbers("Load", (row) => row.load, format.share),
  { title: "", cell: (row) => <Track share={row.load ?? 0} part="mpi" /> },
  numbers("Carried", (row) => row.bytes, format.bytes),
  numbers("Full for", (row) => row.full_seconds, format.seconds),
  numbers("Most flows", (row) => row.most_flows, String),
];

const RANKS: Column<Rank>[] = [
  numbers("Rank", (row) => row.rank, String),
  numbers("Ends at", (row) => (row.ended ? row.seconds : null), format.seconds),
  numbers("Computes", (row) => row.compute_seconds, format.seconds),
  numbers("Waits", (row) => row.seconds - row.compute_seconds, format.seconds),
  numbers("Sent", (row) => row.sent_bytes, format.bytes),
];

function CriticalPath({ simulation }: Props): JSX.Element {
  const { critical_path: path, last_node_seconds: whole } = simulation;
  const parts = [
    { part: "compute", title: "Compute", seconds: path.compute_seconds.value ?? 0 },
    { part: "mpi", title: "Exposed communication", seconds: path.communication_seconds.value ?? 0 },
  ];
  if (path.compute_seconds.value === null)
    return (
      <section class="card">
        <h2>The ranks did not come to their end</h2>
        <Trust simulation={simulation} />
      </section>
    );
  return (
    <section class="card" aria-label="Critical path">
      <h2>Critical path</h2>
      <p class="quiet">
        The chain of nodes and transfers, through all ranks, that ends last: on rank {path.rank}.
      </p>
      <div class="stack" aria-hidden="true">
        {parts.map(({ part, seconds }) => (
          <span key={part} class={`fill part-${part}`} style={{ width: percent(seconds / (whole || 1)) }} />
        ))}
      </div>
      <ul class="legend">
        {parts.map(({ part, title, seconds }) => (
          <li key={part}>
            <span class={`swatch part-${part}`} /> {title} <b>{format.seconds(seconds)}</b> (
            {format.share(seconds / (whole || 1))})
          </li>
        ))}
      </ul>
      <Trust simulation={simulation} />
    </section>
  );
}

function Trust({ simulation: { notes, gaps, degradations } }: Props): JSX.Element {
  const blockedFirst = [...notes].sort((a, b) => Number(b.kind === "blocked") - Number(a.kind === "blocked"));
  return (
    <>
      <h3>How far to trust it</h3>
      <ul class="lines">
        {degradations.map(({ name, remedy }) => (
          <li key={name} class="degradation">
            <span class="notice">doubtful:</span> <code>{name}</code>; {remedy}.
          </li>
        ))}
        {blockedFirst.slice(0, MOST_NOTES).map(({ kind, text }, i) => (
          <li key={i}>
            <span class="notice">{kind}:</span> <Sentence text={text} />.
          </li>
        ))}
        {notes.length > MOST_NOTES && (
          <li class="quiet">{notes.length - MOST_NOTES} more are in the JSON.</li>
        )}
        {gaps.map((gap) => (
          <li key={gap}><Sentence text={gap} /></li>
        ))}
      </ul>
    </>
  );
}

function Courses({
  title,
  courses,
  binSeconds,
}: {
  title: string;
  courses: Course[];
  binSeconds: number;
}): JSX.Element {
  const [picked, pick] = useState<Cell | null>(null);
  const rows = courses.map(({ shares }) => shares);
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <Axes left={["100%", "0"]} below={format.timeTicks((rows[0]?.length ?? 0) * binSeconds)}>
        <Lines label={title} rows={rows} top={1} picked={picked} pick={pick} />
      </Axes>
      <ul class="legend">
        {courses.map(({ name, shares }, i) => (
          <li key={name}>
            <span class={`swatch series-${i}`} /> {name} {picked && format.share(shares[picked.column] ?? 0)}
          </li>
        ))}
      </ul>
      <output>{picked && `at ${format.seconds((picked.column + 1) * binSeconds)}`}</output>
    </figure>
  );
}

function RankTimeline({ simulation: { pictures, ranks } }: Props): JSX.Element {
  const [picked, pick] = useState<Cell | null>(null);
  const { computing, bin_seconds: binSeconds, ranks_in_a_row: each } = pictures;
  const tell = ({ row, column }: Cell): string => {
    const share = computing[row]?.[column] ?? null;
    const who = each > 1 ? `ranks ${row * each}-${Math.min(ranks, (row + 1) * each) - 1}` : `rank ${row}`;
    return `${who} at ${format.seconds(column * binSeconds)}: ${share === null ? "ended" : `computing ${format.share(share)}`}`;
  };
  return (
    <figure class="gpu-map">
      <figcaption>Rank timeline</figcaption>
      <Axes left={["rank 0", String(ranks - 1)]} below={format.timeTicks((computing[0]?.length ?? 0) * binSeconds)}>
        <HeatMap label="Rank timeline" rows={computing} top={1} picked={picked} pick={pick} />
      </Axes>
      <ColourBar low="waiting for communication" high="computing" />
      <output>{picked && tell(picked)}</output>
    </figure>
  );
}

function Overview({ data: simulation }: { data: Simulation }): JSX.Element {
  const { replay, sweep, findings } = simulation;
  return (
    <>
      {replay?.text && <Prediction {...replay} />}
      {sweep.length > 0 && <Sweep points={sweep} measured={replay?.measured_seconds.value ?? null} />}
      <div class="pair">
        <CriticalPath simulation={simulation} />
        <section class="card">
          <h2>What to try</h2>
          {findings.length === 0 && <p class="quiet">Nothing stands out.</p>}
          <ol class="findings">
            {findings.map(({ text }) => <li key={text}><Sentence text={text} /></li>)}
          </ol>
        </section>
      </div>
    </>
  );
}

function OverTime({ data: simulation }: { data: Simulation }): JSX.Element {
  const { progress, layers, bin_seconds: binSeconds } = simulation.pictures;
  return (
    <section class="card" aria-label="Over time">
      <h2>Over time</h2>
      <div class="counters">
        {progress.length > 0 && <Courses title="Progress" courses={progress} binSeconds={binSeconds} />}
        {layers.length > 0 && (
          <Courses title="Mean load of the links in use" courses={layers} binSeconds={binSeconds} />
        )}
      </div>
      <RankTimeline simulation={simulation} />
    </section>
  );
}

function Network({ data }: { data: Simulation }): JSX.Element {
  const { collectives, messages, links, link_count: count } = data;
  return (
    <>
      <Timings
        collectives={collectives}
        messages={messages}
        text="A collective's ideal has the bandwidth of its members' own links as its only limit: no latency, and no shared link."
      />
      {links.length > 0 && (
        <section class="card">
          <h2>{count > links.length ? `The busiest ${links.length} of ${count} links` : "Links"}</h2>
          <Table label="Links" rows={links} columns={LINKS} sortedBy="Load" pageSize={8} />
        </section>
      )}
    </>
  );
}

const Ranks = ({ data }: { data: Simulation }): JSX.Element => (
  <section class="card">
    <h2>Ranks</h2>
    <Table label="Ranks" rows={data.by_rank} columns={RANKS} sortedBy="Computes" pageSize={16} />
  </section>
);

const VIEWS: View<Simulation>[] = [
  { key: "overview", title: "Overview", has: () => true, Content: Overview },
  {
    key: "network",
    title: "Network",
    has: ({ collectives, messages, links }) => collectives.length + messages.length + links.length > 0,
    Content: Network,
  },
  { key: "ranks", title: "Ranks", has: ({ by_rank: ranks }) => ranks.length > 0, Content: Ranks },
  { key: "timeline", title: "Timeline", has: ({ pictures }) => pictures.computing.length > 0, Content: OverTime },
];

export function SimulationPage({ simulation }: Props): JSX.Element {
  const visit = useVisit();
  const views = VIEWS.filter(({ has }) => has(simulation));
  const view = viewInAddress(views);
  const { name, command, text } = simulation;
  return (
    <>
      <Masthead title={name} command={command} tools={<SimulationProvenance simulation={simulation} />}>
        <p>Simulated: {text}.</p>
      </Masthead>
      <ViewBar views={views} />
      <Main visit={visit}>{view && <view.Content data={simulation} />}</Main>
    </>
  );
}
