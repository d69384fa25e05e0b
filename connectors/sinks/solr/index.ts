import type { Connector } from '../../../core/connector.ts';
import type { Sink } from '../../../core/sink.ts';
import { type SolrSettings, settingsSchema } from './settings.ts';

export const solr: Connector<Sink, SolrSettings> = {
  summary: 'Indexes records in a Solr collection or core, with every value stored unchanged.',
  schema: settingsSchema,
  service: ({ url, zkHost }) => (url || zkHost ? undefined : 'solr'),
  async create(settings, context) {
    const [{ SearchSink }, { solrEngine }] = await Promise.all([import('../search/sink.ts'), import('./engine.ts')]);
    return new SearchSink(solrEngine(settings), settings, context);
  },
};
