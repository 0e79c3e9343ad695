// The first screen: the verdict, what to try, where the time went, and how far to trust it.
import type { JSX } from "preact";
import { hasStates, type Cost, type Finding, type Part, type Report } from "../report";
import { hrefTo } from "../shell/route";
import type { View } from "../shell/shell";
import * as format from "../ui/format";
import { Bar, CostName, Fold, HotspotLink, Sentence, Split, Value } from "../ui/widgets";
import { GpuSplit, gpuSplitOf } from "./gpu";
import { Peak } from "./memory";
import { Phases } from "./phases";
import { LargestWaits } from "./waits";

const MAX_COSTS = 6;

/** The views that tell more about a kind of finding; the first that the run has is linked. */
const VIEWS_OF_KIND: Record<string, string[] | undefined> = {
  "imbalance": ["ranks", "gpu", "waiting"],
  "communication": ["ranks", "gpu"],
  "failed-launch": ["ranks"],
  "off-cpu": ["waiting"],
  "lock": ["waiting"],
  "io": ["waiting"],
  "openmp": ["waiting"],
  "memory": ["waiting"],
  "idle-gpu": ["gpu", "node"],
  "gpu-copies": ["gpu"],
  "gpu-kernel": ["gpu"],
  "unused-gpu": ["node"],
  "throttled-gpu": ["node"],
  "energy": ["node"],
};

interface Props {
  report: Report;
  views: View<Report>[];
}

const largestOf = (split: Part[]): Part | undefined =>
  split.filter(({ share }) => share.value).sort((a, b) => (b.share.value ?? 0) - (a.share.value ?? 0))[0];

function Headline({ report: { run, split, costs, gpu, cpu_trace: operators } }: Props): JSX.Element {
  const timeline = gpu ?? operators;
  const part = largestOf(timeline ? gpuSplitOf(timeline) : run.imported ? [] : split);
  if (!part) return <>It is not known where the time went.</>;
  const cost = !timeline && costs.find((one) => one.part === part.key);
  return (
    <>
      The largest part of the {gpu && "GPU's "}time is {part.label}, with{" "}
      <Value of={part.share} format={format.share} />
      {cost && cost.name && (
        <>, most of all {cost.activity ? "under" : "in"} <CostName cost={{ ...cost, activity: null }} /></>
      )}.
    </>
  );
}

function Gain({ report: { findings: [first], run } }: Props): JSX.Element | null {
  const gain = first?.expected_gain_seconds;
  if (!gain) return null;
  return (
    <p>
      The first advice below is expected to save{" "}
      <b>{format.seconds(gain.low)} to {format.seconds(gain.high)}</b>
      {run.wall_seconds !== null && ` of ${format.seconds(run.wall_seconds)}`}.
    </p>
  );
}

function Verdict(props: Props): JSX.Element {
  const { run, split, gpu, cpu_trace: operators, degradations } = props.report;
  return (
    <section class="card verdict" aria-label="Verdict">
      <h2><Headline {...props} /></h2>
      <Gain {...props} />
      {gpu && <GpuSplit gpu={gpu} title="GPU" />}
      {operators && <GpuSplit gpu={operators} title="Operators" />}
      {!run.imported && gpu && <h3>Host</h3>}
      {!run.imported && <Split split={split} />}
      {degradations.length > 0 && (
        <p class="notice">
          firn could not measure everything ({degradations.map(({ name }) => name).join(", ")}). The last
          section says why, and what would help.
        </p>
      )}
    </section>
  );
}

function MoreLinks({ finding, views }: { finding: Finding } & Pick<Props, "views">): JSX.Element {
  const keys = [...(VIEWS_OF_KIND[finding.kind] ?? []), ...(finding.hotspot_id ? [] : ["code"])];
  const view = keys.map((key) => views.find((one) => one.key === key)).find(Boolean);
  return (
    <>
      {view && <a href={hrefTo({ view: view.key })}>{view.title}&nbsp;›</a>}{" "}
      {finding.hotspot_id && <HotspotLink id={finding.hotspot_id}>Details&nbsp;›</HotspotLink>}
    </>
  );
}

function Findings({ report: { findings }, views }: Props): JSX.Element {
  if (!findings.length) return <p class="quiet">Nothing stands out from this run.</p>;
  return (
    <ol class="findings">
      {findings.map((finding) => (
        <li key={finding.text}>
          <Sentence text={finding.text} /> <MoreLinks finding={finding} views={views} />
          {finding.evidence.length > 0 && (
            <Fold name={finding.text} summary="Evidence">
              {finding.evidence.map((text) => <p key={text}><Sentence text={text} /></p>)}
            </Fold>
          )}
        </li>
      ))}
    </ol>
  );
}

function CostRow({ cost }: { cost: Cost }): JSX.Element {
  return (
    <li>
      <CostName cost={cost} />
      <span class="quiet"><Value of={cost.seconds} format={format.seconds} /></span>
      <b><Value of={cost.share} format={format.share} /></b>
      <Bar of={cost.share} part={cost.part} />
    </li>
  );
}

function Costs({ report }: Props): JSX.Element {
  const costs = report.costs.slice(0, MAX_COSTS);
  return (
    <section class="card" aria-label="Where the time went">
      <h2>Where the time went</h2>
      {report.balance && (
        <p>
          <Sentence text={report.balance.text} /> <a href={hrefTo({ view: "ranks" })}>Ranks&nbsp;›</a>
        </p>
      )}
      {costs.length > 0 && <h3>Largest costs, as shares of the sampled CPU time</h3>}
      <ul class="bars">
        {costs.map((cost, i) => <CostRow key={i} cost={cost} />)}
      </ul>
      <LargestWaits report={report} />
      {hasStates(report) && <Peak memory={report.memory} />}
    </section>
  );
}

function Trust({ report }: Props): JSX.Element {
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

export function Overview(props: Props): JSX.Element {
  const { run, phases } = props.report;
  return (
    <>
      <Verdict {...props} />
      <div class="pair">
        <section class="card" aria-label="What to try">
          <h2>What to try</h2>
          <Findings {...props} />
        </section>
        {!run.imported && <Costs {...props} />}
      </div>
      {phases.length > 0 && <Phases phases={phases} />}
      <Trust {...props} />
    </>
  );
}
