// What charts in SVG share. They are drawn in the screen's pixels, so that their text keeps its size.
import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Box, Wish } from "./labels";

/** Of the labels' monospaced font at 12 px. */
const [CHARACTER_WIDTH, LINE_HEIGHT] = [7.3, 15];

export function useWidth(initial: number): [RefObject<HTMLElement>, number] {
  const element = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(initial);
  useLayoutEffect(() => {
    const measure = (): void => setWidth(element.current?.clientWidth || initial);
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, []);
  return [element, width];
}

export const wishFor = (text: string, x: number, y: number, gap: number): Wish =>
  ({ x, y, gap, width: text.length * CHARACTER_WIDTH, height: LINE_HEIGHT });

/** A line leads to a label that had to stand away from its point. */
export function Label({ text, wish, box }: { text: string; wish: Wish; box?: Box }): JSX.Element | null {
  if (!box) return null;
  const x = Math.max(box.x, Math.min(box.x + box.width, wish.x));
  const y = Math.max(box.y, Math.min(box.y + box.height, wish.y));
  const isAway = Math.hypot(x - wish.x, y - wish.y) > 1.5 * wish.gap + 1;
  return (
    <>
      {isAway && <line class="leader" x1={wish.x} y1={wish.y} x2={x} y2={y} />}
      <text class="label" x={box.x} y={box.y + LINE_HEIGHT - 4}>{text}</text>
    </>
  );
}
