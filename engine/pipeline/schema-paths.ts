import * as z from 'zod';

/** The schemas that a value may have to match, with wrappers and unions opened. */
export function alternatives(schema: z.ZodType): z.ZodType[] {
  if (schema.meta()?.kind) return [schema];
  if (schema instanceof z.ZodUnion) return (schema.options as z.ZodType[]).flatMap(alternatives);
  if (schema instanceof z.ZodIntersection)
    return [schema.def.left, schema.def.right].flatMap((side) => alternatives(side as z.ZodType));
  if (schema instanceof z.ZodLazy) return alternatives(schema.unwrap() as z.ZodType);
  if (schema instanceof z.ZodPipe) return [schema.in, schema.out].flatMap((side) => alternatives(side as z.ZodType));
  const { innerType } = schema.def as { innerType?: z.ZodType };
  return innerType ? alternatives(innerType) : [schema];
}

/** The schemas for one key or element of a value that matches one of `schemas`. */
export function below(schemas: z.ZodType[], key: PropertyKey): z.ZodType[] {
  return schemas.flatMap((schema) => {
    if (schema instanceof z.ZodUnknown || schema instanceof z.ZodAny) return [schema];
    if (schema instanceof z.ZodTuple) return inside(schema.def.items[key as number] ?? schema.def.rest);
    if (schema instanceof z.ZodArray && typeof key === 'number') return alternatives(schema.element as z.ZodType);
    if (schema instanceof z.ZodRecord) return alternatives(schema.valueType as z.ZodType);
    if (schema instanceof z.ZodObject)
      return inside(Object.hasOwn(schema.shape, key) ? schema.shape[key as string] : schema.def.catchall);
    return [];
  });
}

function inside(schema: z.core.$ZodType | null | undefined): z.ZodType[] {
  return !schema || schema instanceof z.ZodNever ? [] : alternatives(schema as z.ZodType);
}

/** Every scalar is read as text, but a plug-in's schema may ask for a number or a boolean. */
export function typed(value: unknown, schemas: z.ZodType[]): unknown {
  const takes = (type: string): boolean =>
    schemas.some(
      (schema) => schema.def.type === type || [...(schema._zod.values ?? [])].some((one) => typeof one === type),
    );
  if (typeof value !== 'string' || schemas.some(({ def }) => def.type === 'string')) return value;
  if (/^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(value) && takes('number')) return Number(value);
  return /^(true|false)$/i.test(value) && takes('boolean') ? /^t/i.test(value) : value;
}

export function keysOf(schemas: z.ZodType[]): string[] {
  return schemas.flatMap((schema) => (schema instanceof z.ZodObject ? Object.keys(schema.shape) : []));
}

/** How core/settings.ts marked the value: `expression`, `url`, `module` and so on. */
export function kindOf(schemas: z.ZodType[]): string | undefined {
  return schemas.map((schema) => schema.meta()?.kind as string | undefined).find(Boolean);
}

/** What a key with no value stands for. */
export function emptyValue(schemas: z.ZodType[]): unknown {
  if (schemas.some((schema) => schema instanceof z.ZodObject || schema instanceof z.ZodRecord)) return {};
  return schemas.length > 0 && schemas.every((schema) => schema instanceof z.ZodArray) ? [] : '';
}
