import type { Client, WorkflowHandle } from '@temporalio/client';
import { temporalAddress } from '../control/address.ts';
import { connect } from '../control/client.ts';
import { listOpen, runsOf } from '../control/executions.ts';
import { describeRun } from '../control/runs.ts';
import { Fault } from '../core/faults.ts';
import { readPipelineFile } from '../engine/pipeline/catalog.ts';
import { answer, type Options } from './output.ts';
import { isFile } from './target.ts';

/** The open runs of a FILE's pipeline, or the open run with a workflow id. */
async function findOpen(argument: string): Promise<{ client: Client; handles: WorkflowHandle[] }> {
  const file = isFile(argument) ? await readPipelineFile(argument) : undefined;
  const client = await connect(await temporalAddress());
  const ids =
    file === undefined ? [argument] : runsOf(await listOpen(client), file).map(({ workflowId }) => workflowId);
  const handles: WorkflowHandle[] = [];
  // Listings lag a little behind.
  for (const handle of ids.map((id) => client.workflow.getHandle(id))) {
    if ((await describeRun(handle))?.status.name === 'RUNNING') handles.push(handle);
  }
  return { client, handles };
}

/** Does something to each open run that the argument stands for. */
export async function steer(
  argument: string,
  options: Options,
  verb: string,
  act: (handle: WorkflowHandle, client: Client) => Promise<unknown>,
): Promise<void> {
  const { client, handles } = await findOpen(argument);
  if (handles.length === 0) throw new Fault('permanent', `${argument} has no open run to ${verb}.`);
  await Promise.all(handles.map((handle) => act(handle, client)));
  const workflowIds = handles.map(({ workflowId }) => workflowId);
  await answer(options, { [verb]: workflowIds }, () => workflowIds.map((id) => `Asked ${id} to ${verb}.`));
}
