// The small pieces that every view shares.
import type { ComponentChildren, JSX } from "preact";
import type { BareQuantity, CostLabel, Part, Quantity } from "../report";
import { hotspotHref, useRemembered } from "../shell/route";
import * as formats from "./format";

const LEAST_SHOWN_SHARE = 0.005;

/** A name of code or of a file. Where it must wrap, it does so between its parts. */
export function Name({ text }: { text?: string | null }): JSX.Element {
  const parts = text?.match(/.+?(?:::|[/,<(+]|$)/gs) ?? [];
  return <code>{parts.flatMap((part, i) => (i ? [<wbr key={i} />, part] : part))}</code>;
}

/** A browser would break a line after the dashes of an option. */
const withOptions = (text: string): ComponentChildren =>
  text.split(/(?:^|\B)(--?[a-zA-Z][\w=-]*)/)
    .map((part, i) => (i % 2 ? <span key={i} class="whole">{part}</span> : part));

/** A sentence of the analysis: what stands between backticks is a name. */
export function Sentence({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((part, i) => (i % 2 ? <Name key={i} text={part} /> : withOptions(part)))}</>;
}

const qualityOf = ({ value, quality }: BareQuantity): string => quality ?? (value === null ? "unavailable" : "measured");

export function explain(quantity: BareQuantity): string {
  const lineage = quantity.lineage?.length ? ` (from ${quantity.lineage.join(", ")})` : "";
  return `${qualityOf(quantity)}${quantity.reason ? `: ${quantity.reason}` : ""}${lineage}`;
}

interface ValueProps {
  of: BareQuantity;
  format: (value: number) => string;
}

/** Empty when unavailable, hatched when estimated. */
export function Value({ of, format }: ValueProps): JSX.Element {
  return (
    <span class={`value ${qualityOf(of)}`} title={explain(of)}>
      {of.value === null ? "" : `${of.quality === "estimated" ? "~" : ""}${format(of.value)}`}
    </span>
  );
}

export function Bar({ of, part = "compute" }: { of: Quantity; part?: string }): JSX.Element {
  const width = `${(of.value ?? 0) * 100}%`;
  return (
    <span class="track" title={explain(of)} aria-hidden="true">
      <span class={`fill part-${part} ${of.quality}`} style={{ width }} />
    </span>
  );
}

export function Split({ split }: { split: Part[] }): JSX.Element {
  const parts = split.filter((part) => (part.share.value ?? 0) >= LEAST_SHOWN_SHARE);
  return (
    <>
      <div class="stack" aria-hidden="true">
        {parts.map((part) => (
          <span
            key={part.key}
            class={`fill part-${part.key} ${part.share.quality}`}
            style={{ flexGrow: part.share.value }}
            title={`${part.label}, ${explain(part.share)}`}
          />
        ))}
      </div>
      <ul class="legend">
        {parts.map((part) => (
          <li key={part.key}>
            <span class={`swatch part-${part.key}`} /> {part.label}{" "}
            <b><Value of={part.share} format={formats.share} /></b>
          </li>
        ))}
      </ul>
    </>
  );
}

/** A <details> that Back finds as it was. `name` tells it from the others of its view. */
export function Fold({ name, summary, children }: {
  name: string;
  summary: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  const [isOpen, setOpen] = useRemembered(`fold: ${name}`, false);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {children}
    </details>
  );
}

export function HotspotLink({ id, children }: {
  id: string | null;
  children: ComponentChildren;
}): JSX.Element {
  return id ? <a href={hotspotHref(id)}>{children}</a> : <>{children}</>;
}

export function CostName({ cost }: { cost: CostLabel }): JSX.Element {
  const name = cost.name && <HotspotLink id={cost.hotspot_id}><Name text={cost.name} /></HotspotLink>;
  return <span class="what">{cost.activity}{cost.activity && name && " under "}{name}</span>;
}

export const Track = ({ share, part }: { share: number; part: string }): JSX.Element => (
  <span class="track long" aria-hidden="true">
    <span class={`fill part-${part}`} style={{ width: `${Math.min(1, share) * 100}%` }} />
  </span>
);
