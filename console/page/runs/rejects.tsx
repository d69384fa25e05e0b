import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Reject } from '../../../core/records.ts';
import { REJECTS_PER_PAGE, type RejectsPage } from '../../runs/api.ts';
import { linkTo } from '../address.ts';
import { Awaited, Empty, Notices, Pager, Press, Problem, Scroller } from '../parts.tsx';
import { about, ask, useAction, useAnswer } from '../requests.ts';
import { counted, figure } from '../wording.ts';

export function Rejects({ name }: { name: string }): VNode {
  const [{ group, page }, setPlace] = useState({ group: 0, page: 0 });
  const { data, error, again } = useAnswer<RejectsPage>(
    about(name, `/rejects?group=${group}&page=${page}`),
    undefined,
    {
      every: 5000,
    },
  );
  const { busy, error: refused, perform } = useAction();
  if (!data) return <Awaited what="the rejects" error={error} again={again} />;
  if (data.total === 0)
    return (
      <Empty title="No rejects">
        {data.run ? 'No run has rejects outstanding.' : 'This pipeline has not run yet.'}
      </Empty>
    );
  const replay = (): Promise<void> =>
    perform(async () => {
      await ask(about(name, '/actions/replay'), {});
      location.hash = linkTo(name);
    });
  return (
    <>
      <section class="panel">
        <div class="spread">
          <div>
            <h2>
              {counted(data.total, 'reject')} <small>run {data.run}</small>
            </h2>
            <p class="quiet">
              Mend the pipeline in the <a href={linkTo(name, 'build')}>builder</a>, then{' '}
              {data.barred ? 'run it again.' : 'replay. Each record goes only to the sinks that lack it.'}
            </p>
          </div>
          <Press look="primary" off={busy || data.barred !== undefined} act={replay}>
            Replay
          </Press>
        </div>
        <Problem text={refused ?? error} />
        <Notices all={data.barred ? [data.barred] : []} />
      </section>
      <div class="rejects">
        <nav class="panel outline" aria-label="Reasons">
          {data.groups.map(({ stage, reason, count }, at) => (
            <button type="button" key={at} aria-current={at === group} onClick={() => setPlace({ group: at, page: 0 })}>
              <span class="spread">
                <code>{stage}</code>
                <b>{figure(count)}</b>
              </span>
              {reason}
            </button>
          ))}
        </nav>
        <section class="panel" aria-label="Rejected records">
          {data.rejects.map((reject, at) => (
            <One key={reject.recordId} reject={reject} first={at === 0} />
          ))}
          <Pager
            start={page * REJECTS_PER_PAGE}
            size={REJECTS_PER_PAGE}
            total={data.groups[group]?.count ?? 0}
            go={(start) => setPlace({ group, page: start / REJECTS_PER_PAGE })}
          />
        </section>
      </div>
    </>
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
