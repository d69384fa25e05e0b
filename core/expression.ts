import type { Item } from './records.ts';

/** The top-level fields that something reads from a record. */
export interface Need {
  fields: ReadonlySet<string>;
  /** It may read any other field too. */
  rest: boolean;
  /** Nothing could make records of a list that `fields` does not name. The default is true without `rest`. */
  closed?: boolean;
}

export const NOTHING: Need = { fields: new Set(), rest: false };
export const EVERYTHING: Need = { fields: new Set(), rest: true };

export function needOf(...needs: Need[]): Need {
  return { fields: new Set(needs.flatMap((need) => [...need.fields])), rest: needs.some((need) => need.rest) };
}

/** `need`, less fields that a step supplies itself. */
export function without(need: Need, supplied: readonly string[]): Need {
  return { fields: new Set([...need.fields].filter((field) => !supplied.includes(field))), rest: need.rest };
}

/** JavaScript from the pipeline file. It throws, with a message fit for a reject, where the code throws or gives NaN. */
export interface Expression {
  source: string;
  /** Opens the message of what it throws. */
  label: string;
  reads: Need;
  /** What it reads of a lookup's `row`. */
  columns: Need;
  /** The field that it picks, as `r.sku` does, if it does nothing else. */
  field: string | undefined;
  /** Outside the pipeline's function. */
  evaluate(item: Item): unknown;
}

/** `meta` in expressions and scripts. */
export interface Meta {
  file: string;
  /** When the run started, as ISO text in UTC. */
  startedAt: string;
  /** Unique to the record, and the same whenever that input is read again. */
  recordId: string;
}

export interface Compiler {
  params: Readonly<Record<string, string>>;
  startedAt: Meta['startedAt'];
  meta(item: Item): Meta;
  /** The default `label` is the source. */
  value(source: string, label?: string): Expression;
  /** A `pageExpression`, as a function of an object with its names. It throws what the code throws. */
  ofPage(source: string): (scope: object) => unknown;
}

/** An expression for each field, labelled by its name. */
export function expressionsOf(compiler: Compiler, sources: Record<string, string>): [string, Expression][] {
  return Object.entries(sources).map(([name, source]) => [name, compiler.value(source, name)]);
}

export function readsOf(expressions: [string, Expression][]): Need {
  return needOf(...expressions.map(([, { reads }]) => reads));
}
