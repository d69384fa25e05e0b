import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Changes, Samples } from '../../builder/api.ts';
import type { Path } from '../../tree.ts';
import { Notices, Press, Problem } from '../parts.tsx';
import { about, useAnswer } from '../requests.ts';
import type { Branch } from '../wording.ts';
import { reachOf } from './reach.ts';
import { Sample } from './samples.tsx';

interface Props {
  name: string;
  part: Path;
  tree: Branch;
  changes: Changes;
  isDirty: boolean;
  /** Undefined while that is being found out. */
  isValid: boolean | undefined;
}

/** The first records before and after the part that is being edited. */
export function Sampling({ name, part, tree, changes, isDirty, isValid }: Props): VNode {
  const [reading, setReading] = useState(() => crypto.randomUUID());
  const reach = reachOf(tree);
  const allowed = useRef(new Set<string>());
  const allow = (): void => {
    allowed.current = allowed.current.union(new Set(reach));
  };
  if (!isDirty) allow();
  const isHeld = reach.some((one) => !allowed.current.has(one));
  // The tree is in the question since the file may change on disk.
  const question = { ...changes, reading, tree };
  const { data, error, stale } = useAnswer<Samples>(isValid && !isHeld ? about(name, '/sample') : undefined, question, {
    delay: 100,
  });
  const input = JSON.stringify([tree.source, tree.format, tree.params, tree.properties]);
  const isFresh = !stale && !error;
  // Another source's records are not kept in view.
  const answered = useRef('');
  if (isFresh) answered.current = input;
  const samples = answered.current === input ? data : undefined;
  const isWaiting = isValid !== false && !isHeld && stale;
  const why =
    isValid === false ? 'Records show here once the pipeline is whole.' : isWaiting ? 'Reading…' : 'No records yet.';

  const [section, key = 0] = part;
  const stages = samples?.stages ?? [];
  const [before, after] =
    section === 'steps' ? [stages[Number(key)], stages[Number(key) + 1]] : [stages.at(-1), samples?.sinks[key]];
  const created: string[] = isDirty ? [] : JSON.parse(sessionStorage.getItem(`notices ${name}`) ?? '[]');
  return (
    <div class={`samples ${isFresh ? '' : 'outdated'}`} aria-busy={isWaiting}>
      <div class="spread">
        <small class="quiet">
          {isHeld
            ? 'These settings reach a server, so they are tried only when you ask.'
            : samples && isValid === false && 'These records are from before the last edits.'}
        </small>
        <Press
          look={isHeld ? 'primary' : ''}
          off={isValid === false}
          act={() => {
            allow();
            setReading(crypto.randomUUID());
          }}
        >
          Fetch sample
        </Press>
      </div>
      <Problem text={stale ? undefined : error} />
      <Notices about="these first records" all={[...created, ...(samples?.notices ?? [])]} />
      {section === 'steps' || section === 'sinks' ? (
        <>
          <Sample title="Before" sampled={before} why={why} />
          <Sample title={section === 'steps' ? 'After' : 'To this sink'} sampled={after} before={before} why={why} />
        </>
      ) : section === 'source' ? (
        <Sample title="From the source" sampled={stages[0]} why={why} />
      ) : (
        <Sample title="After the steps" sampled={stages.at(-1)} why={why} />
      )}
    </div>
  );
}
