// A place in the user's code, as the tables of waits, files, regions and faults show it.
import * as format from "./format";
import type { Place } from "./report";
import type { Column } from "./table";

export const lineOf = ({ file, line }: Place): string =>
  file ? `${format.baseName(file)}${line ? `:${line}` : ""}` : "";

export const placeColumns = (title: string): Column<Place>[] => [
  { title, cell: (place) => <code class="name">{place.function}</code> },
  { title: "Line", cell: (place) => <span class="quiet" title={place.file ?? undefined}>{lineOf(place)}</span> },
];
