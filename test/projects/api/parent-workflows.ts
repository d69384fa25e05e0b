import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import { type IngestInput, ingest, pauseSignal, reportIn, resumeSignal, startIngest } from 'penstock/workflows';

type Options = { taskQueue: string; workflowId: string };

export function parent(input: IngestInput, options: Options) {
  return ingest(input, options).catch((error) => reportIn(error) ?? Promise.reject(error));
}

export async function pausing(input: IngestInput, options: Options) {
  let told = false;
  setHandler(defineSignal('go'), () => {
    told = true;
  });
  const child = await startIngest(input, options);
  await child.signal(pauseSignal);
  await condition(() => told);
  await child.signal(resumeSignal);
  return child.result();
}
