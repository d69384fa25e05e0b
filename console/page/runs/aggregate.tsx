import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Fields } from '../../../core/records.ts';
import type { AggregateResult } from '../../../core/report.ts';
import { GROUPS_PER_PAGE, type RunDetail } from '../../runs/api.ts';
import { linkTo } from '../address.ts';
import { Pager, Problem, Records } from '../parts.tsx';
import { about, useAnswer } from '../requests.ts';
import { counted } from '../wording.ts';

interface Props {
  name: string;
  run: RunDetail;
  title: string;
  result: AggregateResult;
}

export function Aggregate({ name, run, title, result }: Props): VNode {
  const [wanted, setStart] = useState(0);
  const isWhole = Array.isArray(result);
  const total = isWhole ? result.length : result.rows;
  // A stream's groups go as their windows close.
  const start = wanted < total ? wanted : 0;
  const { data: stored, error } = useAnswer<Fields[]>(
    isWhole ? undefined : about(name, '/groups', { run: run.run, aggregate: title, start: String(start) }),
  );
  const groups = isWhole ? result.slice(start, start + GROUPS_PER_PAGE) : stored;
  return (
    <section class="groups">
      <h2>
        {title}{' '}
        <small>
          {counted(total, 'group')}
          {run.status === 'running' && ' so far'}
        </small>
      </h2>
      {run.replays ? (
        <p class="notice">
          These cover only the replayed records. The feed's totals, without those records, are in{' '}
          <a href={linkTo(name, '', { run: run.replays })}>the run that rejected them</a>.
        </p>
      ) : (
        run.partial && <p class="notice">These cover only what was new to this run, and not the whole feed.</p>
      )}
      <Problem text={error} />
      {groups && <Records key={start} label={title} records={groups} />}
      <Pager start={start} size={GROUPS_PER_PAGE} total={total} go={setStart} />
    </section>
  );
}
