import { type ChildProcess, fork } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createReadStream, existsSync, globSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Context } from '../../../core/connector.ts';
import { Fault, messageOf } from '../../../core/faults.ts';
import { HUB_NAME } from './hub.ts';
import type { Embedding, Model } from './model.ts';
import type { ModelReply, ModelRequest } from './model-process.ts';
import type { ModelSettings } from './settings.ts';

const RUNTIME = '@huggingface/transformers';
/** A kill loses no more texts than these. */
const BATCH = 16;
const IDLE_MS = 300_000;
const MOST_DEATHS = 3;

/** A model on this machine. It runs in a process of its own, since it holds its thread while it loads or works. */
export async function localModel(
  { model, pooling }: ModelSettings,
  { directory, localCache }: Context,
): Promise<Model> {
  const folder = resolve(directory, model);
  const isFolder = existsSync(folder) || !HUB_NAME.test(model);
  const identity = JSON.stringify([isFolder ? await contentOf(folder) : model, pooling]);
  const runtime = findRuntime(directory);
  const setup = { runtime, model: isFolder ? folder : model, pooling, downloads: join(localCache, 'models') };
  let child: ChildProcess | undefined;
  let idle: NodeJS.Timeout | undefined;
  let deaths = 0;

  function stop(): void {
    child?.kill('SIGKILL');
    child = undefined;
  }

  async function embed(texts: string[]): Promise<Embedding[]> {
    clearTimeout(idle);
    child ??= start();
    const reply = await ask(child, { setup, texts });
    deaths = 'died' in reply ? deaths + 1 : 0;
    if ('embeddings' in reply) {
      idle = setTimeout(stop, IDLE_MS).unref();
      return reply.embeddings;
    }
    stop();
    if (!('died' in reply)) throw new Fault(reply.kind, `Cannot load the model ${model}: ${reply.message}`);
    const message = `The process of the model ${model} ended (${reply.died}). It may need more memory.`;
    throw new Fault(deaths % MOST_DEATHS === 0 ? 'permanent' : 'transient', message);
  }

  return { identity, setup, batch: BATCH, concurrency: 1, embed };
}

function findRuntime(directory: string): string {
  try {
    return createRequire(import.meta.url).resolve(RUNTIME, { paths: [directory, fileURLToPath(import.meta.url)] });
  } catch {
    const command = `npm install --ignore-scripts ${RUNTIME}`;
    throw new Error(`a local model needs ${RUNTIME}. Run "${command}" in the pipeline's folder, or set url.`);
  }
}

/** A folder's model is known by its files, so that one trained anew is another. */
async function contentOf(folder: string): Promise<string> {
  const names = globSync(['*.json', '1_Pooling/config.json', 'onnx/model.onnx*'], { cwd: folder }).sort();
  if (!names.includes('onnx/model.onnx')) {
    throw new Error(`model is neither a name on the Hugging Face Hub nor a folder with onnx/model.onnx: ${folder}.`);
  }
  const digest = createHash('sha256');
  for (const name of names) for await (const chunk of createReadStream(join(folder, name))) digest.update(chunk);
  return digest.digest('hex');
}

function start(): ChildProcess {
  const child = fork(createRequire(import.meta.url).resolve('penstock/model-process.js'), {
    // Standard output may be kept for a result.
    stdio: ['ignore', 2, 2, 'ipc'],
    serialization: 'advanced',
    execArgv: [],
  });
  child.unref();
  child.channel?.unref();
  return child.on('error', () => {});
}

function ask(child: ChildProcess, request: ModelRequest): Promise<ModelReply | { died: string }> {
  return new Promise((settle) => {
    child.removeAllListeners('message').removeAllListeners('exit');
    child.once('message', settle).once('exit', (status, signal) => settle({ died: signal ?? `status ${status}` }));
    child.send(request, (error) => error && settle({ died: messageOf(error) }));
  });
}
