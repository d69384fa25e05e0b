import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folder, jsonLines, penstock, project, run, writeFiles } from '../support/cli.ts';
import { modelRuntime } from '../support/embeddings.ts';
import { askSolr, dropCollection, uniqueName } from '../support/solr.ts';

const PLOTS = {
  reef: 'A timid clownfish crosses the ocean to rescue his captured son.',
  orbit: 'Two astronauts drift above Earth after debris wrecks their shuttle.',
  vault: 'Eleven thieves plan to empty three casinos in a single night.',
  ring: 'An unknown boxer gets one chance at the heavyweight title.',
  stove: 'A rat dreams of becoming the finest chef in Paris.',
  saga: 'The king rides north, and the queen waits for winter to end. '.repeat(200),
  untold: '',
};
const filmsOf = (plots) => Object.entries(plots).map(([id, plot]) => ({ id, plot }));

/** The real runtime, which notes each load of a model and each text. */
const noting = (
  modules,
  log,
) => `const real = require(require.resolve('${modules}/@huggingface/transformers/dist/transformers.node.cjs'));
  const note = (line) => require('node:fs').appendFileSync('${log}', line.slice(0, 200) + '\\n');
  async function from_pretrained(model) {
    note('loaded');
    const tokenizer = await real.AutoTokenizer.from_pretrained(model);
    return new Proxy(tokenizer, { apply: (_, __, [text]) => (note(text), tokenizer(text)) });
  }
  module.exports = { env: real.env, AutoModel: real.AutoModel, AutoTokenizer: { from_pretrained } };`;

test('a local model finds films by meaning in Solr, is loaded once, and gets each text once', async () => {
  const [collection, log, store] = [uniqueName('films'), join(folder(), 'log'), folder()];
  onTestFinished(() => dropCollection(collection));
  const { dir, file } = project(
    {
      source: { file: { path: 'films.jsonl' } },
      steps: [{ embed: { text: 'r.plot', into: 'meaning', model: 'Xenova/all-MiniLM-L6-v2' } }],
      sinks: { search: { solr: { collection, mode: 'sync' } } },
      units: { size: '200B' },
    },
    { 'node_modules/@huggingface/transformers/index.js': noting(modelRuntime().NODE_PATH, log) },
  );
  const env = { PENSTOCK_STORE: store };
  async function load(plots) {
    writeFiles(dir, { 'films.jsonl': jsonLines(filmsOf(plots)) });
    writeFiles('/', { [log]: '' });
    const { sinks, rejected } = await run(file, { env });
    const noted = readFileSync(log, 'utf8').split('\n').slice(0, -1);
    return { ...sinks.search, rejected, noted };
  }
  async function nearest(query) {
    const { stdout, stderr } = await penstock(['embed', file, query], { env });
    expect(stdout, stderr).toMatch(/^\[/);
    const { response } = await askSolr(`${collection}/select`, {
      query: `{!knn f=meaning topK=10}${stdout.trim()}`,
      fields: 'id',
    });
    return response.docs.map(({ id }) => id);
  }

  // The first run reads the feed twice, since it surveys its fields.
  const first = await load(PLOTS);
  expect(first).toMatchObject({ written: 7, rejected: 0 });
  const texts = Object.values(PLOTS)
    .filter(Boolean)
    .map((plot) => plot.slice(0, 200));
  expect(first.noted.toSorted()).toEqual(['loaded', 'test', ...texts].sort());
  expect(await nearest('rodent cooks French food')).toEqual(['stove', ...Array(5).fill(expect.any(String))]);

  const changed = { ...PLOTS, ring: 'A sheriff hunts a great white shark off a summer resort.' };
  expect(await load(changed)).toMatchObject({ written: 1, noted: ['loaded', 'test', changed.ring] });
  expect(await load(changed)).toMatchObject({ written: 0, noted: [] });

  // The model gives the same digits again, so a lost cache changes no document.
  rmSync(join(store, 'embeddings'), { recursive: true });
  expect(await load(changed)).toMatchObject({ written: 0, noted: { length: 8 } });
});
