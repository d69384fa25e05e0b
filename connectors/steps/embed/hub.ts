// What the model's runtime leaves unread: how a model's tokens are pooled, which sentence-transformers notes in a file.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { Fault } from '../../../core/faults.ts';
import { statusFault } from '../../../core/http-status.ts';
import type { Pooling } from './settings.ts';

export const HUB_NAME = /^\w[\w.-]*(\/\w[\w.-]*)?$/;

const FILE = '1_Pooling/config.json';
const MODES: Record<string, Pooling> = {
  ...{ mean_tokens: 'mean', mean_sqrt_len_tokens: 'mean', cls_token: 'cls', lasttoken: 'last', max_tokens: 'max' },
  ...{ mean: 'mean', cls: 'cls', max: 'max' },
};

export interface Hub {
  remoteHost: string;
  hfToken?: string | undefined;
  cacheDir: string;
}

/** `original` is what the model says it was converted from. A conversion to ONNX mostly leaves the file behind. */
export async function poolingOf(model: string, original: string | undefined, hub: Hub): Promise<Pooling> {
  const path = isAbsolute(model) ? join(model, FILE) : join(hub.cacheDir, model, 'pooling.json');
  if (!isAbsolute(model) && !existsSync(path)) {
    const hasOriginal = original?.includes('/') && HUB_NAME.test(original);
    const text = (await download(model, hub)) ?? (hasOriginal ? await download(original as string, hub) : undefined);
    const unfinished = `${path}.${randomUUID()}`;
    await writeFile(unfinished, text ?? '{}');
    await rename(unfinished, path);
  }
  const config: Record<string, unknown> = existsSync(path) ? JSON.parse(await readFile(path, 'utf8')) : {};
  const flags = Object.keys(config).filter((key) => key.startsWith('pooling_mode_') && config[key] === true);
  const modes = [config.pooling_mode ?? flags.map((flag) => flag.slice('pooling_mode_'.length))].flat();
  const pooling = MODES[modes.join() || 'mean'];
  if (pooling) return pooling;
  throw new Fault('permanent', `its pooling is ${modes.join(' and ')}, which Penstock lacks. Set pooling.`);
}

async function download(model: string, { remoteHost, hfToken }: Hub): Promise<string | undefined> {
  const url = `${remoteHost.replace(/\/$/, '')}/${model}/resolve/main/${FILE}`;
  const reply = await fetch(url, { headers: hfToken ? { authorization: `Bearer ${hfToken}` } : {} });
  if (reply.ok) return reply.text();
  const fault = statusFault(reply.status, {}, `${url} answered ${reply.status}.`);
  if (fault.kind === 'transient') throw fault;
  return undefined;
}
