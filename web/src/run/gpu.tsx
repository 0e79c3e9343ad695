// A GPU timeline in figures: by rank and step, by kernel, by the cause of idling and by collective.
import type { JSX } from "preact";
import type {
  Gpu, GpuCollective, GpuRank, GpuStep, GpuTimes, HostSite, IdleSite, Kernel, Part,
} from "../report";
import { useRemembered } from "../shell/route";
import * as format from "../ui/format";
import { lineOf, placeColumns } from "../ui/place";
import { percent } from "../ui/plots";
import { numbers, quantities, Table, type Column } from "../ui/table";
import { Fold, Name, Split } from "../ui/widgets";
import { RANK_COLUMN } from "./selection";

const CAUSES: Record<string, string | undefined> = {
  input: "The host waits for input",
  gloo: "The host waits for gloo",
  synchronising: "The host waits for the GPU, or catches up afterwards",
  launching: "The host is launching the next",
  host: "The host does other work",
  queued: "The next is queued, and has not begun",
};

function partsOf(times: GpuTimes): { key: string; label: string; seconds: number }[] {
  const waiting = times.exposed_waiting_seconds;
  return [
    { key: "compute", label: "compute", seconds: times.compute_seconds.value ?? 0 },
    {
      key: "communication",
      label: waiting === null ? "exposed communication" : "exposed transfers",
      seconds: (times.exposed_communication_seconds.value ?? 0) - (waiting ?? 0),
    },
    { key: "waiting", label: "waiting for other ranks", seconds: waiting ?? 0 },
    { key: "copy", label: "exposed copies", seconds: times.exposed_copy_seconds.value ?? 0 },
    { key: "idle", label: "idle", seconds: times.idle_seconds.value ?? 0 },
  ];
}

export const gpuSplitOf = ({ mean }: Gpu): Part[] =>
  partsOf(mean).map(({ key, label, seconds }) => ({
    key,
    label,
    seconds: { ...mean.span_seconds, value: seconds },
    share: { ...mean.span_seconds, value: seconds / (mean.span_seconds.value ?? 1) },
  }));

export function GpuSplit({ gpu, title }: { gpu: Gpu; title: string }): JSX.Element {
  const span = format.seconds(gpu.mean.span_seconds.value ?? 0);
  return (
    <>
      <h3>{title}, over a {gpu.ranks.length > 1 && "mean "}span of {span}</h3>
      <Split split={gpuSplitOf(gpu)} />
    </>
  );
}

function timeColumns(rows: GpuTimes[]): Column<GpuTimes>[] {
  const longest = rows.reduce((most, row) => Math.max(most, row.span_seconds.value ?? 0), 0) || 1;
  const widthOf = (seconds: number): string => percent(seconds / longest);
  const bar = (times: GpuTimes): JSX.Element => (
    <span class="track long">
      {partsOf(times).map(({ key, label, seconds }) => (
        <span key={key} class={`fill part-${key}`} title={label} style={{ width: widthOf(seconds) }} />
      ))}
    </span>
  );
  return [
    quantities("Span", (times) => times.span_seconds, format.seconds),
    { title: "Spent in", cell: bar },
    quantities("Compute", (times) => times.compute_seconds, format.seconds),
    quantities("Exposed communication", (times) => times.exposed_communication_seconds, format.seconds),
    quantities("Exposed copies", (times) => times.exposed_copy_seconds, format.seconds),
    quantities("Idle", (times) => times.idle_seconds, format.seconds),
    quantities("Overlap", (times) => times.overlap, format.share),
  ];
}

function RankTable({ ranks }: { ranks: GpuRank[] }): JSX.Element {
  const columns: Column<GpuRank>[] = [
    RANK_COLUMN,
    ...timeColumns(ranks),
    numbers("Came last", (rank) => rank.late_count, String),
  ];
  return <Table label="Ranks of the timeline" rows={ranks} columns={columns} sortedBy="" pageSize={8} />;
}

function Steps({ ranks }: { ranks: GpuRank[] }): JSX.Element {
  const [index, setIndex] = useRemembered("rank of the steps", 0);
  const steps = ranks[index]?.steps ?? [];
  const columns: Column<GpuStep>[] = [
    { title: "Step", cell: ({ name }) => <Name text={name} /> },
    ...timeColumns(steps),
  ];
  return (
    <>
      <h3>
        <label>
          Steps of rank{" "}
          <select value={index} onChange={(event) => setIndex(event.currentTarget.selectedIndex)}>
            {ranks.map(({ rank }, i) => <option key={rank} value={i}>{rank}</option>)}
          </select>
        </label>
      </h3>
      <Table label="Steps" rows={steps} columns={columns} sortedBy="" pageSize={8} />
    </>
  );
}

const siteText = (site?: HostSite): string =>
  (site ? [site.operator, lineOf(site)].filter(Boolean).join(", ") : "");

const kernelName = ({ label, name, launched_by }: Kernel): JSX.Element => (
  <Fold key={name} name={name} summary={<Name text={format.shorten(label, 70)} />}>
    <p class="quiet"><Name text={name} /></p>
    {launched_by.map((site, i) => (
      <p key={i}>
        {format.seconds(site.seconds)} in {site.count} from <Name text={siteText(site)} />
        {site.function && <> in <Name text={site.function} /></>}
      </p>
    ))}
  </Fold>
);

const KERNEL_COLUMNS: Column<Kernel>[] = [
  quantities("Time", (kernel) => kernel.seconds, format.seconds),
  numbers("Count", ({ count }) => count, format.count),
  numbers("Each", ({ seconds, count }) => (seconds.value ?? 0) / count, format.seconds),
  { title: "Kind", cell: ({ kind }) => <><span class={`swatch part-${kind}`} />&nbsp;{kind}</> },
  { title: "Name", cell: kernelName },
  { title: "Launched by", cell: ({ launched_by }) => <Name text={siteText(launched_by[0])} /> },
];

const IDLE_COLUMNS: Column<IdleSite>[] = [
  quantities("Time", (site) => site.seconds, format.seconds),
  { title: "Cause", cell: ({ cause }) => CAUSES[cause] },
  { title: "In", cell: ({ operator }) => <Name text={operator} /> },
  ...placeColumns("Function"),
];

const COLLECTIVE_COLUMNS: Column<GpuCollective>[] = [
  { title: "Collective", cell: ({ name }) => name },
  numbers("Place in the step", ({ position }) => position, String),
  numbers("Size", ({ bytes }) => bytes, format.bytes),
  numbers("Ranks", ({ ranks }) => ranks, String),
  numbers("Count", ({ count }) => count, format.count),
  quantities("Waiting", (row) => row.wait_seconds, format.seconds),
  quantities("Transfer", (row) => row.transfer_seconds, format.seconds),
  quantities("Bus bandwidth", (row) => row.bus_bandwidth, format.byteRate),
  numbers("Late rank", (row) => row.late_rank, String),
];

export function GpuView({ gpu, onDevice }: { gpu: Gpu; onDevice: boolean }): JSX.Element {
  const { ranks, kernels, idle, collectives } = gpu;
  const title = onDevice ? "GPU" : "Operators";
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <p class="quiet">
        A span lasts from a rank's first {onDevice ? "kernel or copy" : "operator"} to its last. Communication
        and copies are exposed where no computing hides them.
      </p>
      <RankTable ranks={ranks} />
      {ranks.some(({ steps }) => steps.length > 1) && <Steps ranks={ranks} />}
      <h3>{onDevice ? "Kernels and copies" : "Operators"}{ranks.length > 1 && ", summed over ranks"}</h3>
      <Table label="Kernels" rows={kernels} columns={KERNEL_COLUMNS} sortedBy="Time" pageSize={10} />
      {idle.length > 0 && <h3>Why it idles{ranks.length > 1 && ", for the mean rank"}</h3>}
      {idle.length > 0 && <Table label="Idling" rows={idle} columns={IDLE_COLUMNS} sortedBy="Time" pageSize={6} />}
      {collectives.length > 0 && <h3>Collectives, for the mean rank</h3>}
      {collectives.length > 0 && (
        <Table label="Collectives" rows={collectives} columns={COLLECTIVE_COLUMNS} sortedBy="" pageSize={10} />
      )}
    </section>
  );
}
