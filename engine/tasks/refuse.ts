import { newLedger, reportOf } from '../../core/report.ts';
import { historyOf, register } from '../ownership/identity.ts';
import { findPipeline } from '../pipeline/catalog.ts';
import { notifyOf, readNotify } from '../pipeline/notify.ts';
import { clearUp, sweep } from '../retention.ts';
import { paramsOf, servedQueue } from './input.ts';
import type { Args, Host, Result } from './job.ts';

/** Gives a run that ended before its plan a report, and a place in its pipeline's history if the worker has that. */
export async function refuse(host: Host, args: Args<'refuse'>): Result<'refuse'> {
  const { input, id, workflowId, runId, startedAt, taskQueue, status, error } = args;
  const [pipeline, params] = [String(input?.pipeline), paramsOf(input)];
  const replays = typeof input?.replay === 'string' ? input.replay : undefined;
  const begun = { id, workflowId, runId, pipeline, params, startedAt, replays };
  const report = reportOf(begun, newLedger(), false, { status, error });
  const file = await findPipeline(host, pipeline).catch(() => undefined);
  if (file === undefined) return { report, notify: undefined };

  const save = async (): Promise<void> => {
    const identity = await register(host.store, file, servedQueue(taskQueue));
    const history = historyOf(host.store, identity);
    const run = { ...begun, pipelineId: identity.id, folder: identity.folder, pin: '' };
    await history.begin({ run, owner: '', continuous: false, refused: true });
    await history.end(report);
    await clearUp(host.store, id);
    // The last run that read anything must stay, with its rejects.
    await sweep(history, id, (past) => past?.refused === true);
  };
  // The store may be what is wrong, and someone must still be told. Temporal has the run in any case.
  await save().catch(() => {});
  try {
    return { report, notify: notifyOf(readNotify(file, params)?.settings) };
  } catch {
    // `send` says what is wrong with it, and tries again until that is mended.
    return { report, notify: { events: ['failed'] } };
  }
}
