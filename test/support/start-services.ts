import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { services } from '../../services/index.ts';
import { start, stop } from '../../services/supervisor.ts';
import { mysql } from './mysql-server.ts';
import { QUICK_RETURN } from './solr.ts';

/** Starts Temporal and Solr in a new home. With PENSTOCK_TEST_HOME it uses that one, and leaves them running. */
export default async function setup({ name: project }: TestProject) {
  const kept = process.env.PENSTOCK_TEST_HOME;
  const root = kept ?? (await mkdtemp(join(tmpdir(), 'penstock-home-')));
  for (const name of Object.keys(process.env)) {
    if (/^(TEMPORAL_|SOLR_URL|OPENSEARCH_URL|PENSTOCK_STORE|BESTBUY_)/.test(name)) delete process.env[name];
  }
  process.env.PENSTOCK_HOME = root;
  // These servers get too little work to repay Java's optimising compiler, which competes with the tests for the cores.
  // Checking their classes is a tenth of each start.
  process.env.JAVA_TOOL_OPTIONS ??=
    '-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote';
  process.env.OPENSEARCH_JAVA_OPTS ??= process.env.JAVA_TOOL_OPTIONS;
  // Temporal then collects its garbage less often.
  process.env.GOGC ??= '400';
  if (project === 'chaos') Object.assign(process.env, QUICK_RETURN);
  const teardown = async () => {
    if (kept) return;
    await Promise.all([...Object.values(services), mysql].map((service) => stop(service, { root })));
    await rm(root, { recursive: true, force: true });
  };
  const started = await Promise.allSettled([start(services.temporal), start(services.solr)]);
  const failed = started.find(({ status }) => status === 'rejected');
  if (!failed) return teardown;
  await teardown();
  throw failed.reason;
}
