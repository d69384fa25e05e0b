import * as z from 'zod';
import { count, expression, share, text } from '../../../core/settings.ts';
import { tlsSchema } from '../../tls.ts';

const TYPES = ['text', 'string', 'long', 'double', 'boolean', 'date', 'location', 'vector'] as const;

export interface Declared {
  type: (typeof TYPES)[number];
  list: boolean;
}

const type = z.enum(TYPES);
const declared = z
  .union([type, z.array(type).length(1)], `expected one of ${TYPES.join(', ')}, or a list such as [string]`)
  .transform(
    (one): Declared => (Array.isArray(one) ? { type: one[0] ?? 'string', list: true } : { type: one, list: false }),
  )
  .refine(({ type, list }) => !(type === 'vector' && list), 'a field holds one vector: write vector, with no brackets');

const auth = z
  .strictObject({
    username: text().optional().describe('For Basic authentication.'),
    password: text().optional().describe('For Basic authentication.'),
    token: text().optional().describe('Sent as a Bearer token.'),
  })
  .refine(
    ({ username, password, token }) => (token ? !username && !password : username && password),
    'give username and password, or token',
  );

const check = z
  .strictObject({
    q: text().describe("A query, in the engine's own syntax."),
    finds: text().optional().describe('The id of a document that must be among the first ten hits.'),
    atLeast: count().optional().describe('The fewest documents that it may match.'),
    atMost: count().optional().describe('The most documents that it may match.'),
  })
  .refine(({ finds, atLeast, atMost }) => (finds ?? atLeast ?? atMost) !== undefined, 'give finds, atLeast or atMost');

/** What follows an engine's own settings for where its index is. */
export const searchShape = {
  auth: auth.optional().describe('Credentials for the server.'),
  tls: tlsSchema.optional().describe('Certificates for a server behind https.'),
  fields: z
    .record(text(), declared)
    .default({})
    .describe(`Types for new fields, in place of inferred ones: ${TYPES.join(', ')}, or a list such as [string].`),
  mode: z
    .enum(['upsert', 'sync', 'rebuild', 'update'])
    .default('upsert')
    .describe(
      "upsert adds and replaces. sync sends only what changed, and deletes what left the feed. rebuild loads a new index and swaps an alias. update sets the record's fields on a document, and leaves the others.",
    ),
  missing: z
    .enum(['reject', 'skip', 'create'])
    .optional()
    .describe('What update does with a record that has no document. The default is reject.'),
  delete: expression().optional().describe('A record for which this is true deletes its document.'),
  children: z
    .record(text().regex(/^[A-Za-z]\w*$/, 'must be a top-level field of letters, digits and underscores'), text())
    .default({})
    .describe('Lists that become child documents, each with the field that tells its children apart.'),
  verify: z.array(check).default([]).describe('Queries to ask before a rebuild swaps, and after other modes commit.'),
  maxDelete: share()
    .prefault('20%')
    .describe('The most that a finite run may delete, or that rebuild may shrink the index by. Past it the run fails.'),
};

type Shared = z.output<z.ZodObject<typeof searchShape>>;

/** For `superRefine`. */
export function refuseContradictions({ mode, missing, delete: deletes }: Shared, context: z.RefinementCtx): void {
  const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
  if (missing !== undefined && mode !== 'update') refuse('missing', 'is only for mode: update');
  if (deletes !== undefined && mode === 'rebuild')
    refuse('delete', 'a rebuild starts from nothing, so leave such records out with a filter step');
}

export interface SearchSettings extends Shared {
  /** The index, or its alias. */
  collection: string;
  /** No pipeline sets it. Every date field takes times as a declared one does. */
  cutsTimes?: boolean | undefined;
  /** Nor this: the fields that hold vectors, whether `fields` declares them or a step makes them. */
  vectors?: string[] | undefined;
}
