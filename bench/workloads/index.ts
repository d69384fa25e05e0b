import type { Workload } from '../workload.ts';
import { DATABASES } from './databases.ts';
import { EXTRAS, HUGE_FILES } from './extras.ts';
import { INDEXING } from './indexing.ts';
import { SUPPLIERS } from './suppliers.ts';
import { FIVEFOLD, TABLE, TENFOLD } from './table.ts';

const TIMED_BESIDE = [...EXTRAS, ...TENFOLD.filter(({ name }) => name === 'sync-x10')];

export const GROUPS: Record<string, Workload[]> = {
  table: TABLE,
  extras: TIMED_BESIDE,
  suppliers: SUPPLIERS,
  databases: DATABASES,
  indexing: INDEXING,
  huge: HUGE_FILES,
  fivefold: FIVEFOLD,
  tenfold: TENFOLD,
};

export const WORKLOADS = new Map(
  Object.values(GROUPS).flatMap((group) => group.map((workload) => [workload.name, workload] as const)),
);
