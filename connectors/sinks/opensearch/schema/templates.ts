// Penstock maps each field before it writes, so OpenSearch never gets to apply an index's dynamic templates itself.
import type { NewField } from '../../search/schema/schema.ts';
import type { Property } from './mapping.ts';

/** `declared` is set if its type was not inferred. */
export type Addition = NewField & { declared?: boolean };

type Patterns = string | string[];

export interface DynamicTemplate {
  match?: Patterns;
  unmatch?: Patterns;
  path_match?: Patterns;
  path_unmatch?: Patterns;
  match_pattern?: string;
  match_mapping_type?: Patterns;
  mapping?: Property;
}

/** What OpenSearch would detect in such a field's JSON, where that is not `string`. */
const DETECTED = new Set(['long', 'double', 'boolean', 'date']);

/** In a pattern, `*` stands for any text. */
export function matches(pattern: string, name: string): boolean {
  return new RegExp(`^${pattern.split('*').map(RegExp.escape).join('.*')}$`, 's').test(name);
}

/** The mapping that the first template to match gives a field whose type was inferred. */
export function templateFor(
  { name, type, declared }: Addition,
  own: Property,
  templates: Record<string, DynamicTemplate>[],
): Property | undefined {
  if (declared || type === 'children') return undefined;
  const key = name.slice(name.lastIndexOf('.') + 1);
  const detected = DETECTED.has(type) ? type : 'string';
  const { mapping } =
    templates.flatMap(Object.values).find((template: DynamicTemplate) => {
      const isRegex = template.match_pattern === 'regex';
      const fits = (patterns: Patterns | undefined, text: string): boolean | undefined =>
        patterns === undefined
          ? undefined
          : [patterns].flat().some((one) => (isRegex ? new RegExp(`^(?:${one})$`).test(text) : matches(one, text)));
      return (
        [template.match_mapping_type ?? '*'].flat().some((one) => one === '*' || one === detected) &&
        ![fits(template.match, key), fits(template.path_match, name)].includes(false) &&
        ![fits(template.unmatch, key), fits(template.path_unmatch, name)].includes(true)
      );
    }) ?? {};
  if (!mapping) return undefined;
  const text = JSON.stringify({ type: own.type, ...mapping });
  return JSON.parse(text.replaceAll('{name}', key).replace(/\{dynamic_?type\}/gi, String(own.type)));
}
