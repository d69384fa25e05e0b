import * as z from 'zod';
import type { Registry } from '../../core/connector.ts';
import { pipelineSchema } from './schema.ts';

/** The part of JSON Schema that is used here. The first of several types is the one to offer in a form. */
export interface JsonSchema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  const?: unknown;
  pattern?: string;
  minLength?: number;
  minItems?: number;
  required?: string[];
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
  /** How core/settings.ts marks a value: `expression`, `duration` and so on. */
  'x-kind'?: string;
  [keyword: string]: unknown;
}

const PLACEHOLDER = String.raw`\$\{[^}]+\}`;
const AMOUNT = String.raw`\d+(\.\d+)? ?`;

/** JSON Schema's patterns have no flag for it. */
function anyCase(words: string): string {
  return words.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
}

const SCALARS: Record<string, JsonSchema> = {
  count: { type: ['integer', 'string'], minimum: 0, pattern: String.raw`^\d+$` },
  flag: { type: ['boolean', 'string'], pattern: `^(${anyCase('true|false')})$` },
  duration: {
    type: ['string', 'integer'],
    minimum: 0,
    maximum: 0,
    pattern: `^(0|${AMOUNT}(${anyCase('ms|s|m|h|d')}))$`,
  },
  size: { type: ['string'], pattern: `^${AMOUNT}(${anyCase('b|kb|mb|gb')})$` },
  share: { type: ['string', 'integer'], minimum: 0, pattern: String.raw`^(\d+|${AMOUNT}%)$` },
};

/**
 * Penstock reads every scalar as text, and fills placeholders before it validates. An editor does neither: it sees `5`
 * as a number, a key with no value as null, and `${port}` as it stands.
 */
function asEditorsSeeIt({ kind, choices, ...node }: JsonSchema): JsonSchema {
  const scalar = SCALARS[kind as string];
  const result: JsonSchema = { ...node, ...(scalar && { anyOf: undefined, ...scalar }), 'x-kind': kind as string };
  if (result.pattern) result.pattern += `|${PLACEHOLDER}`;
  if (scalar) return result;
  const { type, properties, additionalProperties: others, items, anyOf } = node;
  const values = node.enum ?? (node.const === undefined ? undefined : [node.const]);
  if (values) {
    const options = [{ enum: values }, { type: 'string', pattern: PLACEHOLDER }];
    return { description: node.description, default: node.default, anyOf: options };
  }
  const mayBeEmpty = !(node.minLength || node.minItems || node.pattern || node.required?.length || choices);
  const isTyped = ['number', 'integer', 'boolean'].includes(type as string);
  if (isTyped) return { ...result, type: [type as string, 'string'], pattern: PLACEHOLDER };
  const types = type === 'string' ? [type, 'number', 'boolean'] : [type ?? []].flat();
  if (type) result.type = mayBeEmpty || kind === 'expression' ? [...types, 'null'] : types;
  if (choices) result.oneOf = (choices as string[]).map((name) => ({ required: [name] }));
  if (properties) {
    result.properties = Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, asEditorsSeeIt(one)]));
  }
  if (typeof others === 'object') result.additionalProperties = asEditorsSeeIt(others);
  if (items) result.items = asEditorsSeeIt(items);
  if (anyOf) result.anyOf = anyOf.map(asEditorsSeeIt);
  return result;
}

/** The JSON Schema of one connector's settings, or of any other part of the file. It has no `$ref`. */
export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  return asEditorsSeeIt(
    z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' }) as JsonSchema,
  );
}

export function pipelineJsonSchema(registry: Registry): JsonSchema {
  return { title: 'A Penstock pipeline', ...jsonSchemaOf(pipelineSchema(registry)) };
}
