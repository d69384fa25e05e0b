import type { WorkflowExecutionDescription, WorkflowHandle } from '@temporalio/client';
import { CONSOLE_QUEUE_PREFIX, OWN_QUEUE_PREFIX } from '../core/protocol.ts';
import { pairsOf } from '../core/start.ts';

/** The reason with which a run is terminated in place of a cancellation. */
export const NEVER_BEGUN = 'Cancelled before a worker took it up.';

/** Asks a run to end. One that no worker has ever taken up has nothing to clear up, and ends at once. */
export async function cancelRun(handle: WorkflowHandle): Promise<void> {
  await handle.cancel();
  // A worker that takes it up from now on sees the cancellation first.
  const { raw, historyLength } = await handle.describe();
  const events = historyLength < 20 && raw.pendingWorkflowTask ? (await handle.fetchHistory()).events : undefined;
  const isTaken = events?.some(
    (one) =>
      one.workflowTaskStartedEventAttributes || one.workflowExecutionStartedEventAttributes?.continuedExecutionRunId,
  );
  if (isTaken === false) await handle.terminate(NEVER_BEGUN);
}

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The command that gives a run a worker. */
export function workerCommand(
  { taskQueue, memo = {} }: WorkflowExecutionDescription,
  params: Record<string, string>,
  folder = 'DIR',
): string {
  const root = String(memo.root ?? folder);
  const given = pairsOf(params).flatMap((pair) => ['-p', pair]);
  const own = memo.file && taskQueue.startsWith(OWN_QUEUE_PREFIX) && !taskQueue.includes('-replay-');
  const words = own
    ? ['run', String(memo.file), ...given]
    : taskQueue.startsWith(CONSOLE_QUEUE_PREFIX)
      ? ['console', root]
      : ['worker', root, '--task-queue', taskQueue];
  return ['penstock', ...words.map(quoted)].join(' ');
}
