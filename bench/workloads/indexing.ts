// OpenSearch, and Solr's updates and child documents, each beside its ceiling. None of these runs unless it is named.
import { catalogueBodies } from '../data/catalogue.ts';
import { families, familyBodies, membersOf, priceBodies, prices } from '../data/indexing.ts';
import { declaredIndex } from '../destinations/opensearch.ts';
import { faster, SMALL_MEMORY } from '../targets.ts';
import type { Trial } from '../trial.ts';
import type { Measurement, Workload } from '../workload.ts';
import { wide } from './table.ts';

const BESIDE_CEILING: Workload = {
  ...wide,
  records: 100_000,
  contenders: ['penstock', 'ceiling'],
  slow: [],
  targets: [faster('ceiling', 0.8), SMALL_MEMORY],
};

/** Loads the catalogue off the clock. */
async function ontoCatalogue(trial: Trial): Promise<Measurement> {
  await trial.run(await trial.post(await catalogueBodies(trial.setting.size, 1000, true), 4));
  return trial.run();
}

export const toOpenSearch: Workload = {
  ...BESIDE_CEILING,
  name: 'opensearch',
  title: 'Catalogue, 13 fields to OpenSearch',
  job: 'opensearch',
  records: 200_000,
  services: ['opensearch'],
  bodies: (size, perRequest) => catalogueBodies(size, perRequest, true, 'opensearch'),
  destination: declaredIndex,
};

export const INDEXING: Workload[] = [
  toOpenSearch,
  {
    ...BESIDE_CEILING,
    name: 'updates',
    title: 'Prices, as updates of the catalogue in Solr',
    job: 'updates',
    input: prices,
    bodies: priceBodies,
    run: ontoCatalogue,
  },
  {
    ...BESIDE_CEILING,
    name: 'children',
    title: 'Shop to Solr, with variants as child documents',
    job: 'children',
    input: families,
    bodies: familyBodies,
    yields: membersOf,
  },
];
