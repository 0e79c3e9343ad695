// The inventory's numeric columns, and how its rows are chosen and ordered.
import type { Hotspot, Quantity } from "../report";
import { parameter } from "../shell/route";
import * as format from "../ui/format";

export interface Column {
  title: string;
  help: string;
  pick: (hotspot: Hotspot) => Quantity;
  format: (value: number) => string;
}

export const counted = (value: number): Quantity =>
  ({ value, unit: "", quality: "measured", reason: null, lineage: [] });

export const columns: Column[] = [
  { title: "Share", help: "of the sampled CPU time, in the function itself",
    pick: (h) => h.share, format: format.share },
  { title: "With callees", help: "share, with the functions that it calls",
    pick: (h) => h.inclusive_share, format: format.share },
  { title: "CPU time", help: "summed over threads", pick: (h) => h.seconds, format: format.seconds },
  { title: "Samples", help: "the evidence", pick: (h) => counted(h.samples), format: String },
  { title: "Imbalance", help: "busiest thread over the mean",
    pick: (h) => h.imbalance, format: format.times },
  { title: "Achieved", help: "FLOP/s over the cores that it used",
    pick: (h) => h.achieved, format: format.flopRate },
  { title: "Attainable", help: "its roof at its intensity",
    pick: (h) => h.attainable, format: format.flopRate },
  { title: "FLOP/byte", help: "arithmetic intensity", pick: (h) => h.intensity, format: format.ratio },
];

export const NO_REGIME = "none";

/** The address holds it, so that it outlives a visit to a detail. */
export interface Filter {
  find: string;
  /** "" for any. */
  regime: string;
  onlyEstimated: boolean;
  onlyWithoutSource: boolean;
  sortBy: Column | undefined;
  rising: boolean;
}

export const filterInAddress = (): Filter => ({
  find: parameter("find"),
  regime: parameter("regime"),
  onlyEstimated: Boolean(parameter("estimated")),
  onlyWithoutSource: Boolean(parameter("sourceless")),
  sortBy: columns.find(({ title }) => title === parameter("sort")) ?? columns[0],
  rising: Boolean(parameter("rising")),
});

export const estimatesOf = (hotspot: Hotspot): Column[] =>
  columns.filter((column) => column.pick(hotspot).quality === "estimated");

function matches(hotspot: Hotspot, filter: Filter): boolean {
  const words = `${hotspot.label} ${hotspot.module} ${format.baseName(hotspot.file ?? "")}`.toLowerCase();
  return (
    words.includes(filter.find.trim().toLowerCase()) &&
    (!filter.regime || filter.regime === (hotspot.regime ?? NO_REGIME)) &&
    (!filter.onlyEstimated || estimatesOf(hotspot).length > 0) &&
    (!filter.onlyWithoutSource || hotspot.source_reason !== null)
  );
}

/** Unavailable values go last in either direction: they are not small. */
export function select(hotspots: Hotspot[], filter: Filter): Hotspot[] {
  const valueOf = (hotspot: Hotspot): number | null => filter.sortBy?.pick(hotspot).value ?? null;
  return hotspots
    .filter((hotspot) => matches(hotspot, filter))
    .sort((first, second) => {
      const a = valueOf(first);
      const b = valueOf(second);
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return filter.rising ? a - b : b - a;
    });
}
