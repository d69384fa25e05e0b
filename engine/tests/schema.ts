import * as z from 'zod';
import { type Fields, isFields } from '../../core/records.ts';
import { count, jsonValue, text } from '../../core/settings.ts';

/** Records; the text of a file, if it has a line end; or else a file's path. */
export type Data = Fields[] | string;

const records = z.array(jsonValue().refine(isFields, 'a record is keys and values'));
const data = z.union([text(), records], "expected a list of records, or a file's path") as z.ZodType<Data>;
const values = z.record(z.string(), z.string());

const testSchema = z.strictObject({
  name: text().optional().describe('What it shows. The default is its number.'),
  params: values.default({}).describe('Parameters, as a run would be given them.'),
  env: values.default({}).describe('Environment variables, for this test alone.'),
  startedAt: text()
    .refine(
      (time) => z.iso.datetime({ offset: true }).safeParse(time).success,
      'expected a time such as 2030-01-31T12:00:00Z',
    )
    .optional()
    .describe('What `meta.startedAt` gives. The default is the present.'),
  input: data.describe("In place of the source: records, a file's path, or several lines in the pipeline's format."),
  fileName: text().optional().describe('What `meta.file` gives for an input that is written here.'),
  tables: z
    .record(z.string(), data)
    .default({})
    .describe("In place of lookups' tables, each by its `table` setting or its file's name."),
  expect: z
    .record(z.string(), z.union([data, count()], "expected a list of records, a file's path or a number"))
    .describe(
      "For each sink or aggregate to check, its records, a file's path or their number. `rejected` is 0 by default; `filtered` is a number.",
    ),
  match: z
    .enum(['whole', 'fields'])
    .default('whole')
    .describe('`fields` compares only the fields that an expected record names.'),
});

export type TestSettings = z.output<typeof testSchema>;

export const testsSchema: z.ZodType<TestSettings[]> = z
  .array(testSchema)
  .prefault([])
  .describe('Examples that `penstock test` checks. A run does not read them.');
