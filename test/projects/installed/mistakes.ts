// The types must refuse each of these.
import { run } from 'penstock';
import { ingest, pauseSignal, startIngest } from 'penstock/workflows';

export async function mistakes(): Promise<void> {
  // @ts-expect-error: there is no such option
  await run('products.yaml', { parameters: {} });
  // @ts-expect-error: there is no such count
  (await run('products.yaml')).written;
  // @ts-expect-error: the pipeline is missing
  await ingest({ params: {} });
  // @ts-expect-error: the signal takes nothing
  await (await startIngest({ pipeline: 'products' })).signal(pauseSignal, 1);
}
