// The first screen: where the time went, and what to try.
import type { JSX } from "preact";
import * as format from "./format";
import { GpuSplit } from "./gpu";
import { Peak } from "./memory";
import { hasStates, type Cost, type Report } from "./report";
import { isPlaced, RooflineChart } from "./roofline";
import { LargestWaits } from "./waits";
import { Bar, CostName, HotspotLink, Sentence, Split, Value } from "./widgets";

const MAX_COSTS = 7;

function CostRow({ cost }: { cost: Cost }): JSX.Element {
  return (
    <li>
      <CostName cost={cost} />
      <span class="quiet"><Value of={cost.seconds} format={format.seconds} /></span>
      <b><Value of={cost.share} format={format.share} /></b>
      <Bar of={cost.share} part={cost.activity && cost.part === "compute" ? "library" : cost.part} />
    </li>
  );
}

function Findings({ findings }: Pick<Report, "findings">): JSX.Element {
  if (!findings.length) return <p class="quiet">Nothing stands out from this run.</p>;
  return (
    <ol class="findings">
      {findings.map((finding) => (
        <li key={finding.text}>
          <Sentence text={finding.text} />{" "}
          {finding.hotspot_id && <HotspotLink id={finding.hotspot_id}>Details&nbsp;›</HotspotLink>}
          {finding.evidence.length > 0 && (
            <details>
              <summary>Evidence</summary>
              {finding.evidence.map((text) => <p key={text}><Sentence text={text} /></p>)}
            </details>
          )}
        </li>
      ))}
    </ol>
  );
}

function Trust({ report }: { report: Report }): JSX.Element {
  return (
    <section class="card trust">
      <h2>What this report does not say</h2>
      <p>{report.sampling.text}</p>
      <ul>
        {report.gaps.map((gap) => <li key={gap}><Sentence text={gap} /></li>)}
        {report.degradations.map(({ name, reason, remedy }) => (
          <li key={name} class="degradation"><code>{name}</code>: {reason}. Remedy: {remedy}.</li>
        ))}
      </ul>
    </section>
  );
}

export function Synthesis({ report }: { report: Report }): JSX.Element {
  const costs = report.costs.slice(0, MAX_COSTS);
  const placed = report.hotspots.find(isPlaced);
  return (
    <div class={`synthesis ${placed ? "with-roofline" : ""}`}>
      <section class="card">
        <h2>Where the time went</h2>
        {!report.run.imported && <Split split={report.split} />}
        {report.gpu && <GpuSplit gpu={report.gpu} title="GPU" />}
        {report.cpu_trace && <GpuSplit gpu={report.cpu_trace} title="Operators" />}
        {report.balance && !report.run.imported && (
          <p><Sentence text={report.balance.text} /> <a href="#ranks">Ranks&nbsp;›</a></p>
        )}
        {hasStates(report) && <Peak memory={report.memory} />}
        {costs.length > 0 && <h3>Largest costs, as shares of the sampled CPU time</h3>}
        <ul class="bars">
          {costs.map((cost, i) => <CostRow key={i} cost={cost} />)}
        </ul>
        <LargestWaits report={report} />
      </section>
      <section class="card">
        <h2>What to try</h2>
        <Findings findings={report.findings} />
      </section>
      {placed && (
        <section class="card">
          <h2>Against which limit</h2>
          <RooflineChart subject={placed} hotspots={report.hotspots} />
        </section>
      )}
      <Trust report={report} />
    </div>
  );
}
