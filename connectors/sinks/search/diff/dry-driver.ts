import type { RunScope } from '../../../../core/run.ts';
import type { Aliases, Connection, Driver, Filter, Generations, Located, Stored, Traits } from '../driver.ts';
import type { Plan } from '../plan.ts';
import { NEW_INDEX } from '../prepare.ts';
import type { NewField, Schema } from '../schema/schema.ts';
import type { SearchSettings } from '../settings.ts';
import { Drafts } from './drafts.ts';
import { DryConnection } from './dry-connection.ts';

const nothing = async (): Promise<void> => {};

/**
 * Lets the search sink do all of a run, and asks the engine only to read. The run's index is the live one, or an empty
 * one, under the drafts. Its schema is held in memory.
 */
export class DryDriver implements Driver {
  readonly title: string;
  readonly url: string;
  readonly aliases: Aliases = {
    list: async () => new Map(),
    set: nothing,
    remove: nothing,
    takesWrites: async () => false,
  };
  readonly generations: Generations;
  readonly drafts = new Drafts();
  /** The index that the sink's name stood for when the run began. */
  live: Located | undefined;
  /** The run's index. Its `base` is the live schema, unless it starts empty. */
  target: { name: string; traits: Traits; base: Schema | undefined } | undefined;
  private readonly real: Driver;
  private readonly settings: SearchSettings;
  private readonly blank: Schema;

  constructor(real: Driver, settings: SearchSettings, blank: Schema) {
    this.title = real.title;
    this.url = real.url;
    this.generations = {
      nameFor: (run) => real.generations.nameFor(run),
      list: () => real.generations.list(),
      succeed: nothing,
      drop: nothing,
    };
    this.real = real;
    this.settings = settings;
    this.blank = blank;
  }

  link = (): string => this.real.link();
  identify = async (): Promise<string[]> => [];
  explain: Driver['explain'] = (error, index, made) => this.real.explain(error, index, made);
  locate: Driver['locate'] = () => this.real.locate();
  template = async (): Promise<Schema | undefined> => this.real.template?.();
  values: Driver['values'] = (plan, field, tags, signal) =>
    this.target?.base?.has(field) ? this.real.values(plan, field, tags, signal) : none();
  firstMark: Driver['firstMark'] = (index, from) => this.real.firstMark(index, from);
  find: Driver['find'] = (index, ids, hidden): Promise<Stored[]> => this.real.find(index, ids, hidden);
  whyIncomplete: Driver['whyIncomplete'] = (index, ids) => this.real.whyIncomplete(index, ids);
  search: Driver['search'] = (index, query, rows) => this.real.search(index, query, rows);
  commit = nothing;
  behind = async (): Promise<string[]> => [];
  epoch = async (): Promise<string> => 'dry';

  async provide({ run }: RunScope, live: Located | undefined): Promise<Located> {
    const { collection, mode } = this.settings;
    const rebuilding = mode === 'rebuild';
    const name = rebuilding ? this.generations.nameFor(run) : (live?.name ?? collection);
    const traits = live
      ? await this.real.inspect(live)
      : { ...NEW_INDEX, schema: (await this.template()) ?? this.blank, cloud: true, copied: true };
    this.live = live;
    this.target = { name, traits, base: live && !rebuilding ? traits.schema : undefined };
    return { name, unaliased: true };
  }

  async inspect(located: Located): Promise<Traits> {
    return located.name === this.target?.name ? this.target.traits : this.real.inspect(located);
  }

  async schema(index: string): Promise<Schema> {
    return index === this.target?.name ? this.target.traits.schema : this.real.schema(index);
  }

  async addFields(plan: Plan, _: Schema, fields: NewField[]): Promise<Schema> {
    const schema = await this.schema(plan.collection);
    return this.keep(schema.withFields(fields.filter(({ name }) => !schema.has(name))));
  }

  /** A vector's field waits for a record, which tells its dimensions. */
  async retypeFields(_: Plan, known: Schema, fields: NewField[]): Promise<Schema> {
    const names = fields.map(({ name }) => name);
    return this.keep(known.without(names).withFields(fields.filter(({ type }) => type !== 'vector')));
  }

  async open(plan: Plan, scope: RunScope): Promise<Connection> {
    const schema = this.target?.base;
    return new DryConnection(this.drafts, schema && { schema, connection: await this.real.open(plan, scope) });
  }

  async deleteMarked({ collection }: Plan, marks: string[]): Promise<void> {
    for await (const ids of this.ids(collection, { marks })) for (const id of ids) this.drafts.put(id, undefined);
  }

  async latestVersion(index: string): Promise<string | undefined> {
    return this.startsEmpty(index) ? '0' : this.real.latestVersion(index);
  }

  /** Only an index that starts empty is counted with its drafts: another's size matters before the first write. */
  async count(index: string, filter?: Filter): Promise<number> {
    if (filter?.ids || filter?.marks) return (await Array.fromAsync(this.ids(index, filter))).flat().length;
    if (this.startsEmpty(index)) return filter ? 0 : this.drafts.count();
    return this.target && !this.live ? 0 : this.real.count(index, filter);
  }

  /** A draft is found by its id alone. */
  async *ids(index: string, filter?: Filter): AsyncIterable<string[]> {
    const { drafts } = this;
    if (index !== this.target?.name) return yield* this.real.ids(index, filter);
    yield filter?.ids?.filter((id) => drafts.exists(id)) ?? [];
    if (this.startsEmpty(index)) return;
    for await (const ids of this.real.ids(index, filter)) yield ids.filter((id) => drafts.exists(id) === undefined);
  }

  private startsEmpty(index: string): boolean {
    return index === this.target?.name && !this.target.base;
  }

  private keep(schema: Schema): Schema {
    if (this.target) this.target.traits = { ...this.target.traits, schema };
    return schema;
  }
}

async function* none(): AsyncIterable<string[]> {}
