import type { Chunk } from '../../core/chunk.ts';
import type { Value } from '../../core/code.ts';
import type { Need } from '../../core/expression.ts';
import { isNumeric } from '../../core/numbers.ts';
import { type Fields, isNested, keySource } from '../../core/records.ts';
import type { Shape } from '../../core/shape.ts';
import type { BatchStep } from '../../core/step.ts';
import { mayOverlap } from '../delivery/reach.ts';
import type { Flow, Route, Stage } from '../pipeline/flow.ts';
import { hasTrail, mark } from '../watchdog.ts';
import { FunctionBuilder } from './builder.ts';
import { objectOf } from './fields.ts';

const MOST_SHAPES = 500;

/** Takes one record as far as it can go without waiting. The first argument is the delivery's `Router`. */
export type Compiled = (router: unknown, input: Fields | Chunk, words?: Int32Array, at?: number) => void;

export function idText(value: unknown): string | undefined {
  if (typeof value === 'string') return value.trim() === '' ? undefined : value;
  return isNumeric(value) || typeof value === 'boolean' ? String(value) : undefined;
}

/**
 * The steps up to the next batch step, or else up to the sinks and with them: the flow's own steps, or those of one
 * route. It is compiled once for records that are objects, and once for each shape of cells.
 */
export class Segment {
  /** The batch step that ends it, that step's index, and what follows. */
  readonly cut: { name: string; step: BatchStep; index: number; next: Segment } | undefined;
  readonly route: Route | undefined;
  /** The index of its first step. */
  readonly first: number;
  private readonly flow: Flow;
  private readonly steps: Stage[];
  private readonly byShape = new WeakMap<Shape, Compiled>();
  private readonly byKey = new Map<string, Compiled>();
  private forObjects: Compiled | undefined;

  constructor(flow: Flow, route?: Route, first = 0) {
    this.flow = flow;
    this.route = route;
    this.first = first;
    this.steps = (route ?? flow).steps;
    const index = this.steps.findIndex(({ step }, at) => at >= first && 'apply' in step);
    const { name = '', step } = this.steps[index] ?? {};
    this.cut = step && { name, step: step as BatchStep, index, next: new Segment(flow, route, index + 1) };
  }

  compiled(shape?: Shape): Compiled {
    if (shape === undefined) {
      this.forObjects ??= this.compile('$input');
      return this.forObjects;
    }
    let compiled = this.byShape.get(shape);
    if (compiled === undefined) {
      const { key } = shape;
      if (this.byKey.size === MOST_SHAPES) this.byKey.clear();
      compiled = this.byKey.get(key) ?? this.compile(shape);
      this.byKey.set(key, compiled);
      this.byShape.set(shape, compiled);
    }
    return compiled;
  }

  private compile(input: Shape | string): Compiled {
    const { flow, route, cut } = this;
    const code = new FunctionBuilder(flow.compiler, input, (record) => `$router.item(${record}, $id)`);
    code.line('var $id, $reached = false, $whole;');
    if (!route) code.filtering = '$router.counts.filtered++; return;';
    for (let at = this.first; at < (cut?.index ?? this.steps.length); at++) this.step(code, at);
    if (cut) {
      this.enter(code, cut.name, cut.step.reads);
      code.line(`$router.waiting.push(${code.item()});`);
    } else if (route) {
      code.line(`$router.reach(); $id = $router.partId() ?? ${code.use(idText)}(${code.field('id')});`);
      this.deliver(code, route);
    } else this.distribute(code);
    return code.finish(typeof input === 'string' ? '$router, $input' : '$router, $chunk, $words, $at');
  }

  private step(code: FunctionBuilder, at: number): void {
    const { name, step } = this.steps[at] as Stage;
    const stage = JSON.stringify(name);
    const failed = this.route
      ? `$router.refuse(${this.indexOf(this.route)}, ${stage}, $error)`
      : `$router.reject(${stage}, $error, $router.earlyId(${this.earlyFields(code, at)}))`;
    this.enter(code, name, step.reads);
    code.line('try {');
    if ('compile' in step) step.compile(code);
    code.line(`} catch ($error) { return ${failed}; }`);
    if (!this.route) code.line(`$router.passed[${at}]++;`);
  }

  /** Each field that the id is made of, with its name before the step `at`. None if a step from there on may change one. */
  idSources(at: number): [field: string, source: string][] | undefined {
    const { fields, rest } = this.flow.id.reads;
    const ahead = this.steps.slice(at);
    const sources = [...fields].flatMap((field): [string, string][] => {
      const source = ahead.reduceRight<string | undefined>((name, { step }) => name && step.sourceOf?.(name), field);
      return source === undefined ? [] : [[field, source]];
    });
    return rest || sources.length < fields.size ? undefined : sources;
  }

  private earlyFields(code: FunctionBuilder, at: number): string {
    const members = this.idSources(at)?.map(([field, source]) => `${keySource(field)}: ${code.field(source)}`);
    return members ? `{${members}}` : 'undefined';
  }

  /** Gives the record its id, and hands it to each route that wants it. */
  private distribute(code: FunctionBuilder): void {
    const { id, idSource, idIsKey, routes } = this.flow;
    const guarded = (stage: string, reads: Need | undefined, evaluate: () => Value): Value => {
      this.enter(code, stage, reads);
      code.line('try {');
      const value = evaluate();
      code.line(`} catch ($error) { return $router.reject(${JSON.stringify(stage)}, $error, ${idCode}); }`);
      return value;
    };
    let idCode = 'undefined';
    const value = guarded('id', idSource === undefined ? undefined : id.reads, () => {
      const given = code.evaluate(id);
      const problem = JSON.stringify(`id: ${idSource} must give a text or a number`);
      if (idSource !== undefined && typeof given.template !== 'number')
        code.line(`if (${code.use(isNested)}(${given.code})) throw new Error(${problem});`);
      return given;
    });
    // Many sinks never ask for it.
    idCode = `($id ??= ${code.use(idText)}(${value.code})${idIsKey ? ' ?? $router.row().key' : ''})`;
    const matches = routes.map(
      ({ when, stage }) => when && guarded(`${stage}.when`, when.reads, () => code.evaluate(when)).code,
    );
    if (mayOverlap(this.flow)) code.line('$router.beginRouting();');
    for (const [at, route] of routes.entries()) {
      const wanted = route.otherwise ? `!(${matches.filter(Boolean).join(' || ') || false})` : (matches[at] ?? true);
      code.line(`if (${wanted} && $router.open[${at}] !== undefined) {`);
      if (route.steps.length === 0) this.deliver(code, route, idCode);
      else
        code.line(
          `$whole ??= $router.item(undefined, ${idCode}); $router.branch(${at}, $whole, {...${code.record()}});`,
        );
      code.line('}');
    }
    code.line('if ($whole) $whole.reached = $reached;');
    code.line('if ($reached) $router.counts.delivered++; else $router.counts.filtered++;');
  }

  private deliver(code: FunctionBuilder, route: Route, id = '$id'): void {
    const index = this.indexOf(route);
    this.enter(code, route.stage, route.reads);
    if (mayOverlap(this.flow)) code.line(`$router.arrive(${index});`);
    code.line('$reached = true; try {');
    if (route.sink?.needsId)
      code.line(`if (${id} === undefined) throw new Error(${JSON.stringify(this.missingId())});`);
    if (route.sink?.takesTombstones && this.flow.tombstones?.deletes && !this.flow.tombstones.id)
      code.line(`$router.tombstones?.rules[${index}].see($router.row(), ${id});`);
    const outlet = code.local(`$router.outlets[${index}]`).code;
    const item = route.compile ? route.compile(code, code.local(`${outlet}.writer`).code) : code.item();
    code.line(item === undefined ? `${outlet}.accepted++;` : `${id}; ${outlet}.take(${item});`);
    code.line(`} catch ($error) { $router.refuse(${index}, ${JSON.stringify(route.stage)}, $error, ${id}); }`);
  }

  /** Opens a stage: notes which of the fields that it names some record has. */
  private enter(code: FunctionBuilder, stage: string, reads: Need | undefined): void {
    code.line(`\n// ${JSON.stringify(stage)}`);
    if (hasTrail()) code.line(`${code.use(mark)}(${JSON.stringify(stage)}, $router.row());`);
    if (!reads?.fields.size) return;
    const { fields } = code;
    const names = fields && Object.entries(fields).map(([name, { present }]) => [name, { code: '0', present }]);
    const watch = `$router.watches[${JSON.stringify(stage)}]`;
    code.line(
      `if (${watch}.unseen > 0) ${watch}.look(${names ? objectOf(Object.fromEntries(names)) : code.record()});`,
    );
  }

  private indexOf(route: Route): number {
    return this.flow.routes.indexOf(route);
  }

  private missingId(): string {
    const { idSource } = this.flow;
    if (idSource !== undefined) return `the id is missing: ${idSource} gave no value`;
    return 'the id is missing: set "id:" to an expression such as r.sku, or to meta.recordId, with mode: rebuild, if the records have none';
  }
}
