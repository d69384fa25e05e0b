import type { VNode } from 'preact';
import type { Listed } from '../../runs/api.ts';
import { linkTo } from '../address.ts';
import { Create } from '../create/create.tsx';
import { Badge, Empty, Problem } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { branch, counted, describe, figure, items, moment } from '../wording.ts';

export function Pipelines(): VNode {
  const { data, error } = useAnswer<Listed[]>('pipelines', undefined, { every: 3000 });
  return (
    <>
      <h1>Pipelines</h1>
      <Problem text={error} />
      {data?.length === 0 && (
        <Empty title="No pipeline in this folder yet">
          Give a URL or a path below. Penstock samples it and writes one for you.
        </Empty>
      )}
      <ul class="cards">
        {data?.map((listed) => (
          <Card key={listed.file} {...listed} />
        ))}
      </ul>
      <Create />
    </>
  );
}

function Card({ name, file, tree, valid, last, outstandingRejects }: Listed): VNode {
  const status = valid || last?.status === 'running' ? last?.state : 'needs attention';
  const { source, steps, sinks, aggregates } = branch(tree);
  const ends = [
    ...Object.values(branch(sinks)).map((sink) => describe(sink).kind),
    ...Object.keys(branch(aggregates)).map(() => 'aggregate'),
  ];
  const between = items(steps).length > 0 ? [counted(items(steps).length, 'step')] : [];
  const way = [describe(source).kind, ...between, [...new Set(ends)].join(', ')];
  return (
    <li>
      <a class="card" href={linkTo(name)}>
        <span class="spread">
          <strong>{name}</strong>
          {status && <Badge status={status} />}
        </span>
        <span class="way">{source ? way.join('  →  ') : 'The file cannot be read'}</span>
        <span class="quiet">
          {last ? `${figure(last.delivered)} delivered, ${figure(last.rejected)} rejected` : `${file} has not run yet`}
        </span>
        {outstandingRejects > 0 && <span class="quiet">{counted(outstandingRejects, 'reject')} outstanding</span>}
        {last && <small class="quiet">{moment(last.report?.finishedAt ?? last.startedAt)}</small>}
      </a>
    </li>
  );
}
