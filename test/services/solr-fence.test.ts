import { expect, test } from 'vitest';
import { SOLR } from '../support/engines.ts';
import { anyBatch, fenceCases } from '../support/fence-cases.ts';
import { loadInto } from '../support/search-load.ts';
import { searchRelay, withoutRights } from '../support/search-relay.ts';
import { fencesOf, solrUrl } from '../support/solr.ts';

const solr = await solrUrl();
const { index: collection, holdingOne } = await fenceCases(SOLR);

test('with no right to an alias, the report says that a request went unanswered, and only then', async () => {
  const unknown = [expect.stringContaining('its fate is unknown')];
  const load = async (relay, stream) =>
    (await loadInto({ collection, url: (await relay).url }, [[{ id: 'open' }]], { stream })).notices;
  expect(await load(holdingOne(anyBatch, withoutRights), false)).toEqual(unknown);
  expect(await load(holdingOne(anyBatch, withoutRights), true)).toEqual(unknown);

  const answers = [{ status: 503, body: JSON.stringify({ error: { msg: 'no leader' } }) }, { status: 429 }];
  const noAlias = { status: 403, body: JSON.stringify({ error: { msg: 'Unauthorized request' } }) };
  const answered = searchRelay(solr, (request) =>
    request.path.includes('CREATEALIAS') ? noAlias : anyBatch(request) && answers.shift(),
  );
  expect(await load(answered, false)).toEqual([]);
});

test('with no alias, an attempt that died is in the report, and so is what a failed run left unanswered', async () => {
  const unknown = { notices: [expect.stringContaining('its fate is unknown')] };
  const onlyKnown = await searchRelay(solr, ({ path }) => path.startsWith('/solr/penstock_') && { status: 404 });
  const load = ({ url }, options) => loadInto({ collection, url }, [[{ id: 'open' }]], options);
  expect(await load(onlyKnown, { firstAttemptDies: true })).toMatchObject(unknown);
  expect(await fencesOf(collection)).toEqual([]);
  const failing = await holdingOne(anyBatch, (request) =>
    anyBatch(request) ? { status: 401 } : withoutRights(request),
  );
  await expect(load(failing)).rejects.toMatchObject(unknown);
});
