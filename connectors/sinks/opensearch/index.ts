import type { Connector } from '../../../core/connector.ts';
import type { Sink } from '../../../core/sink.ts';
import { type OpenSearchSettings, settingsSchema } from './settings.ts';

export const opensearch: Connector<Sink, OpenSearchSettings> = {
  summary: 'Indexes records in OpenSearch, with every value stored unchanged.',
  schema: settingsSchema,
  service: ({ url }) => (url ? undefined : 'opensearch'),
  async create(settings, context) {
    const [{ SearchSink }, { engineFor }] = await Promise.all([import('../search/sink.ts'), import('./driver.ts')]);
    return new SearchSink(engineFor(settings), { ...settings, collection: settings.index }, context);
  },
};
