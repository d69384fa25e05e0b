import * as z from 'zod';
import type { Registry } from '../../core/connector.ts';
import { EVENTS } from '../../core/protocol.ts';
import {
  asset,
  count,
  duration,
  expression,
  flag,
  localPath,
  type Share,
  share,
  size,
  text,
  url,
} from '../../core/settings.ts';
import { testsSchema } from '../tests/schema.ts';

/** An object in which one key names a connector and holds its settings. */
export type Choice = Record<string, unknown>;

type SinkSettings = Choice & { when?: string; otherwise?: boolean; from?: string; steps?: Choice[] };

export interface AggregateSettings {
  by?: Record<string, string>;
  values: Record<string, 'count' | Partial<Record<'sum' | 'min' | 'max' | 'avg' | 'list' | 'script', string>>>;
  every?: number;
  size?: number;
}

export interface PipelineSettings {
  owner?: string;
  takeOver?: string[];
  timeout?: number;
  notify?: NotifySettings;
  source: Choice;
  format?: string | Record<string, { encoding?: string }>;
  steps: Choice[];
  id?: string;
  sinks: Record<string, SinkSettings>;
  aggregates: Record<string, AggregateSettings>;
  rejects?: { max?: Share };
  units: { size?: number; parallel: number };
  charts?: ChartSettings[];
}

export const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,99}$/u;
const name = (): z.ZodString => z.string().regex(NAME, 'a name is letters, digits, "_", "-" and ".", up to 100');
const parameters = z.record(name(), z.string());

const scheduleSchema = z
  .strictObject({
    cron: text().optional().describe('When to start, as a cron line.'),
    every: duration().optional().describe('The time between starts.'),
    timezone: text()
      .optional()
      .describe('The zone in which `cron` is read, such as `Europe/Dublin`. The default is UTC.'),
    params: parameters.optional().describe('Parameters for the scheduled runs.'),
  })
  .refine(({ cron, every }) => (cron === undefined) !== (every === undefined), 'needs either cron or every');

/** The keys that are read before placeholders are filled, and with no need of the worker's environment. */
export const headShape = {
  name: name().optional().describe("The pipeline's name. The default is the file's."),
  plugins: z.array(text()).optional().describe('Modules, or npm packages, that add sources, formats, steps and sinks.'),
  properties: text().optional().describe('A properties file that fills placeholders. It is read on the worker.'),
  params: parameters.optional().describe('What a run may override, with the defaults.'),
  schedule: scheduleSchema.optional().describe('When `penstock schedule` has Temporal start the pipeline.'),
  // biome-ignore lint/suspicious/noThenProperty: it is the setting's name, and never a function
  then: z.array(name()).optional().describe('Pipelines to start, by name, once a run has completed.'),
};

export const notifySchema = z.strictObject({
  webhook: url()
    .refine((address) => /^https?:$/.test(URL.parse(address)?.protocol ?? ''), 'must be an http or https URL')
    .describe('Gets a POST of `{ text, event, report }`.'),
  events: z.array(z.enum(EVENTS)).prefault(['failed', 'stalled']).describe('What it is told of.'),
  stalledAfter: duration()
    .refine((ms) => ms >= 1000, 'must be a second or more')
    .optional()
    .describe('A run is stalled once it has made no progress for this long. The default is 10m.'),
});

export type NotifySettings = z.output<typeof notifySchema>;

function oneOf(kinds: Record<string, { schema: z.ZodType; summary: string }>, beside: z.ZodRawShape = {}): z.ZodType {
  const names = Object.keys(kinds);
  const shape = Object.entries(kinds).map(([kind, { schema, summary }]) => [kind, schema.optional().describe(summary)]);
  return z
    .strictObject({ ...Object.fromEntries(shape), ...beside })
    .refine((value) => names.filter((kind) => kind in value).length === 1, `needs exactly one of ${names.join(', ')}`)
    .meta({ choices: names });
}

/** No connector: see `PipelineText`. */
export const include = {
  summary: 'Stands for the steps in another file. Paths in that file start at its own folder.',
  schema: localPath().describe('A YAML file with a list of steps.'),
};

const chartSchema = z.strictObject({
  x: text().describe('A field in the index. Its type picks the chart: bars, a map, a histogram or a time line.'),
  y: text().optional().describe('A second field, to count against the first.'),
  title: text().optional().describe("The default is made of the fields' names."),
  brackets: z.array(count()).min(1).optional().describe('Where the ranges of a numeric `x` begin.'),
  sink: text().optional().describe('The search sink that it is for. The default is each one that has the fields.'),
});

export type ChartSettings = z.output<typeof chartSchema>;

const aggregateSchema = z
  .strictObject({
    by: z.record(z.string(), expression()).optional().describe('The fields to group by. With none there is one group.'),
    values: z
      .record(
        z.string(),
        z.union([
          z.literal('count'),
          oneOf({
            sum: { schema: expression(), summary: 'The exact decimal sum.' },
            min: { schema: expression(), summary: 'The least number or text.' },
            max: { schema: expression(), summary: 'The greatest number or text.' },
            avg: { schema: expression(), summary: 'The mean.' },
            list: { schema: expression(), summary: 'The values, in source order.' },
            script: { schema: asset('module'), summary: 'A module that exports `init`, `add` and `merge`.' },
          }),
        ]),
      )
      .describe('What to work out for each group: `count`, or one of the others.'),
    every: duration().optional().describe('Emit the groups and start again after this long.'),
    size: count(1).optional().describe('Emit the groups and start again after this many records.'),
  })
  .describe('Groups the records that leave the top-level steps.');

const schemas = new WeakMap<Registry, z.ZodType<PipelineSettings>>();

/** Made once for a registry, since the console checks a file at every key press. */
export const pipelineSchema = (registry: Registry): z.ZodType<PipelineSettings> =>
  schemas.getOrInsertComputed(registry, schemaFor);

const NO_CONNECTORS = { sources: {}, formats: {}, steps: {}, sinks: {} } as Registry;

export const topLevelKeys = (): string[] =>
  Object.keys((pipelineSchema(NO_CONNECTORS) as unknown as z.ZodObject).shape);

function schemaFor(registry: Registry): z.ZodType<PipelineSettings> {
  const encoding = text().optional().describe('The character set, such as `windows-1252`. The default is UTF-8.');
  const formats = Object.entries(registry.formats).map(([kind, { schema, summary, blob }]) => [
    kind,
    { schema: blob ? schema : schema.safeExtend({ encoding }), summary },
  ]);
  const steps = z.array(oneOf({ ...registry.steps, include }));
  const routing = {
    when: expression().optional().describe('Take only the records for which this is true.'),
    otherwise: flag().optional().describe('Take the records that no `when` matched.'),
    from: text().optional().describe("Take an aggregate's results, or `rejects`, in place of the records."),
    steps: steps.optional().describe('Steps for this sink alone.'),
  };
  return z.strictObject({
    $schema: z.string().optional().describe('For editors.'),
    ...headShape,
    owner: text()
      .optional()
      .describe(
        'Whose output and history these are, such as `products-${market}`. Runs with one owner replace the same output.',
      ),
    takeOver: z
      .array(z.string().regex(/^[\da-f]{10}$/, 'a tag is ten hexadecimal digits'))
      .optional()
      .describe("The tags of the other output that this pipeline replaces, in place of Penstock's own choice."),
    timeout: duration()
      .refine((ms) => ms > 0, 'must be more than 0')
      .optional()
      .describe('A finite run that takes longer fails. Waits and pauses count.'),
    notify: notifySchema.optional().describe('Whom to tell when a run fails or stalls.'),
    source: oneOf(registry.sources).describe('Where the records come from.'),
    format: z
      .union([z.enum(Object.keys(registry.formats)), oneOf(Object.fromEntries(formats))])
      .optional()
      .describe("How to read them. The default follows each file's extension or content type."),
    steps: steps.prefault([]).describe('What is done to each record, in order.'),
    id: expression().optional().describe("The record's id, after the steps. The default is its `id` field."),
    sinks: z.record(name(), oneOf(registry.sinks, routing)).prefault({}).describe('Where the records go, by name.'),
    aggregates: z.record(name(), aggregateSchema).prefault({}).describe('Totals over the records, by name.'),
    rejects: z
      .strictObject({ max: share().optional().describe('More rejects than this fail the run; 0 allows none.') })
      .optional()
      .describe(
        'By default a finite run fails when its rejects pass both 5% and ten, or when it delivers nothing else.',
      ),
    charts: z.array(chartSchema).optional().describe('What the console draws. The default follows the field types.'),
    tests: testsSchema,
    units: z
      .strictObject({
        size: size()
          .optional()
          .describe('The input for one activity. By default a twelfth of the feed, within 4 to 256 MB.'),
        parallel: count(1).prefault(32).describe('How many units may be handed to workers at once.'),
      })
      .prefault({})
      .describe('How the work is shared out.'),
  }) as unknown as z.ZodType<PipelineSettings>;
}

/** The connector that a validated choice names, and its settings. */
export function chosen<T>(choice: Choice, kinds: Record<string, T>): { kind: string; connector: T; settings: unknown } {
  const kind = Object.keys(choice).find((key) => Object.hasOwn(kinds, key)) as string;
  return { kind, connector: kinds[kind] as T, settings: choice[kind] };
}
