// Collectives and messages against their ideal times, measured or simulated.
import type { JSX } from "preact";
import type { Timing } from "../report";
import * as format from "./format";
import { numbers, Table, type Column } from "./table";
import { Track } from "./widgets";

const TIMES: Column<Timing>[] = [
  numbers("Count", (row) => row.count, format.count),
  numbers("Total", (row) => row.seconds, format.seconds),
  numbers("Mean", (row) => row.mean_seconds, format.seconds),
  numbers("p99", (row) => row.p99_seconds, format.seconds),
  numbers("Ideal", (row) => row.ideal_seconds, format.seconds),
  numbers("Mean over ideal", (row) => row.ideal_ratio, format.times),
  {
    title: "The ideal's part",
    cell: (row) => row.ideal_ratio && <Track share={1 / row.ideal_ratio} part="mpi" />,
  },
];

const COLLECTIVES: Column<Timing>[] = [
  { title: "Collective", cell: (row) => `${row.type} (${row.algorithm})` },
  numbers("Size", (row) => row.bytes, format.bytes),
  numbers("Ranks", (row) => row.members ?? null, String),
  ...TIMES,
];

const MESSAGES: Column<Timing>[] = [numbers("Messages up to", (row) => row.bytes, format.bytes), ...TIMES];

export function Timings({
  collectives,
  messages,
  text,
}: {
  collectives: Timing[];
  messages: Timing[];
  text: string;
}): JSX.Element | null {
  if (!collectives.length && !messages.length) return null;
  return (
    <section class="card">
      <h2>Communication against its ideal time</h2>
      <p class="quiet">{text}</p>
      {collectives.length > 0 && (
        <Table label="Collectives" rows={collectives} columns={COLLECTIVES} sortedBy="Total" pageSize={8} />
      )}
      {messages.length > 0 && (
        <Table label="Messages" rows={messages} columns={MESSAGES} sortedBy="Total" pageSize={8} />
      )}
    </section>
  );
}
