import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { newLedger } from '../../core/report.ts';
import { Delivery } from '../../engine/delivery/delivery.ts';
import { Outlet } from '../../engine/delivery/outlet.ts';
import { withUnpublished } from '../../engine/trail.ts';
import { jsonLines } from '../support/cli.ts';
import { open, previewOf } from '../support/preview.ts';

const input = (...records) => ({ 'in/a.jsonl': jsonLines(records) });
const log = { log: {} };

describe('routing', () => {
  it('sends a record to every sink that it matches, and to `otherwise` if it matches no `when`', async () => {
    const sinks = {
      all: log,
      big: { ...log, when: 'r.n > 1' },
      odd: { ...log, when: 'r.n === 3' },
      rest: { ...log, otherwise: true },
    };
    const { sent } = await previewOf({ sinks }, input({ n: 1 }, { n: 2 }, { n: 3 }));
    expect(sent.map(({ sink, record }) => `${record.n} ${sink}`)).toEqual([
      '1 all',
      '1 rest',
      '2 all',
      '2 big',
      '3 all',
      '3 big',
      '3 odd',
    ]);
  });

  it('counts a record that no sink takes as filtered', async () => {
    const sinks = { a: { ...log, when: 'r.n > 1', steps: [{ filter: 'r.n > 2' }] } };
    const { counts } = await previewOf({ sinks }, input({ n: 1 }, { n: 2 }, { n: 3 }));
    expect(counts).toEqual({ read: 3, expanded: 0, delivered: 1, filtered: 2, rejected: 0 });
  });

  it("keeps one sink's steps from another's record", async () => {
    const { records } = await previewOf(
      { sinks: { a: { ...log, steps: [{ set: { n: '2' } }] }, b: log } },
      input({ n: 1 }),
    );
    expect(records).toEqual([{ n: 2 }, { n: 1 }]);
  });

  it('rejects a record once however many sinks refuse it, and notes which lack it', async () => {
    const refusing = { ...log, steps: [{ set: { x: 'r.no.such' } }] };
    const { counts, rejects, sent } = await previewOf({ sinks: { a: refusing, b: log, c: refusing } }, input({ n: 1 }));
    expect(counts).toMatchObject({ delivered: 0, rejected: 1 });
    expect(rejects).toMatchObject([{ sinks: ['a', 'c'], stage: 'sinks.a.steps[0].set', record: { n: 1 }, line: 1 }]);
    expect(sent.map(({ sink }) => sink)).toEqual(['b']);
  });

  it('gives rejects to a sink that asks for them, with the original record', async () => {
    const pipeline = {
      steps: [{ map: { half: 'r.n / 2' } }],
      sinks: { out: log, errors: { ...log, from: 'rejects' } },
    };
    const { sent } = await previewOf(pipeline, input({ n: 'x', unused: true }));
    expect(sent).toMatchObject([
      { sink: 'errors', record: { reason: 'half: the result is NaN', record: { n: 'x', unused: true } } },
    ]);
  });
});

describe('ids', () => {
  it('are text, with all their digits', async () => {
    const { sent } = await previewOf(
      {},
      { 'in/a.json': '[{"id":9007199254740993},{"id":9007199254740992},{"id":0},{}]' },
    );
    expect(sent.map(({ id }) => id)).toEqual(['9007199254740993', '9007199254740992', '0', undefined]);
  });

  it('are asked for by a sink that needs one', async () => {
    const { rejects } = await previewOf({ sinks: { out: { solr: { collection: 'c' } } } }, input({ n: 1 }));
    expect(rejects[0].reason).toMatch(/"id:".*meta\.recordId/);
  });

  it('stay with a record that is rejected before the steps that only pass them on', async () => {
    const steps = (key) => [{ set: { price: 'num(r.price)' } }, { map: { key } }];
    const rejectedId = async (key) =>
      (await previewOf({ steps: steps(key), id: 'r.key' }, input({ sku: 7, price: 'x' }))).rejects[0].id;
    expect([await rejectedId('r.sku'), await rejectedId('r.sku + 1')]).toEqual(['7', undefined]);
  });

  it('have a recordId that tells equal records apart and is the same on each reading', async () => {
    const ids = async () => (await previewOf({}, input({ n: 1 }, { n: 1 }))).sent.map(({ recordId }) => recordId);
    expect(new Set(await ids()).size).toBe(2);
    expect(await ids()).toEqual(await ids());
  });
});

describe('expressions', () => {
  it.each(['[r.n / 0]', '({ deep: [Number("x")] })', 'new Date("x")', 'r.n.toFixed', 'new Set([1])'])(
    'reject a record for the result of %s',
    async (source) => {
      expect((await previewOf({ steps: [{ set: { x: source } }] }, input({ n: 1 }))).counts.rejected).toBe(1);
    },
  );

  it.each([
    ['Object.keys(r).length', 3],
    ['r[r.key]', 2],
    ['JSON.stringify({ ...r }).length', 23],
    ['Object.hasOwn(r, "b")', true],
    ['"b" in r', true],
    ['r?.b', 2],
    ['(({ b }) => b)(r)', 2],
  ])('see all that they could read: %s', async (x, value) => {
    expect((await previewOf({ steps: [{ map: { x } }] }, input({ a: 1, b: 2, key: 'b' }))).records).toEqual([
      { x: value },
    ]);
  });

  it('get a notice, with the nearest name, for a field that no record had', async () => {
    const { notices } = await previewOf(
      { steps: [{ map: { a: 'r.salesPrice', b: 'r.rare' } }] },
      input({ salePrice: 1 }, { rare: 1 }),
    );
    expect(notices).toEqual([
      'No record had the field "salesPrice", which steps[0].map names. The nearest name is "salePrice".',
    ]);
  });
});

describe('the ledger', () => {
  it('balances, and agrees with what the sinks took, whatever they refuse and however they batch', async () => {
    const pipeline = await open({
      source: { file: { path: 'in' } },
      steps: [
        { filter: 'r.n % 7' },
        { explode: 'r.parts.map(m => ({ n: r.n, m }))' },
        { set: { x: 'r.m === 3 ? NaN : 1' } },
      ],
      sinks: { a: log, b: { ...log, when: 'r.n % 2' } },
    });
    const flow = await pipeline.flow();
    const record = fc.record({ n: fc.nat(30), parts: fc.array(fc.nat(9), { maxLength: 3 }) });
    const property = fc.property(
      fc.array(record, { minLength: 1 }),
      fc.integer({ min: 1, max: 5 }),
      async (records, size) => {
        const writer = (refused) => ({
          limits: { records: size, bytes: 1000, concurrency: 2 },
          encode: ({ record: { m } }) => ({ size: 1, m }),
          send: async (entries) =>
            entries.flatMap(({ m }, index) => (refused.includes(m) ? [{ index, reason: 'no' }] : [])),
        });
        const outlets = new Map(
          Object.entries({ a: [4, 5], b: [5, 6] }).map(([name, refused]) => [
            name,
            new Outlet(writer(refused), (write) => write()),
          ]),
        );
        const delivery = new Delivery({
          flow,
          outlets,
          redact: (text) => text,
          context: { signal: new AbortController().signal },
        });
        await delivery.accept({
          rows: pipeline.reading(flow.need).message({ name: 'a.json' }, Buffer.from(jsonLines(records))),
          position: 0,
        });
        const rejects = await delivery.settle();

        const parts = records.filter(({ n }) => n % 7).flatMap(({ n, parts }) => parts.map((m) => ({ n, m })));
        const bad = parts.filter(({ n, m }) => [3, 4, 5].includes(m) || (m === 6 && n % 2));
        const { read, expanded, delivered, filtered, rejected } = delivery.counts;
        expect([read, delivered, rejected, rejects.length]).toEqual([
          records.length,
          parts.length - bad.length,
          bad.length,
          bad.length,
        ]);
        expect(read + expanded).toBe(delivered + filtered + rejected);
        expect(outlets.get('a').accepted).toBe(parts.filter(({ m }) => m < 3 || m > 5).length);
      },
    );
    await fc.assert(property, { seed: 11 });
  });
});

describe('rows that are sent again', () => {
  async function resent(settings, ...records) {
    const sinks = { search: { solr: { collection: 'c' } }, out: log };
    const pipeline = await open({ source: { file: { path: 'in' } }, sinks, ...settings });
    const flow = await pipeline.flow();
    const sent = [];
    const writer = (name) => ({
      limits: { records: 100, bytes: 1000, concurrency: 1 },
      encode: ({ record }) => ({ size: 1, text: `${name} ${record.n}` }),
      send: async (entries) => {
        sent.push(...entries.map(({ text }) => text));
        return [];
      },
    });
    const outlets = new Map(Object.keys(sinks).map((name) => [name, new Outlet(writer(name), (write) => write())]));
    const delivery = new Delivery({ flow, outlets, redact: String, context: { signal: new AbortController().signal } });
    const rows = () => pipeline.reading(flow.need).message({ name: 'a.json' }, Buffer.from(jsonLines(records)));
    await delivery.accept({ rows: rows(), position: 0, lane: '' });
    await delivery.accept({ rows: rows().reverse(), position: 1, lane: '', resent: true });
    const rejects = await delivery.settle();
    const to = (name) => sent.filter((text) => text.startsWith(name)).map((text) => text.split(' ')[1]);
    return { search: to('search'), out: to('out'), rejects, counts: delivery.counts, outlets };
  }

  it('reach only a sink that keeps one record an id, after the first, and are not counted or rejected again', async () => {
    const steps = [{ set: { n: 'num(r.n)' } }];
    const all = await resent({ steps }, { id: 'a', n: 2 }, { id: 'b', n: 'x' }, { id: 'a', n: 1 });
    expect(all).toMatchObject({ search: ['2', '1', '1', '2'], out: ['2', '1'], rejects: [expect.anything()] });
    expect(all.counts).toEqual({ read: 3, expanded: 0, delivered: 2, filtered: 0, rejected: 1 });
    expect(all.outlets.get('search').accepted).toBe(4);
  });

  it.each(['meta.recordId', 'hash(meta.recordId)'])('make no copies under the id %s', async (id) => {
    expect((await resent({ id }, { n: 2 }, { n: 1 })).search).toEqual(['2', '1']);
  });
});

describe('preview', () => {
  it('stops reading at its limit', async () => {
    const files = { 'in/a.jsonl': jsonLines([{ n: 0 }, { n: 1 }, { n: 2 }, { n: 3 }]), 'in/b.json': '[{"cut off' };
    const { records, cut } = await previewOf({ steps: [{ filter: 'r.n' }] }, files, 2);
    expect([records, cut]).toEqual([[{ n: 1 }, { n: 2 }], true]);
  });
});

it('tells which records no published sink has, through overlapping routes, refusals and a retry', async () => {
  const sinks = {
    a: { ...log, when: 'r.n % 2' },
    b: {
      ...log,
      when: 'r.n % 3',
      steps: [{ filter: 'r.n % 5' }, { set: { parts: '[1, 2]' } }, { explode: 'r.parts' }],
    },
    c: { ...log, steps: [{ filter: 'r.n % 7' }] },
    d: { ...log, otherwise: true },
  };
  const pipeline = await open({ source: { file: { path: 'in' } }, sinks, id: 'r.n' });
  const flow = await pipeline.flow();
  const names = Object.keys(sinks);
  const scenario = [fc.array(fc.array(fc.nat(1000)), { maxLength: 3 }), fc.subarray(names)] as const;
  const property = fc.asyncProperty(...scenario, async (attempts, kept) => {
    const [held, refused] = [new Set(), new Set()];
    const writer = (name, at) => ({
      limits: { records: 3, bytes: 1000, concurrency: 2 },
      encode: ({ row, id }) => ({ size: 1, row, isBad: parseInt(id, 10) % 11 === at }),
      send: async (entries) =>
        entries.flatMap(({ row, isBad }, index) => {
          if (isBad || kept.includes(name)) (isBad ? refused : held).add(row);
          return isBad ? [{ index, reason: 'no' }] : [];
        }),
    });
    const outlets = new Map(names.map((name, at) => [name, new Outlet(writer(name, at), (write) => write())]));
    let [before, memory] = [];
    for (const numbers of attempts) {
      const delivery = new Delivery({
        flow,
        outlets,
        redact: String,
        context: { signal: new AbortController().signal },
        before,
        memory,
      });
      const text = JSON.stringify(numbers.map((n) => ({ n })));
      await delivery.accept({ rows: pipeline.reading(flow.need).message({ name: 'a.json' }, Buffer.from(text)) });
      await delivery.settle();
      [before, memory] = [{ counts: delivery.counts, steps: [] }, delivery.memory];
    }
    const taken = [...outlets].map(([name, { accepted }]) => [
      name,
      { accepted, direct: true, figures: kept.includes(name) ? {} : undefined },
    ]);
    const unit = { checkpoint: before, sinks: Object.fromEntries(taken), reached: memory?.reached };
    const { counts } = withUnpublished({ ...newLedger(), ...(before && { counts: before.counts }) }, [unit]);
    expect(counts.delivered).toBe(held.difference(refused).size);
  });
  await fc.assert(property, { seed: 18 });
});
