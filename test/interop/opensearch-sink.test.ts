import { describe } from 'vitest';
import { OPENSEARCH } from '../support/engines.ts';
import { fenceCases } from '../support/fence-cases.ts';
import { replayCases } from '../support/replay-cases.ts';
import { searchCases } from '../support/search-cases.ts';

searchCases(OPENSEARCH);
describe('late requests', async () => void (await fenceCases(OPENSEARCH)));
// Each shard counts its writes by itself.
describe('replays', () => replayCases(OPENSEARCH, 3));
