import type { LoadResult, Publication, Receipts } from '../core/protocol.ts';
import { runPass } from './pass.ts';
import { call } from './profiles.ts';
import { once, type Planned } from './state.ts';

/** Works out the aggregates' rows and takes them to the sinks that want them. Unless `final`, only closed windows. */
export async function emitAggregates(state: Planned, receipts: Receipts, final: boolean): Promise<Receipts[]> {
  const { run, aggregates } = state.plan;
  if (Object.keys(aggregates).length === 0) return [];
  const manifests = await once(state, 'aggregate', async () => {
    const gathered = await call('aggregate', { run, receipts, merged: state.merged, final });
    if (final) state.tally.aggregates = gathered.results;
    return gathered.manifests;
  });
  const emitted: Receipts[] = [];
  for (const manifest of manifests) {
    if (aggregates[manifest.from as string]?.emits) emitted.push(await runPass(state, { kind: 'load', manifest }));
  }
  return emitted;
}

export function publication({ plan, plans, tally }: Planned, receipts: Receipts[]): Publication {
  return { run: plan.run, plans, tally, receipts };
}

/** The receipts so far of what has not been published: the source's first, and then those of aggregates' results. */
export function unpublished({ passes, stream, results }: Planned): Receipts[] {
  const loads = Object.entries(passes).flatMap(([name, { receipts, open }]) => {
    const finished = open.flatMap(({ result }) => result?.receipt ?? []);
    return name.startsWith('load') ? [{ ...receipts, latest: [...receipts.latest, ...finished] }] : [];
  });
  const checkpoint = (results.round as LoadResult | undefined)?.checkpoint;
  return stream && checkpoint
    ? [{ name: 'load', pages: 0, latest: [{ unit: stream.unit, checkpoint }] }, ...loads]
    : loads;
}
