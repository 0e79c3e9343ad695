// Every hotspot above the floor, sortable and filterable.
import { Fragment, type ComponentChildren, type JSX } from "preact";
import { columns, counted, NO_REGIME, select, type Selection } from "./columns";
import * as format from "./format";
import { hasStates, type Hotspot, type Quantity, type Report } from "./report";
import { Bar, HotspotLink, Value } from "./widgets";

interface Controls {
  selection: Selection;
  change: (changes: Partial<Selection>) => void;
}

function Filters({ hotspots, selection, change }: Controls & { hotspots: Hotspot[] }): JSX.Element {
  const regimes = [...new Set(hotspots.map((hotspot) => hotspot.regime ?? NO_REGIME))];
  return (
    <div class="filters">
      <input
        type="search"
        aria-label="Filter by name"
        placeholder="Filter by name"
        value={selection.text}
        onInput={(event) => change({ text: event.currentTarget.value })}
      />
      <select
        aria-label="Filter by regime"
        value={selection.regime}
        onChange={(event) => change({ regime: event.currentTarget.value })}
      >
        <option value="">Any regime</option>
        {regimes.map((regime) => <option key={regime}>{regime}</option>)}
      </select>
      <label>
        <input
          type="checkbox"
          checked={selection.onlyEstimated}
          onChange={(event) => change({ onlyEstimated: event.currentTarget.checked })}
        /> Has estimates
      </label>
      <label>
        <input
          type="checkbox"
          checked={selection.onlyWithoutSource}
          onChange={(event) => change({ onlyWithoutSource: event.currentTarget.checked })}
        /> Lacks source
      </label>
    </div>
  );
}

function Heading({ index, selection, change }: Controls & { index: number }): JSX.Element {
  const active = selection.sortBy === index;
  const direction = selection.rising ? "ascending" : "descending";
  return (
    <th class="number" scope="col" aria-sort={active ? direction : "none"}>
      <button
        title={columns[index]?.help}
        onClick={() => change({ sortBy: index, rising: active && !selection.rising })}
      >
        {columns[index]?.title}
      </button>
    </th>
  );
}

/** `part` is the colour of the runtime under whose row it stands. */
function Row({ hotspot, part }: { hotspot: Hotspot; part?: string }): JSX.Element {
  return (
    <tr id={`row-${hotspot.id}`} class={part && "inner"}>
      <th scope="row">
        <HotspotLink id={hotspot.id}><code>{hotspot.label}</code></HotspotLink>{" "}
        <span class="quiet">{hotspot.module !== hotspot.name && hotspot.module}</span>
      </th>
      <td class="bar-cell"><Bar of={hotspot.share} part={part} /></td>
      {columns.map((column) => (
        <td key={column.title} class="number"><Value of={column.pick(hotspot)} format={column.format} /></td>
      ))}
      <td class="regime" title={hotspot.regime_reason ?? hotspot.placement_text}>{hotspot.regime}</td>
      <td><span class="tag" title={hotspot.resolution_remedy ?? undefined}>{hotspot.resolution}</span></td>
    </tr>
  );
}

type Sum = Pick<Report["others"], "share" | "seconds" | "samples">;

function SumRow({ sum, part, children }: {
  sum: Sum;
  part: string;
  children: ComponentChildren;
}): JSX.Element {
  const known: Record<string, Quantity> =
    { "Share": sum.share, "CPU time": sum.seconds, "Samples": counted(sum.samples) };
  return (
    <tr class="others">
      <th scope="row">{children}</th>
      <td class="bar-cell"><Bar of={sum.share} part={part} /></td>
      {columns.map(({ title, format }) => (
        <td key={title} class="number">{known[title] && <Value of={known[title]} format={format} />}</td>
      ))}
      <td colSpan={2} />
    </tr>
  );
}

const RUNTIMES = [
  { key: "mpi", name: "MPI", part: "mpi" },
  { key: "openmp", name: "OpenMP", part: "openmp_wait" },
];

/** A sum is an estimate if one of its terms is. */
const total = (terms: Quantity[]): Quantity => ({
  ...(terms.find(({ quality }) => quality === "estimated") ?? counted(0)),
  value: terms.reduce((sum, { value }) => sum + (value ?? 0), 0),
});

/** The functions in which a runtime spins would crowd out the user's own, so one row stands for them. */
function RuntimeRows({ rows, selection, change }: Controls & { rows: Hotspot[] }): JSX.Element {
  const { unfolded } = selection;
  const groups = RUNTIMES.map(({ key, name, part }) => {
    const inside = rows.filter(({ runtime }) => runtime === key);
    const isOpen = unfolded.includes(key);
    const toggle = (): void =>
      change({ unfolded: isOpen ? unfolded.filter((k) => k !== key) : [...unfolded, key] });
    const sum = {
      share: total(inside.map(({ share }) => share)),
      seconds: total(inside.map(({ seconds }) => seconds)),
      samples: inside.reduce((all, { samples }) => all + samples, 0),
    };
    return inside.length > 0 && (
      <Fragment key={key}>
        <SumRow sum={sum} part={part}>
          <button aria-expanded={isOpen} onClick={toggle}>inside {name}</button>{" "}
          <span class="quiet">{inside.length} {inside.length > 1 ? "hotspots" : "hotspot"}</span>
        </SumRow>
        {isOpen && inside.map((hotspot) => <Row key={hotspot.id} hotspot={hotspot} part={part} />)}
      </Fragment>
    );
  });
  return <>{groups}</>;
}

export function Inventory({ report, ...controls }: Controls & { report: Report }): JSX.Element {
  const rows = select(report.hotspots, controls.selection);
  // A search by name shows what it finds.
  const folds = hasStates(report) && !controls.selection.text.trim();
  const own = rows.filter(({ runtime }) => !folds || !runtime);
  return (
    <section class="card" aria-label="Inventory">
      <header>
        <h2>Hotspots</h2>
        <Filters hotspots={report.hotspots} {...controls} />
      </header>
      <div class="scroll">
        <table class="inventory">
          <thead>
            <tr>
              <th scope="col">Function</th>
              <td />
              {columns.map((_, index) => <Heading key={index} index={index} {...controls} />)}
              <th scope="col" title="the limit that it is up against">Regime</th>
              <th scope="col" title="how far its time can be attributed">Resolution</th>
            </tr>
          </thead>
          <tbody>
            {own.map((hotspot) => <Row key={hotspot.id} hotspot={hotspot} />)}
            {folds && <RuntimeRows rows={rows} {...controls} />}
            {report.others.functions > 0 && (
              <SumRow sum={report.others} part="unsampled">
                others <span class="quiet">{report.others.functions} under the floor</span>
              </SumRow>
            )}
          </tbody>
        </table>
      </div>
      <p class="quiet" role="status">
        {rows.length} of {report.hotspots.length} hotspots. An empty cell means unavailable, and{" "}
        <span class="value estimated">~{format.share(0.123)}</span> an estimate; point at a cell for the
        reason.
      </p>
    </section>
  );
}
