import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { acceptedLoan } from '../../examples/loans/generate.ts';
import { writeSample } from '../../examples/loans/sample.ts';
import { folder, published, run, writeFiles } from '../support/cli.ts';
import { dropCollection, search, uniqueName } from '../support/solr.ts';

const collection = uniqueName('loans');
afterAll(() => dropCollection(collection));

const example = (name) => parse(readFileSync(`examples/loans/${name}.yaml`, 'utf8'), { schema: 'failsafe' });

/** Runs one of the example's pipelines in `dir`, under a name of its own. */
function runExample(dir, name, params) {
  writeFiles(dir, { 'pipeline.yaml': { ...example(name), name: uniqueName(name) } });
  return run(join(dir, 'pipeline.yaml'), {
    args: Object.entries(params).flatMap((pair) => ['--param', pair.join('=')]),
  });
}

async function sample() {
  const dir = folder({ 'steps.yaml': readFileSync('examples/loans/steps.yaml') });
  await writeSample(join(dir, 'data'), 1000);
  return dir;
}

async function expectLoaded(dir, report) {
  expect(report).toMatchObject({ read: 2000, delivered: 1996, filtered: 0, rejected: 4 });
  expect(report.sinks).toMatchObject({
    accepted: { written: 998 },
    rejected: { written: 998 },
    errors: { written: 4 },
  });
  expect(await search(collection, '*:*')).toHaveLength(998);
  const { id, loan_amnt, addr_state, zip_code } = acceptedLoan(0);
  const centroid = new RegExp(`^${zip_code.slice(0, 3)},(.*)$`, 'm').exec(
    readFileSync(join(dir, 'data/zip3.csv'), 'utf8'),
  )[1];
  const near = await search(collection, `{!geofilt sfield=location pt=${centroid} d=0.1}`);
  expect(near).toContainEqual(expect.objectContaining({ id, amount: Number(loan_amnt), state: addr_state }));

  expect(published(join(dir, 'out/rejected'))).toHaveLength(998);
  expect(readdirSync(join(dir, 'out/rejected/year=2015'))).toContain('state=CA');
  for (const loan of published(join(dir, 'out/rejected/year=2015/state=CA'))) {
    expect(loan).toMatchObject({ status: 'Rejected', date: expect.stringMatching(/^2015/), zip: expect.any(String) });
  }
  const reasons = new Set(published(join(dir, 'out/errors')).map(({ reason }) => reason));
  expect(reasons).toEqual(new Set(['income: "unknown" is not a number', 'the state must be two capital letters']));
}

test('both layouts go from one folder to Solr, partitions and the error lane', async () => {
  const dir = await sample();
  await expectLoaded(dir, await runExample(dir, 'loans', { collection }));
});

test('through Kafka they come to the same', async () => {
  await dropCollection(collection);
  const [dir, topic] = [await sample(), uniqueName('loans')];
  expect(await runExample(dir, 'to-kafka', { topic })).toMatchObject({ read: 2000, delivered: 2000 });
  await expectLoaded(dir, await runExample(dir, 'from-kafka', { topic, collection }));
});

test('the two ways have the same steps and sinks', () => {
  const { steps, sinks } = example('loans');
  expect(example('from-kafka')).toMatchObject({ steps, sinks });
});
