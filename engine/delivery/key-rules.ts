// How the id of a tombstone's document is told from its key.
import { isUtf8 } from 'node:buffer';
import type { Expression } from '../../core/expression.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { type Fields, isFields, put, type Row } from '../../core/records.ts';
import { idText } from '../compile/segment.ts';
import { digest } from '../digest.ts';
import { analyse } from '../expressions/analyse.ts';
import type { Flow, Route } from '../pipeline/flow.ts';
import { Tracked } from './item.ts';

/** The id is the key itself, or the pipeline's `id` applied to the key. */
type Rule = 'itself' | 'applied';

/** What a sink's records have shown. It enters Temporal, so it holds no key. */
export type KeyEvidence = {
  /** Those that had a key. */
  records: number;
  /** For each rule, the first message that broke it. */
  broken: Partial<Record<Rule, string>>;
  /** Hashes of the forms of their keys. */
  forms: string[];
};

const MOST_FORMS = 32;

export function keyText({ messageKey }: Row): string | undefined {
  const text = messageKey && isUtf8(messageKey) ? messageKey.toString() : undefined;
  return text && !text.includes('\0') ? text : undefined;
}

/** A JSON object or string is read as that, less the envelope of Kafka Connect. Any other key is its text. */
function keyValue(key: string): unknown {
  if (!/^\s*["{]/.test(key)) return key;
  try {
    const value = fromJson(key);
    return isFields(value) && 'schema' in value && 'payload' in value ? value.payload : value;
  } catch {
    return key;
  }
}

const hashOf = (form: string): string => digest(form).slice(0, 12);

const evaluate = (expression: Expression, record: Fields, row: Row): string | undefined =>
  idText(expression.evaluate(new Tracked(record, row, '', '')));

/** For one sink. A rule counts only while every record that the sink was given bears it out. */
export class KeyRules {
  readonly evidence: KeyEvidence;
  private readonly flow: Flow;
  /** What `id` reads, each with the name under which a key would have it. None if it needs more than a record. */
  private readonly inputs: { path: string[]; name: string }[];
  private readonly isPlain: boolean;
  /** No step can change what `id` reads, or make several records of one. */
  private readonly isDirect: boolean;
  private lastForm: string | undefined;

  constructor(flow: Flow, route: Route, evidence?: KeyEvidence) {
    const { paths, picks, reads, usesMeta } = analyse(flow.id.source);
    const sourceOf = (field: string): string | undefined =>
      flow.steps.reduceRight<string | undefined>((name, { step }) => name && step.sourceOf?.(name), field);
    this.flow = flow;
    this.evidence = structuredClone(evidence) ?? { records: 0, broken: {}, forms: [] };
    this.inputs = (reads.rest || usesMeta ? [] : paths).map((path) => ({
      path,
      name: (path.length === 1 && sourceOf(path[0] as string)) || (path.at(-1) as string),
    }));
    this.isPlain = picks === 'value';
    this.isDirect =
      [...reads.fields].every(sourceOf) && route.steps.every(({ step }) => 'compile' in step || step.sourceOf);
  }

  /** The sink is given a record of this row, under this id. */
  see(row: Row, id: string): void {
    if (row.messageKey === undefined) return;
    const { broken, forms } = this.evidence;
    const key = keyText(row);
    this.evidence.records++;
    if (key !== id) broken.itself ??= row.origin.file;
    if (broken.applied) return;
    const value = key && keyValue(key);
    if (this.applied(value, row) !== id) broken.applied = row.origin.file;
    const form = this.formOf(value);
    if (form === this.lastForm || forms.length >= MOST_FORMS) return;
    this.lastForm = form;
    if (!forms.includes(hashOf(form))) forms.push(hashOf(form));
  }

  /** Throws, with the reason for a reject, if the id cannot be told. */
  idOf(key: string, row: Row): string {
    const value = keyValue(key);
    const given = this.flow.tombstones?.id;
    if (given) {
      const id = evaluate(given, { key: value }, row);
      if (id === undefined) throw new Error(`tombstones.id: ${given.source} gave no text or number`);
      return id;
    }
    const { records, broken, forms } = this.evidence;
    const ids = new Set<string | undefined>();
    if (records > 0 && !broken.itself) ids.add(key);
    if (records > 0 ? !broken.applied && forms.includes(hashOf(this.formOf(value))) : this.speaksForItself(value))
      ids.add(this.applied(value, row));
    const [id] = ids;
    if (id !== undefined && ids.size === 1) return id;
    let why = "its id cannot be told, since the key is unlike those of this sink's records";
    if (records === 0) why = 'the topic has no record that shows which id a key gets';
    else if (broken.itself && broken.applied) why = `ids do not follow from keys, as ${broken.applied} shows`;
    throw new Error(`${why}. Set "tombstones: { id: ... }" to an expression of r.key, or "tombstones: skip"`);
  }

  /** With no record to go by, a key must name just the fields that the id is made of, or be its one plain field. */
  private speaksForItself(value: unknown): boolean {
    return this.isDirect && (isFields(value) ? Object.keys(value).every((name) => this.reads(name)) : this.isPlain);
  }

  private reads(member: string): boolean {
    return this.inputs.some(({ name }) => name === member);
  }

  /** All of a key that does not go into the id. Where that differs, it may be another table's key or another tenant's. */
  private formOf(value: unknown): string {
    if (!isFields(value)) return '';
    const names = Object.keys(value).sort();
    return toJson(names.map((name) => (names.length === 1 || this.reads(name) ? name : [name, value[name]])));
  }

  /** The pipeline's id for a record that has the key's values wherever the id looks. */
  private applied(value: unknown, row: Row): string | undefined {
    const members = isFields(value) ? value : { value };
    const [only, ...more] = Object.values(members);
    const record: Fields = {};
    for (const { path, name } of this.inputs) {
      const member = more.length === 0 ? only : Object.hasOwn(members, name) ? members[name] : undefined;
      if (member === undefined) return undefined;
      let holder = record;
      for (const step of path.slice(0, -1)) {
        if (!Object.hasOwn(holder, step)) put(holder, step, {});
        holder = Object(holder[step]);
      }
      put(holder, path.at(-1) as string, member);
    }
    try {
      return this.inputs.length > 0 ? evaluate(this.flow.id, record, row) : undefined;
    } catch {
      return undefined;
    }
  }
}
