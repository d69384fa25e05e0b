// What the cases that run on both search engines need of each. A name is that of an index, a collection or an alias.
import { askOpenSearch, dropIndex, opensearchUrl } from './opensearch.ts';
import { askSolr, dropCollection, fencesOf, search, solrUrl } from './solr.ts';

export const SOLR = {
  kind: 'solr',
  title: 'Solr',
  url: solrUrl,
  /** The sink's setting that names it. */
  at: (collection: string) => ({ collection }),
  /** As a user would, with fields of the types `int`, `boolean` and `string`. */
  async create(name: string, shards = 1, fields = {}) {
    await askSolr(`admin/collections?action=CREATE&name=${name}&numShards=${shards}`);
    const added = Object.entries(fields).map(([name, type]) => ({ name, type: type === 'int' ? 'pint' : type }));
    if (added.length > 0) await askSolr(`${name}/schema`, { 'add-field': added });
  },
  drop: dropCollection,
  schema: async (name: string) => (await askSolr(`${name}/schema`)).schema,
  /** The documents that a query in Lucene's syntax finds, by id. */
  find: search,
  /** All documents by id, each with its lists of children. */
  async parents(name: string) {
    const query = { q: '*:* -_nest_path_:*', fl: '*,[child limit=-1]', sort: 'id asc', rows: '10000' };
    const { docs } = (await askSolr(`${name}/select?${new URLSearchParams(query)}`)).response;
    return JSON.parse(JSON.stringify(docs), (key, value) => (/^_(version|root)_$/.test(key) ? undefined : value));
  },
  /** How many children, orphans included, have these values. */
  async countChildren(name: string, list: string, values: object) {
    const terms = Object.entries(values).map(([field, value]) => ` +${field}:${value}`);
    return (await search(name, `+id:*\\/${list}\\/*${terms.join('')}`)).length;
  },
  /** Makes searches see all writes. */
  commit: (name: string) => askSolr(`${name}/update?commit=true`, {}),
  /** Writes as another client would. */
  async write(name: string, { replace = [], update = [], remove = [] }) {
    const atomic = update.map(({ id, ...fields }) => ({
      id,
      ...Object.fromEntries(Object.entries(fields).map(([field, set]) => [field, { set }])),
    }));
    if (remove.length > 0) await askSolr(`${name}/update`, { delete: remove });
    await askSolr(`${name}/update`, [...replace, ...atomic]);
    // A core reloads after its schema changes, and the new one can miss what one request both added and committed.
    await SOLR.commit(name);
  },
  fences: fencesOf,
  /** The real indexes whose names begin so, in order. */
  async indexes(name: string) {
    const all = (await askSolr('admin/collections?action=CLUSTERSTATUS')).cluster.collections;
    const names = Object.keys(all).filter((one) => one.startsWith(name));
    return names.sort().map((one) => ({ name: one, shards: Object.keys(all[one].shards).length }));
  },
};

const TYPES = { int: 'integer', string: 'keyword', boolean: 'boolean' };

export const OPENSEARCH: typeof SOLR = {
  kind: 'opensearch',
  title: 'OpenSearch',
  url: opensearchUrl,
  at: (index) => ({ index }),
  /** Behind an alias, so that it can be rebuilt. */
  async create(name, shards = 1, fields = {}) {
    const typed = Object.entries({ id: 'string', ...fields }).map(([field, type]) => [field, { type: TYPES[type] }]);
    await askOpenSearch(`PUT ${name}_1`, {
      settings: { number_of_shards: shards },
      mappings: { properties: Object.fromEntries(typed) },
      aliases: { [name]: {} },
    });
  },
  drop: dropIndex,
  schema: (name) => askOpenSearch(`GET ${name}/_mapping`),
  async find(name, query) {
    const wanted = { size: 10_000, sort: ['id'], _source: { excludes: ['_penstock_*'] } };
    const { hits } = await askOpenSearch(`POST ${name}/_search`, { ...wanted, query: { query_string: { query } } });
    return hits.hits.map(({ _source }) => _source);
  },
  parents: (name) => OPENSEARCH.find(name, '*:*'),
  async countChildren(name, path, values) {
    const filter = Object.entries(values).map(([field, value]) => ({ match: { [`${path}.${field}`]: value } }));
    const aggs = { all: { nested: { path }, aggs: { matching: { filter: { bool: { filter } } } } } };
    return (await askOpenSearch(`POST ${name}/_search`, { size: 0, aggs })).aggregations.all.matching.doc_count;
  },
  commit: (name) => askOpenSearch(`POST ${name}/_refresh`),
  async write(name, { replace = [], update = [], remove = [] }) {
    for (const id of remove) await askOpenSearch(`DELETE ${name}/_doc/${id}`);
    for (const document of replace) await askOpenSearch(`PUT ${name}/_doc/${document.id}`, document);
    for (const { id, ...doc } of update) await askOpenSearch(`POST ${name}/_update/${id}`, { doc });
    await OPENSEARCH.commit(name);
  },
  async fences(name) {
    const indexes = Object.values(await askOpenSearch(`GET ${name}*/_alias`));
    return indexes.flatMap(({ aliases }) => Object.keys(aliases)).filter((alias) => alias.startsWith('penstock_'));
  },
  async indexes(name) {
    const all = await askOpenSearch(`GET _cat/indices/${name}*?format=json&s=index`);
    return all.map(({ index, pri }) => ({ name: index, shards: Number(pri) }));
  },
};
