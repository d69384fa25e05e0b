import { Fault } from '../core/faults.ts';
import type { Fields, Item } from '../core/records.ts';
import type { BatchStep } from '../core/step.ts';
import { previewContext } from './delivery/persist.ts';
import type { Pipeline } from './pipeline/pipeline.ts';
import { redactedFault } from './pipeline/redact.ts';

/** The vector that the pipeline's embed step gives for a text. `into` chooses among steps that fill different fields. */
export async function embedQuery(pipeline: Pipeline, text: string, into: string | undefined): Promise<number[]> {
  const { file, settings } = pipeline.definition;
  const lists = [
    { path: ['steps'], steps: settings.steps },
    ...Object.entries(settings.sinks).map(([name, { steps = [] }]) => ({ path: ['sinks', name, 'steps'], steps })),
  ];
  const all = lists.flatMap(({ path, steps }) =>
    steps.flatMap(({ embed }, at) => (embed ? [{ path: [...path, at], embed: embed as { into: string } }] : [])),
  );
  const fields = new Set(all.map(({ embed }) => embed.into));
  const found = all.find(({ embed }) => (into === undefined ? fields.size === 1 : embed.into === into));
  if (all.length === 0) throw new Fault('pipeline', `${file.name} has no embed step.`);
  if (!found) throw new Fault('pipeline', `Choose an embed step with --into: ${[...fields].join(' or ')}.`);
  const choice = { embed: { ...found.embed, text: 'r.text' } };
  const step = (await pipeline.make(pipeline.registry.steps, choice, found.path)) as BatchStep;
  try {
    const [result] = await step.apply([{ record: { text } } as unknown as Item], previewContext());
    const vector = typeof result === 'string' ? undefined : (result as Fields)[found.embed.into];
    if (vector) return vector as number[];
    throw new Fault('permanent', `The text has no vector: ${typeof result === 'string' ? result : 'it is empty'}.`);
  } catch (error) {
    throw redactedFault(error, pipeline.redact);
  }
}
