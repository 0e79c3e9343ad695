// The page of a measured run.
import type { JSX } from "preact";
import type { WholeReport } from "../report";
import { Provenance } from "../shell/provenance";
import { useVisit } from "../shell/route";
import { Main, Masthead, ViewBar, viewInAddress } from "../shell/shell";
import { Sentence } from "../ui/widgets";
import { MissingPart, PartMenus, Parts, usePart } from "./selection";
import { VIEWS } from "./views";

export function RunPage({ whole }: { whole: WholeReport }): JSX.Element | null {
  const shown = usePart(whole, useVisit());
  if (!shown) return null;
  const { report, visit } = shown;
  const views = VIEWS.filter(({ has }) => has(whole));
  const view = viewInAddress(views);
  const { name, command, text, complete } = (report ?? whole).run;
  return (
    <Parts.Provider value={whole.parts}>
      <Masthead title={name} command={command} tools={<Provenance report={whole} />}>
        <p>
          <Sentence text={text} />
          {!complete && <span class="notice"> The run is incomplete.</span>}
        </p>
      </Masthead>
      <ViewBar views={views}><PartMenus whole={whole} /></ViewBar>
      <Main visit={visit}>
        {!report && <MissingPart />}
        {report && view?.has(report) && <view.Content data={report} />}
        {report && !view?.has(report) && <p class="card">This part of the run has nothing for this view.</p>}
      </Main>
    </Parts.Provider>
  );
}
