import * as z from 'zod';
import { count, query, text, texts } from '../../../core/settings.ts';
import { tlsSchema } from '../../tls.ts';

const child = z.strictObject({
  query: query().describe('A select of the children of all rows. It may end in `order by`.'),
  match: z
    .record(text(), text())
    .refine((pairs) => Object.keys(pairs).length > 0, 'needs a pair of columns, such as { product_id: id }')
    .describe("From a child's column to the parent's that it must equal."),
  changed: text()
    .optional()
    .describe('A column that changes whenever a child does. Without it, children are compared by all their values.'),
});

export const settingsSchema = z.strictObject({
  url: text().describe('postgres://user:password@host:5432/database, or mysql://…'),
  username: text().optional().describe("In place of the URL's."),
  password: text().optional().describe("In place of the URL's."),
  tls: tlsSchema.optional().describe("Requires TLS, and checks the server's certificate."),
  query: query().describe('A select. A placeholder in it is bound as a value.'),
  key: texts()
    .prefault('id')
    .describe("The column, or a list of them, that is unique and never null. The default for the pipeline's id."),
  changed: text()
    .optional()
    .describe('A column that changes whenever a row does, such as updated_at. Later runs then read only what changed.'),
  children: z.record(text(), child).default({}).describe('Lists to add to each record, by name.'),
  connections: count(2).prefault(8).describe('The most that a run has open at once, over all workers.'),
});

export type SqlSettings = z.output<typeof settingsSchema>;
