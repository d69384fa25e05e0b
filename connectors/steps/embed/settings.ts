import * as z from 'zod';
import { count, expression, text, url } from '../../../core/settings.ts';
import { tlsSchema } from '../../tls.ts';

export const POOLINGS = ['mean', 'cls', 'last', 'max'] as const;
export type Pooling = (typeof POOLINGS)[number];

const ENDPOINT_ONLY = ['apiKey', 'dimensions', 'batch', 'concurrency', 'tls'] as const;

export const schema = z
  .strictObject({
    text: expression().describe('The text. A list is joined by line ends. An empty one gives no vector.'),
    into: text().describe('The field that gets the vector.'),
    model: text().describe(
      "A model's name on the Hugging Face Hub, or the path of its folder on the worker. With `url`, its name there.",
    ),
    pooling: z
      .enum(POOLINGS)
      .optional()
      .describe("How a local model's tokens become one vector. By default as its configuration says, else `mean`."),
    url: url().optional().describe('An OpenAI-compatible endpoint, such as `https://api.openai.com/v1`.'),
    apiKey: text().optional().describe('Sent to `url` as a bearer token.'),
    dimensions: count(1).optional().describe('Asks `url` for vectors of this length.'),
    batch: count(1)
      .refine((size) => size <= 2048, 'must be 2,048 at most')
      .optional()
      .describe('The most texts in one call to `url`. By default 32.'),
    concurrency: count(1)
      .refine((calls) => calls <= 64, 'must be 64 at most')
      .optional()
      .describe('The most calls to `url` that a worker has under way. By default 4.'),
    tls: tlsSchema.optional(),
  })
  .superRefine((settings, context) => {
    const misplaced = settings.url === undefined ? ENDPOINT_ONLY : (['pooling'] as const);
    const message =
      settings.url === undefined ? 'is for an endpoint. Set url too' : 'is for a local model, with no url';
    for (const name of misplaced) {
      if (settings[name] !== undefined) context.addIssue({ code: 'custom', path: [name], message });
    }
  });

export type Settings = z.output<typeof schema>;
export type ModelSettings = Omit<Settings, 'text' | 'into'>;
