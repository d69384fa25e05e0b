import type { Addresses } from '../workload.ts';
import { call, type Destination, uniqueName } from './destination.ts';

const TYPES = {
  sku: 'plong',
  name: 'text_general',
  upc: 'string',
  price: 'pdouble',
  onSale: 'boolean',
  category: 'strings',
  genre: 'string',
  format: 'string',
  rating: 'string',
  studio: 'string',
  minutes: 'plong',
  released: 'pdate',
  plot: 'text_general',
  skus: 'strings',
  formats: 'strings',
  stock: 'plong',
  token: 'uuid',
};
const SCHEMA = {
  'add-field-type': { name: 'uuid', class: 'solr.UUIDField' },
  'add-field': Object.entries(TYPES).map(([name, type]) => ({ name, type, multiValued: type === 'strings' })),
};

/** A collection of one shard, with its fields declared and field guessing off. */
export async function declaredCollection(addresses: Addresses): Promise<Destination> {
  const name = uniqueName();
  const url = `${addresses.solr}/${name}`;
  await call(`${addresses.solr}/admin/collections?action=CREATE&name=${name}&numShards=1`);
  await call(`${url}/config`, { 'set-user-property': { 'update.autoCreateFields': 'false' } });
  await call(`${url}/schema`, SCHEMA);
  return {
    ...collection(addresses, name),
    clear: () => call(`${url}/update?commit=true`, { delete: { query: '*:*' } }),
  };
}

/** A collection that the contender has to create. */
export async function missingCollection(addresses: Addresses): Promise<Destination> {
  return collection(addresses, uniqueName());
}

function collection({ solr }: Addresses, name: string): Destination {
  async function remove(): Promise<void> {
    const { collections } = await call<{ collections: string[] }>(`${solr}/admin/collections?action=LIST`);
    if (collections.includes(name)) await call(`${solr}/admin/collections?action=DELETE&name=${name}`);
  }
  return {
    env: { BENCH_COLLECTION: name },
    clear: remove,
    remove,
    async read(digest) {
      const query = `${solr}/${name}/select?q=*:*&sort=id+asc&rows=20000&indent=off&fl=id,${Object.keys(TYPES)}`;
      for (let cursor = '*'; ;) {
        const page = await call<{ response: { docs: object[] }; nextCursorMark: string }>(
          `${query}&cursorMark=${encodeURIComponent(cursor)}`,
        );
        if (page.nextCursorMark === cursor) return;
        for (const document of page.response.docs) digest.add(document);
        cursor = page.nextCursorMark;
      }
    },
  };
}
