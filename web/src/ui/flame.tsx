// The call tree, callers above their callees.
import { partition, stratify, type HierarchyRectangularNode } from "d3-hierarchy";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { CallNode } from "../report";
import { parameter, setParameters } from "../shell/route";
import * as format from "./format";
import { HotspotLink, Name } from "./widgets";

const ROW_PIXELS = 22;
const NARROWEST_SHARE = 0.002;
const NOTABLE_SHARE = 0.1;

interface Call {
  parent: number | null;
  name: string;
  seconds: number;
}

type Box<Node = CallNode> = HierarchyRectangularNode<Node>;

export function layOut<Node extends Call>(nodes: Node[]): Box<Node> {
  const root = stratify<Node>()
    .id((_, index) => String(index))
    .parentId((node) => node.parent?.toString())(nodes);
  root.each((node) => Object.assign(node, { value: node.data.seconds }));
  root.sort((a, b) => b.data.seconds - a.data.seconds);
  return partition<Node>()(root);
}

/** A colour for each module, in order of weight, so that the user's program gets the first. */
function moduleColours(root: Box): Map<string | null, number> {
  const own = new Map<string | null, number>();
  root.each(({ data, children }) => {
    const inCallees = (children ?? []).reduce((sum, child) => sum + child.data.seconds, 0);
    if (data.module) own.set(data.module, (own.get(data.module) ?? 0) + data.seconds - inCallees);
  });
  const heaviest = [...own].sort((a, b) => b[1] - a[1]).slice(0, 5);
  return new Map(heaviest.map(([module], index) => [module, index]));
}

const describe = ({ module, seconds, share }: CallNode): string =>
  `${module ? `in ${module}, ` : ""}${format.share(share)}, ${format.seconds(seconds)}`;

/** Callers count once, however many of their callees match too. */
function matchedShare<Node extends Call>(root: Box<Node>, matches: (box: Box<Node>) => boolean): number {
  const outermost = root.descendants()
    .filter(matches)
    .filter((box) => !box.ancestors().slice(1).some(matches));
  return outermost.reduce((sum, { x0, x1 }) => sum + x1 - x0, 0);
}

function neighbourOf<Node>(box: Box<Node>, key: string, boxes: Box<Node>[]): Box<Node> | undefined {
  const row = boxes.filter(({ depth }) => depth === box.depth).sort((a, b) => a.x0 - b.x0);
  return {
    ArrowUp: box.parent ?? box,
    ArrowDown: boxes.find(({ parent }) => parent === box) ?? box,
    ArrowLeft: row[row.indexOf(box) - 1] ?? box,
    ArrowRight: row[row.indexOf(box) + 1] ?? box,
    Home: row[0],
    End: row.at(-1),
  }[key];
}

/** `paint` gives a box its class and any style. `caption` names the chosen box, and stays while the
 * pointer passes over others, so that a link in it can be reached. */
export function Flames<Node extends Call>({ root, paint, tell, caption }: {
  root: Box<Node>;
  paint: (node: Node) => [string, JSX.CSSProperties?];
  tell: (node: Node) => string;
  caption: (node: Node) => JSX.Element;
}): JSX.Element {
  const [pointed, setPointed] = useState<Box<Node> | null>(null);
  const zoom = root.find(({ id }) => id === parameter("zoom")) ?? root;
  const span = zoom.x1 - zoom.x0;
  const boxes = [
    ...zoom.ancestors().slice(1).reverse(),
    ...zoom.descendants().filter((box) => (box.x1 - box.x0) / span >= NARROWEST_SHARE),
  ];
  const height = (Math.max(...boxes.map((box) => box.depth)) + 1) * ROW_PIXELS;
  const search = parameter("search").trim().toLowerCase();
  const matches = (box: Box<Node>): boolean => box !== root && box.data.name.toLowerCase().includes(search);
  const press = (event: JSX.TargetedKeyboardEvent<HTMLElement>, box: Box<Node>): void => {
    const next = event.altKey ? undefined : neighbourOf(box, event.key, boxes);
    if (!next) return;
    event.preventDefault();
    event.currentTarget.parentElement?.querySelectorAll("button")[boxes.indexOf(next)]?.focus();
  };
  return (
    <>
      <div class="filters">
        <input
          type="search" aria-label="Search the flame graph" placeholder="Search" value={parameter("search")}
          onInput={(event) => setParameters({ search: event.currentTarget.value })}
        />
        <span role="status">
          {search && `${format.share(matchedShare(root, matches))} of the time is in or under a match.`}
        </span>
      </div>
      <p class="flame-caption">{caption(zoom.data)} {tell(zoom.data)}</p>
      <div class="flame" style={{ height }} onMouseLeave={() => setPointed(null)}>
        {boxes.map((box) => (
          <button
            key={box.id}
            class={`${paint(box.data)[0]}${!search ? "" : matches(box) ? " match" : " mismatch"}`}
            style={{
              ...paint(box.data)[1],
              top: box.depth * ROW_PIXELS,
              left: `${Math.max(0, (box.x0 - zoom.x0) / span) * 100}%`,
              width: `${Math.min(1, (box.x1 - box.x0) / span) * 100}%`,
            }}
            title={`${box.data.name}: ${tell(box.data)}`}
            tabIndex={box === zoom ? 0 : -1}
            onClick={() => setParameters({ zoom: box === root ? "" : box.id })}
            onMouseEnter={() => setPointed(box)}
            onFocus={() => setPointed(box)}
            onKeyDown={(event) => press(event, box)}
          >
            {box.data.name}
          </button>
        ))}
      </div>
      <p class="flame-readout quiet">{pointed && <><Name text={pointed.data.name} /> {tell(pointed.data)}</>}</p>
    </>
  );
}

/** The share of the wall time that CPU time does not show: waits, and unsampled time in system calls. */
const hiddenShare = (cpu: CallNode[], wall: CallNode[]): number =>
  1 - (cpu[0]?.seconds ?? 0) / (wall[0]?.seconds ?? 0);

/** One of the trees may be empty: a run may only sleep, or come without the states of its threads. */
export function FlameGraph({ cpu, wall }: { cpu: CallNode[]; wall: CallNode[] }): JSX.Element {
  const [hasCpu, hasWall] = [cpu.length > 1, wall.length > 1];
  const wanted = parameter("flame") || (hiddenShare(cpu, wall) >= NOTABLE_SHARE ? "wall" : "cpu");
  const byWall = hasWall && (!hasCpu || wanted === "wall");
  const nodes = byWall ? wall : cpu;
  const root = useMemo(() => layOut(nodes), [nodes]);
  // One tree sets the colours of both, so that a module keeps its own.
  const colours = useMemo(() => moduleColours(layOut(hasCpu ? cpu : wall)), [cpu, wall]);
  const width = byWall ? "wall time, summed over threads and without idle waits" : "CPU time";
  return (
    <section class="card" aria-label="Flame graph">
      <header>
        <h2>Flame graph</h2>
        <ul class="legend">
          {[...colours].map(([module, colour]) => (
            <li key={module}>
              <span class={`swatch module-${colour}`} /> {module}
            </li>
          ))}
          {byWall && <li><span class="swatch waiting" /> waiting</li>}
        </ul>
      </header>
      {hasCpu && hasWall && (
        <div class="filters" role="radiogroup" aria-label="Width of a box">
          {[false, true].map((choice) => (
            <label key={choice}>
              <input
                type="radio" name="flame" checked={choice === byWall}
                onChange={() => setParameters({ flame: choice ? "wall" : "cpu", zoom: "" })}
              />{" "}
              {choice ? "Wall time" : "CPU time"}
            </label>
          ))}
        </div>
      )}
      <p class="quiet">
        Callers stand above their callees, and width is {width}. Click a box to zoom in, or use the arrows and
        Enter.
      </p>
      <Flames
        key={width}
        root={root}
        paint={({ module, wait }) => [wait ? "waiting" : `module-${colours.get(module) ?? "other"}`]}
        tell={describe}
        caption={({ name, hotspot_id: id }) => (
          <HotspotLink id={id}>
            <Name text={name} />
          </HotspotLink>
        )}
      />
    </section>
  );
}
