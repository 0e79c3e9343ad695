// The inventory's numeric columns, and how its rows are chosen and ordered.
import * as format from "./format";
import type { Hotspot, Quantity } from "./report";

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

export interface Selection {
  text: string;
  /** "" for any. */
  regime: string;
  onlyEstimated: boolean;
  onlyWithoutSource: boolean;
  /** The runtimes whose hotspots are listed one by one. */
  unfolded: string[];
  sortBy: number;
  rising: boolean;
}

export const everything: Selection = {
  text: "", regime: "", onlyEstimated: false, onlyWithoutSource: false, unfolded: [], sortBy: 0, rising: false,
};

function matches(hotspot: Hotspot, selection: Selection): boolean {
  const words = `${hotspot.label} ${hotspot.module} ${format.baseName(hotspot.file ?? "")}`.toLowerCase();
  return (
    words.includes(selection.text.trim().toLowerCase()) &&
    (!selection.regime || selection.regime === (hotspot.regime ?? NO_REGIME)) &&
    (!selection.onlyEstimated || columns.some((column) => column.pick(hotspot).quality === "estimated")) &&
    (!selection.onlyWithoutSource || hotspot.source_reason !== null)
  );
}

/** Unavailable values go last in either direction: they are not small. */
export function select(hotspots: Hotspot[], selection: Selection): Hotspot[] {
  const valueOf = (hotspot: Hotspot): number | null => columns[selection.sortBy]?.pick(hotspot).value ?? null;
  return hotspots
    .filter((hotspot) => matches(hotspot, selection))
    .sort((first, second) => {
      const a = valueOf(first);
      const b = valueOf(second);
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return selection.rising ? a - b : b - a;
    });
}
