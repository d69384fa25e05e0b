import type { Attempt } from '../../../core/attempt.ts';
import type { Context } from '../../../core/connector.ts';
import { findDocument, saveDocument } from '../../../core/documents.ts';
import type { Need } from '../../../core/expression.ts';
import { Fault } from '../../../core/faults.ts';
import type { Json } from '../../../core/json.ts';
import type { Item } from '../../../core/records.ts';
import type { RunScope } from '../../../core/run.ts';
import {
  type Preparation,
  type PublishContext,
  type Published,
  type Sink,
  type SurveyContext,
  SurveyNeeded,
  type Writer,
  type WriterContext,
} from '../../../core/sink.ts';
import { abandonRun } from './abandon.ts';
import { checkSample } from './check.ts';
import { originOf, SolrClient } from './cluster/client.ts';
import { explainAbsence } from './cluster/collections.ts';
import { identify } from './cluster/identity.ts';
import { mayCopy, refuseCopies } from './copies.ts';
import { doubtNotices } from './fence/channel.ts';
import { countHeld } from './holdings.ts';
import type { Plan } from './plan.ts';
import { prepareRun } from './prepare.ts';
import { reviewRun } from './proof/review.ts';
import { approveRun, publishRun } from './publish.ts';
import { rollBack } from './rebuild.ts';
import type { NewField } from './schema/additions.ts';
import type { Schema } from './schema/schema.ts';
import { Template } from './schema/template.ts';
import type { SolrSettings } from './settings.ts';
import { findingsOf, inferFields, judgeSurvey, surveyor } from './survey.ts';
import { tagsIn } from './tags.ts';
import { Target } from './target.ts';
import { openWriter } from './writer.ts';

export class SolrSink implements Sink {
  readonly destination: string;
  readonly needsId = true;
  readonly reads: Need;
  readonly needsWholeFeed: boolean;
  readonly replaces?: Sink['replaces'];
  readonly rollback?: () => Promise<string>;
  private readonly settings: SolrSettings;
  private readonly context: Context;
  private connected: SolrClient | undefined;
  private template: { run: string; schema: Schema } | undefined;
  private current: { key: string; target: Target } | undefined;

  constructor(settings: SolrSettings, context: Context) {
    const { url, zkHost, collection, fields, mode, maxDelete } = settings;
    this.settings = { ...settings, cutsTimes: context.timestamps };
    this.context = context;
    this.destination = `${zkHost ?? url?.map(originOf).sort().join(',') ?? 'solr'}/${collection}`;
    this.reads = { fields: new Set(Object.keys(fields).filter((name) => !name.includes('.'))), rest: true };
    const tags = (): Promise<string[]> => this.inRun(undefined, (client) => tagsIn(client, settings));
    this.needsWholeFeed = mode !== 'upsert';
    if (this.needsWholeFeed) this.replaces = { maxDelete, exclusive: mode === 'rebuild', byRow: mode === 'sync', tags };
    if (mode === 'rebuild') this.rollback = async () => rollBack(await this.client(), collection);
  }

  async check(sample: Item[]): Promise<string[]> {
    return checkSample(await this.client(), this.settings, sample);
  }

  async identify(): Promise<string[]> {
    return identify(await this.client(), this.settings.collection);
  }

  async holds(scope: RunScope): Promise<number> {
    return countHeld(await this.client(), this.settings, scope);
  }

  async prepare(scope: RunScope, attempt: Attempt, preparation: Preparation): Promise<Plan> {
    const { mode } = this.settings;
    if (mode !== 'upsert' && scope.partial && !scope.run.replays) {
      throw new Fault(
        'pipeline',
        `sinks.${this.context.name}: mode: ${mode} needs the whole feed, and this source ${scope.stream ? 'is a stream' : 'reads only what is new'}. Use mode: upsert.`,
      );
    }
    const plan = await this.inRun(undefined, (client) =>
      prepareRun(client, this.settings, scope, attempt, preparation),
    );
    return { ...plan, mayCopy: mayCopy(this.context.written, scope, plan) };
  }

  async open(context: WriterContext): Promise<Writer> {
    const { scope, pass } = context;
    const plan = context.plan as Plan;
    if (plan.deferred && pass !== 'survey') throw new SurveyNeeded();
    if (plan.deferred) return surveyor(await this.templateSchema(scope), context);
    const target = await this.target(scope, plan);
    return pass === 'survey' ? surveyor(target.schema, context, target) : openWriter(target, context);
  }

  async adapt(context: SurveyContext): Promise<Plan> {
    const { scope, outputs } = context;
    let plan = context.plan as Plan;
    if (plan.suspect) await this.inRun(plan, (client) => judgeSurvey(client, this.settings, context));
    if (plan.deferred) plan = await this.create(context, inferFields(outputs, await this.templateSchema(scope), plan));
    const target = await this.target(scope, plan);
    const copies = outputs.flatMap(({ state }) => findingsOf(state).recordIds ?? []);
    await refuseCopies(target, this.context.name, copies);
    await target.add(inferFields(outputs, target.schema, plan));
    return { ...plan, surveyed: true };
  }

  async review(context: PublishContext, resent: number): Promise<number[]> {
    return this.ending(context, (client, settled) => reviewRun(client, settled, resent));
  }

  async approve(context: PublishContext): Promise<void> {
    return this.ending(context, (client, settled) => approveRun(client, this.settings, settled));
  }

  async publish(context: PublishContext): Promise<Published> {
    return this.ending(context, (client, settled) => publishRun(client, this.settings, settled));
  }

  async recover(scope: RunScope): Promise<string[]> {
    return doubtNotices(scope, this.settings.collection);
  }

  async abandon(scope: RunScope, plan: Json): Promise<void> {
    return abandonRun(await this.client(), this.settings, scope, plan as Plan | undefined);
  }

  private create({ scope, attempt }: SurveyContext | PublishContext, fields: NewField[]): Promise<Plan> {
    const nothingThere = { inherited: [], suspect: false };
    return this.inRun(undefined, (client) => prepareRun(client, this.settings, scope, attempt, nothingThere, fields));
  }

  /** A run with no units has had no survey, so a deferred collection is still to be created. */
  private async ending<T>(
    context: PublishContext,
    work: (client: SolrClient, context: PublishContext) => Promise<T>,
  ): Promise<T> {
    const { store, scratch } = context.scope;
    let plan = context.plan as Plan;
    if (plan.deferred) {
      plan = (await findDocument<Plan>(store, `${scratch}/plan`)) ?? (await this.create(context, []));
      await saveDocument(store, `${scratch}/plan`, plan);
    }
    return this.inRun(plan, (client) => work(client, { ...context, plan }));
  }

  private async templateSchema({ run }: RunScope): Promise<Schema> {
    if (this.template?.run === run.id) return this.template.schema;
    const schema = (await Template.load(await this.client()))?.schema;
    if (!schema) throw new Fault('transient', "Solr's _default configset cannot be read at the moment.");
    this.template = { run: run.id, schema };
    return schema;
  }

  /** The address has answered by now, so what it no longer serves is waited for. */
  private async inRun<T>(plan: Plan | undefined, work: (client: SolrClient) => Promise<T>): Promise<T> {
    const client = await this.client();
    return work(client).catch(async (error: unknown) => {
      throw await explainAbsence(client, plan?.collection ?? this.settings.collection, error, plan !== undefined);
    });
  }

  private async client(): Promise<SolrClient> {
    this.connected ??= await SolrClient.connect(this.settings, this.context);
    return this.connected;
  }

  private async target(scope: RunScope, plan: Plan): Promise<Target> {
    const key = `${scope.run.id} ${plan.surveyed}`;
    if (this.current?.key === key) return this.current.target;
    const target = await Target.open(await this.client(), plan, scope);
    this.current = { key, target };
    return target;
  }
}
