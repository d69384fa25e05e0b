import { type Compiler, EVERYTHING, type Expression, type Need, NOTHING, needOf } from '../../core/expression.ts';
import type { Batch } from '../../core/records.ts';
import type { Sink } from '../../core/sink.ts';
import type { TombstonePolicy } from '../../core/source.ts';
import type { Step } from '../../core/step.ts';
import { type Aggregate, compileAggregate, isWindowed } from '../aggregates/aggregate.ts';
import { Segment } from '../compile/segment.ts';
import type { Pipeline } from './pipeline.ts';
import { type Choice, chosen } from './schema.ts';
import type { Path } from './yaml-file.ts';

export interface Stage {
  /** Its place in the file. */
  name: string;
  step: Step;
}

/** The way to one sink or aggregate. */
export interface Route {
  /** A sink's name, or `aggregates.<name>`. */
  name: string;
  /** Its place in the file. */
  stage: string;
  when: Expression | undefined;
  otherwise: boolean;
  steps: Stage[];
  /** What the sink or aggregate itself names. */
  reads: Need;
  /** See `Sink.compile`. */
  compile?: Sink['compile'];
  sink?: Sink;
  aggregate?: Aggregate;
}

/** All that happens to one kind of record. */
export interface Flow {
  steps: Stage[];
  /** For each step in the pipeline's own file: how many of `steps` there are up to its end. An `include` has several. */
  stepEnds: number[];
  id: Expression;
  /** The `id` setting, if the file has one. */
  idSource: string | undefined;
  /** A record for which `id` gives nothing has its row's key. */
  idIsKey: boolean;
  routes: Route[];
  /** The way of this flow's rejects, if any sink takes them. */
  rejects: Flow | undefined;
  /** `peek` reads the source from its start. */
  tombstones?: (TombstonePolicy & { peek(signal: AbortSignal): AsyncIterable<Batch> }) | undefined;
  /** What the reader must supply. */
  need: Need;
  compiler: Compiler;
  /** The first compiled function of its own steps, and of each route's. */
  start: Segment;
  branches: Segment[];
  /** The number of rows that keeps its slow steps busy, if it has any. */
  stride: number | undefined;
}

export const aggregateRoute = (name: string): string => `aggregates.${name}`;

export async function compileFlow(pipeline: Pipeline, from: string | undefined): Promise<Flow> {
  const { settings } = pipeline.definition;
  const isSource = from === undefined;
  const steps = isSource ? await compileSteps(pipeline, settings.steps, ['steps'], false) : [];
  const idSource = isSource ? settings.id : undefined;
  const id = pipeline.compiler.value(idSource ?? defaultId(pipeline, from), 'id');
  const routes = [...(isSource ? await aggregateRoutes(pipeline) : []), ...(await sinkRoutes(pipeline, from))];
  const takesRejects = isSource && Object.values(settings.sinks).some((sink) => sink.from === 'rejects');

  const byRoutes = routes.map((route) => {
    const atEnd = route.sink ? needOf(route.reads, EVERYTHING) : route.reads;
    return needOf(route.when?.reads ?? NOTHING, needBefore(route.steps, atEnd));
  });
  let afterSteps = needOf(...byRoutes);
  // A CSV header takes the spelling of a field that is named, so `id` counts as named only where it matters.
  if (idSource !== undefined || !afterSteps.rest || routes.some(({ sink }) => sink?.needsId))
    afterSteps = needOf(afterSteps, id.reads);
  const rejects = takesRejects ? await pipeline.flow('rejects') : undefined;
  const need = needBefore(steps, afterSteps);
  const closed = !steps.some(maySplitAnyField) && !routes.some(mayReachAnyList);
  const { compiler, source } = pipeline;
  const policy = isSource && source.kind === 'stream' ? source.tombstones : undefined;
  return flowOf({
    steps,
    stepEnds: isSource ? pipeline.definition.file.stepEnds : [],
    id,
    idSource,
    idIsKey: isSource && idSource === undefined && 'key' in source,
    routes,
    rejects,
    tombstones: policy && { ...policy, peek: (signal) => source.peek(pipeline.reading(need), signal) },
    compiler,
    need: need.rest && closed ? { ...need, closed } : need,
  });
}

export function flowOf(parts: Omit<Flow, 'start' | 'branches' | 'stride'>): Flow {
  const strides = [parts, ...parts.routes].flatMap(({ steps }) =>
    steps.flatMap(({ step }) => ('timeout' in step ? (step.batch ?? 1) * (step.concurrency ?? 1) : [])),
  );
  const flow = { ...parts, stride: strides.length > 0 ? Math.max(...strides) : undefined } as Flow;
  flow.start = new Segment(flow);
  flow.branches = flow.routes.map((route) => new Segment(flow, route));
  return flow;
}

function maySplitAnyField({ step }: Stage): boolean {
  return 'apply' in step && step.needs(NOTHING).rest;
}

function mayReachAnyList({ steps, reads, aggregate }: Route): boolean {
  return steps.some(maySplitAnyField) || (aggregate !== undefined && reads.rest);
}

function needBefore(stages: Stage[], after: Need): Need {
  return stages.reduceRight((need, { step }) => step.needs(need), after);
}

/** A reject, or a window's row, is told apart by its recordId; a group of a whole run by its `by` values. */
function defaultId({ definition, source }: Pipeline, from: string | undefined): string {
  if (from === undefined) {
    const [key = 'id', ...more] = (source.kind === 'splits' && source.key) || [];
    return more.length > 0 ? 'undefined' : key === 'id' ? 'r.id' : `r[${JSON.stringify(key)}] ?? r.id`;
  }
  const aggregate = definition.settings.aggregates[from];
  if (aggregate === undefined || isWindowed(aggregate)) return 'meta.recordId';
  const by = Object.keys(aggregate.by ?? {}).map((name) => `r[${JSON.stringify(name)}]`);
  if (by.length === 0) return JSON.stringify(from);
  const text =
    "v => v === '' ? '\"\"' : (typeof v === 'object' && !(v instanceof Number) ? JSON.stringify(v) : String(v)).replace(/[\\\\|]/g, '\\\\$&')";
  return `[${by}].map(${text}).join('|')`;
}

async function compileSteps(pipeline: Pipeline, choices: Choice[], path: Path, shared: boolean): Promise<Stage[]> {
  const { steps } = pipeline.registry;
  const stages: Stage[] = [];
  for (const [at, choice] of choices.entries()) {
    const step = await pipeline.make(steps, choice, [...path, at], { shared });
    stages.push({ name: pipeline.definition.file.stageName([...path, at, chosen(choice, steps).kind]), step });
  }
  return stages;
}

async function sinkRoutes(pipeline: Pipeline, from: string | undefined): Promise<Route[]> {
  const { sinks, aggregates } = pipeline.definition.settings;
  const own = Object.entries(sinks).filter(([, settings]) => settings.from === from);
  const shared = own.length > 1 || from !== undefined || Object.keys(aggregates).length > 0;
  const routes: Route[] = [];
  for (const [name, { when, otherwise = false, steps = [] }] of own) {
    const sink = pipeline.sinks.get(name) as Sink;
    routes.push({
      name,
      stage: `sinks.${name}`,
      when: when === undefined ? undefined : pipeline.compiler.value(when),
      otherwise,
      steps: await compileSteps(pipeline, steps, ['sinks', name, 'steps'], shared),
      reads: sink.reads ?? NOTHING,
      compile: sink.compile?.bind(sink),
      sink,
    });
  }
  return routes;
}

function aggregateRoutes(pipeline: Pipeline): Promise<Route[]> {
  const routes = Object.entries(pipeline.definition.settings.aggregates).map(async ([name, settings]) => {
    const aggregate = await compileAggregate(settings, pipeline.context(['aggregates', name]));
    const stage = aggregateRoute(name);
    const { reads, compile } = aggregate;
    return { name: stage, stage, when: undefined, otherwise: false, steps: [], reads, compile, aggregate };
  });
  return Promise.all(routes);
}
