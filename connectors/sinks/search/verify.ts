import { Fault } from '../../../core/faults.ts';
import type { Driver } from './driver.ts';
import { ReplyError } from './reply-error.ts';
import type { SearchSettings } from './settings.ts';

const FIRST_PAGE = 10;

type Check = SearchSettings['verify'][number];

/** Throws unless the index answers every query as it should. `outcome` says what has become of the run's documents. */
export async function verify(driver: Driver, index: string, checks: Check[], outcome: string): Promise<void> {
  const failures: string[] = [];
  for (const check of checks) {
    const failure = await failureOf(driver, index, check);
    if (failure) failures.push(`${JSON.stringify(check.q)} ${failure}`);
  }
  if (failures.length > 0)
    throw new Fault('permanent', `verify failed in ${index}: ${failures.join('; ')}. ${outcome}`);
}

async function failureOf(driver: Driver, index: string, check: Check): Promise<string | undefined> {
  const { q, finds, atLeast = 0, atMost = Infinity } = check;
  try {
    const { count, ids } = await driver.search(index, q, finds === undefined ? 0 : FIRST_PAGE);
    if (count < atLeast) return `matches ${count} documents, and atLeast is ${atLeast}`;
    if (count > atMost) return `matches ${count} documents, and atMost is ${atMost}`;
    if (finds === undefined || ids.includes(finds)) return undefined;
    return `does not find ${finds}${count > 0 ? ` among its first hits (${ids.join(', ')})` : ', or anything'}`;
  } catch (error) {
    if (error instanceof ReplyError && error.status === 400) return `is refused: ${error.said}`;
    throw error;
  }
}
