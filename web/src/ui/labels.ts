// Places the labels of a chart so that none covers another, or a point.

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A label of that size wants to stand by the point (x, y), at least `gap` away from it. */
export interface Wish extends Box {
  gap: number;
}

/** In order of preference. */
const DIRECTIONS = [[0, -1], [1, 0], [0, 1], [-1, 0], [1, -1], [1, 1], [-1, -1], [-1, 1]] as const;
const STEPS = [0, 12, 26, 42, 60];

export const overlap = (a: Box, b: Box): boolean =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

const holds = (outer: Box, inner: Box): boolean =>
  inner.x >= outer.x && inner.x + inner.width <= outer.x + outer.width &&
  inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height;

export const around = (x: number, y: number, radius: number): Box =>
  ({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius });

const candidates = ({ x, y, width, height, gap }: Wish): Box[] =>
  STEPS.flatMap((step) =>
    DIRECTIONS.map(([across, down]) => ({
      x: x - width / 2 + across * (width / 2 + gap + step),
      y: y - height / 2 + down * (height / 2 + gap + step),
      width,
      height,
    })),
  );

/** Earlier wishes get the better places. One for which there is no room gets none. */
export function placeLabels(wishes: Wish[], obstacles: Box[], bounds: Box): (Box | undefined)[] {
  const taken = [...obstacles];
  return wishes.map((wish) => {
    const box = candidates(wish).find((one) => holds(bounds, one) && !taken.some((t) => overlap(t, one)));
    if (box) taken.push(box);
    return box;
  });
}
