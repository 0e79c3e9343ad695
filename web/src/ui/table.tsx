// A table that sorts by any column, and shows a long list a page at a time.
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Quantity } from "../report";
import { useRemembered } from "../shell/route";
import { Value } from "./widgets";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** What it sorts by. Null is unavailable, and goes last. */
  key?: (row: Row) => number | null;
}

export function Table<Row>({
  label,
  rows,
  columns,
  sortedBy,
  pageSize,
}: {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  sortedBy: string;
  pageSize: number;
}): JSX.Element {
  const [order, setOrder] = useRemembered(`${label}: order`, { title: sortedBy, sign: -1 });
  const [shown, setShown] = useRemembered(`${label}: rows`, pageSize);
  const sorted = useMemo(() => {
    const key = columns.find(({ title }) => title === order.title)?.key;
    const place = (row: Row): number => order.sign * (key?.(row) ?? order.sign * Number.MAX_VALUE);
    return [...rows].sort((a, b) => place(a) - place(b));
  }, [rows, columns, order]);
  const direction = order.sign < 0 ? "descending" : "ascending";
  const sortBy = (title: string): void => setOrder({ title, sign: title === order.title ? -order.sign : -1 });
  return (
    <div class="scroll">
      <table class="listing" aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, key }) => (
              <th
                key={title}
                scope="col"
                class={key && "number"}
                aria-sort={title === order.title ? direction : undefined}
              >
                {key ? <button onClick={() => sortBy(title)}>{title}</button> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {sorted.slice(0, shown).map((row, i) => (
            <tr key={i}>
              {columns.map(({ title, key, cell }) => (
                <td key={title} class={key && "number"}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <p>
          <button onClick={() => setShown(shown * 4)}>Show more</button>{" "}
          <span class="quiet">
            {shown} of {rows.length}
          </span>
        </p>
      )}
    </div>
  );
}

export function numbers<Row>(
  title: string,
  key: (row: Row) => number | null,
  show: (value: number) => string,
): Column<Row> {
  const cell = (row: Row): string => {
    const value = key(row);
    return value === null ? "" : show(value);
  };
  return { title, key, cell };
}

export function quantities<Row>(
  title: string,
  pick: (row: Row) => Quantity,
  show: (value: number) => string,
): Column<Row> {
  return { title, key: (row) => pick(row).value, cell: (row) => <Value of={pick(row)} format={show} /> };
}
