import type { Addresses } from '../workload.ts';
import { call, type Destination, uniqueName } from './destination.ts';

/** As in the collection that Solr gets. */
const TYPES = {
  id: 'keyword',
  sku: 'long',
  name: 'text',
  upc: 'keyword',
  price: 'double',
  onSale: 'boolean',
  category: 'keyword',
  genre: 'keyword',
  format: 'keyword',
  rating: 'keyword',
  studio: 'keyword',
  minutes: 'long',
  released: 'date',
  plot: 'text',
};

interface Page {
  hits: { hits: { _source: object; sort: unknown }[] };
}

/** An index of one shard, with its fields declared. */
export async function declaredIndex({ opensearch }: Addresses): Promise<Destination> {
  const name = uniqueName();
  const url = `${opensearch}/${name}`;
  const properties = Object.fromEntries(Object.entries(TYPES).map(([field, type]) => [field, { type }]));
  const remove = (): Promise<void> => call(`${url}?ignore_unavailable=true`, undefined, 'DELETE');
  return {
    env: { BENCH_INDEX: name, OPENSEARCH_URL: String(opensearch) },
    async clear() {
      await remove();
      await call(url, { mappings: { dynamic: 'strict', properties } }, 'PUT');
    },
    remove,
    async read(digest) {
      for (let after: unknown; ;) {
        const { hits } = (await call<Page>(`${url}/_search`, { size: 10_000, sort: ['id'], search_after: after })).hits;
        if (hits.length === 0) return;
        // A null is no value, and Penstock leaves it out.
        for (const { _source } of hits)
          digest.add(Object.fromEntries(Object.entries(_source).filter(([, value]) => value !== null)));
        after = hits.at(-1)?.sort;
      }
    },
  };
}
