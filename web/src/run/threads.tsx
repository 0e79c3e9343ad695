// Each thread's life: running, waiting for a CPU, blocked or idle.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Thread } from "../report";
import * as format from "../ui/format";
import { percent } from "../ui/plots";
import { numbers, Table, type Column } from "../ui/table";

const STATES: { title: string; colour: string; seconds: (thread: Thread) => number }[] = [
  { title: "Running", colour: "part-compute", seconds: (t) => t.running_seconds },
  { title: "Waiting for a CPU", colour: "part-cpu_wait", seconds: (t) => t.cpu_wait_seconds },
  { title: "Blocked", colour: "waiting", seconds: (t) => Math.max(0, t.blocked_seconds - t.idle_seconds) },
  { title: "Idle", colour: "part-off_cpu", seconds: (t) => t.idle_seconds },
];

function columnsFor(threads: Thread[]): Column<Thread>[] {
  const longest = threads.reduce((most, thread) => Math.max(most, thread.wall_seconds), 0);
  const ifSeveral = (title: string, key: "rank" | "pid"): Column<Thread>[] =>
    threads.some((thread) => thread[key] !== threads[0]?.[key])
      ? [numbers(title, (thread) => thread[key], String)]
      : [];
  const bar = (thread: Thread): JSX.Element => (
    <span class="track long" aria-hidden="true">
      {STATES.map(({ colour, seconds }) => (
        <span key={colour} class={`fill ${colour}`} style={{ width: percent(seconds(thread) / longest) }} />
      ))}
    </span>
  );
  return [
    ...ifSeveral("Rank", "rank"),
    ...ifSeveral("Process", "pid"),
    numbers("Thread", (thread) => thread.tid, String),
    { title: "Its life", cell: bar },
    ...STATES.map(({ title, seconds }) => numbers(title, seconds, format.seconds)),
  ];
}

export function Threads({ threads }: { threads: Thread[] }): JSX.Element {
  const columns = useMemo(() => columnsFor(threads), [threads]);
  return (
    <>
      <header>
        <h3>Each thread's wall time</h3>
        <ul class="legend">
          {STATES.map(({ title, colour }) => (
            <li key={title}><span class={`swatch ${colour}`} /> {title}</li>
          ))}
        </ul>
      </header>
      <Table label="Threads" rows={threads} columns={columns} sortedBy="Running" pageSize={8} />
    </>
  );
}
