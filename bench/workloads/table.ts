import { activity } from '../data/activity.ts';
import { catalogue, catalogueBodies, changedCatalogue } from '../data/catalogue.ts';
import { loanFiles, loans, zipTable } from '../data/loans.ts';
import { files } from '../destinations/files.ts';
import { topic } from '../destinations/kafka.ts';
import { declaredCollection } from '../destinations/solr.ts';
import { against, faster, leaner, SMALL_MEMORY, type Target, within } from '../targets.ts';
import type { Workload } from '../workload.ts';
import { crashAndResume } from './crash.ts';
import { remaining, secondLoad } from './sync.ts';

const BESIDE_SOLR = [faster('camel-tuned', 1.05), leaner('camel-tuned', 0.5), SMALL_MEMORY];
const AHEAD = [faster('camel-tuned', 1.2), SMALL_MEMORY];

export const narrow: Workload = {
  name: 'catalogue-2',
  title: 'Catalogue, 2 fields to Solr',
  job: 'catalogue-2',
  records: 200_000,
  contenders: ['penstock', 'camel-tuned', 'camel-plain', 'ceiling', 'one-by-one'],
  services: ['solr'],
  targets: [faster('camel-plain', 15), ...BESIDE_SOLR],
  input: catalogue,
  bodies: (size, perRequest) => catalogueBodies(size, perRequest, false),
  destination: declaredCollection,
};

export const wide: Workload = {
  ...narrow,
  name: 'catalogue-13',
  title: 'Catalogue, 13 fields to Solr',
  job: 'catalogue-13',
  contenders: ['penstock', 'camel-tuned', 'ceiling'],
  slow: ['camel-plain', 'one-by-one'],
  targets: [faster('ceiling', 0.8), ...BESIDE_SOLR],
  bodies: (size, perRequest) => catalogueBodies(size, perRequest, true),
};

const RIVALS = { contenders: ['penstock', 'camel-tuned'], slow: ['camel-plain'] } satisfies Partial<Workload>;

const sync: Workload = {
  ...wide,
  ...RIVALS,
  name: 'sync',
  title: 'Catalogue again, 1% changed',
  job: 'sync',
  targets: [faster('camel-tuned', 4), SMALL_MEMORY],
  input: changedCatalogue,
  yields: remaining,
  run: secondLoad,
};

export const loansToFiles: Workload = {
  ...RIVALS,
  name: 'loans',
  title: 'Loans, CSV to partitioned files',
  job: 'loans',
  records: 1_000_000,
  contenders: [...RIVALS.contenders, 'duckdb'],
  targets: AHEAD,
  input: loans,
  beside: async () => ({ 'zip3.csv': await zipTable() }),
  destination: files,
};

export const activityToFiles: Workload = {
  ...RIVALS,
  name: 'activity',
  title: 'Activity, XML routed to files',
  job: 'activity',
  records: 2_000_000,
  targets: AHEAD,
  input: activity,
  destination: files,
};

const totals: Workload = {
  ...activityToFiles,
  name: 'totals',
  title: 'Activity, XML aggregated',
  job: 'totals',
  targets: [faster('camel-tuned', 1), SMALL_MEMORY],
  yields: () => undefined,
};

export const loansToKafka: Workload = {
  ...RIVALS,
  name: 'kafka',
  title: 'Loans, CSV to Kafka as JSON',
  job: 'kafka',
  records: 500_000,
  services: ['kafka'],
  targets: AHEAD,
  input: loans,
  destination: topic,
};

const small: Workload = {
  ...wide,
  name: 'small',
  title: 'A catalogue of 1,000 records',
  records: 1000,
  fewest: 1000,
  contenders: narrow.contenders,
  slow: [],
  targets: [within('command to exit', 'seconds', 2)],
};

const oneFile: Workload = {
  ...loansToFiles,
  ...RIVALS,
  name: 'one-file',
  title: 'Loans in one file',
  records: 100_000,
  targets: [],
  input: (size) => loanFiles(size, size.count),
};

const oneRecord: Workload = {
  ...oneFile,
  name: 'one-record',
  title: 'One loan',
  records: 1,
  targets: [within('command to exit', 'seconds', 1.03)],
};

const manyFiles: Workload = {
  ...oneFile,
  name: 'many-files',
  title: 'The same loans, five to a file',
  targets: [faster('camel-tuned', 1), SMALL_MEMORY],
  input: (size) => loanFiles(size, 5),
};

const crash: Workload = {
  ...wide,
  ...RIVALS,
  name: 'crash',
  title: 'Catalogue, killed half way',
  fewest: 10_000,
  targets: [within('writing again', 'resumeSeconds', 10), within('work redone', 'redoneSeconds', 3)],
  run: crashAndResume,
};

function fivefold(base: Workload, ...targets: Target[]): Workload {
  return {
    ...base,
    name: `${base.name}-x5`,
    title: `${base.title}, five times the size`,
    records: base.records * 5,
    targets: [faster('camel-tuned', 2), ...targets, SMALL_MEMORY],
    checkOnce: true,
  };
}

function tenfold(base: Workload): Workload {
  return {
    ...base,
    name: `${base.name}-x10`,
    title: `${base.title}, ten times the size`,
    records: base.records * 10,
    contenders: ['penstock'],
    slow: [...base.contenders.slice(1), ...(base.slow ?? [])],
    targets: [against(base.name, 'seconds', 11), against(base.name, 'peakBytes', 1.2), SMALL_MEMORY],
    checkOnce: true,
  };
}

const MAIN = [narrow, wide, sync, loansToFiles, activityToFiles, totals, loansToKafka];

export const TABLE = [...MAIN, small, oneRecord, oneFile, manyFiles, tenfold(loansToFiles), crash];
export const FIVEFOLD = [
  fivefold(loansToFiles, faster('duckdb', 1.5)),
  fivefold(activityToFiles),
  fivefold(totals),
  fivefold(loansToKafka),
];
export const TENFOLD = MAIN.map(tenfold);
