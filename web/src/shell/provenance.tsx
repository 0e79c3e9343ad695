// The drawer that tells where the run comes from.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Facts, Report } from "../report";
import type { Simulation } from "../simulation/simulation";
import * as format from "../ui/format";
import { Name } from "../ui/widgets";

function Table({ title, rows }: { title: string; rows: string[][] }): JSX.Element {
  return (
    <>
      <h3>{title}</h3>
      <table class="facts">
        {rows.map(([name = "", ...cells], i) => (
          <tr key={i}>
            <th scope="row">{name.includes("/") ? <Name text={name} /> : name}</th>
            {cells.map((cell, j) => (
              <td key={j}><Name text={cell} /></td>
            ))}
          </tr>
        ))}
      </table>
    </>
  );
}

function knownFacts(facts: Facts): string[][] {
  return Object.entries(facts)
    .filter(([, value]) => value)
    .map(([key, value]) => [
      key.replace(/_bytes$/, "").replaceAll("_", " "),
      key.endsWith("_bytes") ? format.bytes(Number(value)) : String(value),
    ]);
}

/** The page beside it stays in use. */
function Drawer({ children }: { children: ComponentChildren }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const [opener, drawer] = [useRef<HTMLButtonElement>(null), useRef<HTMLElement>(null)];
  const close = (): void => {
    setOpen(false);
    opener.current?.focus({ preventScroll: true });
  };
  useLayoutEffect(() => {
    if (!isOpen) return;
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "Escape") return;
      event.preventDefault(); // so that it closes nothing else
      close();
    };
    drawer.current?.focus();
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, [isOpen]);
  return (
    <>
      <button ref={opener} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>Provenance</button>
      {isOpen && (
        <aside class="drawer" aria-label="Provenance" tabIndex={-1} ref={drawer}>
          <header>
            <h2>Provenance</h2>
            <button onClick={close}>Close <kbd>Esc</kbd></button>
          </header>
          {children}
        </aside>
      )}
    </>
  );
}

const Settings = ({ settings }: Pick<Report, "settings">): JSX.Element => (
  <Table
    title="Settings, and who set them"
    rows={settings.map(({ key, value, origin }) => [key, value ?? "", origin])}
  />
);

export function Provenance({ report }: { report: Report }): JSX.Element {
  const { command, started, launcher } = report.run;
  const facts = { command: format.commandLine(command), started, launcher };
  return (
    <Drawer>
      <Table title="Run" rows={knownFacts({ ...facts, ...report.provenance })} />
      <Table title="Machine" rows={knownFacts(report.machine)} />
      <Settings settings={report.settings} />
      <Table
        title="Modules and build IDs"
        rows={report.modules.filter(({ kind }) => kind === "file").map((m) => [m.path, m.build_id ?? "none"])}
      />
    </Drawer>
  );
}

export function SimulationProvenance({ simulation }: { simulation: Simulation }): JSX.Element {
  const { command, started, shards, provenance, settings } = simulation;
  return (
    <Drawer>
      <Table
        title="Run"
        rows={knownFacts({ command: format.commandLine(command), started, shards, ...provenance })}
      />
      <Settings settings={settings} />
    </Drawer>
  );
}
