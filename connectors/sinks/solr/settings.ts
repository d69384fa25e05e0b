import * as z from 'zod';
import { text, texts } from '../../../core/settings.ts';
import { refuseContradictions, searchShape } from '../search/settings.ts';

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
    ...searchShape,
  })
  .refine(({ url, zkHost }) => !(url && zkHost), { path: ['zkHost'], message: 'give url or zkHost, not both' })
  .superRefine(refuseContradictions);

export type SolrSettings = z.output<typeof settingsSchema>;
