import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { totalOf } from '../../../core/account.ts';
import { type Overview as Data, MOST_RUNS, RECENT_RUNS } from '../../runs/api.ts';
import { linkTo, useAddress } from '../address.ts';
import { useFallback } from '../focus.ts';
import { Awaited, Badge, Problem } from '../parts.tsx';
import { about, useAnswer } from '../requests.ts';
import { branch, counted } from '../wording.ts';
import { Graph } from './graph.tsx';
import { Recent } from './recent.tsx';
import { Run } from './run.tsx';
import { Schedule } from './schedule.tsx';
import { Start } from './start.tsx';

export function Overview({ name }: { name: string }): VNode {
  const { run: chosen } = useAddress().query;
  const [limit, setLimit] = useState(RECENT_RUNS);
  const question = about(name, '', { run: chosen, limit: String(limit) });
  const { data, error, again } = useAnswer<Data>(question, undefined, { every: 1000 });
  const box = useFallback('.bar button');
  useLayoutEffect(() => void scrollTo(0, 0), [chosen]);
  if (!data) return <Awaited what="this pipeline" error={error} again={again} />;
  const { file, tree, problem, shown, runs } = data;
  const open = runs.filter(({ status }) => status === 'running');
  const isTaken = open.some(({ replays }) => !replays) && Object.keys(branch(branch(tree).params)).length === 0;
  const others = data.outstanding.filter(({ run }) => !shown.some((one) => one.run === run));
  const started = (): void => {
    location.hash = linkTo(name);
    again();
  };
  return (
    <div ref={box}>
      <Start name={name} tree={tree} action="start" title="Start" off={isTaken} started={started}>
        {chosen ? <a href={linkTo(name)}>← {open.length > 0 ? 'Open runs' : 'The latest run'}</a> : file}
        {open.length > 0 && ` · ${counted(open.length, 'open run')}`}
      </Start>
      <Problem text={error} />
      <Problem text={problem} />
      {problem && branch(tree).source !== undefined && (
        <p class="aside">
          <a href={linkTo(name, 'build')}>Mend it in the builder</a>
        </p>
      )}
      {shown.length === 0 && (
        <section class="panel">
          <p class="state" role="status">
            <Badge status="idle" /> It has not run yet.
          </p>
          <Graph tree={tree} params={{}} flow={undefined} live={false} />
        </section>
      )}
      {shown.map((run) => (
        <Run key={run.workflowId} name={name} run={run} again={again} />
      ))}
      {others.length > 0 && (
        <p class="quiet aside">
          Other runs have{' '}
          <a href={linkTo(name, 'rejects', { run: others.at(-1)?.run })}>
            {counted(totalOf(others), 'reject')} outstanding
          </a>
          .
        </p>
      )}
      <Schedule name={name} data={data} again={again} />
      <Recent
        name={name}
        runs={runs}
        more={runs.length >= limit && limit < MOST_RUNS ? () => setLimit(Math.min(limit * 4, MOST_RUNS)) : undefined}
      />
    </div>
  );
}
