// A place in the user's code, as the tables of waits, files, regions and faults show it.
import type { Place } from "../report";
import * as format from "./format";
import type { Column } from "./table";
import { Name } from "./widgets";

export const lineOf = ({ file, line }: Place): string =>
  file ? `${format.baseName(file)}${line ? `:${line}` : ""}` : "";

export const placeColumns = (title: string): Column<Place>[] => [
  { title, cell: (place) => <Name text={place.function} /> },
  { title: "Line", cell: (place) => <span class="quiet" title={place.file ?? undefined}>{lineOf(place)}</span> },
];
