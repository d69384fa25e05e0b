// Solr's Schema API rebuilds the whole schema for each field. A new collection gets its fields in its schema's file.

import { type Client, unlessRefused } from '../../search/client.ts';
import type { NewField } from '../../search/schema/schema.ts';
import { commandsFor } from './commands.ts';
import { type Definition, type FieldType, SolrSchema } from './schema.ts';

export const SCHEMA_FILE = 'managed-schema.xml';
const END = /<\/schema>\s*$/;

/** The schema of Solr's `_default` configset, from which a missing collection is made. */
export class Template {
  readonly schema: SolrSchema;
  private readonly xml: string;

  /** Undefined if this user may not read it, or if it is not all in one plain file. */
  static async load(client: Client): Promise<Template | undefined> {
    const query = { path: `/configs/_default/${SCHEMA_FILE}`, detail: true };
    const reply = await client
      .json<{ znode?: { data?: string } }>({ path: 'admin/zookeeper', query })
      .catch(unlessRefused);
    const xml = reply?.znode?.data ?? '';
    return END.test(xml) && !/<!DOCTYPE|<xi:|<fields>|\$\{/.test(withoutComments(xml)) ? new Template(xml) : undefined;
  }

  private constructor(xml: string) {
    const text = withoutComments(xml);
    this.xml = xml;
    this.schema = new SolrSchema({
      version: Number(elementsOf<{ version?: string }>(text, 'schema')[0]?.version),
      uniqueKey: /<uniqueKey>\s*([^<\s]+)/.exec(text)?.[1] ?? 'id',
      fields: elementsOf<Definition>(text, 'field'),
      dynamicFields: elementsOf<Definition>(text, 'dynamicField'),
      fieldTypes: elementsOf<FieldType>(text, 'fieldType'),
    });
  }

  /** The file with these fields. Undefined if one needs a type of text that it lacks. */
  withFields(fields: NewField[]): string | undefined {
    const commands = commandsFor(
      this.schema,
      fields.filter(({ name }) => !this.schema.has(name)),
      true,
    );
    if (commands['add-field-type'].some(({ analyzer }) => analyzer)) return undefined;
    const added = [
      ...commands['add-field-type'].map((type) => element('fieldType', type)),
      ...commands['add-field'].map((field) => element('field', field)),
      ...commands['add-copy-field'].map((copy) => element('copyField', copy)),
    ];
    return this.xml.replace(END, (end) => added.join('') + end);
  }
}

const withoutComments = (xml: string): string => xml.replace(/<!--.*?-->/gs, '');

function elementsOf<T>(xml: string, tag: string): T[] {
  return [...xml.matchAll(new RegExp(`<${tag}\\s([^>]*)>`, 'gi'))].map(([, attributes = '']) => {
    const pairs = [...attributes.matchAll(/(\w+)\s*=\s*(["'])(.*?)\2/gs)];
    return Object.fromEntries(
      pairs.map(([, name, , value]) => [name, value === 'true' || (value !== 'false' && value)]),
    );
  });
}

function element(tag: string, attributes: object): string {
  const quoted = (value: unknown): string => String(value).replace(/[^\w.-]/gu, (one) => `&#${one.codePointAt(0)};`);
  const pairs = Object.entries(attributes).map(([name, value]) => ` ${name}="${quoted(value)}"`);
  return `  <${tag}${pairs.join('')}/>\n`;
}
