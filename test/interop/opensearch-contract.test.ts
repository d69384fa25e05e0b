import { onTestFinished } from 'vitest';
import { fromJson, toJson } from '../../core/json.ts';
import { dropIndex, opensearchUrl } from '../support/opensearch.ts';
import { sinkCases } from '../support/sink-cases.ts';
import { uniqueName } from '../support/solr.ts';

// With no `url`, the sink finds the local one.
await opensearchUrl();

function make() {
  const index = uniqueName('contract');
  onTestFinished(() => dropIndex(index));
  async function read() {
    const page = async (query) => {
      const reply = await fetch(`${await opensearchUrl()}/${index}/_search?size=10000&q=${query}`);
      return fromJson(await reply.text()).hits.hits.map(({ _source }) => toJson(_source));
    };
    return [...(await page('id:r1*')), ...(await page('-id:r1*'))];
  }
  return { settings: { index }, read };
}

sinkCases({ opensearch: { make, unordered: true } });
