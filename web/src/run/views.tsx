// The views of a run. A page has only those for which its run has something to show.
import type { JSX } from "preact";
import { CardView } from "../card/card";
import { hasStates, type Report } from "../report";
import { parameter } from "../shell/route";
import type { View } from "../shell/shell";
import { FlameGraph } from "../ui/flame";
import { Timings } from "../ui/timings";
import { Communication } from "./communication";
import { Detail } from "./detail";
import { Files } from "./files";
import { GpuView } from "./gpu";
import { Inventory } from "./inventory";
import { MemoryView } from "./memory";
import { OpenMpView } from "./openmp";
import { Overview } from "./overview";
import { PythonView } from "./python";
import { Ranks } from "./ranks";
import { Rooflines } from "./roofline";
import { StreamsView } from "./streams";
import { TimelineView } from "./timeline";
import { Waits } from "./waits";

interface Props {
  data: Report;
}

const hasCalls = (report: Report): boolean => report.call_tree.length > 1 || report.wall_tree.length > 1;

function Code({ data: report }: Props): JSX.Element {
  const { hotspots, python } = report;
  const wanted = parameter("hotspot");
  const open = hotspots.find(({ id }) => id === wanted);
  if (open) return <Detail hotspot={open} hotspots={hotspots} />;
  return (
    <>
      {wanted && <p class="card notice">That function has too few samples here to be a hotspot.</p>}
      {python && <PythonView python={python} />}
      {hotspots.length > 0 && <Inventory report={report} />}
      <Rooflines hotspots={hotspots} />
      {hasCalls(report) && <FlameGraph cpu={report.call_tree} wall={report.wall_tree} />}
    </>
  );
}

const Waiting = ({ data: report }: Props): JSX.Element => (
  <>
    <Waits report={report} />
    {report.files.length > 0 && <Files files={report.files} />}
    {report.openmp && <OpenMpView openmp={report.openmp} />}
    <MemoryView memory={report.memory} />
  </>
);

const Parallel = ({ data: report }: Props): JSX.Element => (
  <>
    <Ranks report={report} />
    {report.mpi.calls.length > 0 && <Communication report={report} />}
    {report.trace && <Timings {...report.trace} />}
  </>
);

function Gpu({ data: report }: Props): JSX.Element {
  const gpu = report.gpu ?? report.cpu_trace;
  return (
    <>
      {report.streams && <StreamsView streams={report.streams} />}
      {gpu && <GpuView gpu={gpu} onDevice={gpu === report.gpu} />}
    </>
  );
}

export const VIEWS: View<Report>[] = [
  {
    key: "overview",
    title: "Overview",
    has: () => true,
    Content: ({ data }) => <Overview report={data} views={VIEWS.filter(({ has }) => has(data))} />,
  },
  {
    key: "code",
    title: "Code",
    has: (report) => report.hotspots.length > 0 || report.python !== null || hasCalls(report),
    Content: Code,
  },
  { key: "waiting", title: "Waiting and files", has: hasStates, Content: Waiting },
  {
    key: "ranks",
    title: "Ranks",
    has: ({ run, ranks }) => !run.imported && (run.launcher !== null || ranks.length > 1),
    Content: Parallel,
  },
  { key: "gpu", title: "GPU", has: (report) => Boolean(report.gpu ?? report.cpu_trace), Content: Gpu },
  {
    key: "timeline",
    title: "Timeline",
    has: ({ counters, phases }) => counters.length > 0 || phases.length > 0,
    Content: ({ data }) => <TimelineView report={data} />,
  },
  {
    key: "node",
    title: "Node",
    has: ({ card }) => card !== null,
    Content: ({ data: { card } }) => <>{card && <CardView card={card} folded />}</>,
  },
];
