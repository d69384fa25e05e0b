import type { VNode } from 'preact';
import type { Listed } from '../../runs/api.ts';
import { linkTo, queryText, useAddress } from '../address.ts';
import { Create } from '../create/create.tsx';
import { Badge, Empty, Problem } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { branch, counted, describe, figure, items, moment } from '../wording.ts';

/** A run that has no worker makes no progress either. */
const TROUBLES: Record<string, (listed: Listed) => boolean> = {
  failing: ({ problem, failed }) => Boolean(problem ?? failed),
  stalled: ({ current }) => current.some(({ state }) => state === 'stalled' || state === 'no worker'),
  'with rejects': ({ outstandingRejects }) => outstandingRejects > 0,
};

export function Pipelines(): VNode {
  const { data, error } = useAnswer<Listed[]>('pipelines', undefined, { every: 3000 });
  const { only } = useAddress().query;
  const troubles = Object.entries(TROUBLES)
    .map(([title, has]) => ({ title, having: data?.filter(has) ?? [] }))
    .filter(({ having }) => having.length > 0);
  const chosen = troubles.find(({ title }) => title === only);
  return (
    <>
      <div class="spread troubles">
        <h1>Pipelines</h1>
        {troubles.length > 0 && (
          <nav class="buttons" aria-label="Which pipelines">
            <a class="badge" href="#/" aria-current={!chosen}>
              all {data?.length}
            </a>
            {troubles.map(({ title, having }) => (
              <a
                key={title}
                class={`badge ${title.replace(' ', '-')}`}
                href={`#/${queryText({ only: title })}`}
                aria-current={title === only}
              >
                {having.length} {title}
              </a>
            ))}
          </nav>
        )}
      </div>
      <Problem text={error} />
      {!data && !error && <p class="awaited quiet aside">Loading…</p>}
      {data?.length === 0 && (
        <Empty title="No pipeline in this folder yet">
          Give a URL or a path below. Penstock samples it and writes one for you.
        </Empty>
      )}
      <ul class="cards">
        {(chosen?.having ?? data)?.map((listed) => (
          <Card key={listed.file} {...listed} />
        ))}
      </ul>
      <Create />
    </>
  );
}

function Card(listed: Listed): VNode {
  const { name, file, tree, problem, current, failed, outstandingRejects } = listed;
  const [last] = current;
  const cause = problem ?? failed?.error;
  const states = [...(problem ? ['needs attention'] : []), ...(failed ? [failed.state] : [])];
  // Neither a replay that went well nor an earlier success speaks for a pipeline that cannot run.
  states.push(...current.filter(({ status }) => status === 'running' || states.length === 0).map(({ state }) => state));
  const [trouble] = Object.entries(TROUBLES).find(([, has]) => has(listed)) ?? [];
  const { source, steps, sinks, aggregates } = branch(tree);
  const ends = [
    ...Object.values(branch(sinks)).map((sink) => describe(sink).kind),
    ...Object.keys(branch(aggregates)).map(() => 'aggregate'),
  ];
  const between = items(steps).length > 0 ? [counted(items(steps).length, 'step')] : [];
  const way = [describe(source).kind, ...between, [...new Set(ends)].join(', ')];
  return (
    <li>
      <a class="card" data-trouble={trouble} href={linkTo(name)}>
        <span class="spread">
          <strong>{name}</strong>
          <span class="buttons">
            {[...new Set(states)].map((state) => (
              <Badge key={state} status={state} />
            ))}
          </span>
        </span>
        <span class="way">{source ? way.join('  →  ') : 'The file cannot be read'}</span>
        {cause && <span class="cause">{cause}</span>}
        <span class="quiet">
          {current.length > 1
            ? counted(current.length, 'open run')
            : last
              ? `${last.replays ? 'Replay: ' : ''}${figure(last.delivered)} delivered, ${figure(last.rejected)} rejected`
              : `${file} has not run yet`}
        </span>
        {outstandingRejects > 0 && <span class="held">{counted(outstandingRejects, 'reject')} outstanding</span>}
        {last && <small class="quiet">{moment(last.finishedAt ?? last.startedAt)}</small>}
      </a>
    </li>
  );
}
