import type { VNode } from 'preact';
import type { Reject } from '../../../core/records.ts';
import { REJECTS_PER_PAGE, type RejectsPage } from '../../runs/api.ts';
import { linkTo, type Query, useAddress } from '../address.ts';
import { Awaited, Empty, Pager, Press, Problem, Scroller } from '../parts.tsx';
import { about, ask, useAction, useAnswer } from '../requests.ts';
import { counted, figure, moment, pairs } from '../wording.ts';
import { Refusal } from './refusal.tsx';
import { Unsaved } from './start.tsx';

export function Rejects({ name }: { name: string }): VNode {
  const { query } = useAddress();
  const { data, error, again } = useAnswer<RejectsPage>(about(name, '/rejects', query), undefined, { every: 5000 });
  if (!data) return <Awaited what="the rejects" error={error} again={again} />;
  const { run, runs, total, groups, group, page, rejects } = data;
  const go = (to: Query): void => {
    location.hash = linkTo(name, 'rejects', { run: query.run, ...to });
  };
  return (
    <>
      {runs.length > 0 && (
        <label class="bar quiet">
          Run
          <select value={run} onChange={({ currentTarget }) => go({ run: currentTarget.value })}>
            {runs.map(({ run: id, startedAt, params, replays, outstanding }) => (
              <option key={id} value={id}>
                {[moment(startedAt), pairs(params), replays && 'replay', outstanding && 'outstanding']
                  .filter(Boolean)
                  .join(' · ')}
              </option>
            ))}
          </select>
        </label>
      )}
      <Problem text={error} />
      {total === 0 ? (
        <Empty title="No rejects">
          {!run ? 'This pipeline has not run yet.' : query.run ? 'This run has none.' : 'No run has any outstanding.'}
        </Empty>
      ) : (
        <>
          <Replay name={name} data={data} />
          <div class="rejects">
            <nav class="panel outline" aria-label="Reasons">
              {groups.map(({ id, stage, reason, count }) => (
                <button type="button" key={id} aria-current={id === group} onClick={() => go({ group: id })}>
                  <span class="spread">
                    <code>{stage}</code>
                    <b>{figure(count)}</b>
                  </span>
                  {reason}
                </button>
              ))}
            </nav>
            <section class="panel" aria-label="Rejected records">
              {rejects.map((reject, at) => (
                <One key={reject.recordId} reject={reject} first={at === 0} />
              ))}
              <Pager
                start={page * REJECTS_PER_PAGE}
                size={REJECTS_PER_PAGE}
                total={groups.find(({ id }) => id === group)?.count ?? 0}
                go={(start) => go({ group, page: String(start / REJECTS_PER_PAGE) })}
              />
            </section>
          </div>
        </>
      )}
    </>
  );
}

function Replay({ name, data: { run, total, unparsed, barred } }: { name: string; data: RejectsPage }): VNode {
  const { busy, error, perform } = useAction(run);
  const canMend = barred === undefined && unparsed < total;
  const replay = (): Promise<void> =>
    perform(async () => {
      await ask(about(name, '/actions/replay'), { run });
      location.hash = linkTo(name);
    });
  return (
    <section class="panel">
      <div class="spread">
        <div>
          <h2>
            {counted(total, 'reject')} <small>run {run}</small>
          </h2>
          {canMend && (
            <p class="quiet">
              Mend the pipeline in the <a href={linkTo(name, 'build')}>builder</a>, then replay
              {unparsed > 0 && ` the ${figure(total - unparsed)} that could be parsed`}. Each record goes only to the
              sinks that lack it.
            </p>
          )}
        </div>
        <Press look="primary" off={busy || !canMend} act={replay}>
          Replay
        </Press>
      </div>
      <Refusal text={error} />
      {barred ? (
        <p class="notice">{barred}</p>
      ) : (
        unparsed > 0 && (
          <p class="notice">
            A replay cannot mend the {counted(unparsed, 'row')} that could not be parsed. Mend the feed or the format,
            and <a href={linkTo(name)}>run the pipeline</a> again.
          </p>
        )
      )}
      {canMend && <Unsaved name={name} />}
    </section>
  );
}

function One({
  reject: { file, line, index, reason, sinks, record, text },
  first,
}: {
  reject: Reject;
  first: boolean;
}): VNode {
  return (
    <details class="reject" open={first}>
      <summary>
        <b>
          {file}, line {figure(line)}
        </b>{' '}
        <span>{reason}</span>
      </summary>
      <p class="quiet">
        Record {figure(index + 1)} of its file. {sinks ? `Lacking in ${sinks.join(', ')}.` : 'It reached no sink.'}
      </p>
      <Scroller label={`The record at line ${line}`}>
        <pre>
          {record
            ? JSON.stringify(record, null, 2)
            : (text ?? 'The record is large, and is shown with its first reject.')}
        </pre>
      </Scroller>
    </details>
  );
}
