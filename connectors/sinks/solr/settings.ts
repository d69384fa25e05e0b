import * as z from 'zod';
import { share, text, texts } from '../../../core/settings.ts';
import { tlsSchema } from '../../tls.ts';

const TYPES = ['text', 'string', 'long', 'double', 'boolean', 'date', 'location'] as const;

export interface Declared {
  type: (typeof TYPES)[number];
  list: boolean;
}

const type = z.enum(TYPES);
const declared = z
  .union([type, z.array(type).length(1)], `expected one of ${TYPES.join(', ')}, or a list such as [string]`)
  .transform(
    (one): Declared => (Array.isArray(one) ? { type: one[0] ?? 'string', list: true } : { type: one, list: false }),
  );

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

export const settingsSchema = z
  .strictObject({
    collection: text()
      .regex(/^\w[\w.-]*$/, 'may hold letters, digits, dots, hyphens and underscores')
      .describe('A collection, an alias or a standalone core. A missing collection is created.'),
    url: texts()
      .optional()
      .describe(
        'One or several Solr nodes, such as http://solr:8983/solr. The default is SOLR_URL, else the local Solr.',
      ),
    zkHost: text().optional().describe('ZooKeeper, in place of url: zk1:2181,zk2:2181/solr.'),
    auth: auth.optional().describe('Credentials for Solr.'),
    tls: tlsSchema.optional().describe('Certificates for a Solr behind https.'),
    fields: z
      .record(text(), declared)
      .default({})
      .describe(`Types for new fields, in place of inferred ones: ${TYPES.join(', ')}, or a list such as [string].`),
    mode: z
      .enum(['upsert', 'sync', 'rebuild'])
      .default('upsert')
      .describe(
        'upsert adds and replaces. sync sends only what changed, and deletes what left the feed. rebuild loads a new collection and swaps an alias.',
      ),
    maxDelete: share()
      .prefault('20%')
      .describe('The most that sync may delete, or that rebuild may shrink the index by. Past it the run fails.'),
  })
  .refine(({ url, zkHost }) => !(url && zkHost), { path: ['zkHost'], message: 'give url or zkHost, not both' });

/** With `cutsTimes`, which no pipeline sets, every date field takes times as a declared one does. */
export type SolrSettings = z.output<typeof settingsSchema> & { cutsTimes?: boolean | undefined };
