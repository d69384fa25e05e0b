import type { Connector } from '../../../core/connector.ts';
import { needOf, without } from '../../../core/expression.ts';
import { messageOf } from '../../../core/faults.ts';
import { type Fields, type Item, isNested, put } from '../../../core/records.ts';
import { type BatchStep, SCRIPT_TIMEOUT_MS, type Step, type StepContext } from '../../../core/step.ts';
import { shortNumbers } from './float32.ts';
import type { Embedding } from './model.ts';
import { type Settings, schema } from './settings.ts';

const LEAST_BATCH = 256;
const SIGN_OF_LIFE_MS = 10_000;

export const embed: Connector<Step, Settings> = {
  summary:
    "Adds a text's vector, from a local model or an OpenAI-compatible endpoint. The store keeps it, so a text is embedded once.",
  schema,
  async create({ text: source, into, ...settings }, context): Promise<BatchStep> {
    const text = context.compiler.value(source, 'text');
    const { startedAt } = context.compiler;
    // A test has no model, and the text takes the place of its vector.
    const embedder = context.offline
      ? undefined
      : await (await import('./embedder.ts')).openEmbedder(settings, context);

    function textOf(item: Item): Wanted {
      try {
        return wanted(text.evaluate(item));
      } catch (error) {
        return { problem: messageOf(error) };
      }
    }

    function withVector({ record }: Item, vector: number[] | string | null | undefined): Fields {
      const { [into]: _, ...result } = record;
      if (vector !== undefined) put(result, into, vector);
      return result;
    }

    return {
      batch: Math.max(embedder?.busyAt ?? 0, LEAST_BATCH),
      timeout: SCRIPT_TIMEOUT_MS,
      reads: text.reads,
      needs: (after) => needOf(text.reads, without(after, [into])),
      sourceOf: (field) => (field === into ? undefined : field),
      async apply(items, { retry }) {
        const all = items.map(textOf);
        const texts = [...new Set(all.filter((one) => typeof one === 'string'))];
        const embeddings =
          embedder && texts.length > 0 ? await patiently(() => embedder.embed({ texts, startedAt }), retry) : [];
        const byText = new Map(texts.map((one, at) => [one, embeddings[at] as Embedding]));
        return items.map((item, at) => {
          const own = all[at];
          if (typeof own !== 'string') return own ? own.problem : withVector(item, own);
          if (!embedder) return withVector(item, own);
          const embedding = byText.get(own) as Embedding;
          return typeof embedding === 'string' ? embedding : withVector(item, shortNumbers(embedding));
        });
      },
    };
  },
};

/** Null is an empty text, and undefined a missing one. A sink that updates removes the old vector only for the first. */
type Wanted = string | null | undefined | { problem: string };

function wanted(value: unknown): Wanted {
  if (value === undefined) return undefined;
  const parts = [value].flat().filter((part) => part !== null && part !== undefined);
  if (parts.some(isNested)) return { problem: 'text must give a text or a list of texts, and gave an object' };
  return parts.join('\n').trim().toWellFormed() || null;
}

/** Retries `work`, and shows signs of life while it waits: a download, or the queue for a model, may be long. */
async function patiently<T>(work: () => Promise<T[]>, retry: StepContext['retry']): Promise<T[]> {
  let pending: Promise<T[]> | undefined;
  for (;;) {
    const result = await retry(async () => {
      const tick = Promise.withResolvers<undefined>();
      const timer = setTimeout(() => tick.resolve(undefined), SIGN_OF_LIFE_MS);
      pending ??= work().finally(() => {
        pending = undefined;
      });
      return Promise.race([pending, tick.promise]).finally(() => clearTimeout(timer));
    });
    if (result) return result;
  }
}
