import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import getPort from 'get-port';
import { startOwnWorker } from '../../api/own-worker.ts';
import { registry } from '../../connectors/registry.ts';
import { serveConsole } from '../../console/server.ts';
import { Workspace } from '../../console/workspace.ts';
import { Fault } from '../../core/faults.ts';
import { CONSOLE_QUEUE_PREFIX } from '../../core/protocol.ts';
import { digest } from '../../engine/digest.ts';
import { storeLocation } from '../../engine/home.ts';
import { givenAddress } from '../../engine/pipeline/services.ts';
import { Pool } from '../../workers/pool.ts';
import { interruption } from '../interruption.ts';
import { readyTemporal, startLocal } from '../local.ts';
import { answer, type Options } from '../output.ts';
import { sparseLog } from '../worker-log.ts';

export default async function serve(dir = '.', options: Options & { port?: number }): Promise<void> {
  const root = resolve(dir);
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) throw new Fault('pipeline', `${dir} is not a folder.`);
  const pool = new Pool({ catalog: { root }, quietStdout: Boolean(options.json), sharesEnvironment: true });
  const [temporal, store] = await Promise.all([
    readyTemporal(),
    registry.storage(storeLocation()),
    startLocal(givenAddress('solr') ? [] : ['solr']),
  ]);
  const taskQueue = CONSOLE_QUEUE_PREFIX + digest(root).slice(0, 8);
  const { client, stop, stopped } = await startOwnWorker({ temporal, taskQueue, pool, onLog: sparseLog });
  interruption().onabort = stop;
  const port = options.port ?? (await getPort({ port: 8380, host: '127.0.0.1' }));
  const url = await serveConsole(
    { workspace: new Workspace(root, registry), store, client, temporal, taskQueue, startLocal },
    port,
  );
  await answer(options, { url }, () => [
    `The console for ${root} is at`,
    `  ${url}`,
    'Runs that it starts go on while it is open. Ctrl-C closes it.',
  ]);
  await stopped;
}
