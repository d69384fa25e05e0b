import { expect, test } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { indexOf } from '../../console/runs/reject-index.ts';
import { folder, jsonLines } from '../support/cli.ts';

test("a group's title has no part of a secret, though its numbers are taken out", async () => {
  const secret = 'sk.live:4242:abcdefgh';
  const rejects = [1, 2].map((row) => ({ reason: `row ${row} refused for ${secret}`, stage: 'id', file: 'a.csv' }));
  const store = await registry.storage(folder({ 'rejects.jsonl': jsonLines(rejects) }));
  const { groups } = await indexOf(store, ['rejects.jsonl'], undefined, (text) => text.replace(secret, 'hidden'));
  expect([...groups.values()]).toMatchObject([{ reason: 'row N refused for hidden', count: 2 }]);
});
