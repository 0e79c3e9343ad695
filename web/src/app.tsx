import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { CardView } from "./card";
import { everything, type Selection } from "./columns";
import { Communication } from "./communication";
import { ComparisonView, type Comparison } from "./comparison";
import { Detail } from "./detail";
import { Files } from "./files";
import { FlameGraph } from "./flame";
import * as format from "./format";
import { GpuView } from "./gpu";
import { Inventory } from "./inventory";
import { MemoryView } from "./memory";
import { OpenMpView } from "./openmp";
import { Phases } from "./phases";
import { Provenance, SimulationProvenance } from "./provenance";
import { PythonView } from "./python";
import { Ranks } from "./ranks";
import { hasStates, type Card, type Report } from "./report";
import { useOpenHotspot } from "./route";
import { SimulationView, type Simulation } from "./simulation";
import { StreamsView } from "./streams";
import { Synthesis } from "./synthesis";
import { TimelineView } from "./timeline";
import { Timings } from "./timings";
import { Waits } from "./waits";
import { Sentence } from "./widgets";

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

const ThemeButton = (): JSX.Element => (
  <button onClick={switchTheme} aria-label="Switch between light and dark">
    ◐
  </button>
);

/** `children` stand under the title, and `tools` before the theme's button. */
function Head({
  title,
  tools,
  children,
}: {
  title: string;
  tools?: JSX.Element;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <header class="masthead">
      <div>
        <h1>
          <span class="brand">firn</span> {title}
        </h1>
        {children}
      </div>
      <nav>
        {tools}
        <ThemeButton />
      </nav>
    </header>
  );
}

const CommandLine = ({ words }: { words: string[] }): JSX.Element => (
  <p class="command quiet">
    <code>{format.commandLine(words)}</code>
  </p>
);

function Masthead({ report }: { report: Report }): JSX.Element {
  const { name, command, text, complete } = report.run;
  return (
    <Head title={name} tools={<Provenance report={report} />}>
      <p>
        <Sentence text={text} />
        {!complete && <span class="notice"> Incomplete: see the degradations.</span>}
      </p>
      <CommandLine words={command} />
    </Head>
  );
}

/** The selection outlives a visit to a detail, and the keyboard returns to the row that it left. */
function Hotspots({ report }: { report: Report }): JSX.Element {
  const [selection, setSelection] = useState(everything);
  const openId = useOpenHotspot();
  const open = report.hotspots.find((hotspot) => hotspot.id === openId);
  const lastOpen = useRef(open);
  useLayoutEffect(() => {
    if (!open) document.getElementById(`row-${lastOpen.current?.id}`)?.querySelector("a")?.focus();
    lastOpen.current = open;
  }, [open]);
  const change = (changes: Partial<Selection>): void => setSelection({ ...selection, ...changes });
  if (open) return <Detail hotspot={open} hotspots={report.hotspots} />;
  return <Inventory report={report} selection={selection} change={change} />;
}

function GpuTimeline({ report }: { report: Report }): JSX.Element {
  const gpu = report.gpu ?? report.cpu_trace;
  return (
    <>
      {report.streams && <StreamsView streams={report.streams} />}
      {gpu && <GpuView gpu={gpu} onDevice={gpu === report.gpu} />}
    </>
  );
}

function Profile({ report }: { report: Report }): JSX.Element {
  const { call_tree: cpu, wall_tree: wall } = report;
  const timeline = report.counters.length > 0 && <TimelineView report={report} />;
  const sensors = report.card && <CardView card={report.card} folded />;
  return (
    <>
      {report.balance && <Ranks report={report} balance={report.balance} />}
      {report.balance && timeline}
      {report.balance && sensors}
      {report.mpi.calls.length > 0 && <Communication report={report} />}
      {report.trace && <Timings {...report.trace} />}
      {report.python && <PythonView python={report.python} />}
      <div id="hotspots">{report.hotspots.length > 0 && <Hotspots report={report} />}</div>
      {hasStates(report) && <Waits report={report} />}
      {report.files.length > 0 && <Files files={report.files} />}
      {report.openmp && <OpenMpView openmp={report.openmp} />}
      <MemoryView memory={report.memory} />
      {!report.balance && timeline}
      {!report.balance && sensors}
      {(cpu.length > 1 || wall.length > 1) && <FlameGraph cpu={cpu} wall={wall} />}
    </>
  );
}

export function App({ report }: { report: Report }): JSX.Element {
  return (
    <>
      <Masthead report={report} />
      <main>
        <Synthesis report={report} />
        <GpuTimeline report={report} />
        {report.phases.length > 0 && <Phases phases={report.phases} />}
        {!report.run.imported && <Profile report={report} />}
      </main>
    </>
  );
}

export function CardApp({ card }: { card: Card }): JSX.Element {
  return (
    <>
      <Head title={`job ${card.jobid}`} />
      <main>
        <CardView card={card} />
      </main>
    </>
  );
}

export function SimulationApp({ simulation }: { simulation: Simulation }): JSX.Element {
  return (
    <>
      <Head title={simulation.name} tools={<SimulationProvenance simulation={simulation} />}>
        <p>Simulated: {simulation.text}.</p>
        <CommandLine words={simulation.command} />
      </Head>
      <main>
        <SimulationView simulation={simulation} />
      </main>
    </>
  );
}

export function ComparisonApp({ comparison }: { comparison: Comparison }): JSX.Element {
  return (
    <>
      <Head title={`${comparison.base.name} → ${comparison.new.name}`} />
      <main>
        <ComparisonView comparison={comparison} />
      </main>
    </>
  );
}
