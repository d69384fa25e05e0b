import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inPackage } from '../../engine/installation.ts';
import { folder, published } from '../support/cli.ts';
import { linkPackage, node } from '../support/user-project.ts';

const GATE = `import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
export default async (record, { signal }) => {
  writeFileSync('waiting', '');
  while (existsSync('gate')) await sleep(50, 0, { signal });
  return record;
};`;

function userProject() {
  const source = { file: { path: 'numbers.csv' } };
  const dir = folder({
    'numbers.csv': 'n,note\n1,a\n2,b\nthree,c\n',
    'numbers.yaml': {
      params: { out: 'out', most: '5' },
      source,
      steps: [{ map: { n: 'num(r.n)' } }],
      rejects: { max: '${most}' },
      sinks: { out: { file: { path: '${out}', format: 'jsonl' } } },
    },
    'gate.ts': GATE,
    'gated.yaml': {
      source,
      steps: [{ script: './gate.ts' }],
      sinks: { out: { file: { path: 'gated', format: 'jsonl' } } },
    },
  });
  cpSync(inPackage('test/projects/api'), dir, { recursive: true });
  linkPackage(dir);
  return dir;
}

test('a program previews, runs, stops and resumes pipelines, in silence, and then ends by itself', async () => {
  const dir = userProject();
  expect(await node(dir, 'library.ts')).toEqual({ stdout: '', stderr: '' });
  for (const out of ['1', '2']) expect(published(join(dir, out))).toEqual([{ n: 1 }, { n: 2 }]);
  expect(published(join(dir, 'gated'))).toHaveLength(3);
});

test("a user's workflow steers a run as its child, hears why it failed, and cancels it by ending", async () => {
  const dir = userProject();
  await node(dir, 'parent.ts');
  expect(published(join(dir, 'paused'))).toEqual([{ n: 1 }, { n: 2 }]);
  expect(existsSync(join(dir, 'gated')) ? published(join(dir, 'gated')) : []).toEqual([]);
});
