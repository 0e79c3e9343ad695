import { render, type JSX } from "preact";
import { CardPage } from "./card/card";
import { ComparisonPage, type Comparison } from "./comparison/comparison";
import type { Card, WholeReport } from "./report";
import { RunPage } from "./run/app";
import { SimulationPage, type Simulation } from "./simulation/simulation";
import "./page.css";

function pageOf(data: WholeReport | Simulation | Comparison | { card: Card }): JSX.Element {
  if ("simulated" in data) return <SimulationPage simulation={data} />;
  if ("base" in data) return <ComparisonPage comparison={data} />;
  return "run" in data ? <RunPage whole={data} /> : <CardPage card={data.card} />;
}

const data = document.getElementById("report")?.textContent;
const root = document.getElementById("app");
if (data && root) {
  root.replaceChildren(); // the plain summary, which is there for browsers without scripts
  render(pageOf(JSON.parse(data) as Parameters<typeof pageOf>[0]), root);
}
