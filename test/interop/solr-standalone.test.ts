import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { until } from '../support/cli.ts';
import { loadInto, searchSink } from '../support/search-load.ts';
import { searchRelay, withoutRights } from '../support/search-relay.ts';
import { allDocuments, askSolr, loseLogs } from '../support/solr.ts';
import { solrNodes } from '../support/solr-nodes.ts';

const { startNode } = solrNodes();
let node: Awaited<ReturnType<typeof startNode>>;

/** A core written by hand, with a numeric key, no doc values and few types. */
async function createCore(name, schemaFactory, log = '<updateLog/>') {
  const folder = join(node.home, name, 'conf');
  await mkdir(folder, { recursive: true });
  await writeFile(
    join(folder, 'solrconfig.xml'),
    `<config><luceneMatchVersion>LATEST</luceneMatchVersion><schemaFactory class="${schemaFactory}"/>
      <updateHandler class="solr.DirectUpdateHandler2">${log}</updateHandler>
      <requestHandler name="/select" class="solr.SearchHandler"/></config>`,
  );
  await writeFile(
    join(folder, 'schema.xml'),
    `<schema name="parts" version="1.6"><uniqueKey>sku</uniqueKey>
      <fieldType name="key" class="solr.TrieLongField"/><fieldType name="string" class="solr.TextField"/>
      <field name="sku" type="key"/><field name="_version_" type="key" docValues="true"/>
      <field name="name" type="string" required="true"/></schema>`,
  );
  await askSolr(`admin/cores?action=CREATE&name=${name}`);
}

const parts = (count) => Array.from({ length: count }, (_, sku) => ({ sku, name: `part ${sku}` }));
const load = (settings, records, options) => loadInto(settings, [records], { key: 'sku', ...options });

beforeAll(async () => {
  node = await startNode({ args: ['--user-managed'] });
  process.env.SOLR_URL = node.url;
  await createCore('managed', 'ManagedIndexSchemaFactory');
  await createCore('classic', 'ClassicIndexSchemaFactory');
  await createCore('logless', 'ClassicIndexSchemaFactory', '');
});

test('upsert and sync work on a core with its own unique key, and add the field types that it lacks', async () => {
  const full = {
    sku: 0,
    name: 'bolt',
    price: 0.5,
    code: '007',
    label: 'Hex bolt',
    at: '1,2',
    made: '2020-01-01T00:00:00Z',
  };
  const { rejects } = await load({ collection: 'managed', fields: { at: 'location' } }, [full, { sku: 1 }]);
  expect(rejects).toEqual([{ id: '1', reason: expect.stringContaining('missing required field: name') }]);
  expect(await allDocuments('managed')).toEqual([full]);

  const sync = { collection: 'managed', mode: 'sync' };
  await load(sync, parts(10));
  expect(await load(sync, parts(9))).toMatchObject({ written: 0, unchanged: 9, deleted: 1 });
  expect(await allDocuments('managed')).toEqual(parts(9));
});

test('a schema that cannot be edited takes the fields that it has, and new ones are named', async () => {
  expect(await load({ collection: 'classic' }, parts(3))).toMatchObject({ written: 3 });
  await expect(load({ collection: 'classic' }, [{ sku: 1, name: 'nut', size: 8 }])).rejects.toThrow(
    /Cannot add the fields size.*not editable/,
  );
});

test('a core has one name by any address, which another core does not share', async () => {
  const namesOf = async (collection, url) => (await searchSink({ collection, url })).identify();
  const names = await namesOf('classic', node.url);
  expect(await namesOf('classic', (await searchRelay(node.url)).url)).toEqual(names);
  expect(await namesOf('managed', node.url)).not.toContain(names[0]);
});

test('a missing core and rebuild each say what to do', async () => {
  await expect(load({ collection: 'absent' }, [])).rejects.toThrow('bin/solr create -c absent');
  await expect(load({ collection: 'managed', mode: 'rebuild' }, [])).rejects.toThrow('Use mode: sync');
});

test('a Solr that is killed in mid-load is waited for, and what it lost is sent again', async () => {
  const cores = ['classic', 'managed', 'logless'];
  let arrived = 0;
  let restarted: Promise<unknown> | undefined;
  const crash = async () => {
    process.kill(-node.pid, 'SIGKILL');
    await until(() => askSolr('admin/cores').then(() => false, Boolean));
    loseLogs(node.home, ['managed']);
    restarted = node.restart();
  };
  const loads = cores.map((collection) => {
    let sends = 0;
    const onSend = async () => {
      if (++sends !== 5) return;
      if (++arrived === cores.length) await crash();
      await until(() => restarted !== undefined);
    };
    return load({ collection }, parts(1000), { batch: 100, onSend, retryMs: 300 });
  });
  for (const [at, { rejects, faults }] of (await Promise.all(loads)).entries()) {
    expect(rejects).toEqual([]);
    expect(faults).not.toEqual([]);
    expect(await allDocuments(cores[at]), cores[at]).toEqual(parts(1000));
  }
  await restarted;
});

test('with no alias to fence it, a request that got no answer is in the report', async () => {
  const mishaps = ['lose'];
  const { url } = await searchRelay(node.url, ({ documents }) => documents && mishaps.shift());
  expect((await load({ collection: 'classic', url }, parts(1))).notices).toEqual([
    expect.stringContaining('fate is unknown'),
  ]);
  expect((await load({ collection: 'classic', url }, parts(1))).notices).toEqual([]);
});

test('a core that shows neither its restarts nor versions takes documents, and the report says what is unproved', async () => {
  const { url } = await searchRelay(node.url, withoutRights);
  const { notices } = await load({ collection: 'logless', url }, parts(3));
  expect(notices).toEqual([expect.stringContaining('would go unseen')]);
});
