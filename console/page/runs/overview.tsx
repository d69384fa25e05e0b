import type { VNode } from 'preact';
import prettyMs from 'pretty-ms';
import { type Account, current, totalOf } from '../../../core/account.ts';
import { doing } from '../../../core/progress.ts';
import type { AggregateResult } from '../../../core/report.ts';
import type { Action, Overview as Data } from '../../runs/api.ts';
import { linkTo } from '../address.ts';
import { useFocus } from '../focus.ts';
import { Awaited, Badge, Notices, Press, Problem, Records, Scroller } from '../parts.tsx';
import { about, ask, useAction, useAnswer } from '../requests.ts';
import { branch, counted, figure, moment, textOf } from '../wording.ts';
import { type Flow, Graph } from './graph.tsx';

const LEDGER = ['read', 'expanded', 'delivered', 'filtered', 'rejected'] as const;

type Button = (action: Action, title: string, look?: string) => VNode;

export function Overview({ name }: { name: string }): VNode {
  const { data, error, again } = useAnswer<Data>(about(name), undefined, { every: 1000 });
  const { busy, error: refused, perform } = useAction();
  const [box, focusNext] = useFocus();
  if (!data) return <Awaited what="this pipeline" error={error} again={again} />;
  function steer(action: Action): Promise<void> {
    // These two buttons go away once they have done their work.
    if (action === 'cancel') focusNext('.steering button');
    if (action === 'unschedule') focusNext('.schedule button');
    return perform(() => ask(about(name, `/actions/${action}`), {}).then(again));
  }
  const button: Button = (action, title, look = '') => (
    <Press look={look} off={busy} act={() => steer(action)}>
      {title}
    </Press>
  );
  const [run] = current(data.runs);
  const { progress, report } = run ?? {};
  const open = run?.status === 'running';
  const flow: Flow | undefined = progress ?? (run && { steps: [], ...report, ...run, sinks: run.published });
  const earlier = totalOf(data.outstanding) - (run?.outstandingRejects ?? 0);
  return (
    <div ref={box}>
      <section class="panel">
        <div class="spread">
          <p class="state" role="status">
            <Badge status={run?.state ?? 'idle'} />
            {run ? headline(run) : `${data.file} has not run yet.`}
            {data.problem && branch(data.tree).source !== undefined && (
              <a href={linkTo(name, 'build')}>Mend it in the builder</a>
            )}
            {run?.link && (
              <a href={run.link} target="_blank" rel="noreferrer">
                History in Temporal ↗
              </a>
            )}
          </p>
          <div class="buttons steering">
            {!open
              ? button('start', 'Start', 'primary')
              : progress?.paused
                ? button('resume', 'Resume', 'primary')
                : button('pause', 'Pause')}
            {open && button('cancel', 'Cancel', 'danger')}
          </div>
        </div>
        {progress && !progress.continuous && (
          <progress aria-label="Progress" max={progress.bytes.total || 1} value={progress.bytes.done} />
        )}
        <Problem text={refused ?? error ?? data.problem ?? run?.error} />
        <Notices all={run && noticesOf(run)} about="this run" />
        <Graph tree={data.tree} flow={flow} live={Boolean(progress && !progress.paused)} />
        {run && <Ledger name={name} run={run} />}
        {earlier > 0 && (
          <p class="quiet outstanding">
            Other runs have <a href={linkTo(name, 'rejects')}>{counted(earlier, 'reject')} outstanding</a>.
          </p>
        )}
      </section>
      {Object.entries((progress ?? report)?.aggregates ?? {}).map(([title, result]) => (
        <Aggregate key={title} title={title} result={result} partial={Boolean(progress)} />
      ))}
      <Schedule data={data} button={button} />
      <Runs runs={data.runs} />
    </div>
  );
}

function headline({ status, progress, report, replays, startedAt }: Account): string {
  if (status !== 'running') return `${replays ? 'Replay, ' : ''}${moment(report?.finishedAt ?? startedAt)}`;
  if (!progress) return 'Waiting for a worker.';
  const { phase, units, continuous } = progress;
  return phase === 'load' && !continuous
    ? `Loading: ${figure(units.done)} of ${counted(units.total, 'unit')} done`
    : doing(progress);
}

function noticesOf({ needs, progress, report }: Account): string[] | undefined {
  if (needs) return [`To give it a worker: ${needs}`];
  if (!progress) return report?.notices;
  const { stalledSince, retrying } = progress;
  return [
    ...(stalledSince ? [`No progress since ${moment(stalledSince)}.`] : []),
    ...(retrying ? [`Retrying: ${retrying}\nThe run goes on by itself if the fault passes.`] : []),
  ];
}

function Ledger({ name, run }: { name: string; run: Account }): VNode {
  const { discarded = 0 } = run.report ?? {};
  const lines = Object.entries({ ...Object.fromEntries(LEDGER.map((line) => [line, run[line]])), discarded });
  return (
    <dl class="ledger">
      {lines
        .filter(([line, count]) => count > 0 || !['expanded', 'discarded'].includes(line))
        .map(([line, count]) => (
          <div key={line} data-line={line}>
            <dt>{line}</dt>
            <dd>
              {line === 'rejected' && count > 0 ? <a href={linkTo(name, 'rejects')}>{figure(count)}</a> : figure(count)}
            </dd>
          </div>
        ))}
    </dl>
  );
}

function Aggregate({ title, result, partial }: { title: string; result: AggregateResult; partial: boolean }): VNode {
  return (
    <section class="panel">
      <h2>
        {title}{' '}
        <small>
          {counted(Array.isArray(result) ? result.length : result.rows, 'group')}
          {partial && ' so far'}
        </small>
      </h2>
      {Array.isArray(result) ? (
        <Records label={title} records={result.slice(0, 200)} />
      ) : (
        <p class="quiet">Too large to show. It is in the store at {result.stored}.</p>
      )}
    </section>
  );
}

const DRIFT = {
  'not applied': 'It is in the file, and not yet in Temporal.',
  changed: "This is not in force: Temporal has another schedule. Update it to apply the file's.",
  removed: 'The file has no schedule, but one is in force in Temporal.',
};

function Schedule({ data: { tree, schedule }, button }: { data: Data; button: Button }): VNode | null {
  const { cron, every, timezone } = branch(branch(tree).schedule);
  if (!cron && !every && !schedule) return null;
  const isOn = schedule?.taskQueue !== undefined;
  const state = schedule?.paused
    ? 'It is paused in Temporal.'
    : schedule?.next &&
      `The next run starts ${moment(schedule.next)}, on a worker of the task queue ${schedule.taskQueue}.`;
  return (
    <section class="panel spread schedule">
      <div>
        <h2>
          Schedule{' '}
          {(cron || every) && (
            <code class="when">{cron ? `${textOf(cron)} ${textOf(timezone ?? 'UTC')}` : `every ${textOf(every)}`}</code>
          )}
        </h2>
        <p class="quiet">
          {schedule?.drift && DRIFT[schedule.drift]} {state}
        </p>
      </div>
      <div class="buttons">
        {(cron || every) && button('schedule', isOn ? 'Update' : 'Switch on')}
        {isOn && button('unschedule', 'Switch off')}
      </div>
    </section>
  );
}

function Runs({ runs }: Pick<Data, 'runs'>): VNode | null {
  if (runs.length === 0) return null;
  return (
    <section class="panel">
      <h2>Recent runs</h2>
      <Scroller label="Recent runs">
        <table>
          <thead>
            <tr>
              <th scope="col">started</th>
              <th scope="col">status</th>
              <th scope="col" class="number">
                took
              </th>
              {LEDGER.map((line) => (
                <th scope="col" class="number" key={line}>
                  {line}
                </th>
              ))}
              <th scope="col" class="number">
                outstanding
              </th>
              <th scope="col">published</th>
              <th scope="col">parameters</th>
            </tr>
          </thead>
          <tbody>
            {runs.map((run) => (
              <tr key={run.run ?? run.workflowId}>
                <td>
                  {run.link ? (
                    <a href={run.link} target="_blank" rel="noreferrer">
                      {moment(run.startedAt)}
                    </a>
                  ) : (
                    moment(run.startedAt)
                  )}
                </td>
                <td title={run.error}>
                  <Badge status={run.state} /> {run.replays && 'replay'}
                </td>
                <td class="number">
                  {run.report && prettyMs(Math.max(Date.parse(run.report.finishedAt) - Date.parse(run.startedAt), 0))}
                </td>
                {LEDGER.map((line) => (
                  <td class="number" key={line}>
                    {figure(run[line])}
                  </td>
                ))}
                <td class="number">{figure(run.outstandingRejects)}</td>
                <td>
                  {Object.entries(run.published)
                    .map(([sink, count]) => `${sink} ${figure(count)}`)
                    .join(', ')}
                </td>
                <td>
                  {Object.entries(run.params)
                    .map((pair) => pair.join('='))
                    .join(' ')}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </section>
  );
}
