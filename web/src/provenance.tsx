// The drawer that tells where the run comes from.
import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import * as format from "./format";
import type { Facts, Report } from "./report";
import type { Simulation } from "./simulation";

function Table({ title, rows }: { title: string; rows: string[][] }): JSX.Element {
  return (
    <>
      <h3>{title}</h3>
      <table class="facts">
        {rows.map(([name, ...cells], i) => (
          <tr key={i}>
            <th scope="row">{name}</th>
            {cells.map((cell, j) => (
              <td key={j}>{cell}</td>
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

function Drawer({ children }: { children: ComponentChildren }): JSX.Element {
  const drawer = useRef<HTMLDialogElement>(null);
  const close = (): void => drawer.current?.close();
  return (
    <>
      <button onClick={() => drawer.current?.showModal()}>Provenance</button>
      <dialog
        ref={drawer}
        aria-label="Provenance"
        onClick={(event) => event.target === drawer.current && close()}
      >
        <div>
          <header>
            <h2>Provenance</h2>
            <button onClick={close}>Close</button>
          </header>
          {children}
        </div>
      </dialog>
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
