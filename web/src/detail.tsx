// One hotspot, in the inventory's place.
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { columns } from "./columns";
import * as format from "./format";
import type { Hotspot, Loop, Quantity } from "./report";
import { isPlaced, RooflineChart } from "./roofline";
import { closeHotspot } from "./route";
import { Source } from "./source";
import { Bar, HotspotLink, Value } from "./widgets";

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
            <span class="what"><HotspotLink id={part.hotspot_id ?? null}><code>{part.name}</code></HotspotLink></span>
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

function useEscapeToClose(): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key === "Escape" && !document.querySelector("dialog[open]")) closeHotspot();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

export function Detail({ hotspot, hotspots }: { hotspot: Hotspot; hotspots: Hotspot[] }): JSX.Element {
  const section = useRef<HTMLElement>(null);
  useEscapeToClose();
  useLayoutEffect(() => {
    section.current?.focus({ preventScroll: true });
    section.current?.scrollIntoView();
  }, [hotspot]);
  return (
    <section class="card detail" aria-label="Detail" tabIndex={-1} ref={section}>
      <header>
        <h2><code>{hotspot.label}</code></h2>
        <button onClick={closeHotspot}>‹ All hotspots <kbd>Esc</kbd></button>
      </header>
      <p class="quiet">
        <span class="tag">{hotspot.resolution}</span> {hotspot.module}
        {hotspot.signature !== hotspot.name && hotspot.signature && <> · <code>{hotspot.signature}</code></>}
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
