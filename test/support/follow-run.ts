import { onTestFinished } from 'vitest';
import { listOpen } from '../../control/executions.ts';
import { penstock } from './cli.ts';
import { temporalClient } from './temporal.ts';

/** A continuous run outlives a test that fails. */
export function endWithTest(pipeline: string): void {
  onTestFinished(async () => {
    const client = await temporalClient();
    for (const run of await listOpen(client)) {
      if (run.pipeline === pipeline) await client.workflow.getHandle(run.workflowId).terminate();
    }
  });
}

/** Cancels a launched `run --json`, and gives its report. */
export async function cancelled(file: string, run) {
  await penstock(['cancel', file]);
  const { stdout, stderr } = await run.ended;
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}
