import type { Counts } from '../../core/counts.ts';
import { fromJson, toJson } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import { suggest } from '../nearest.ts';
import { aggregateRoute } from '../pipeline/flow.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { Path } from '../pipeline/yaml-file.ts';
import type { Shown } from '../preview.ts';
import { asCell, compareRecords, type Difference, type View } from './compare.ts';
import type { TestData } from './data.ts';
import type { TestSettings } from './schema.ts';

export interface Outcome {
  shown: Shown[];
  counts: Counts;
  aggregates: Record<string, Fields[]>;
}

/** Names the record's id, as in `preview`. */
const ID = '(id)';
const REJECTS_SHOWN = 5;

const isCount = (expected: unknown): boolean => /^\d+$/.test(typeof expected === 'string' ? expected : '');

/** What each key of `expect` is about: `sinks.<name>`, `aggregates.<name>`, `rejected` or `filtered`. */
export function subjectsOf({ definition, sinks }: Pipeline, { expect }: TestSettings, at: Path): Map<string, string> {
  const aggregates = Object.keys(definition.settings.aggregates);
  const whole = [...sinks.keys().map((name) => `sinks.${name}`), ...aggregates.map(aggregateRoute)];
  const subjectOf = (key: string): string => {
    const isTally = key === 'rejected' || key === 'filtered';
    // A sink may have such a name. Records are then the sink's, unless it is checked under its whole name.
    if (isTally && (isCount(expect[key]) || Object.hasOwn(expect, `sinks.${key}`))) return key;
    const subject = [`sinks.${key}`, aggregateRoute(key), key].find((one) => whole.includes(one));
    if (subject !== undefined || isTally) return subject ?? key;
    const advice = suggest(key, [...sinks.keys(), ...aggregates, 'rejected', 'filtered']);
    throw definition.file.fault([...at, 'expect', key], `the pipeline has no sink or aggregate "${key}".${advice}`);
  };
  const subjects = new Map(Object.keys(expect).map((key) => [key, subjectOf(key)]));
  if (subjects.get('filtered') === 'filtered' && !isCount(expect.filtered))
    throw definition.file.fault([...at, 'expect', 'filtered'], 'expected a number.');
  return subjects;
}

export async function differences(
  pipeline: Pipeline,
  test: TestSettings,
  outcome: Outcome,
  { at, data }: { at: Path; data: TestData },
): Promise<Difference[]> {
  const { sinks } = pipeline.definition.settings;
  const subjects = subjectsOf(pipeline, test, at);
  const found = subjects.values().some((subject) => subject === 'rejected') ? [] : byCount('rejected', 0, outcome);
  for (const [key, subject] of subjects) {
    const given = test.expect[key] as Fields[] | string;
    if (isCount(given)) {
      found.push(...byCount(subject, Number(given), outcome));
      continue;
    }
    const { records, isText } = await data.expected(pipeline, given, [...at, 'expect', key]);
    const areRejects = subject === 'rejected' || sinks[subject.replace(/^sinks\./, '')]?.from === 'rejects';
    const view = viewOf({ areRejects, isText, isWhole: test.match === 'whole' && !areRejects });
    for (const one of compareRecords(subject, records, recordsOf(subject, outcome), view)) found.push(one);
  }
  return found;
}

/** Rejects that were not expected are shown, since their reasons say what went wrong. */
function byCount(of: string, expected: number, outcome: Outcome): Difference[] {
  const records = recordsOf(of, outcome);
  const actual = of === 'filtered' ? outcome.counts.filtered : records.length;
  if (actual === expected) return [];
  const rejects = of === 'rejected' ? records.slice(0, REJECTS_SHOWN) : [];
  return [
    { of, expected, actual },
    ...rejects.map(({ line, stage, reason }, at) => ({ of, record: at + 1, actual: { line, stage, reason } })),
  ];
}

/** As JSON has them, which is how every sink writes them. */
function recordsOf(subject: string, { shown, aggregates }: Outcome): Fields[] {
  const rows = Object.entries(aggregates).find(([name]) => aggregateRoute(name) === subject)?.[1];
  const records = shown.flatMap((one): object[] => {
    if ('rejected' in one) return subject === 'rejected' ? [one.rejected] : [];
    return `sinks.${one.sink}` === subject ? [{ [ID]: one.item.id, ...one.item.record }] : [];
  });
  return (rows ?? records).map((record) => fromJson(toJson(record)) as Fields);
}

function viewOf({ isWhole, isText, areRejects }: Record<'isWhole' | 'isText' | 'areRejects', boolean>): View {
  return (actual, expected) => {
    const others = isWhole ? Object.keys(actual).filter((name) => name !== ID) : [];
    const named = Object.keys(expected).filter((name) => name !== ID || expected !== actual);
    const entries = [...new Set([...named, ...others])].map((name) => {
      const [value, wanted] = [Object.hasOwn(actual, name) ? actual[name] : undefined, expected[name]];
      if (areRejects && name === 'reason' && wanted && String(value).includes(String(wanted))) return [name, wanted];
      return [name, isText || (name === ID && typeof wanted !== 'string') ? textLike(value, wanted) : value];
    });
    return Object.fromEntries(entries);
  };
}

/** An id is text, and so is every cell of CSV. */
function textLike(value: unknown, wanted: unknown): unknown {
  return asCell(value) === asCell(wanted) ? wanted : value;
}
