import type { VNode } from 'preact';
import type { Changes, DocumentChange } from '../../../core/sink.ts';
import type { Diff as Result } from '../../../engine/diff/diff.ts';
import type { DiffState } from '../../runs/api.ts';
import { useFallback } from '../focus.ts';
import { Awaited, Badge, Empty, Notices, Press, Problem } from '../parts.tsx';
import { about, ask, useAction, useAnswer } from '../requests.ts';
import { counted, figure, moment, pairs } from '../wording.ts';
import { Ledger } from './ledger.tsx';
import { Refusal } from './refusal.tsx';
import { Start } from './start.tsx';

const KINDS = { added: 'to add', changed: 'to change', removed: 'to delete' } as const;

export function Diff({ name }: { name: string }): VNode {
  const { data, error, again } = useAnswer<DiffState>(about(name, '/diff'), undefined, { every: 1000 });
  const { busy, error: refused, perform } = useAction(data?.status);
  const box = useFallback('.bar button');
  if (!data) return <Awaited what="the diff" error={error} again={again} />;
  const { tree, status, startedAt = '', params = {}, retrying, result, outdated } = data;
  const isRunning = status === 'running';
  const cancel = (): Promise<void> => perform(() => ask(about(name, '/actions/cancel-diff'), {}).then(again));
  return (
    <div ref={box}>
      <Start name={name} tree={tree} action="diff" title="Compare" off={isRunning} started={again}>
        What a run would add, change and delete in each search sink.
      </Start>
      <Problem text={error} />
      {status === 'idle' ? (
        <Empty title="Nothing compared yet">
          Compare reads the whole feed and runs the pipeline's scripts. It writes to no sink.
        </Empty>
      ) : (
        <section class="panel diff">
          <div class="spread">
            <p class="state" role="status">
              <Badge status={status} />
              {isRunning
                ? `Reading the feed, since ${moment(startedAt)}`
                : `${moment(startedAt)}. Nothing was written.`}
              {pairs(params) && <code>{pairs(params)}</code>}
            </p>
            {isRunning && (
              <Press look="danger" off={busy} act={cancel}>
                Cancel
              </Press>
            )}
            <Refusal text={refused} />
          </div>
          {isRunning && retrying && <p class="notice">Retrying: {retrying}</p>}
          {outdated && status !== 'cancelled' && (
            <p class="notice">This is out of date: the pipeline has been edited or run since.</p>
          )}
          <Problem text={data.error} />
          {result?.refusals.map((refusal) => (
            <Problem key={refusal} text={`The run would fail. ${refusal}`} />
          ))}
          <Notices all={result?.notices} about="this run" />
          {result && <Ledger counts={result} />}
        </section>
      )}
      {Object.entries(result?.sinks ?? {}).map(([title, sink]) => (
        <Sink key={title} title={title} sink={sink} />
      ))}
      {result && result.rejected > 0 && <Rejected {...result} />}
    </div>
  );
}

function Sink({ title, sink }: { title: string; sink: Result['sinks'][string] }): VNode {
  const kinds = Object.keys(KINDS) as (keyof Changes['samples'])[];
  const { written, unchanged, deleted, duplicates, samples } = sink;
  return (
    <section class="panel diff" aria-label={title}>
      <h2>
        {title}{' '}
        <small>
          The run would report {figure(written)} written, {figure(unchanged)} unchanged, {figure(deleted)} deleted,{' '}
          {counted(duplicates, 'duplicate')}
        </small>
      </h2>
      <div class="changes">
        {kinds.map((kind) => (
          <section key={kind} class={`of-${kind}`}>
            <h3>
              <b>{figure(sink[kind])}</b> {KINDS[kind]}
            </h3>
            {samples[kind].map((sample) => (
              <Document key={sample.id} {...sample} isChanged={kind === 'changed'} />
            ))}
            <More total={sink[kind]} shown={samples[kind].length} />
          </section>
        ))}
      </div>
    </section>
  );
}

function Document({ id, fields, isChanged }: DocumentChange & { isChanged: boolean }): VNode {
  const shown = (value: unknown): string => JSON.stringify(value) ?? '(none)';
  if (fields.length === 0) return <p class="document">{id}</p>;
  return (
    <details class="document" open={isChanged}>
      <summary>{id}</summary>
      {fields.map(({ name, old, new: next }) => (
        <p key={name}>
          <span class="quiet">{name}:</span> {isChanged && <del>{shown(old)}</del>}
          {isChanged && ' → '}
          <ins>{shown(next)}</ins>
        </p>
      ))}
    </details>
  );
}

function Rejected({ rejected, rejects }: Result): VNode {
  return (
    <section class="panel diff">
      <h2>{counted(rejected, 'record')} to reject</h2>
      {rejects.map(({ file, line, reason }, at) => (
        <p class="document" key={at}>
          {file}, line {figure(line)} <span class="quiet">{reason}</span>
        </p>
      ))}
      <More total={rejected} shown={rejects.length} />
    </section>
  );
}

function More({ total, shown }: { total: number; shown: number }): VNode | null {
  return total > shown ? <p class="document quiet">and {figure(total - shown)} more</p> : null;
}
