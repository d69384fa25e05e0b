import { originOf } from '../search/client.ts';
import type { Engine } from '../search/driver.ts';
import { connectToSolr } from './cluster/client.ts';
import { SolrDriver } from './driver.ts';
import { SolrSchema } from './schema/schema.ts';
import type { SolrSettings } from './settings.ts';

export function solrEngine(own: SolrSettings): Engine {
  const { url, zkHost, collection } = own;
  return {
    title: 'Solr',
    destination: `${zkHost ?? url?.map(originOf).sort().join(',') ?? 'solr'}/${collection}`,
    fenceNeeds: 'SolrCloud and the collection-admin-read and collection-admin-edit permissions',
    blank: new SolrSchema({
      fields: [{ name: 'id', type: 'string' }],
      dynamicFields: [],
      fieldTypes: [{ name: 'string', class: 'solr.StrField' }],
    }),
    connect: async (settings, context) => new SolrDriver(await connectToSolr(own, context), settings),
  };
}
