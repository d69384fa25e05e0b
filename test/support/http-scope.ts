// What the engine lends to a source, for tests that drive one directly.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import type { Status } from '../../core/attempt.ts';
import type { RunScope } from '../../core/run.ts';
import { TestAttempt as ContractAttempt } from '../../testing/source-rig.ts';
import { FeedServer } from './feed-server.ts';

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'penstock-source-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function feedServer(): Promise<FeedServer> {
  const server = await FeedServer.start();
  onTestFinished(() => server.close());
  return server;
}

export function newScope(): RunScope {
  const run = { id: randomUUID(), workflowId: 'w', pipeline: 'feed', pin: 'pin', params: {}, startedAt: '' };
  const store = new DiskStorage(temporaryFolder());
  const reader = { note: 'own', suffixes: ['own'], owns: () => true };
  return { reader, run, stream: false, tag: 'tag', store, scratch: 'scratch', cache: 'cache', keptBy: (id) => id };
}

export class TestAttempt extends ContractAttempt {
  status: Status = {};
  override report = (status: Status) => void Object.assign(this.status, status);
}
