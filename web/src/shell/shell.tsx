// What every page has around its content: the masthead, and the bar of views.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import * as format from "../ui/format";
import { hrefTo, parameter, type Visit } from "./route";
import { ThemeButton } from "./theme";

/** `children` stand under the title, and `tools` before the theme's button. */
export function Masthead({ title, command, tools, children }: {
  title: string;
  command?: string[];
  tools?: JSX.Element;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <header class="masthead">
      <h1><span class="brand">firn</span> {title}</h1>
      <div class="tools">
        {tools}
        <ThemeButton />
      </div>
      {children}
      {command && <p class="command quiet"><code>{format.commandLine(command)}</code></p>}
    </header>
  );
}

export interface View<Data> {
  key: string;
  title: string;
  has: (data: Data) => boolean;
  Content: (props: { data: Data }) => JSX.Element;
}

/** The one that the address names, or else the first. */
export const viewInAddress = <Data,>(views: View<Data>[]): View<Data> | undefined =>
  views.find(({ key }) => key === parameter("view")) ?? views[0];

export function ViewBar<Data>({ views, children }: {
  views: View<Data>[];
  children?: ComponentChildren;
}): JSX.Element {
  const current = viewInAddress(views);
  return (
    <div class="view-bar">
      <nav aria-label="Views">
        {views.map((view) => (
          <a
            key={view.key}
            href={hrefTo({ view: view.key, hotspot: undefined })}
            aria-current={view === current ? "page" : undefined}
          >
            {view.title}
          </a>
        ))}
      </nav>
      {children}
    </div>
  );
}

/** On a return, the reader finds the scroll and the focus as they left them. Otherwise a view opens at
 * its top, and takes the focus unless that is on the bar of views. */
export function Main({ visit, children }: { visit: Visit; children: ComponentChildren }): JSX.Element {
  const main = useRef<HTMLElement>(null);
  const isFirst = useRef(true);
  useLayoutEffect(() => {
    const { scroll = 0, link = -1 } = visit.left ?? {};
    const followed = main.current?.querySelectorAll("a")[link];
    const keepsFocus = isFirst.current || document.activeElement?.closest(".view-bar");
    (followed ?? (keepsFocus ? null : main.current))?.focus({ preventScroll: true });
    scrollTo(0, scroll);
    isFirst.current = false;
  }, [visit]);
  return (
    <main ref={main} tabIndex={-1}>
      <div class="view" key={visit.id}>{children}</div>
    </main>
  );
}
