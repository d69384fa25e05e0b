import { condition } from '@temporalio/workflow';
import type { Manifest, Receipts, Resend } from '../core/protocol.ts';
import { mergeNotices, type Report } from '../core/report.ts';
import { checkRejects } from './ledger.ts';
import { runPass } from './pass.ts';
import { call } from './profiles.ts';
import { setPhase } from './progress.ts';
import { emitAggregates, publication } from './results.ts';
import { once, type Planned } from './state.ts';

/** A finite run: fetch, unzip, prepare, split and load, finish. */
export async function ingestFiles(state: Planned): Promise<Report> {
  const { run } = state.plan;
  setPhase(state, 'fetch');
  const fetched = await once(state, 'fetch', () => call('fetch', { run }));

  setPhase(state, 'unzip');
  const manifest = await once(state, 'unzip', () => call('unzip', { run, key: fetched.key }, fetched.label));
  state.size = { files: manifest.files, bytes: manifest.bytes };
  state.tally.notices = mergeNotices(state.tally.notices, manifest.notices);

  setPhase(state, 'prepare');
  await condition(() => !state.paused);
  await once(state, 'prepare', async () => {
    const { plans, notices } = await call('prepare', { run, manifest });
    [state.plans, state.tally.notices] = [plans, mergeNotices(state.tally.notices, notices)];
  });

  state.loadingSince ??= Date.now();
  const loaded = await runPass(state, { kind: 'load', manifest });
  checkRejects(state, true, fetched.changesOnly);

  setPhase(state, 'finish');
  const receipts = [loaded, ...(await emitAggregates(state, loaded, true))];
  for (;;) {
    const ending = await once(state, 'review', async () => {
      await condition(() => !state.paused);
      return call('finish', { ...publication(state, receipts), resent: state.resent ?? 0 });
    });
    if ('report' in ending) return ending.report;
    await resend(state, manifest, ending);
  }
}

async function resend(state: Planned, source: Manifest, { resend: only, from = [] }: Resend): Promise<void> {
  const results = ((state.results.aggregate ?? []) as Manifest[]).filter((one) => from.includes(one.from as string));
  const passes: Receipts[] = [];
  for (const manifest of [source, ...results]) passes.push(await runPass(state, { kind: 'resend', manifest, only }));
  for (const { name } of passes) delete state.passes[name];
  delete state.results.review;
  state.resent = (state.resent ?? 0) + 1;
}
