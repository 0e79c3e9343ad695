// The time of a job's Python processes: by whose work it is, by line and by process.
import type { JSX } from "preact";
import type { BatchWork, InputStall, Python, PythonLine, PythonProcess } from "../report";
import * as format from "../ui/format";
import { lineOf, placeColumns } from "../ui/place";
import { percent } from "../ui/plots";
import { numbers, quantities, Table, type Column } from "../ui/table";
import { Name, Split, Value } from "../ui/widgets";

const DOING: Record<string, string | undefined> = {
  interpreter: "in the interpreter",
  native: "in native libraries",
  gc: "collecting garbage",
  imports: "importing",
  sleep: "asleep",
  io: "waiting for files",
  network: "waiting for the network",
};

const lineColumns = (longest: number): Column<PythonLine>[] => [
  quantities("Time", (line) => line.seconds, format.seconds),
  quantities("Share", (line) => line.share, format.share),
  {
    title: "Spent in",
    cell: ({ parts }) => (
      <span class="track long">
        {Object.entries(parts).map(([key, seconds]) => (
          <span key={key} class={`fill part-${key}`} style={{ width: percent(seconds / longest) }} />
        ))}
      </span>
    ),
  },
  ...placeColumns("Function"),
  { title: "Source", cell: ({ text }) => <Name text={text} /> },
];

const PROCESS_COLUMNS: Column<PythonProcess>[] = [
  { title: "Role", cell: ({ role }) => role },
  numbers("Rank", ({ rank }) => rank, String),
  numbers("Process", ({ pid }) => pid, String),
  quantities("CPU time", (process) => process.cpu_seconds, format.seconds),
  ...placeColumns("Busiest in"),
];

const WORK_COLUMNS: Column<BatchWork>[] = [
  quantities("Time", (work) => work.seconds, format.seconds),
  { title: "Spent", cell: ({ kind }) => DOING[kind] ?? "blocked" },
  ...placeColumns("Function"),
];

function Input({ input }: { input: InputStall }): JSX.Element {
  return (
    <>
      <h3>Input</h3>
      <p>
        The trainer waits <b><Value of={input.stall_seconds} format={format.seconds} /></b> for its DataLoader
        {input.function && <> in <Name text={input.function} /> <span class="quiet">{lineOf(input)}</span></>}.
        {input.work.length > 0 && ` This is where ${input.workers ? "the workers make" : "it makes"} the batches.`}
      </p>
      {input.work.length > 0 && (
        <Table label="Making batches" rows={input.work} columns={WORK_COLUMNS} sortedBy="Time" pageSize={5} />
      )}
    </>
  );
}

export function PythonView({ python: { split, lines, processes, input } }: { python: Python }): JSX.Element {
  const columns = lineColumns(lines[0]?.seconds.value || 1);
  return (
    <section class="card" aria-label="Python">
      <h2>Python</h2>
      <p class="quiet">
        This is the CPU time of the Python processes, and their waits for the GIL. A line has the time of the
        libraries that it calls.
      </p>
      <Split split={split} />
      {lines.length > 0 && <Table label="Python lines" rows={lines} columns={columns} sortedBy="Time" pageSize={10} />}
      {input && <Input input={input} />}
      {processes.length > 1 && (
        <>
          <h3>Processes</h3>
          <Table label="Python processes" rows={processes} columns={PROCESS_COLUMNS} sortedBy="CPU time" pageSize={8} />
        </>
      )}
    </section>
  );
}
