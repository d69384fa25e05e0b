import type { VNode } from 'preact';
import prettyMs from 'pretty-ms';
import type { RunSummary } from '../../runs/api.ts';
import { linkTo } from '../address.ts';
import { Badge, Press, Scroller } from '../parts.tsx';
import { figure, moment, pairs } from '../wording.ts';
import { LEDGER } from './ledger.tsx';

/** `more` lists older ones too, and is absent if there are none. */
export function Recent({
  name,
  runs,
  more,
}: {
  name: string;
  runs: RunSummary[];
  more: (() => void) | undefined;
}): VNode | null {
  if (runs.length === 0) return null;
  const heading = (title: string, look = ''): VNode => (
    <th scope="col" class={look} key={title}>
      {title}
    </th>
  );
  return (
    <section class="panel recent">
      <h2>Recent runs</h2>
      <Scroller label="Recent runs">
        <table>
          <thead>
            <tr>
              {['started', 'status', 'parameters'].map((title) => heading(title))}
              {['took', ...LEDGER, 'outstanding'].map((title) => heading(title, 'number'))}
              {['published', 'history'].map((title) => heading(title))}
            </tr>
          </thead>
          <tbody>
            {runs.map((run) => (
              <Row key={run.run ?? run.link ?? run.startedAt} name={name} run={run} />
            ))}
          </tbody>
        </table>
      </Scroller>
      {more && (
        <Press off={false} act={more}>
          Show older runs
        </Press>
      )}
    </section>
  );
}

function Row({ name, run }: { name: string; run: RunSummary }): VNode {
  const { run: id, startedAt, finishedAt, link } = run;
  const to = (view: string, text: string): VNode | string =>
    id ? <a href={linkTo(name, view, { run: id })}>{text}</a> : text;
  return (
    <tr>
      <td>{to('', moment(startedAt))}</td>
      <td title={run.error}>
        <Badge status={run.state} /> {run.replays && 'replay'}
      </td>
      <td>{pairs(run.params)}</td>
      <td class="number" data-label="took">
        {finishedAt && prettyMs(Math.max(Date.parse(finishedAt) - Date.parse(startedAt), 0))}
      </td>
      {LEDGER.map((line) => (
        <td class="number" key={line} data-label={line}>
          {line === 'rejected' && run[line] > 0 ? to('rejects', figure(run[line])) : figure(run[line])}
        </td>
      ))}
      <td class="number" data-label="outstanding">
        {figure(run.outstandingRejects)}
      </td>
      <td data-label="published">
        {Object.entries(run.published)
          .map(([sink, count]) => `${sink} ${figure(count)}`)
          .join(', ')}
      </td>
      <td>
        {link && (
          <a href={link} target="_blank" rel="noreferrer">
            Temporal ↗
          </a>
        )}
      </td>
    </tr>
  );
}
