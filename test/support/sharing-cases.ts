import { describe, expect, onTestFinished, test } from 'vitest';
import { folder } from './cli.ts';
import { loadInto } from './search-load.ts';
import { uniqueName } from './solr.ts';

const products = (count, fields = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({ id: `p${String(n).padStart(3, '0')}`, title: `T${n}`, ...fields(n) }));
const figures = ({ written, unchanged, deleted }) => [written, unchanged, deleted];
const isDelete = "r.op === 'D'";

function newIndex(engine, common = {}) {
  const name = uniqueName('shared');
  onTestFinished(() => engine.drop(name));
  const feed =
    (owner, own) =>
    (units, settings = {}, options = {}) =>
      loadInto({ ...engine.at(name), ...common, ...own, ...settings }, units, { owner, ...options });
  return {
    name,
    catalogue: feed('catalogue', { mode: 'sync' }),
    prices: feed('prices', { mode: 'update' }),
    deletions: feed('deletions', { delete: isDelete }),
    documents: () => engine.parents(name),
  };
}

/** What must hold on every engine of updates, deletes, children and checks. */
export function sharingCases(engine) {
  describe('update', () => updates(engine));
  describe('delete', () => deletes(engine));
  describe('children', () => children(engine));
  describe('verify', () => checks(engine));
}

function updates(engine) {
  test('a catalogue and a price feed each keep what the other has set, and a product that leaves is deleted', async () => {
    const fields = { price: 'double', sale: 'double' };
    const { catalogue, prices, documents } = newIndex(engine, { fields, maxDelete: '100%' });
    const first = products(4, () => ({ sale: 1, cast: [{ name: 'Ann', role: 'lead' }] }));
    await catalogue([first]);
    const updated = await prices([
      [
        { id: 'p000', price: 5, stock: 2 ** 40 },
        { id: 'p001', price: 6, sale: null, cast: [{ name: 'Bo' }, { name: 'Cy' }] },
        { id: 'nobody', price: 7 },
      ],
      [
        { id: 'p000', price: 9.99 },
        { id: 'p003', price: 8 },
      ],
    ]);
    expect(figures(updated)).toEqual([4, 0, 0]);
    expect(updated.rejects).toEqual([{ id: 'nobody', reason: expect.stringContaining('missing: skip or create') }]);
    expect(figures(await catalogue([first]))).toEqual([0, 4, 0]);

    const second = products(3, () => ({ title: 'New', sale: 2 }));
    expect(figures(await catalogue([second]))).toEqual([3, 0, 1]);
    const expected = [
      { id: 'p000', title: 'New', sale: 2, price: 9.99, stock: 2 ** 40 },
      { id: 'p001', title: 'New', price: 6, 'cast.name': ['Bo', 'Cy'] },
      { id: 'p002', title: 'New', sale: 2 },
    ];
    expect(await documents()).toEqual(expected);
    await catalogue([second], { mode: 'upsert' });
    expect(await documents()).toEqual(expected);

    expect(figures(await prices([[{ id: 'p009', price: 1 }]], { missing: 'skip' }))).toEqual([0, 1, 0]);
    await prices([[{ id: 'p003', price: 3, sale: null }]], { missing: 'create' }, { stream: true });
    await catalogue([products(4, () => ({ sale: 2 }))]);
    expect((await documents()).slice(3)).toEqual([{ id: 'p003', title: 'T3', price: 3 }]);
  });

  test('the first price run may come in the middle of a catalogue run, and the other way round', async () => {
    const { catalogue, prices, documents } = newIndex(engine, { fields: { title: 'string', price: 'long' } });
    await catalogue([products(30)]);
    const priced = (price) => [products(40).map(({ id }) => ({ id, price }))];
    const once = (work) => {
      let begun;
      return () => (begun ??= work());
    };
    const titled = (title) => [products(40, () => ({ title }))];
    await catalogue(titled('B'), {}, { batch: 10, onSend: once(() => prices(priced(1), { missing: 'create' })) });
    expect(await documents()).toEqual(products(40, () => ({ title: 'B', price: 1 })));
    await prices(priced(2), {}, { batch: 10, onSend: once(() => catalogue(titled('C'))) });
    expect(await documents()).toEqual(products(40, () => ({ title: 'C', price: 2 })));
    for (const n of [3, 4, 5]) {
      await Promise.all([prices(priced(n), {}, { batch: 4 }), catalogue(titled(`T${n}`), {}, { batch: 4 })]);
      expect(await documents()).toEqual(products(40, () => ({ title: `T${n}`, price: n })));
    }
  });

  test("a rebuild keeps the price feed's fields, also those set while it loads, and waits for a run that is open", async () => {
    const { catalogue, prices, documents } = newIndex(engine, { fields: { title: 'string', price: 'long' } });
    const rebuild = (title, options) =>
      catalogue([products(3, () => ({ title, price: 0 }))], { mode: 'rebuild' }, options);
    await rebuild('A');
    await prices([[{ id: 'p000', price: 1 }]]);
    let late;
    const afterLoad = () =>
      new Promise((resolve) => {
        const onSend = () => new Promise((go) => resolve(void setTimeout(go, 1500)));
        late = prices(
          [
            [
              { id: 'p001', price: null },
              { id: 'p002', price: 2 },
            ],
          ],
          {},
          { batch: 1, onSend },
        );
      });
    const { faults } = await rebuild('B', { afterLoad, retryMs: 200 });
    await late;
    expect(faults.map(({ message }) => message)).toContainEqual(expect.stringContaining('The swap waits for it'));
    const expected = (title) => [
      { id: 'p000', title, price: 1 },
      { id: 'p001', title },
      { id: 'p002', title, price: 2 },
    ];
    expect(await documents()).toEqual(expected('B'));
    await rebuild('C');
    expect(await documents()).toEqual(expected('C'));
  });

  test("an owner's sync, even its first, deletes what leaves the feed after its rebuild, also a document that the rebuild copied", async () => {
    const { catalogue, documents } = newIndex(engine, { fields: { title: 'string' }, maxDelete: '100%' });
    await catalogue([products(4)], { mode: 'rebuild' });
    expect(figures(await catalogue([products(3)]))).toEqual([0, 3, 1]);
    await catalogue([products(3, (n) => n === 2 && { title: { set: 'a command' } })], { mode: 'rebuild' });
    expect(await documents()).toEqual(products(3));
    expect(figures(await catalogue([products(1)]))).toEqual([0, 1, 2]);
  });
}

function deletes(engine) {
  test('a stream that repeats an update and a later delete after a crash or in its next run rejects what it did at first', async () => {
    const { catalogue, prices, documents } = newIndex(engine, { fields: { title: 'string', price: 'double' } });
    await catalogue([products(3)]);
    const [set, gone] = [(id) => ({ id, price: 1 }), (id) => ({ id, op: 'D' })];
    // In batches of three: an update and its delete are together for p000, and apart for p001.
    const records = [set('p000'), gone('p000'), set('p001'), set('none'), gone('none'), gone('p001'), set('p001')];
    const options = { stream: true, firstAttemptDies: true, batch: 3 };
    const { rejects } = await prices([records], { delete: isDelete }, options);
    expect(rejects.map(({ id }) => id)).toEqual(['none', 'p001']);
    expect(await documents()).toEqual([products(3)[2]]);

    // A run that ends before it publishes leaves its round to the next.
    await catalogue([products(3)]);
    const own = { stream: true, batch: 3, store: folder() };
    const beforePublish = () => Promise.reject(new Error('terminated'));
    await expect(prices([records], { delete: isDelete }, { ...own, beforePublish })).rejects.toThrow('terminated');
    expect((await prices([records], { delete: isDelete }, own)).rejects).toEqual(rejects);
  });

  test('a delete takes its place among the writes of its id, and maxDelete refuses too many before any goes', async () => {
    const { catalogue, prices, deletions, documents } = newIndex(engine, { fields: { title: 'string' } });
    await catalogue([products(20)]);
    await prices([[{ id: 'p001', price: 1 }]]);
    const gone = (id) => ({ id, op: 'D' });
    await expect(deletions([[{ id: 'new', title: 'N' }], products(5).map(({ id }) => gone(id))])).rejects.toThrow(
      'delete would remove 5 of the 20 documents',
    );
    expect((await documents()).length).toBe(20);

    const report = await deletions([
      [{ id: 'p000', title: 'X' }, gone('p001'), gone('p002'), gone('nobody')],
      [gone('p000'), { id: 'p001', title: 'Back' }],
    ]);
    expect(figures(report)).toEqual([2, 2, 2]);
    expect((await documents()).slice(0, 2)).toEqual([{ id: 'p001', title: 'Back' }, products(4)[3]]);

    const mixed = [{ id: 'p003', price: 1 }, gone('p003'), { id: 'p003', price: 2 }, gone('p004')];
    const updated = await prices([mixed], { delete: isDelete }, { firstAttemptDies: true });
    expect([figures(updated), updated.rejects.length]).toEqual([[1, 0, 2], 1]);
    const streamed = [gone('p005'), { id: 'p005', title: 'S' }, { id: 'p006', title: 'S' }, gone('p006')];
    await deletions([streamed], {}, { stream: true });
    const flags = ['false', '0', 'N', '', 'yes'].map((flag, n) => ({ id: `p01${n}`, flag }));
    expect((await prices([flags], { delete: 'r.flag' })).deleted).toBe(1);
    expect((await documents()).slice(0, 3).map(({ id }) => id)).toEqual(['p001', 'p005', 'p007']);

    const synced = await catalogue([[...products(20), gone('p019')]], { delete: isDelete });
    expect([synced.deleted, (await documents()).length]).toEqual([1, 19]);
  });
}

function children(engine) {
  test('children have ids that last, match one by one, leave no orphans, and are not counted', async () => {
    const common = { children: { variants: 'sku' }, fields: { 'variants.price': 'double' } };
    const { name, catalogue, prices, deletions, documents } = newIndex(engine, common);
    await engine.create(name, 2);
    const red = { sku: 'r', color: 'red', size: 'M', price: 1 };
    const blue = { sku: 'b', color: 'blue', size: 'L', id: 7 };
    const shirts = (count, variants) => [products(count, () => ({ variants }))];
    const verify = [{ q: '*:*', atLeast: 10, atMost: 10 }];
    const bad = [
      { id: 'twice', variants: [red, red] },
      { id: 'nameless', variants: [{ color: 'red' }] },
    ];
    const { rejects } = await catalogue([...shirts(10, [red, blue]), bad], { mode: 'rebuild', verify });
    expect(rejects.map(({ reason }) => reason)).toEqual([
      expect.stringMatching(/^Two of/),
      expect.stringMatching(/no sku/),
    ]);
    expect(await engine.countChildren(name, 'variants', { color: 'red', size: 'L' })).toBe(0);
    expect(await engine.countChildren(name, 'variants', { color: 'red', size: 'M' })).toBe(10);
    const [asRed, asBlue] = [
      { ...red, id: 'p000/variants/r' },
      { ...blue, id: 'p000/variants/b', id_original: 7 },
    ];
    expect((await documents())[0]).toEqual({ id: 'p000', title: 'T0', variants: [asRed, asBlue] });

    await prices([[{ id: 'p000', price: 5 }]], { children: {}, fields: {} });
    const carried = await catalogue([[{ id: 'p000', variants: [red, red] }, ...shirts(10, [red])[0].slice(1)]], {
      mode: 'rebuild',
    });
    expect(carried.notices).toEqual([expect.stringMatching(/^1 documents were copied/)]);
    expect((await documents())[0]).toEqual({ id: 'p000', title: 'T0', price: 5, variants: [asRed, asBlue] });

    await catalogue(shirts(10, [blue]));
    expect(await engine.countChildren(name, 'variants', {})).toBe(10);
    await expect(catalogue(shirts(7, [blue]))).rejects.toThrow('3 of the 10 documents');
    expect(figures(await catalogue(shirts(9, [blue])))).toEqual([0, 9, 1]);
    await deletions([[{ id: 'p008', op: 'D' }]]);
    await prices(
      [
        [
          { id: 'p000', variants: [blue, red] },
          { id: 'p001', variants: [] },
        ],
      ],
      {},
      { stream: true },
    );
    await catalogue([products(8, () => ({ title: 'New', variants: blue }))]);
    expect((await documents()).slice(0, 2)).toEqual([
      { id: 'p000', title: 'New', price: 5, variants: [asBlue, asRed] },
      { id: 'p001', title: 'New' },
    ]);
    expect(await engine.countChildren(name, 'variants', {})).toBe(8);
  });
}

function checks(engine) {
  test('a check that fails swaps nothing; in other modes it fails the run after its commit', async () => {
    const { name, catalogue, documents } = newIndex(engine, { fields: { title: 'text' } });
    const films = (title) => [products(3, (n) => (n === 1 ? { title } : {}))];
    const verify = [
      { q: 'title:spy', finds: 'p001' },
      { q: '*:*', atLeast: 3 },
    ];
    await catalogue(films('Spy Kids'), { mode: 'rebuild', verify });
    const indexes = await engine.indexes(name);
    await expect(
      catalogue(films('Alien'), { mode: 'rebuild', verify: [...verify, { q: 'title:(', atLeast: 1 }] }),
    ).rejects.toThrow(/"title:spy" does not find p001, or anything; "title:\(" is refused.*The alias was not swapped/s);
    expect([await documents(), await engine.indexes(name)]).toEqual([films('Spy Kids')[0], indexes]);
    await expect(catalogue(films('Alien'), { verify: [{ q: '*:*', atLeast: 4 }] })).rejects.toThrow(
      'matches 3 documents, and atLeast is 4',
    );
    expect(await documents()).toEqual(films('Alien')[0]);
  });
}
