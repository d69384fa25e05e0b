// Posts each paragraph of a file to Solr or OpenSearch as one request, then commits: post FILE CONNECTIONS
import { readFileSync } from 'node:fs';
import { request } from 'node:http';

const [file = '', connections] = process.argv.slice(2);
const { SOLR_URL, BENCH_COLLECTION, OPENSEARCH_URL, BENCH_INDEX } = process.env;
const index = BENCH_INDEX && `${OPENSEARCH_URL}/${BENCH_INDEX}`;
const update = index ? `${index}/_bulk?filter_path=errors` : `${SOLR_URL}/${BENCH_COLLECTION}/update`;
const bodies = readFileSync(file);
let at = 0;

function post(url: string, body: Buffer | string): Promise<void> {
  return new Promise((resolve, reject) => {
    const options = { method: 'POST', headers: { 'content-type': 'application/json' } };
    const sending = request(url, options, (response) => {
      if (response.statusCode === 200) response.on('end', resolve).resume();
      else reject(new Error(`${url} answered ${response.statusCode}`));
    });
    sending.on('error', reject).end(body);
  });
}

async function postRest(): Promise<void> {
  while (at < bodies.length) {
    const start = at;
    at = bodies.indexOf('\n\n', start) + 2;
    await post(update, bodies.subarray(start, at - 1));
  }
}

await Promise.all(Array.from({ length: Number(connections) }, postRest));
await (index ? post(`${index}/_refresh`, '') : post(`${update}?commit=true`, '[]'));
