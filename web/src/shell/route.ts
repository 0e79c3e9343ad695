// The reader's place: an address such as "#code?phase=solve&hotspot=1-a0", and what each entry of the
// browser's history remembers besides, so that Back returns to the same spot.
import { useLayoutEffect, useState } from "preact/hooks";

export type Address = Record<string, string | undefined>;

/** These stay when the view changes. */
const SELECTION = ["phase", "ranks"];

export interface Visit {
  id: string;
  /** The address of the entry before this one, if the reader came from it. */
  previous?: string;
  /** Set once the reader has left. `link` is the place of the one that they followed, among all. */
  left?: { scroll: number; link: number };
  memory: Map<string, unknown>;
}

const visits = new Map<string, Visit>();
const listeners = new Set<() => void>();

function parse(hash: string): Address {
  const [view, ...query] = hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query.join("?"))), view };
}

function print({ view, ...parameters }: Address): string {
  const given = Object.entries(parameters).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const query = new URLSearchParams(given.sort()).toString();
  return `#${view || "overview"}${query && "?"}${query}`;
}

function newVisit(previous?: string): Visit {
  const fresh = { id: Math.random().toString(36), previous, memory: new Map() };
  visits.set(fresh.id, fresh);
  return fresh;
}

/** What the history keeps of a visit, which outlives a reload. */
const stateOf = ({ id, previous, left }: Visit): Omit<Visit, "memory"> => ({ id, previous, left });

function visitInHistory(): Visit {
  const state = history.state as ReturnType<typeof stateOf> | null;
  const found = visits.get(state?.id ?? "") ?? Object.assign(newVisit(state?.previous), { left: state?.left });
  history.replaceState(stateOf(found), "");
  return found;
}

let address = parse(location.hash);
let visit = visitInHistory();
let isGoingBack = false;

const announce = (): void => listeners.forEach((listener) => listener());

function noteLeaving(): void {
  const link = [...document.querySelectorAll("main a")].findIndex((one) => one === document.activeElement);
  visit.left = { scroll: scrollY, link };
}

/** An address near the present one. Another view takes only the selection along. */
export function hrefTo(changes: Address): string {
  const isSameView = !changes.view || changes.view === address.view;
  const kept = isSameView ? address : Object.fromEntries(SELECTION.map((key) => [key, address[key]]));
  return print({ ...kept, ...changes });
}

export const hotspotHref = (id: string): string => hrefTo({ view: "code", hotspot: id });

function arrive(href: string, replaces: boolean): void {
  noteLeaving();
  visit = newVisit(replaces ? visit.previous : print(address));
  history[replaces ? "replaceState" : "pushState"](stateOf(visit), "", href);
  address = parse(href);
  announce();
}

export const go = (href: string): void => arrive(href, href === print(address));

/** Goes to an address that the reader may have come from, and adds nothing to the history. */
export function returnTo(href: string): void {
  if (isGoingBack) return;
  isGoingBack = visit.previous === href;
  if (isGoingBack) history.back();
  else arrive(href, true);
}

/** A setting of the view, such as a filter. It is a part of the address, but no step in the history. */
export function setParameters(changes: Address): void {
  history.replaceState(stateOf(visit), "", hrefTo(changes));
  address = parse(location.hash);
  announce();
}

export const parameter = (name: string): string => address[name] ?? "";

/** Renders the caller, and so all within it, whenever the address changes. */
export function useVisit(): Visit {
  const [, render] = useState({});
  useLayoutEffect(() => {
    const listener = (): void => render({});
    listeners.add(listener);
    return () => listeners.delete(listener);
  }, []);
  return visit;
}

/** Like useState, but Back finds the value again. */
export function useRemembered<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const { memory } = visit;
  const [value, setValue] = useState(memory.has(key) ? (memory.get(key) as Value) : initial);
  const remember = (next: Value): void => {
    memory.set(key, next);
    setValue(next);
  };
  return [value, remember];
}

history.scrollRestoration = "manual";

addEventListener("beforeunload", () => {
  noteLeaving();
  history.replaceState(stateOf(visit), "");
});

addEventListener("popstate", () => {
  isGoingBack = false;
  noteLeaving();
  visit = visitInHistory();
  address = parse(location.hash);
  announce();
});

addEventListener("click", (event) => {
  const href = (event.target as Element).closest("a")?.getAttribute("href");
  if (!href?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(href);
});
