// What the threads wait for, and where.
import type { JSX } from "preact";
import type { Report, Wait } from "../report";
import { hrefTo, useRemembered } from "../shell/route";
import * as format from "../ui/format";
import { lineOf, placeColumns } from "../ui/place";
import { numbers, quantities, Table, type Column } from "../ui/table";
import { Bar, Name, Value } from "../ui/widgets";
import { Threads } from "./threads";

const LEAST_SHARE = 0.05; // of the wall time
const LEAST_SECONDS = 0.02;
const MAX_LARGEST = 4;

/** A kind's name, and the part of the split whose colour it takes. */
const KINDS: Record<string, [name: string, part: string] | undefined> = {
  lock: ["lock", "lock"],
  io: ["I/O", "io"],
  openmp: ["OpenMP", "openmp_wait"],
  cpu: ["CPU", "cpu_wait"],
  gpu: ["GPU", "blocked"],
};

const PARTS: Record<string, string | undefined> = { MPI: "mpi", collective: "collective", DataLoader: "input" };

const isMpi = (wait: Wait): boolean => wait.what === "MPI";
const partOf = (wait: Wait): string => PARTS[wait.what ?? ""] ?? KINDS[wait.kind]?.[1] ?? "blocked";
const heldBy = (wait: Wait): number => wait.held_seconds.value ?? 0;

function Reason({ wait: { kind, what, path } }: { wait: Wait }): JSX.Element {
  return (
    <>
      {KINDS[kind]?.[0] ?? kind}{what && `: ${what}`}
      {path && <> on <code title={path}>{format.baseName(path)}</code></>}
    </>
  );
}

/** For the first screen, where MPI has a sentence of its own. */
export function LargestWaits({ report }: { report: Report }): JSX.Element | null {
  const wall = report.run.wall_seconds ?? Infinity;
  const least = Math.max(LEAST_SECONDS, LEAST_SHARE * wall);
  const largest = report.waits
    .filter((wait) => !wait.idle && !isMpi(wait) && heldBy(wait) >= least)
    .sort((a, b) => heldBy(b) - heldBy(a))
    .slice(0, MAX_LARGEST);
  if (!largest.length) return null;
  return (
    <>
      <h3>
        Largest waits, by the wall time that they hold up <a href={hrefTo({ view: "waiting" })}>Waits&nbsp;›</a>
      </h3>
      <ul class="bars" aria-label="Largest waits">
        {largest.map((wait, i) => {
          const share = { ...wait.held_seconds, value: Math.min(1, heldBy(wait) / wall) };
          return (
            <li key={i}>
              <span>
                <Reason wait={wait} />{wait.function && <> in <Name text={wait.function} /></>}{" "}
                <span class="quiet">{lineOf(wait)}</span>
              </span>
              <span class="quiet"><Value of={wait.held_seconds} format={format.seconds} /></span>
              <b><Value of={share} format={format.share} /></b>
              <Bar of={share} part={partOf(wait)} />
            </li>
          );
        })}
      </ul>
    </>
  );
}

const COLUMNS: Column<Wait>[] = [
  quantities("Holds up", (wait) => wait.held_seconds, format.seconds),
  {
    title: "Waits for",
    cell: (wait) => (
      <span class="name">
        <span class={`swatch part-${partOf(wait)}`} /> <Reason wait={wait} />{" "}
        {wait.idle && <span class="tag">idle</span>}
      </span>
    ),
  },
  ...placeColumns("Function"),
  quantities("All threads", (wait) => wait.seconds, format.seconds),
  numbers("Threads", (wait) => wait.threads, format.count),
];

export function Waits({ report }: { report: Report }): JSX.Element {
  const [withIdle, setWithIdle] = useRemembered("idle waits", false);
  const idle = report.waits.filter((wait) => wait.idle).length;
  const rows = report.waits.filter((wait) => withIdle || !wait.idle);
  return (
    <section class="card" aria-label="Waits">
      <header>
        <h2>Waits</h2>
        {idle > 0 && (
          <label>
            <input type="checkbox" checked={withIdle} onChange={() => setWithIdle(!withIdle)} />{" "}
            Show idle waits ({idle})
          </label>
        )}
      </header>
      <p class="quiet">
        A wait holds up the job for some wall time, and costs the time of all its threads. An idle wait, as in
        a join or a pool without work, holds up next to nothing.
      </p>
      {rows.length > 0
        ? <Table label="Waits" rows={rows} columns={COLUMNS} sortedBy="Holds up" pageSize={10} />
        : <p>No wait holds up this run.</p>}
      <Threads threads={report.threads} />
    </section>
  );
}
