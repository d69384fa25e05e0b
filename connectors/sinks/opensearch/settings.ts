import * as z from 'zod';
import { text, texts } from '../../../core/settings.ts';
import { refuseContradictions, searchShape } from '../search/settings.ts';

/** Of the 255 bytes that a name may have, a rebuild needs some for its run's id. */
const NAME_BYTES = 200;

export const NO_VECTORS =
  'the opensearch sink takes no vectors, since they need the k-NN plug-in, which it is not tested with';

export const settingsSchema = z
  .strictObject({
    index: text()
      .refine((name) => name === name.toLowerCase(), 'must be in lower case')
      .regex(/^[^_+.-]/, 'must not begin with _, -, + or a dot')
      .regex(/^[^\s\p{C}\\/*?"<>|,#:%]*$/u, 'must hold no space, and none of \\ / * ? " < > | , # : %')
      .refine((name) => Buffer.byteLength(name) <= NAME_BYTES, `may have ${NAME_BYTES} bytes at most`)
      .describe('An index, or an alias of one. A missing index is created.'),
    url: texts()
      .optional()
      .describe(
        'One or several nodes, such as http://opensearch:9200. The default is OPENSEARCH_URL, else the local OpenSearch.',
      ),
    ...searchShape,
  })
  .superRefine((settings, context) => {
    refuseContradictions(settings, context);
    for (const [name, { type }] of Object.entries(settings.fields))
      if (type === 'vector') context.addIssue({ code: 'custom', path: ['fields', name], message: NO_VECTORS });
  });

export type OpenSearchSettings = z.output<typeof settingsSchema>;
