import { beforeAll, describe, expect, test, vi } from 'vitest';
import { localService } from '../../engine/home.ts';
import { loadInto, searchSink } from '../support/search-load.ts';
import { searchRelay } from '../support/search-relay.ts';
import { allDocuments, askSolr } from '../support/solr.ts';
import { solrCases } from '../support/solr-cases.ts';
import { requireLogin, solrNodes } from '../support/solr-nodes.ts';

const { startNode } = solrNodes();
const password = 'open-sesame';
let node: Awaited<ReturnType<typeof startNode>>;
let url: string;

beforeAll(async () => {
  node = await startNode({ version: '9.10.1', args: ['--cloud'] });
  url = node.url;
  process.env.SOLR_URL = url;
});

test('with no authentication, rebuild after rebuild keeps the schema and the files of its configset', async () => {
  for (const edition of [1, 2, 3]) {
    const records = [{ id: '1', edition, ...(edition === 1 && { first: 1.5 }) }];
    await loadInto({ collection: 'open', mode: 'rebuild' }, [records]);
    expect(await allDocuments('open')).toEqual(records);
  }
  expect((await askSolr('open/schema/fields/first')).field.type).toBe('pdouble');
  expect(await (await fetch(`${url}/open/admin/file?file=lang/stopwords_de.txt`)).text()).toContain('können');
});

test('a cluster has one name by any address, which another cluster does not share', async () => {
  const namesAt = async (address) => (await searchSink({ collection: 'absent', ...address })).identify();
  const names = await namesAt({ url: (await searchRelay(url)).url });
  expect(await namesAt({ zkHost: `localhost:${node.ports.zookeeper}` })).toEqual(names);
  expect(await namesAt({ url: (await localService('solr')).addresses.solr })).not.toContain(names[0]);
});

describe('with authentication', () => {
  beforeAll(secure);
  solrCases();
  rights();
});

async function secure() {
  await requireLogin(node, password);
  const asWriter = url.replace('//', `//writer:${password}@`);
  await vi.waitFor(
    () => expect(askSolr('admin/collections?action=LIST', undefined, asWriter)).rejects.toThrow('403'),
    30_000,
  );
  process.env.SOLR_URL = url.replace('//', `//admin:${password}@`);
}

function rights() {
  test('a wrong password fails at once, and is not shown', async () => {
    const settings = { collection: 'any', url, auth: { username: 'admin', password: 'hunter2' } };
    const fault = await loadInto(settings, [[]]).catch((error) => error);
    expect(fault).toMatchObject({ kind: 'permanent', message: expect.stringMatching(/401.*auth/) });
    expect(fault.message).not.toContain('hunter2');
  });

  test('a user who may only read and write documents can upsert, and is told what else would need more', async () => {
    await askSolr('admin/collections?action=CREATE&name=limited&numShards=1');
    const settings = { collection: 'limited', url, auth: { username: 'writer', password } };
    const byName = await searchSink({ ...settings, url: url.replace('127.0.0.1', 'localhost') });
    expect(await byName.identify()).toEqual(await (await searchSink(settings)).identify());
    await loadInto(settings, [[{ id: '1', name_s: 'Alien' }]]);
    expect(await allDocuments('limited')).toEqual([{ id: '1', name_s: 'Alien' }]);
    await expect(loadInto(settings, [[{ id: '2', year: 1979 }]])).rejects.toThrow(/Cannot add the fields year.*403/);
    await expect(loadInto({ ...settings, mode: 'sync' }, [[]])).rejects.toThrow('collection-admin-read');
  });
}
