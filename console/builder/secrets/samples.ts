import { isFields } from '../../../core/records.ts';
import type { Redact } from '../../../engine/pipeline/redact.ts';
import type { Sampled, Samples } from '../api.ts';
import type { Secret } from './find.ts';
import { redactorOf } from './masks.ts';

/**
 * An expression can put a parameter into a record, and a feed can repeat the key that it was asked with. A value that is
 * only possibly a secret, such as a query's `country=Ireland`, is none if the feed itself holds it.
 */
export function withoutSecrets({ stages, sinks, notices }: Samples, typed: Secret[], ofEnvironment: Redact): Samples {
  const feed = JSON.stringify(stages[0]?.records ?? []);
  const ofFile = redactorOf(typed.filter(({ value, likelihood }) => likelihood === 'certain' || !feed.includes(value)));
  const redact: Redact = (text) => ofFile(ofEnvironment(text));
  function hidden(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(hidden);
    if (isFields(value))
      return Object.fromEntries(Object.entries(value).map(([key, one]) => [redact(key), hidden(one)]));
    if (typeof value !== 'number') return typeof value === 'string' ? redact(value) : value;
    // A number that only has a secret's digits among its own is none.
    const text = redact(String(value));
    return /^(•+|\$\{[^}]+\})$/.test(text) ? text : value;
  }
  const cleaned = ({ records, filtered, rejects }: Sampled): Sampled => ({
    records: hidden(records) as Sampled['records'],
    filtered,
    rejects: rejects.map(({ line, reason }) => ({ line, reason: redact(reason) })),
  });
  return {
    stages: stages.map(cleaned),
    sinks: Object.fromEntries(Object.entries(sinks).map(([name, sampled]) => [name, cleaned(sampled)])),
    notices: notices.map(redact),
  };
}
