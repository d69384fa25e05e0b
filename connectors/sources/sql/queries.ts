// The SQL that the source runs. The parents' query is `p` in it, and a child's is `c`.
import type { Column, Driver } from './driver.ts';
import type { Child, Layout, Relation, UserQueries } from './layout.ts';
import { selecting, type UserQuery } from './query-text.ts';
import { joined, type Statement, sql } from './statement.ts';

/** The cells of a key, as the driver gave them. */
export type Key = string[];

/** The keys above `after`, and up to `through`. Keys that the database takes for equal are thus in one range. */
export type Range = { after?: Key | undefined; through?: Key | undefined };

/** For the parents and for each child: the `changed` below which a row is known by that alone. */
export type Horizons = (string | null)[];

export class Queries {
  readonly driver: Driver;
  readonly layout: Layout;
  private readonly written: UserQueries;
  private readonly key: string;

  constructor(driver: Driver, written: UserQueries, layout: Layout) {
    this.driver = driver;
    this.written = written;
    this.layout = layout;
    this.key = this.names('p', layout.key).join(', ');
  }

  sample(rows: number): Statement {
    return sql`select * from ${this.from(0)} limit ${String(rows)}`;
  }

  nullKey(column: Column): Statement {
    return sql`select 1 from ${this.from(0)} where p.${this.driver.name(column.name)} is null limit 1`;
  }

  /** The latest `changed` of the parents, at 0, or of a child. */
  latest(relation: number, changed: Column): Statement {
    return sql`select max(${this.names(relation > 0 ? 'c' : 'p', [changed])}) from ${this.from(relation)}`;
  }

  /** The key that is so many rows on. */
  boundary(after: Key | undefined, rows: number): Statement {
    const { key } = this;
    return sql`select ${key} from ${this.from(0)} where ${this.within({ after })} order by ${key} limit 1 offset ${String(rows - 1)}`;
  }

  /** `only` narrows the range to these keys. */
  parents(range: Range, only?: Key[]): Statement {
    const columns = this.names('p', this.layout.parent.columns).join(', ');
    return sql`select ${columns} from ${this.from(0)} where ${this.within(range, only)} order by ${this.key}`;
  }

  /** Each row has its parent's key before its own columns. They come in the parents' order. */
  children(at: number, range: Range, only?: Key[]): Statement {
    const { columns, order } = this.layout.children[at] as Child;
    const terms = order.map(({ column, direction }) => `, c.${this.driver.name(column.name)}${direction}`).join('');
    const own = this.names('c', columns).join(', ');
    return sql`select ${this.key}, ${own} from ${this.family(at, range, only)} order by ${this.key}${terms}`;
  }

  /** For each key: its cells, how many rows have it, and for each of `horizons` a sum that stands for the row and its children. */
  fingerprints(range: Range, horizons: Horizons[]): Statement {
    const { parent, children, key } = this.layout;
    const keys = key.map((_, at) => `k${at}`);
    const cells = this.names('p', key).map((name, at) => `${name} as k${at}`);
    const selects = [parent, ...children].map((relation, at) => {
      const prints = horizons.map((one, nth) => sql`${this.fingerprint(relation, at, one[at])} as f${String(nth)}`);
      const from = at > 0 ? this.family(at - 1, range) : sql`${this.from(0)} where ${this.within(range)}`;
      return sql`select ${joined([...cells, `${at > 0 ? 0 : 1} as n`, ...prints], ', ')} from ${from}`;
    });
    const sums = ['n', ...horizons.map((_, nth) => `f${nth}`)].map((name) => `sum(${name})`);
    return sql`select ${[...keys, ...sums].join(', ')} from (${joined(selects, ' union all ')}) as u group by ${keys.join(', ')}`;
  }

  /** A child's first column, which is usually its key, tells it from another that has taken its place. */
  private fingerprint({ columns, changed }: Relation, at: number, horizon: string | null | undefined): Statement {
    const [table, { driver }] = [at > 0 ? 'c' : 'p', this];
    const child = this.layout.children[at - 1];
    const added = child?.added.map((term) => child.order[term]?.column as Column) ?? [];
    const content = driver.hash(table, [...columns, ...added], 2 * at);
    if (!changed || !horizon) return [content];
    const stamp = driver.hash(table, at > 0 ? [changed, columns[0] as Column] : [changed], 2 * at + 1);
    return sql`case when ${this.names(table, [changed])} < ${driver.value(changed, horizon)} then ${stamp} else ${content} end`;
  }

  private from(relation: number): Statement {
    const added = this.layout.children[relation - 1]?.added ?? [];
    return sql`(${selecting(this.written[relation] as UserQuery, added)}) as ${relation > 0 ? 'c' : 'p'}`;
  }

  /** A child joined to the parents of a range. */
  private family(at: number, range: Range, only?: Key[]): Statement {
    const { match } = this.layout.children[at] as Child;
    const on = match.map(([child, parent]) => `${this.names('c', [child])} = ${this.names('p', [parent])}`);
    const conditions = [this.within(range, only)];
    // A planner does not carry a range over a join. Texts may be in another collation there.
    const [first] = this.layout.key as [Column];
    const [own] = match.find(([child, parent]) => parent.name === first.name && child.type === first.type) ?? [];
    for (const [bound, sign] of own && own.kind !== 'text' && !only ? LIMITS : []) {
      const [cell] = range[bound] ?? [];
      if (cell !== undefined)
        conditions.push(sql`${this.names('c', [own as Column])} ${sign} ${this.driver.value(first, cell)}`);
    }
    return sql`${this.from(0)} join ${this.from(at + 1)} on ${on.join(' and ')} where ${joined(conditions, ' and ')}`;
  }

  private within({ after, through }: Range, only?: Key[]): Statement {
    if (only)
      return sql`(${this.key}) in (${joined(
        only.map((key) => this.tuple(key)),
        ', ',
      )})`;
    const bounds = [after && this.beyond(after, '>', '>'), through && this.beyond(through, '<', '<=')];
    return joined(['1 = 1', ...bounds.filter((bound) => bound !== undefined)], ' and ');
  }

  private tuple(key: Key): Statement {
    const values = this.layout.key.map((column, at) => this.driver.value(column, key[at] as string));
    return values.length > 1 ? sql`(${joined(values, ', ')})` : (values[0] as Statement);
  }

  /** A comparison of keys, spelt out, since MySQL uses no index for one of rows. */
  private beyond(key: Key, sign: string, last: string, at = 0): Statement {
    const column = this.layout.key[at] as Column;
    const [name, value] = [this.names('p', [column]), this.driver.value(column, key[at] as string)];
    if (at === key.length - 1) return sql`${name} ${last} ${value}`;
    return sql`${name} ${sign}= ${value} and (${name} ${sign} ${value} or ${this.beyond(key, sign, last, at + 1)})`;
  }

  private names(table: string, columns: Column[]): string[] {
    return columns.map(({ name }) => `${table}.${this.driver.name(name)}`);
  }
}

const LIMITS = [
  ['after', '>='],
  ['through', '<='],
] as const;
