// The process in which a local model runs. It takes one request at a time.
import { createRequire } from 'node:module';
import { asFault, Fault, type FaultKind, messageOf } from '../../../core/faults.ts';
import { statusFault } from '../../../core/http-status.ts';
import { type Hub, poolingOf } from './hub.ts';
import type { Embedding } from './model.ts';
import type { Pooling } from './settings.ts';

export interface ModelRequest {
  /** The runtime's file, the model's name or folder, and the folder for what comes from the hub. */
  setup: { runtime: string; model: string; pooling: Pooling | undefined; downloads: string };
  texts: string[];
}

export type ModelReply = { embeddings: Embedding[] } | { kind: FaultKind; message: string };

interface Tensor<Data> {
  dims: number[];
  data: Data;
  slice(...ranges: ([number, number] | null)[]): Tensor<Data>;
}

type Tokens = Record<string, Tensor<BigInt64Array>>;

/** What we use of `@huggingface/transformers`, which is not there when Penstock is built. */
interface Runtime {
  env: Hub;
  AutoTokenizer: { from_pretrained(model: string): Promise<{ (text: string): Tokens; model_max_length: number }> };
  AutoModel: {
    from_pretrained(
      model: string,
      options: { dtype: string },
    ): Promise<{
      (tokens: Tokens): Promise<Record<string, Tensor<Float32Array>>>;
      config: { _name_or_path?: string; max_position_embeddings?: number };
    }>;
  };
}

/** No token has so many characters on average, so nothing past this would be kept. */
const TOKEN_CHARACTERS = 64;

let loaded: ((text: string) => Promise<Float32Array>) | undefined;

// A terminal signals the whole group, and the worker then still needs the model until its checkpoint.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', async (request: ModelRequest) => process.send?.(await answer(request).catch(failure), () => {}));

async function answer({ setup, texts }: ModelRequest): Promise<ModelReply> {
  loaded ??= await load(setup);
  const embeddings: Embedding[] = [];
  // Together, texts are padded to one length. That takes a CPU three times as long, and may change their last digits.
  for (const text of texts)
    embeddings.push(await loaded(text).catch((error) => `the model failed: ${messageOf(error)}`));
  return { embeddings };
}

async function load({
  runtime,
  model,
  pooling,
  downloads,
}: ModelRequest['setup']): Promise<NonNullable<typeof loaded>> {
  const { env, AutoModel, AutoTokenizer }: Runtime = createRequire(runtime)(runtime);
  env.cacheDir = downloads;
  const network = await AutoModel.from_pretrained(model, { dtype: 'fp32' });
  const tokenize = await AutoTokenizer.from_pretrained(model);
  const { _name_or_path: original, max_position_embeddings: positions = 8192 } = network.config;
  const most = Math.min(tokenize.model_max_length, positions);
  const mode = pooling ?? (await poolingOf(model, original, env));

  async function embed(text: string): Promise<Float32Array> {
    const output = await network(truncated(tokenize(text.slice(0, most * TOKEN_CHARACTERS)), most));
    const tokens = output.last_hidden_state ?? output.token_embeddings;
    const whole = pooling && tokens ? undefined : output.sentence_embedding;
    if (whole) return normalised(Array.from(whole.data));
    if (tokens) return normalised(pooled(tokens, mode));
    throw new Fault('permanent', 'it gives no embeddings. Choose a model for feature extraction.');
  }

  // What fails on any text must fail the run, and not each record.
  await embed('test');
  return embed;
}

/** Keeps the closing token, which the runtime's own truncation drops. */
function truncated(tokens: Tokens, most: number): Tokens {
  for (const [name, whole] of Object.entries(tokens)) {
    if (whole.data.length <= most) continue;
    tokens[name] = whole.slice(null, [0, most]);
    tokens[name].data.set(whole.data.subarray(-1), most - 1);
  }
  return tokens;
}

/** A sum stands for the mean, since the length is set afterwards. */
function pooled({ dims, data }: Tensor<Float32Array>, mode: Pooling): number[] {
  const width = dims.at(-1) as number;
  const vector = Array.from(mode === 'last' ? data.subarray(-width) : data.subarray(0, width));
  if (mode === 'cls' || mode === 'last') return vector;
  for (let at = width; at < data.length; at++) {
    const [sofar, value] = [vector[at % width] as number, data[at] as number];
    vector[at % width] = mode === 'max' ? Math.max(sofar, value) : sofar + value;
  }
  return vector;
}

function normalised(vector: number[]): Float32Array {
  const length = Math.hypot(...vector);
  if (!(length > 0 && Number.isFinite(length))) throw new Error('it gave a vector that has no direction');
  return Float32Array.from(vector, (value) => value / length);
}

/** The runtime gives the hub's status only in words, and `fetch` gives the system's error as a cause. */
function failure(error: unknown): ModelReply {
  if (error instanceof Fault) return { kind: error.kind, message: error.message };
  const said = messageOf(error).replace(/\.$/, '');
  const status =
    /^Error \((\d+)\)/.exec(said)?.[1] ??
    (/^(Internal server|Bad gateway|Service unav|Gateway|Request timeout)/i.test(said) && 503);
  const { cause = error } = error as Error;
  const { kind } = status ? statusFault(Number(status), {}, said) : asFault(cause);
  const advice = kind === 'transient' ? '' : ' Check its name, and that it has the file onnx/model.onnx.';
  return { kind, message: `${cause === error ? said : messageOf(cause)}.${advice}` };
}
