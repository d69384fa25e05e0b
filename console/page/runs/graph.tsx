import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { RunDetail } from '../../runs/api.ts';
import type { Tree } from '../../tree.ts';
import { branch, describe, figure, items, textOf, withParams } from '../wording.ts';

const RATE_WINDOW_MS = 5000;

function Edge({ to, count, live }: { to: string; count: number | undefined; live: boolean }): VNode {
  const seen = useRef<{ at: number; count: number }[]>([]);
  const at = Date.now();
  const recent = seen.current.filter((one) => at - one.at < RATE_WINDOW_MS);
  seen.current = live ? [...recent, { at, count: count ?? 0 }] : [];
  const [first] = seen.current;
  const rate = first && at - first.at > 500 ? Math.max((((count ?? 0) - first.count) * 1000) / (at - first.at), 0) : 0;
  return (
    <div class={`edge ${rate > 0 ? 'flowing' : ''}`} data-to={to}>
      <b>{count === undefined ? '' : figure(count)}</b>
      <i />
      <small>{rate > 0 ? `${figure(Math.max(rate, 1))}/s` : ''}</small>
    </div>
  );
}

function Node({
  kind,
  title,
  detail,
  note,
}: {
  kind: string;
  title: string;
  detail: string;
  note?: string | undefined;
}): VNode {
  return (
    <div class={`node ${kind}`} title={detail}>
      <strong>{title}</strong>
      <span>{detail}</span>
      {note && <em>{note}</em>}
    </div>
  );
}

type Drawn = Pick<RunDetail, 'tree' | 'params' | 'flow' | 'replays'> & { live: boolean };

export function Graph({ tree, params, flow, replays, live }: Drawn): VNode | null {
  const { source, steps, sinks, aggregates } = withParams(tree, params);
  if (source === undefined) return null;
  const origin = replays ? { kind: 'rejects', detail: `of run ${replays}` } : describe(source);
  const ends = Object.entries(branch(sinks));
  const forks = ends.length + Object.keys(branch(aggregates)).length > 1;
  const passed = flow && (flow.steps.at(-1) ?? flow.read);
  const sink = ([name, settings]: [string, Tree]): VNode => {
    const { when, otherwise, from } = branch(settings);
    const { kind, detail } = describe(settings);
    const note = when
      ? `when ${textOf(when)}`
      : otherwise === 'true'
        ? 'otherwise'
        : from === 'rejects'
          ? 'takes the rejects'
          : undefined;
    return (
      <div class={`link ${from === 'rejects' ? 'rejected' : ''}`} key={name}>
        <Edge to={name} count={flow?.sinks[name]} live={live} />
        <Node kind="sink" title={`${name} · ${kind}`} detail={detail} note={note} />
      </div>
    );
  };
  const from = (flow: string | undefined): [string, Tree][] =>
    ends.filter(([, settings]) => branch(settings).from === flow);
  return (
    <div class="graph">
      <Node kind="source" title={origin.kind} detail={origin.detail} />
      {items(steps).map((step, at) => (
        <div class="link" key={at}>
          <Edge to={`step ${at}`} count={at === 0 ? flow?.read : flow?.steps[at - 1]} live={live} />
          <Node kind="step" title={describe(step).kind} detail={describe(step).detail} />
        </div>
      ))}
      <div class={`link ${forks ? '' : 'straight'}`}>
        {forks && <Edge to="ends" count={passed} live={live} />}
        <div class="ends">
          {from(undefined).map(sink)}
          {Object.entries(branch(aggregates)).map(([name, settings]) => (
            <div class="link" key={name}>
              <Edge to={name} count={flow && (flow.sinks[`aggregates.${name}`] ?? passed)} live={live} />
              <Node
                kind="aggregate"
                title={name}
                detail={Object.keys(branch(branch(settings).values)).join(', ')}
                note="aggregate"
              />
              <div class="ends">{from(name).map(sink)}</div>
            </div>
          ))}
          {from('rejects').map(sink)}
        </div>
      </div>
    </div>
  );
}
