import type { VNode } from 'preact';
import type { Sampled } from '../../builder/api.ts';
import { Records } from '../parts.tsx';
import { counted, textOf } from '../wording.ts';

/** The fields that a step added or gave other values. */
function changedBy(before: Sampled | undefined, after: Sampled): string[] {
  if (!before) return [];
  const spelt = (value: unknown): string => `${typeof value} ${textOf(value)}`;
  const names = [...new Set(after.records.flatMap((record) => Object.keys(record)))];
  return names.filter((name) => {
    const earlier = new Set(before.records.map((record) => spelt(record[name])));
    return after.records.some((record) => !earlier.has(spelt(record[name])));
  });
}

export function Sample({
  title,
  sampled,
  before,
  why,
}: {
  title: string;
  sampled: Sampled | undefined;
  before?: Sampled | undefined;
  /** Said while there is nothing to show. */
  why: string;
}): VNode {
  if (!sampled)
    return (
      <section class="panel">
        <h2>{title}</h2>
        <p class="quiet">{why}</p>
      </section>
    );
  const { records, filtered, rejects } = sampled;
  const figures = [
    counted(records.length, 'record'),
    filtered > 0 && `${filtered} filtered`,
    rejects.length > 0 && `${rejects.length} rejected`,
  ];
  return (
    <section class="panel">
      <h2>
        {title} <small>{figures.filter(Boolean).join(' · ')}</small>
      </h2>
      {rejects.slice(0, 3).map(({ line, reason }, at) => (
        <p class="notice" key={at}>
          Line {line}: {reason}
        </p>
      ))}
      <Records label={title} records={records} changed={changedBy(before, sampled)} />
    </section>
  );
}
