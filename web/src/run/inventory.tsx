// Every hotspot above the floor, sortable and filterable.
import { Fragment, type ComponentChildren, type JSX } from "preact";
import { type Hotspot, type Quantity, type Report } from "../report";
import { setParameters, useRemembered } from "../shell/route";
import * as format from "../ui/format";
import { Bar, HotspotLink, Name, Value } from "../ui/widgets";
import {
  columns, counted, estimatesOf, filterInAddress, NO_REGIME, select, type Column, type Filter,
} from "./columns";

/** The columns that have a value in some row. */
interface Shown {
  shown: Column[];
}

function Filters({ hotspots, filter }: { hotspots: Hotspot[]; filter: Filter }): JSX.Element {
  const regimes = new Set([...hotspots.map((hotspot) => hotspot.regime ?? NO_REGIME), filter.regime]);
  const checkbox = (name: string, checked: boolean, label: string): JSX.Element => (
    <label>
      <input type="checkbox" checked={checked} onChange={() => setParameters({ [name]: checked ? "" : "yes" })} />{" "}
      {label}
    </label>
  );
  return (
    <div class="filters">
      <input
        type="search"
        aria-label="Filter by name"
        placeholder="Filter by name"
        value={filter.find}
        onInput={(event) => setParameters({ find: event.currentTarget.value })}
      />
      <select
        aria-label="Filter by regime"
        value={filter.regime}
        onChange={(event) => setParameters({ regime: event.currentTarget.value })}
      >
        <option value="">Any regime</option>
        {[...regimes].filter(Boolean).map((regime) => <option key={regime}>{regime}</option>)}
      </select>
      {checkbox("estimated", filter.onlyEstimated, "Has estimates")}
      {checkbox("sourceless", filter.onlyWithoutSource, "Lacks source")}
    </div>
  );
}

function Heading({ column, filter }: { column: Column; filter: Filter }): JSX.Element {
  const active = filter.sortBy === column;
  const direction = filter.rising ? "ascending" : "descending";
  const sort = (): void => setParameters({ sort: column.title, rising: active && !filter.rising ? "yes" : "" });
  return (
    <th class="number" scope="col" aria-sort={active ? direction : "none"}>
      <button title={column.help} onClick={sort}>{column.title}</button>
    </th>
  );
}

/** That of the row's time comes first, as all else in the row rests on it. */
function Quality({ hotspot }: { hotspot: Hotspot }): JSX.Element {
  const estimates = estimatesOf(hotspot);
  if (!estimates.length) return <>measured</>;
  const reasons = estimates.map(({ title, pick }) => `${title}: ${pick(hotspot).reason}`).join("\n");
  const text = hotspot.share.quality === "estimated" ? "estimated" : "mixed";
  return <span class="value estimated" title={reasons}>{text}</span>;
}

/** `part` is the colour of the runtime under whose row it stands. */
function Row({ hotspot, part, shown }: Shown & { hotspot: Hotspot; part?: string }): JSX.Element {
  return (
    <tr class={part && "inner"}>
      <th scope="row">
        <HotspotLink id={hotspot.id}><Name text={hotspot.label} /></HotspotLink>{" "}
        <span class="quiet module">{hotspot.module !== hotspot.name && hotspot.module}</span>
      </th>
      <td class="bar-cell"><Bar of={hotspot.share} part={part} /></td>
      {shown.map((column) => (
        <td key={column.title} class="number"><Value of={column.pick(hotspot)} format={column.format} /></td>
      ))}
      <td class="regime" title={hotspot.regime_reason ?? hotspot.placement_text}>{hotspot.regime}</td>
      <td class="quality"><Quality hotspot={hotspot} /></td>
      <td><span class="tag" title={hotspot.resolution_remedy ?? undefined}>{hotspot.resolution}</span></td>
    </tr>
  );
}

type Sum = Pick<Report["others"], "share" | "seconds" | "samples">;

function SumRow({ sum, part, shown, children }: Shown & {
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
      {shown.map(({ title, format }) => (
        <td key={title} class="number">{known[title] && <Value of={known[title]} format={format} />}</td>
      ))}
      <td colSpan={3} />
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
function RuntimeRows({ rows, shown }: Shown & { rows: Hotspot[] }): JSX.Element {
  const [unfolded, setUnfolded] = useRemembered<string[]>("unfolded runtimes", []);
  const groups = RUNTIMES.map(({ key, name, part }) => {
    const inside = rows.filter(({ runtime }) => runtime === key);
    const isOpen = unfolded.includes(key);
    const toggle = (): void => setUnfolded(isOpen ? unfolded.filter((k) => k !== key) : [...unfolded, key]);
    const sum = {
      share: total(inside.map(({ share }) => share)),
      seconds: total(inside.map(({ seconds }) => seconds)),
      samples: inside.reduce((all, { samples }) => all + samples, 0),
    };
    return inside.length > 0 && (
      <Fragment key={key}>
        <SumRow sum={sum} part={part} shown={shown}>
          <button aria-expanded={isOpen} onClick={toggle}>inside {name}</button>{" "}
          <span class="quiet">{inside.length} {inside.length > 1 ? "hotspots" : "hotspot"}</span>
        </SumRow>
        {isOpen && inside.map((one) => <Row key={one.id} hotspot={one} part={part} shown={shown} />)}
      </Fragment>
    );
  });
  return <>{groups}</>;
}

export function Inventory({ report }: { report: Report }): JSX.Element {
  const filter = filterInAddress();
  const rows = select(report.hotspots, filter);
  const shown = columns.filter(({ pick }) => report.hotspots.some((one) => pick(one).value !== null));
  // A search by name shows what it finds.
  const folds = !filter.find.trim();
  const own = rows.filter(({ runtime }) => !folds || !runtime);
  return (
    <section class="card" aria-label="Inventory">
      <header>
        <h2>Hotspots</h2>
        <Filters hotspots={report.hotspots} filter={filter} />
      </header>
      <div class="scroll">
        <table class="inventory">
          <thead>
            <tr>
              <th scope="col">Function</th>
              <td />
              {shown.map((column) => <Heading key={column.title} column={column} filter={filter} />)}
              <th scope="col" title="the limit that it is up against">Regime</th>
              <th scope="col" title="mixed: its time is measured, and other figures are estimated">Quality</th>
              <th scope="col" title="how far its time can be attributed">Resolution</th>
            </tr>
          </thead>
          <tbody>
            {own.map((hotspot) => <Row key={hotspot.id} hotspot={hotspot} shown={shown} />)}
            {folds && <RuntimeRows rows={rows} shown={shown} />}
            {report.others.functions > 0 && (
              <SumRow sum={report.others} part="unsampled" shown={shown}>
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
