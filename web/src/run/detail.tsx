// One hotspot: its figures, its source, its place on the roofline and its callers.
import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Hotspot, Loop, Quantity } from "../report";
import { hrefTo, returnTo } from "../shell/route";
import * as format from "../ui/format";
import { Bar, HotspotLink, Name, Value } from "../ui/widgets";
import { columns } from "./columns";
import { isPlaced, RooflineChart } from "./roofline";
import { Source } from "./source";

const MAX_PARTS = 10;

function Metrics({ hotspot }: { hotspot: Hotspot }): JSX.Element {
  const [low, high] = hotspot.share_interval;
  return (
    <dl class="metrics">
      {columns.map((column) => {
        const quantity = column.pick(hotspot);
        const interval = `95% interval: ${format.share(low)} to ${format.share(high)}`;
        return (
          <div key={column.title}>
            <dt title={column.help}>{column.title}</dt>
            <dd class={quantity.value === null ? "quiet" : "big"}>
              {quantity.value === null ? "unavailable" : <Value of={quantity} format={column.format} />}
            </dd>
            {quantity === hotspot.share && <dd class="quiet small">{interval}</dd>}
            {quantity.reason && <dd class="quiet small">{quantity.reason}</dd>}
          </div>
        );
      })}
    </dl>
  );
}

function Parts({ title, parts }: {
  title: string;
  parts: { name: string; share: Quantity; hotspot_id?: string | null }[];
}): JSX.Element {
  return (
    <>
      <h3>{title}</h3>
      <ul class="bars" aria-label={title}>
        {parts.slice(0, MAX_PARTS).map((part, i) => (
          <li key={i}>
            <span class="what"><HotspotLink id={part.hotspot_id ?? null}><Name text={part.name} /></HotspotLink></span>
            <span />
            <b><Value of={part.share} format={format.share} /></b>
            <Bar of={part.share} />
          </li>
        ))}
      </ul>
    </>
  );
}

function LoopFacts({ loop }: { loop: Loop }): JSX.Element {
  return (
    <>
      <h3>Hottest loop</h3>
      <p>
        {format.share(loop.share)} of this hotspot: {loop.text}. It has {loop.instructions} instructions
        in {loop.blocks === 1 ? "one block" : `${loop.blocks} blocks, each counted once`}
        {loop.footprint_bytes && `, and was seen to sweep about ${format.bytes(loop.footprint_bytes)}`}.
      </p>
    </>
  );
}

const close = (): void => returnTo(hrefTo({ hotspot: undefined }));

function useEscapeToClose(): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key === "Escape" && !event.defaultPrevented) close();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

export function Detail({ hotspot, hotspots }: { hotspot: Hotspot; hotspots: Hotspot[] }): JSX.Element {
  useEscapeToClose();
  return (
    <section class="card detail" aria-label="Detail">
      <header>
        <h2><Name text={hotspot.label} /></h2>
        <button onClick={close}>‹ All hotspots <kbd>Esc</kbd></button>
      </header>
      <p class="quiet">
        <span class="tag">{hotspot.resolution}</span> {hotspot.module}
        {hotspot.signature !== hotspot.name && hotspot.signature && <> · <Name text={hotspot.signature} /></>}
      </p>
      <Metrics hotspot={hotspot} />
      <div class="columns">
        <div>
          <h3>Source</h3>
          <Source hotspot={hotspot} />
        </div>
        <div>
          <h3>Roofline</h3>
          {isPlaced(hotspot) && <p>{hotspot.placement_text}.</p>}
          <RooflineChart subject={hotspot} hotspots={hotspots} paleOthers />
          {hotspot.loop && <LoopFacts loop={hotspot.loop} />}
          {hotspot.callers.length > 0 && <Parts title="Called from" parts={hotspot.callers} />}
          {hotspot.inline_frames.some((frame) => frame.name !== hotspot.name) && (
            <Parts title="By inline frame" parts={hotspot.inline_frames} />
          )}
        </div>
      </div>
    </section>
  );
}
