// The choice of a phase and of ranks, which narrows every view. The page holds a finished report for each
// part of the run that can be chosen.
import { createContext, type ComponentChildren, type JSX } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Report, RunPart, WholeReport } from "../report";
import { go, hrefTo, parameter, type Address, type Visit } from "../shell/route";
import * as format from "../ui/format";
import type { Column } from "../ui/table";

/** Stands for ranks that the page does not hold. */
const OTHER_RANKS = "LIST";

export const Parts = createContext<RunPart[]>([]);

const findPart = (parts: RunPart[], phase: string, ranks: string): RunPart | undefined =>
  parts.find((part) => (part.phase ?? "") === phase && (part.ranks ?? "") === ranks);

/** A span of time and a box of the flame graph mean something else in another part. */
const partHref = (choice: Address): string => hrefTo({ ...choice, from: "", to: "", zoom: "" });

async function unpack({ report }: RunPart): Promise<Report> {
  const bytes = Uint8Array.from(atob(report), (character) => character.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(text).json()) as Report;
}

interface Shown {
  /** Null if the page does not hold that part. */
  report: Report | null;
  visit: Visit;
}

/** The report that the address chooses. While it is being unpacked, the last one stays, if there was one. */
export function usePart(whole: WholeReport, visit: Visit): Shown | undefined {
  const [unpacked, setUnpacked] = useState(new Map<RunPart, Report>());
  const shown = useRef<Shown>();
  const [phase, ranks] = [parameter("phase"), parameter("ranks")];
  const part = findPart(whole.parts, phase, ranks);
  const report = part ? unpacked.get(part) : phase || ranks ? null : whole;
  useLayoutEffect(() => {
    if (part && !report) void unpack(part).then((one) => setUnpacked((old) => new Map(old).set(part, one)));
  }, [part]);
  if (report !== undefined) shown.current = { report, visit };
  return shown.current;
}

function Menu({ name, label, all, choices }: {
  name: string;
  label: string;
  all: string;
  choices: [value: string, text: string][];
}): JSX.Element {
  const chosen = parameter(name);
  const isListed = !chosen || choices.some(([value]) => value === chosen);
  return (
    <select
      aria-label={label}
      class={chosen && "narrowing"}
      value={chosen}
      onChange={(event) => go(partHref({ [name]: event.currentTarget.value }))}
    >
      <option value="">{all}</option>
      {choices.map(([value, text]) => <option key={value} value={value}>{text}</option>)}
      {!isListed && <option>{chosen}</option>}
    </select>
  );
}

function rankChoices({ parts, ranks: all }: WholeReport): [string, string][] {
  const held = parts
    .flatMap(({ phase, ranks, host }) => (ranks && !phase ? [{ ranks, host }] : []))
    .sort((a, b) => Number(!a.host) - Number(!b.host) || parseInt(a.ranks) - parseInt(b.ranks));
  const choices = held.map(({ ranks, host }): [string, string] =>
    [ranks, host ? `Ranks on ${host}` : `Rank ${ranks}`]);
  return all.length > 2 ? [...choices, [OTHER_RANKS, "Other ranks…"]] : choices;
}

/** The page of a part of a run has no parts of its own. */
export function PartMenus({ whole }: { whole: WholeReport }): JSX.Element | null {
  if (!whole.parts.length) return null;
  const phases = whole.phases.map(({ name, depth }): [string, string] => [name, "\u2003".repeat(depth) + name]);
  return (
    <div class="tools" role="group" aria-label="Part of the run">
      {phases.length > 0 && <Menu name="phase" label="Phase" all="All phases" choices={phases} />}
      {whole.ranks.length > 1 && (
        <Menu name="ranks" label="Choice of ranks" all="All ranks" choices={rankChoices(whole)} />
      )}
    </div>
  );
}

/** Narrows the page to a phase or a rank, if it holds that part. */
export function PartLink({ phase = parameter("phase"), ranks = parameter("ranks"), children }: {
  phase?: string;
  ranks?: string;
  children: ComponentChildren;
}): JSX.Element {
  if (!findPart(useContext(Parts), phase, ranks)) return <>{children}</>;
  return <a href={partHref({ phase, ranks })} title="Narrow all views to this">{children}</a>;
}

export const RANK_COLUMN: Column<{ rank: number }> = {
  title: "Rank",
  key: ({ rank }) => rank,
  cell: ({ rank }) => <PartLink ranks={String(rank)}>{rank}</PartLink>,
};

/** The `firn report` with those of the options that have a value. */
export function reportCommand(options: Record<string, string | null | undefined>): string {
  const words = Object.entries(options).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return format.commandLine(["firn", "report", "RUN", ...words]);
}

export function MissingPart(): JSX.Element {
  return (
    <section class="card" aria-label="Missing part">
      <h2>This page does not hold that part of the run</h2>
      <p>
        A page holds as many phases and ranks as it has room for. This command writes a page for any part,
        where RUN is the run's directory, and a list of ranks looks like <code>0-3,7</code>:
      </p>
      <pre>{reportCommand({ phase: parameter("phase"), ranks: parameter("ranks") })}</pre>
      <p><a href={partHref({ phase: "", ranks: "" })}>Show the whole run</a></p>
    </section>
  );
}
