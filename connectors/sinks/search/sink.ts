import type { Attempt } from '../../../core/attempt.ts';
import type { Context } from '../../../core/connector.ts';
import { findDocument, saveDocument } from '../../../core/documents.ts';
import { type Need, NOTHING, needOf } from '../../../core/expression.ts';
import { Fault } from '../../../core/faults.ts';
import type { Json } from '../../../core/json.ts';
import type { Item } from '../../../core/records.ts';
import type { Run, RunScope } from '../../../core/run.ts';
import {
  type DryRun,
  type Preparation,
  type PublishContext,
  type Published,
  type Sink,
  type SinkFigures,
  type SurveyContext,
  SurveyNeeded,
  type Writer,
  type WriterContext,
} from '../../../core/sink.ts';
import { abandonRun } from './abandon.ts';
import { checkSample } from './check.ts';
import { mayCopy, refuseCopies } from './copies.ts';
import { type Deleting, deletingBy, judgeDeletes } from './deletes.ts';
import { dryRunOf } from './diff/dry-run.ts';
import type { Driver, Engine } from './driver.ts';
import { doubtNotices } from './fence/channel.ts';
import { figuresOf } from './figures.ts';
import { countHeld } from './holdings.ts';
import type { Plan, Progress } from './plan.ts';
import { prepareRun } from './prepare.ts';
import { reviewRun } from './proof/review.ts';
import { approveRun, publishRun } from './publish.ts';
import { rollBack } from './rebuild.ts';
import type { NewField, Schema } from './schema/schema.ts';
import type { SearchSettings } from './settings.ts';
import { findingsOf, inferFields, judgeSurvey, surveyor } from './survey.ts';
import { tagsIn } from './tags.ts';
import { Target } from './target.ts';
import { verify } from './verify.ts';
import { openWriter } from './writer.ts';

/** `fields` names a child's field by its path, as `variants.price`, whatever the schema calls it. */
function settled(settings: SearchSettings, { blank }: Engine, context: Context): SearchSettings {
  const declared = Object.entries(settings.fields).map(([path, type]) => {
    const list = Object.keys(settings.children).find((name) => path.startsWith(`${name}.`));
    return [list === undefined ? path : blank.childPrefix(list) + path.slice(list.length + 1), type] as const;
  });
  const made = context.vectors?.filter((name) => !Object.hasOwn(settings.fields, name)) ?? [];
  const vectors = [...made, ...declared.flatMap(([path, { type }]) => (type === 'vector' ? path : []))];
  return { ...settings, fields: Object.fromEntries(declared), cutsTimes: context.timestamps, vectors };
}

export class SearchSink implements Sink {
  readonly destination: string;
  readonly needsId = true;
  readonly takesTombstones = true;
  readonly reads: Need;
  readonly needsWholeFeed: boolean;
  readonly replaces?: Sink['replaces'];
  readonly dryRun: () => DryRun;
  readonly rollback?: () => Promise<string>;
  private readonly engine: Engine;
  private readonly settings: SearchSettings;
  private readonly context: Context;
  private readonly deleting: Deleting;
  private connected: Driver | undefined;
  private template: { run: string; schema: Schema } | undefined;
  private current: { key: string; target: Target } | undefined;

  constructor(engine: Engine, settings: SearchSettings, context: Context) {
    const { collection, fields, children, mode, maxDelete } = settings;
    this.engine = engine;
    this.settings = settled(settings, engine, context);
    this.context = context;
    this.destination = engine.destination;
    const condition = settings.delete === undefined ? undefined : context.compiler.value(settings.delete, 'delete');
    this.deleting = deletingBy(condition);
    const named = Object.keys({ ...fields, ...children }).filter((name) => !name.includes('.'));
    this.reads = needOf({ fields: new Set(named), rest: true }, condition?.reads ?? NOTHING);
    const tags = (): Promise<string[]> => this.inRun(undefined, (driver) => tagsIn(driver, settings));
    this.needsWholeFeed = mode === 'sync' || mode === 'rebuild';
    if (this.needsWholeFeed) this.replaces = { maxDelete, exclusive: mode === 'rebuild', byRow: mode === 'sync', tags };
    this.dryRun = () => dryRunOf(engine, settings, context.name, (dry, own) => new SearchSink(dry, own, context));
    if (mode === 'rebuild') this.rollback = async () => rollBack(await this.driver(), collection);
  }

  stages({ replays }: Run): boolean {
    return this.settings.mode === 'rebuild' && !replays;
  }

  figures(state: Json, accepted: number): SinkFigures {
    return figuresOf([state as Progress | undefined], accepted);
  }

  async check(sample: Item[]): Promise<string[]> {
    return checkSample(await this.driver(), this.settings, sample, {
      blank: this.engine.blank,
      deleting: this.deleting,
    });
  }

  async identify(): Promise<string[]> {
    return (await this.driver()).identify();
  }

  /** Each of an id's updates counts, and not only the last. */
  async needsOrder(): Promise<boolean> {
    return this.settings.mode === 'update';
  }

  async holds(scope: RunScope): Promise<number> {
    return countHeld(await this.driver(), this.settings, scope);
  }

  async prepare(scope: RunScope, attempt: Attempt, preparation: Preparation): Promise<Plan> {
    const { mode } = this.settings;
    if (this.needsWholeFeed && scope.partial && !scope.run.replays) {
      throw new Fault(
        'pipeline',
        `sinks.${this.context.name}: mode: ${mode} needs the whole feed, and this source ${scope.stream ? 'is a stream' : 'reads only what is new'}. Use mode: upsert.`,
      );
    }
    const plan = await this.inRun(undefined, (driver) =>
      prepareRun(driver, this.settings, scope, attempt, preparation),
    );
    return { ...plan, mayCopy: mayCopy(this.context.written, scope, plan) };
  }

  async open(context: WriterContext): Promise<Writer> {
    const { scope, pass } = context;
    const plan = context.plan as Plan;
    if ((plan.deferred || (plan.deletes && !plan.surveyed)) && pass !== 'survey') throw new SurveyNeeded();
    if (plan.deferred) return surveyor(await this.templateSchema(scope), context, this.deleting);
    const target = await this.target(scope, plan);
    return pass === 'survey'
      ? surveyor(target.schema, context, this.deleting, target)
      : openWriter(target, context, this.deleting);
  }

  async adapt(context: SurveyContext): Promise<Plan> {
    const { scope, outputs } = context;
    let plan = context.plan as Plan;
    if (plan.suspect) await this.inRun(plan, (driver) => judgeSurvey(driver, this.settings, context));
    if (plan.deferred) plan = await this.create(context, inferFields(outputs, await this.templateSchema(scope), plan));
    const target = await this.target(scope, plan);
    const copies = outputs.flatMap(({ state }) => findingsOf(state).recordIds ?? []);
    await refuseCopies(target, this.context.name, copies);
    const notes = outputs.flatMap(({ state }) => findingsOf(state).runs ?? []);
    if (plan.deletes) await target.explained(() => judgeDeletes(target, this.settings, context, notes));
    await target.add(inferFields(outputs, target.schema, plan));
    return { ...plan, surveyed: true };
  }

  async review(context: PublishContext, resent: number): Promise<number[]> {
    return this.ending(context, (driver, ended) => reviewRun(driver, ended, resent));
  }

  async approve(context: PublishContext): Promise<void> {
    return this.ending(context, (driver, ended) => approveRun(driver, this.settings, ended));
  }

  async publish(context: PublishContext): Promise<Published> {
    return this.ending(context, (driver, ended) => publishRun(this.engine, driver, this.settings, ended));
  }

  async verify(context: PublishContext): Promise<void> {
    const { collection, verify: checks } = this.settings;
    if ((context.plan as Plan).mode === 'rebuild') return;
    await this.ending(context, (driver) => verify(driver, collection, checks, "The run's changes have been made."));
  }

  async recover(scope: RunScope): Promise<string[]> {
    return doubtNotices(scope, this.settings.collection, this.engine);
  }

  async abandon(scope: RunScope, plan: Json): Promise<void> {
    return abandonRun(await this.driver(), this.settings, scope, plan as Plan | undefined);
  }

  private create({ scope, attempt }: SurveyContext | PublishContext, fields: NewField[]): Promise<Plan> {
    const nothingThere = { inherited: [], suspect: false };
    return this.inRun(undefined, (driver) => prepareRun(driver, this.settings, scope, attempt, nothingThere, fields));
  }

  /** A run with no units has had no survey, so a deferred index is still to be created. */
  private async ending<T>(
    context: PublishContext,
    work: (driver: Driver, context: PublishContext) => Promise<T>,
  ): Promise<T> {
    const { store, scratch } = context.scope;
    let plan = context.plan as Plan;
    if (plan.deferred) {
      plan = (await findDocument<Plan>(store, `${scratch}/plan`)) ?? (await this.create(context, []));
      await saveDocument(store, `${scratch}/plan`, plan);
    }
    return this.inRun(plan, (driver) => work(driver, { ...context, plan }));
  }

  private async templateSchema({ run }: RunScope): Promise<Schema> {
    if (this.template?.run === run.id) return this.template.schema;
    const schema = await (await this.driver()).template?.();
    if (!schema) throw new Fault('transient', `${this.engine.title}'s default schema cannot be read at the moment.`);
    this.template = { run: run.id, schema };
    return schema;
  }

  /** The address has answered by now, so what it no longer serves is waited for. */
  private async inRun<T>(plan: Plan | undefined, work: (driver: Driver) => Promise<T>): Promise<T> {
    const driver = await this.driver();
    return work(driver).catch(async (error: unknown) => {
      throw await driver.explain(error, plan?.collection ?? this.settings.collection, plan !== undefined);
    });
  }

  private async driver(): Promise<Driver> {
    this.connected ??= await this.engine.connect(this.settings, this.context);
    return this.connected;
  }

  private async target(scope: RunScope, plan: Plan): Promise<Target> {
    const key = `${scope.run.id} ${plan.surveyed}`;
    if (this.current?.key === key) return this.current.target;
    const target = await Target.open(await this.driver(), plan, scope);
    this.current = { key, target };
    return target;
  }
}
