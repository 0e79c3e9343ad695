// The lanes of the timeline of streams: their spans, the part that is in view, and painting them.
import type { Streams } from "../report";

export const LANE_HEIGHT = 20;
const NARROWEST_VIEW = 1000;
const NARROWEST_LABEL = 36;

/** Times are in nanoseconds. */
export interface Span {
  start: number;
  end: number;
  name: Streams["names"][number];
}

export interface View {
  from: number;
  to: number;
}

export interface Lane {
  title: string;
  rank: number;
  spans: Span[];
}

export function lanesOf({ lanes, names }: Streams): Lane[] {
  return lanes.map(({ rank, title, start, spans: text }) => {
    const numbers = text.split(" ").map(Number);
    const spans: Span[] = [];
    for (let i = 0; i < numbers.length; i += 3) {
      const [gap = 0, duration = 0, index = 0] = numbers.slice(i, i + 3);
      const name = names[index];
      start += gap;
      if (name) spans.push({ start, end: start + duration, name });
    }
    return { rank, title, spans };
  });
}

export function wholeOf(lanes: Lane[]): View {
  const from = Math.min(...lanes.map(({ spans }) => spans[0]?.start ?? Infinity));
  const ends = lanes.map(({ spans }) => spans.reduce((last, { end }) => Math.max(last, end), from));
  return { from, to: Math.max(from + NARROWEST_VIEW, ...ends) };
}

export const timeAt = ({ from, to }: View, across: number): number => from + across * (to - from);

/** Widened by `factor` around the place `across`, then moved by `shift` widths, and kept within the whole. */
export function moved(view: View, whole: View, factor: number, across = 0.5, shift = 0): View {
  const width = Math.min(whole.to - whole.from, Math.max(NARROWEST_VIEW, (view.to - view.from) * factor));
  const wanted = timeAt(view, across) + (shift - across) * width;
  const from = Math.max(whole.from, Math.min(whole.to - width, wanted));
  return { from, to: from + width };
}

/** The innermost one there, or else one within `reach`. */
export function spanAt({ spans }: Lane, time: number, reach: number): Span | undefined {
  const near = spans.filter(({ start, end }) => start - reach <= time && time <= end + reach).reverse();
  return near.find(({ start, end }) => start <= time && time <= end) ?? near[0];
}

/** Spans under a pixel wide are painted as faintly as they are short, so that dense ones add up. */
export function paint(context: CanvasRenderingContext2D, lanes: Lane[], view: View, width: number,
  colourOf: (kind: string) => string): void {
  const scale = width / (view.to - view.from);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  lanes.forEach(({ spans }, row) => {
    const top = row * LANE_HEIGHT + 2;
    for (const { start, end, name } of spans) {
      if (end < view.from || start > view.to) continue;
      const left = Math.max(0, (start - view.from) * scale);
      const length = Math.min(width, (end - view.from) * scale) - left;
      context.fillStyle = colourOf(name.kind);
      context.fillRect(left, top, length > 4 ? length - 1 : Math.max(0.3, length), LANE_HEIGHT - 4);
      if (length < NARROWEST_LABEL) continue;
      context.save();
      context.beginPath();
      context.rect(left, top, length - 3, LANE_HEIGHT);
      context.clip();
      context.fillStyle = colourOf("label");
      context.fillText(name.label, left + 3, top + LANE_HEIGHT / 2 - 2);
      context.restore();
    }
  });
}
