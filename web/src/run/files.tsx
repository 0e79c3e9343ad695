// The files that the job reads and writes, and the lines that do so.
import type { JSX } from "preact";
import type { FileLine, FileUse, Quantity } from "../report";
import * as format from "../ui/format";
import { lineOf } from "../ui/place";
import { quantities, Table, type Column } from "../ui/table";
import { Fold, Name, Value } from "../ui/widgets";

function Line({ line }: { line: FileLine }): JSX.Element {
  return (
    <li>
      <Name text={line.call ?? "a call"} />{line.function && <> in <Name text={line.function} /></>}{" "}
      <span class="quiet" title={line.file ?? undefined}>{lineOf(line)}</span> takes{" "}
      <Value of={line.seconds} format={format.seconds} />
      {Boolean(line.calls.value) && <> in <Value of={line.calls} format={format.count} /> calls</>}
      {Boolean(line.bytes.value) && <>, and moves <Value of={line.bytes} format={format.bytes} /></>}.
    </li>
  );
}

/** The key keeps an open list from passing to another file when the table is sorted. */
function Path({ path, lines }: FileUse): JSX.Element {
  if (!lines.length) return <div class="path"><Name text={path} /></div>;
  return (
    <div class="path">
      <Fold key={path} name={path} summary={<Name text={path} />}>
        <ul>{lines.map((line, i) => <Line key={i} line={line} />)}</ul>
      </Fold>
    </div>
  );
}

/** A file that is only written has empty cells for reading, and not estimates of nothing. */
const ifSeen = (amount: Quantity): Quantity =>
  amount.value ? amount : { ...amount, value: null, quality: "unavailable", reason: "none was seen" };

/** A size is as uncertain as the calls that it follows from. */
const perCall = (file: FileUse, value: number | null): Quantity => ifSeen({ ...file.calls, value });

const COLUMNS: Column<FileUse>[] = [
  { title: "Path", cell: Path },
  quantities("Time", (file) => file.seconds, format.seconds),
  quantities("Read", (file) => ifSeen(file.read_bytes), format.bytes),
  quantities("Written", (file) => ifSeen(file.written_bytes), format.bytes),
  quantities("Calls", (file) => ifSeen(file.calls), format.count),
  quantities("Mean read", (file) => perCall(file, file.bytes_per_read), format.bytes),
  quantities("Mean write", (file) => perCall(file, file.bytes_per_write), format.bytes),
];

export function Files({ files }: { files: FileUse[] }): JSX.Element {
  return (
    <section class="card" aria-label="Files">
      <h2>Files</h2>
      <p class="quiet">Time is summed over threads. Open a path to see the lines that use the file.</p>
      <Table label="Files" rows={files} columns={COLUMNS} sortedBy="Time" pageSize={10} />
    </section>
  );
}
