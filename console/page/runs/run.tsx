import type { VNode } from 'preact';
import { doing } from '../../../core/progress.ts';
import type { RunDetail } from '../../runs/api.ts';
import { linkTo } from '../address.ts';
import { Badge, Notices, Problem } from '../parts.tsx';
import { counted, figure, moment, pairs } from '../wording.ts';
import { Aggregate } from './aggregate.tsx';
import { Graph } from './graph.tsx';
import { Ledger } from './ledger.tsx';
import { Steering } from './steering.tsx';

/** One run, with its graph, its counts and its aggregates. */
export function Run({ name, run, again }: { name: string; run: RunDetail; again(): void }): VNode {
  const { state, status, params, link, progress, error, aggregates } = run;
  const edited = editedNote(run);
  return (
    <section class="panel run" aria-label={`Run ${pairs(params)}`}>
      <div class="spread">
        <p class="state" role="status">
          <Badge status={state} />
          {headline(run)}
          {pairs(params) && <code>{pairs(params)}</code>}
          {link && (
            <a href={link} target="_blank" rel="noreferrer">
              History in Temporal ↗
            </a>
          )}
        </p>
        {status === 'running' && <Steering name={name} run={run} again={again} />}
      </div>
      {progress && !progress.continuous && (
        <progress aria-label="Progress" max={progress.bytes.total || 1} value={progress.bytes.done} />
      )}
      <Problem text={error} />
      <Notices all={noticesOf(run)} about="this run" />
      <Graph {...run} live={Boolean(progress && !progress.paused)} />
      {edited && <p class="quiet edited">{edited}</p>}
      <Ledger counts={run} rejects={linkTo(name, 'rejects', { run: run.run })} />
      {Object.entries(aggregates).map(([title, result]) => (
        <Aggregate key={`${run.run} ${title}`} name={name} run={run} title={title} result={result} />
      ))}
    </section>
  );
}

function headline({ status, state, progress, finishedAt, replays, startedAt }: RunDetail): string {
  if (status !== 'running') return `${replays ? 'Replay, ' : ''}${moment(finishedAt ?? startedAt)}`;
  if (!progress) return 'Waiting for a worker.';
  if (state === 'cancelling') return 'Clearing up';
  const { phase, units, continuous } = progress;
  return phase === 'load' && !continuous
    ? `${replays ? 'Replaying' : 'Loading'}: ${figure(units.done)} of ${counted(units.total, 'unit')} done`
    : doing(progress);
}

function editedNote({ edited, flow }: RunDetail): string | undefined {
  if (edited === 'no') return undefined;
  if (flow)
    return edited === 'yes'
      ? 'The file has been edited since. This is the pipeline that the run goes on with.'
      : undefined;
  const how = edited === 'yes' ? 'has' : 'may have';
  return `The pipeline ${how} changed since this run, so it is drawn as it is now, without the run's counts.`;
}

function noticesOf({ needs, progress, notices }: RunDetail): string[] {
  if (needs) return [`To give it a worker: ${needs}`];
  if (!progress) return notices;
  const { stalledSince, retrying } = progress;
  return [
    ...(stalledSince ? [`No progress since ${moment(stalledSince)}.`] : []),
    ...(retrying ? [`Retrying: ${retrying}\nThe run goes on by itself if the fault passes.`] : []),
  ];
}
