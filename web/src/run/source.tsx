// A hotspot's source, with the time of each line.
import { Fragment, type JSX } from "preact";
import type { Hotspot, SourceBlock } from "../report";
import * as format from "../ui/format";
import { Bar, Name, Value } from "../ui/widgets";

const MAX_BARE_LINES = 12;

interface Line {
  number: number;
  text: string;
  /** Shares of the hotspot: of the line's own instructions, and of the calls that are inlined into it. */
  own: number;
  inlined: number;
  samples: number;
}

function linesOf(block: SourceBlock, hotspot: Hotspot): Line[] {
  const owns = new Map(hotspot.lines.filter(({ file }) => file === block.file).map((one) => [one.line, one]));
  return block.lines.map(({ line, text, share, samples }) => {
    const own = owns.get(line);
    const ownShare = own?.share.value ?? 0;
    const inlined = samples > (own?.samples ?? 0) ? share - ownShare : 0;
    return { number: line, text, own: ownShare, inlined, samples: own?.samples ?? 0 };
  });
}

function Block({ block, lines }: { block: SourceBlock; lines: Line[] }): JSX.Element {
  const hasInlined = lines.some(({ inlined }) => inlined);
  return (
    <>
      <h4><Name text={block.file} /></h4>
      {block.note && <p class="notice">{block.note}.</p>}
      <div class="scroll" tabIndex={0}>
        <table class="source">
          <thead class="quiet">
            <tr>
              <th class="number">own</th>
              <th class="number samples">samples</th>
              {hasInlined && <th class="number">inlined</th>}
              <th class="number">line</th>
            </tr>
          </thead>
          <tbody>
            {lines.map(({ number, text, own, inlined, samples }, i) => (
              <Fragment key={number}>
                {i > 0 && lines[i - 1]?.number !== number - 1 && (
                  <tr class="quiet">
                    <td class="samples" /><td colSpan={hasInlined ? 3 : 2} /><td class="code">⋮</td>
                  </tr>
                )}
                <tr style={{ "--heat": Math.sqrt(own) }}>
                  <td class="number own">{samples ? format.share(own) : ""}</td>
                  <td class="number quiet samples">{samples || ""}</td>
                  {hasInlined && <td class="number inlined">{inlined ? `(${format.share(inlined)})` : ""}</td>}
                  <th scope="row" class="number quiet">{number}</th>
                  <td class="code">{text}</td>
                </tr>
              </Fragment>
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

export function Source({ hotspot }: { hotspot: Hotspot }): JSX.Element {
  if (hotspot.source_reason === null) {
    const blocks = hotspot.source.map((block) => ({ block, lines: linesOf(block, hotspot) }));
    return (
      <>
        <p class="quiet">
          The lines' own shares add up to this hotspot.
          {blocks.some(({ lines }) => lines.some(({ inlined }) => inlined)) &&
            " A share in brackets is that of the functions inlined at the line, and counts for their lines."}
        </p>
        {blocks.map((one) => <Block key={one.block.file} {...one} />)}
      </>
    );
  }
  return (
    <>
      <p class="notice">No source text: {hotspot.source_reason}.</p>
      <ul class="bars">
        {hotspot.lines.slice(0, MAX_BARE_LINES).map(({ file, line, samples, share }) => (
          <li key={`${file}:${line}`}>
            <code class="what" title={file}>{format.baseName(file)}:{line}</code>
            <span class="quiet">{samples} samples</span>
            <b><Value of={share} format={format.share} /></b>
            <Bar of={share} />
          </li>
        ))}
      </ul>
    </>
  );
}
