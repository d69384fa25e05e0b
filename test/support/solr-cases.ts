import { expect, test } from 'vitest';
import { SOLR } from './engines.ts';
import { searchCases } from './search-cases.ts';
import { select } from './solr.ts';

/** What must hold on every version of Solr. */
export function solrCases() {
  searchCases(SOLR, { created, existing });
}

function created({ name }) {
  test('labels can be faceted, and places mapped', async () => {
    const fq = '{!geofilt sfield=where pt=42.3,-71.1 d=10}';
    const facets = { facet: 'true', 'facet.field': 'genre', 'facet.heatmap': 'where__heat' };
    const { facet_counts } = await select(name, { q: '*:*', fq, ...facets });
    expect(facet_counts.facet_fields.genre).toEqual(['Horror', 1]);
    expect(JSON.stringify(facet_counts.facet_heatmaps)).toMatch(/counts_ints2D.*[[,]1[,\]]/);
  });
}

function existing({ load, find }) {
  test('a dynamic field and a single-valued one take only what they keep', async () => {
    const { rejects } = await load([
      [
        { id: 'w1', w_f: 9.99, at_dt: '2020-01-02 03:04:05', größe: 1 },
        { id: 'w2', zip_i: '02134' },
        { id: 'w3', w_f: 16777217 },
        { id: 'w4', name: ['a', 'b'] },
        { id: 'w5', at_dt: 'NOW' },
      ],
    ]);
    expect(rejects.map(({ reason }) => /^The field (\S+)/.exec(reason)?.[1])).toEqual([
      'zip_i',
      'w_f',
      'name',
      'at_dt',
    ]);
    expect(await find('id:w?')).toEqual([{ id: 'w1', w_f: 9.99, at_dt: '2020-01-02T03:04:05Z', gr__e: 1 }]);
  });
}
